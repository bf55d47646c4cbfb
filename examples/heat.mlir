// Explicit time steps of the heat equation on a rod whose ends keep their temperature.
func.func @heat(%u: memref<?xf64>, %steps: index) {
  %axis = arith.constant 0 : index
  %rate = arith.constant 0.2 : f64
  %n = memref.dim %u, %axis : memref<?xf64>
  %next = memref.alloc(%n) : memref<?xf64>
  affine.for %step = 0 to %steps {
    affine.for %i = 1 to affine_map<()[n] -> (n - 1)>()[%n] {
      %left = affine.load %u[%i - 1] : memref<?xf64>
      %here = affine.load %u[%i] : memref<?xf64>
      %right = affine.load %u[%i + 1] : memref<?xf64>
      %rise = arith.subf %right, %here : f64
      %fall = arith.subf %here, %left : f64
      %curvature = arith.subf %rise, %fall : f64
      %change = arith.mulf %rate, %curvature : f64
      %new = arith.addf %here, %change : f64
      affine.store %new, %next[%i] : memref<?xf64>
    }
    affine.for %i = 1 to affine_map<()[n] -> (n - 1)>()[%n] {
      %new = affine.load %next[%i] : memref<?xf64>
      affine.store %new, %u[%i] : memref<?xf64>
    }
  }
  memref.dealloc %next : memref<?xf64>
  return
}
