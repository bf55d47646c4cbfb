// RUN: apfloat run %s accumulate '[2048, 1, 1]' --format f16 | filecheck %s

// Each 1 is half a step of f16 at 2048, and rounds away.
// CHECK: 2048.0
// CHECK-NEXT: argument1 = [2048.0, 2048.0, 2048.0]
func.func @accumulate(%m: memref<3xf64>) -> f64 {
  %zero = arith.constant 0.0 : f64
  %total = affine.for %i = 0 to 3 iter_args(%sum = %zero) -> f64 {
    %x = affine.load %m[%i] : memref<3xf64>
    %next = arith.addf %sum, %x : f64
    affine.store %next, %m[%i] : memref<3xf64>
    affine.yield %next : f64
  }
  return %total : f64
}
