// What we read and print means the same to MLIR, in custom and in generic form.
// REQUIRES: mlir-opt
// RUN: apfloat-opt %s | mlir-opt-22 --canonicalize | filecheck %s
// RUN: apfloat-opt %s --print-op-generic | mlir-opt-22 --canonicalize | filecheck %s

// CHECK-DAG: arith.constant 1.00000012 : f32
// CHECK-DAG: arith.constant 0x7FA00001 : f32
// CHECK-DAG: arith.constant 1.000000e-01 : f128
// CHECK-DAG: arith.constant dense<[0.000000e+00, -0.000000e+00]> : vector<2xf32>
// CHECK-DAG: arith.constant dense<0x7F800000> : vector<2xf32>
func.func @constants() -> (f32, f32, f128, vector<2xf32>, vector<2xf32>) {
  %past_a_tie = arith.constant 1.0000000596046447753906251 : f32
  %signaling = arith.constant 0x7FA00001 : f32
  %tenth = arith.constant 0.1 : f128
  %zeros = arith.constant dense<[0.0, -0.0]> : vector<2xf32>
  %infinities = arith.constant dense<0x7F800000> : vector<2xf32>
  return %past_a_tie, %signaling, %tenth, %zeros, %infinities : f32, f32, f128, vector<2xf32>, vector<2xf32>
}

// CHECK: affine.for %[[I:.*]] = 0 to 3
// CHECK-NEXT: affine.store %{{.*}}[%[[I]] + 1]
func.func @indices(%m: memref<4xf32>, %x: f32) {
  affine.for %i = 0 to 3 {
    affine.store %x, %m[%i + 1] : memref<4xf32>
  }
  return
}
