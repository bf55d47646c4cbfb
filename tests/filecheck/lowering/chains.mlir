// RUN: apfloat-opt %s --split-input-file -p 'apfloat-truncate{format=e5m10},apfloat-lower' | filecheck %s

// A sum into one cell waits for itself, and what it loads is in the format already.
func.func @reduction(%x: memref<8xf64>, %total: memref<f64>) {
  affine.for %i = 0 to 8 {
    %a = affine.load %total[] : memref<f64>
    %b = affine.load %x[%i] : memref<8xf64>
    %sum = arith.addf %a, %b : f64
    affine.store %sum, %total[] : memref<f64>
  }
  return
}
// CHECK-LABEL: @reduction(
// CHECK:       round_again

// -----

// Independent elements must stay free of branches, or the loop would not vectorize.
func.func @elementwise(%x: memref<8xf64>) {
  affine.for %i = 0 to 8 {
    %a = affine.load %x[%i] : memref<8xf64>
    %sum = arith.addf %a, %a : f64
    affine.store %sum, %x[%i] : memref<8xf64>
  }
  return
}
// CHECK-LABEL: @elementwise(
// CHECK-NOT:   scf.if
