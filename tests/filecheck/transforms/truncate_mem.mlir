// RUN: apfloat-opt %s -p 'apfloat-truncate{format=bf16 mode=mem}' | filecheck %s

func.func private @first(%cells: memref<4xf64>) -> f64 {
  %x = affine.load %cells[0] : memref<4xf64>
  return %x : f64
}
// CHECK-LABEL: func.func private @first(%cells: memref<4x!apfloat.float<e8m7>>) -> !apfloat.float<e8m7> {
// CHECK-NEXT:    affine.load
// CHECK-NEXT:    func.return

func.func @entry(%x: f64, %out: memref<f64>) {
  %scratch = memref.alloca() : memref<4xf64>
  affine.store %x, %scratch[0] : memref<4xf64>
  %y = func.call @first(%scratch) : (memref<4xf64>) -> f64
  memref.store %y, %out[] : memref<f64>
  return
}
// CHECK-LABEL: func.func @entry(%x: f64, %out: memref<f64>) {
// CHECK-NEXT:    %[[X:.*]] = apfloat.cast %x : (f64) -> !apfloat.float<e8m7>
// CHECK-NEXT:    func.call @entry$e8m7(%[[X]], %out)

// The caller's array keeps its type, and is converted where it is accessed.
// CHECK:       func.func private @entry$e8m7(%x: !apfloat.float<e8m7>, %out: memref<f64>) {
// CHECK-NEXT:    memref.alloca() : memref<4x!apfloat.float<e8m7>>
// CHECK:         %[[Y:.*]] = apfloat.cast %y : (!apfloat.float<e8m7>) -> f64
// CHECK-NEXT:    memref.store %[[Y]], %out[] : memref<f64>
