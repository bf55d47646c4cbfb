// RUN: apfloat-opt %s -p canonicalize,cse | filecheck %s

pydm.func @folds ["n", "x"] {
^body(%n: i64, %x: !pydm.object):
  %boxed = pydm.box %n : i64
  %same = pydm.unbox %boxed : i64
  %code = pydm.type_code %boxed
  "test.op"(%same, %code) : (i64, i32) -> ()
  %two = pydm.constant "2"
  %four = pydm.binary "mul" %two, %two
  %truth = pydm.as_bool %four
  "test.op"(%four, %truth) : (!pydm.object, i1) -> ()
}
// CHECK-LABEL: pydm.func @folds
// CHECK:         %[[CODE:.*]] = arith.constant 9 : i32
// CHECK-NEXT:    "test.op"(%n, %[[CODE]])
// CHECK-NEXT:    %[[FOUR:.*]] = pydm.constant "4"
// CHECK-NEXT:    %[[TRUE:.*]] = arith.constant true
// CHECK-NEXT:    "test.op"(%[[FOUR]], %[[TRUE]])

// A float waits for its format, and an op that raises stays even though nothing uses it.
pydm.func @stays [] {
  %tenth = pydm.constant "0.1"
  %large = pydm.constant "4611686018427387904"
  %sum = pydm.binary "add" %tenth, %tenth
  %overflow = pydm.binary "add" %large, %large
  %none = pydm.constant "None"
  %wrong = pydm.unbox %none : f64
}
// CHECK-LABEL: pydm.func @stays
// CHECK:         pydm.binary "add" %tenth, %tenth
// CHECK-NEXT:    pydm.binary "add" %large, %large
// CHECK:         pydm.unbox

// Two lists are two objects, and a write stands between the two reads.
pydm.func @effects ["i"] {
^body(%i: !pydm.object):
  %first = pydm.make_list(%i)
  %second = pydm.make_list(%i)
  %before = pydm.get_item %first[%i]
  pydm.set_item %first[%i], %second
  %after = pydm.get_item %first[%i]
  %both = pydm.make_tuple(%before, %after)
  pydm.return %both
}
// CHECK-LABEL: pydm.func @effects
// CHECK:         %first = pydm.make_list
// CHECK-NEXT:    %second = pydm.make_list
// CHECK-NEXT:    %before = pydm.get_item
// CHECK-NEXT:    pydm.set_item
// CHECK-NEXT:    %after = pydm.get_item
