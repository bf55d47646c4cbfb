// RUN: apfloat-opt %s -p canonicalize | filecheck %s

!h = !apfloat.float<e5m10>
!s = !apfloat.float<e8m23>
!q = !apfloat.float<e4m3fnuz>

// CHECK-LABEL: @folds
// CHECK-NEXT: %zero = apfloat.constant "-0.0"
// CHECK-NEXT: %double = arith.constant 1.000000e+00 : f64
// CHECK-NEXT: %equal = arith.constant false
// CHECK-NEXT: return %zero, %double, %equal
func.func @folds() -> (!h, f64, i1) {
  %one = apfloat.constant "1" : !h
  %nan = apfloat.constant "nan" : !h
  %zero = apfloat.sub %one, %one downward : !h
  %double = apfloat.cast %one : (!h) -> f64
  %equal = apfloat.cmp oeq, %nan, %nan : !h
  return %zero, %double, %equal : !h, f64, i1
}

// xDSL cannot print an f128 constant.
// CHECK-LABEL: @does_not_fold
// CHECK: apfloat.cast %one
func.func @does_not_fold() -> f128 {
  %one = apfloat.constant "1" : !h
  %quad = apfloat.cast %one : (!h) -> f128
  return %quad : f128
}

// CHECK-LABEL: @identities
// CHECK-NEXT: %magnitude = apfloat.abs %x :
// CHECK-NEXT: return %x, %x, %x, %x, %x, %magnitude
func.func @identities(%x: !h) -> (!h, !h, !h, !h, !h, !h) {
  %one = apfloat.constant "1" : !h
  %product = apfloat.mul %one, %x upward : !h
  %quotient = apfloat.div %x, %one : !h
  %wide = apfloat.cast %x : (!h) -> !s
  %back = apfloat.cast %wide : (!s) -> !h
  %negative = apfloat.neg %x : !h
  %positive = apfloat.neg %negative : !h
  %bits = apfloat.to_bits %x : (!h) -> i16
  %decoded = apfloat.from_bits %bits : (i16) -> !h
  %magnitude = apfloat.abs %negative : !h
  return %product, %quotient, %back, %positive, %decoded, %magnitude : !h, !h, !h, !h, !h, !h
}

// CHECK-LABEL: @wrong_for_zero_or_nan
// CHECK: apfloat.add %x, %zero
// CHECK-NEXT: apfloat.sub %x, %x
// CHECK-NEXT: apfloat.mul %x, %zero
// CHECK-NEXT: apfloat.cmp oeq, %x, %x
// CHECK-NEXT: apfloat.from_bits %i
// CHECK-NEXT: apfloat.to_bits %decoded
func.func @wrong_for_zero_or_nan(%x: !h, %i: i16) -> (!h, !h, !h, i1, i16) {
  %zero = apfloat.constant "0" : !h
  %sum = apfloat.add %x, %zero : !h
  %difference = apfloat.sub %x, %x : !h
  %product = apfloat.mul %x, %zero : !h
  %equal = apfloat.cmp oeq, %x, %x : !h
  %decoded = apfloat.from_bits %i : (i16) -> !h
  %bits = apfloat.to_bits %decoded : (!h) -> i16
  return %sum, %difference, %product, %equal, %bits : !h, !h, !h, i1, i16
}

// CHECK-LABEL: @each_step_changes_the_value
// CHECK-NEXT: apfloat.cast %s :
// CHECK-NEXT: apfloat.cast %half :
// CHECK-NEXT: apfloat.cast %s flush
// CHECK-NEXT: apfloat.cast %s saturate
func.func @each_step_changes_the_value(%s: !s) -> (!q, !s, !s) {
  %half = apfloat.cast %s : (!s) -> !h
  %twice = apfloat.cast %half : (!h) -> !q
  %flushed = apfloat.cast %s flush : !s
  %saturated = apfloat.cast %s saturate : !s
  return %twice, %flushed, %saturated : !q, !s, !s
}
