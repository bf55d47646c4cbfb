// The body of this function is in half.py.
func.func private @to_half(f32) -> i16

func.func @convert(%singles: memref<?xf32>, %halves: memref<?xi16>) {
  %axis = arith.constant 0 : index
  %count = memref.dim %singles, %axis : memref<?xf32>
  affine.for %i = 0 to %count {
    %single = affine.load %singles[%i] : memref<?xf32>
    %half = func.call @to_half(%single) : (f32) -> i16
    affine.store %half, %halves[%i] : memref<?xi16>
  }
  return
}
