// apfloat-opt examples/inlining.mlir -p apfloat-inline,apfloat-remarks --print-inlining
!m = !apfloat.matrix<3x5xf64>
func.func private @plus(%x: !m, %y: !m) -> !m {
  %sum = apfloat.add %x, %y : !m
  return %sum : !m
}
func.func @main(%A: memref<?xf64>, %B: memref<?xf64>, %i: index) {
  %a = apfloat.matrix_load %A[%i] : memref<?xf64> -> !m
  %b = func.call @plus(%a, %a) : (!m, !m) -> !m
  apfloat.matrix_store %b, %B[%i] : !m, memref<?xf64>
  return
}
