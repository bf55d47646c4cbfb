// RUN: apfloat-opt %s -p apfloat-inline,apfloat-remarks -o %t 2>&1 | filecheck %s --strict-whitespace --match-full-lines
// RUN: apfloat-opt %s -p 'apfloat-inline,apfloat-remarks{vector-width=256}' -o %t 2>&1 | filecheck %s --check-prefix=WIDE

!m = !apfloat.matrix<3x5xf64>

func.func private @plus(%x: !m, %y: !m) -> !m {
  %sum = apfloat.add %x, %y : !m loc("helpers.py":2:11)
  return %sum : !m
}
func.func @sum(%A: memref<?xf64>, %B: memref<?xf64>, %C: memref<?xf64>, %i: index) {
  %five = arith.constant 5 : index
  %a = apfloat.matrix_load %A[%i] : memref<?xf64> -> !m
  %b = apfloat.matrix_load %B[%i] stride %five : memref<?xf64> -> !m
  %c = func.call @plus(%a, %b) : (!m, !m) -> !m
  apfloat.matrix_store %c, %C[%i] : !m, memref<?xf64> loc("sum.py":7:4)
  return
}
//      CHECK:remark: sum.py:7:4: Lowered with 10 stores, 20 loads, 10 compute ops
// CHECK-NEXT:store(
// CHECK-NEXT: add(
// CHECK-NEXT:  load(addr %A),
// CHECK-NEXT:  load.3x5.e11m52(addr %B, 5)),
// CHECK-NEXT: addr %C)
// CHECK-NEXT:remark: helpers.py:2:11: Lowered with 0 stores, 0 loads, 10 compute ops
// CHECK-NEXT:add(
// CHECK-NEXT: matrix,
// CHECK-NEXT: matrix)
// WIDE: sum.py:7:4: Lowered with 5 stores, 10 loads, 5 compute ops

!column = !apfloat.matrix<2x1xf32>
!row = !apfloat.matrix<1x2xf32>
func.func @transposes(%A: memref<?xf32>, %i: index) {
  %local = memref.alloca() : memref<2xf32>
  %a = apfloat.matrix_load %A[%i] : memref<?xf32> -> !column
  %t = apfloat.matrix_transpose %a : (!column) -> !row
  %u = apfloat.matrix_transpose %t : (!row) -> !column
  apfloat.matrix_store %u, %local[%i] : !column, memref<2xf32> loc("transposes.py":3:4)
  return
}
// CHECK-NEXT:remark: transposes.py:3:4: Lowered with 1 stores, 1 loads, 8 compute ops
// CHECK-NEXT:store(
// CHECK-NEXT: transpose.1x2.e8m23(transpose.2x1.e8m23(load(addr %A))),
// CHECK-NEXT: stack addr %local)

!left = !apfloat.matrix<3x2xf64>
!right = !apfloat.matrix<2x4xf64>
!product = !apfloat.matrix<3x4xf64>
func.func private @products(%a: !left, %b: !right) -> (!product, !product) {
  %separate = apfloat.matrix_multiply %a, %b : (!left, !right) -> !product loc("products.py":2:8)
  %fused = apfloat.matrix_multiply %a, %b fused : (!left, !right) -> !product loc("products.py":3:8)
  return %separate, %fused : !product, !product
}
// CHECK-NEXT:remark: products.py:2:8: Lowered with 0 stores, 0 loads, 24 compute ops
// CHECK-NEXT:multiply.3x2.2x4.e11m52(
//      CHECK:remark: products.py:3:8: Lowered with 0 stores, 0 loads, 16 compute ops
// WIDE: products.py:2:8: Lowered with 0 stores, 0 loads, 12 compute ops

func.func @shared(%A: memref<?xf32>, %i: index) -> f32 {
  %two = arith.constant 2.0 : f32
  %x = memref.load %A[%i] : memref<?xf32>
  %y = arith.mulf %x, %two : f32
  %z = arith.addf %y, %y : f32
  memref.store %z, %A[%i] : memref<?xf32> loc("shared.py":4:4)
  %w = arith.negf %y : f32 loc("shared.py":5:11)
  return %w : f32
}
//      CHECK:remark: shared.py:4:4: Lowered with 1 stores, 0 loads, 1 compute ops,
// CHECK-NEXT:additionally 0 stores, 1 loads, 1 compute ops are shared with other expressions
// CHECK-NEXT:store(
// CHECK-NEXT: addf(
// CHECK-NEXT:  shared with remark at line 5 column 11 (mulf(
// CHECK-NEXT:   load(addr %A),
// CHECK-NEXT:   constant)),
// CHECK-NEXT:  (reused) mulf(...)),
// CHECK-NEXT: addr %A)
// CHECK-NEXT:remark: shared.py:5:11: Lowered with 0 stores, 0 loads, 1 compute ops,
// CHECK-NEXT:additionally 0 stores, 1 loads, 1 compute ops are shared with other expressions
// CHECK-NEXT:negf(shared with remark at line 4 column 4 (mulf(

// Two copies of one helper are one group, and each level of a chain has its own remark.
func.func private @square(%x: f32) -> f32 {
  %y = arith.mulf %x, %x : f32 loc("levels.py":2:11)
  return %y : f32
}
func.func private @fourth(%x: f32) -> f32 {
  %y = func.call @square(%x) : (f32) -> f32 loc("levels.py":5:18)
  %z = func.call @square(%y) : (f32) -> f32 loc("levels.py":5:11)
  return %z : f32
}
func.func @levels(%x: f32) -> f32 {
  %y = math.sqrt %x : f32
  %z = func.call @fourth(%y) : (f32) -> f32 loc("levels.py":8:11)
  return %z : f32
}
//      CHECK:remark: levels.py:8:11: Lowered with 0 stores, 0 loads, 3 compute ops
//      CHECK:remark: levels.py:5:11: Lowered with 0 stores, 0 loads, 2 compute ops
//      CHECK:remark: levels.py:2:11: Lowered with 0 stores, 0 loads, 2 compute ops

// A chain from elsewhere, which names no function.
func.func @unnamed(%x: f32) -> f32 {
  %y = math.sqrt %x : f32 loc("outer.c":1:2)
  %z = arith.negf %y : f32 loc(callsite("inner.h":3:4 at "outer.c":5:6))
  return %z : f32
}
//      CHECK:remark: outer.c:5:6: Lowered with 0 stores, 0 loads, 2 compute ops
// CHECK-NEXT:negf(sqrt(scalar))
// CHECK-NEXT:remark: inner.h:3:4: Lowered with 0 stores, 0 loads, 1 compute ops
// CHECK-NEXT:negf(scalar)
