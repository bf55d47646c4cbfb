// RUN: apfloat-opt %s -p apfloat-inline --print-debuginfo | apfloat-opt --print-debuginfo | filecheck %s
// RUN: apfloat-opt %s -p apfloat-inline --print-inlining | filecheck %s --check-prefix=TREE

func.func private @square(%x: f32) -> f32 {
  %square = arith.mulf %x, %x : f32 loc("norm.py":2:11)
  return %square : f32
}
func.func private @norm(%x: f32, %y: f32) -> f32 {
  %xx = func.call @square(%x) : (f32) -> f32 loc("norm.py":5:16)
  %sum = arith.addf %xx, %y : f32 loc("norm.py":5:26)
  %root = math.sqrt %sum : f32 loc("norm.py":5:11)
  return %root : f32
}
func.func @main(%x: f32, %y: f32) -> f32 {
  %norm = func.call @norm(%x, %y) : (f32, f32) -> f32 loc("main.py":2:11)
  return %norm : f32 loc("main.py":2:4)
} loc("main.py":1:0)

// CHECK-NOT:  func.func private
// CHECK:      func.func @main
// CHECK-NEXT:   arith.mulf %x, %x : f32 loc(callsite("square"("norm.py":2:11) at callsite("norm"("norm.py":5:16) at "main.py":2:11)))
// CHECK-NEXT:   arith.addf %square, %y : f32 loc(callsite("norm"("norm.py":5:26) at "main.py":2:11))

// TREE:      main.py:1:0 func.func @main
// TREE-NEXT: ┌ @norm at main.py:2:11
// TREE-NEXT: │┌ @square at norm.py:5:16
// TREE-NEXT: │└ norm.py:2:11 %square = arith.mulf
// TREE-NEXT: │ norm.py:5:26 %sum = arith.addf
// TREE-NEXT: └ norm.py:5:11 %root = math.sqrt
// TREE-NEXT: main.py:2:4 func.return %root
