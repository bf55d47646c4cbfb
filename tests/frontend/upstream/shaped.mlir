// Vectors, tensors and linalg, as in scalars.mlir.

ml_program.global private mutable @seed(dense<0> : tensor<i64>) : tensor<i64>

func.func @elementwise(%x: vector<4xf32>, %t: tensor<?xf32>) -> (vector<4xf32>, tensor<?xi1>) {
  %less = arith.cmpf olt, %x, %x : vector<4xf32>
  %i = arith.fptosi %x : vector<4xf32> to vector<4xi32>
  %same = arith.cmpi eq, %i, %i : vector<4xi32>
  %narrow = arith.trunci %i : vector<4xi32> to vector<4xi8>
  %wide = arith.extsi %narrow : vector<4xi8> to vector<4xi64>
  %index = arith.index_cast %wide : vector<4xi64> to vector<4xindex>
  %y = arith.uitofp %wide : vector<4xi64> to vector<4xf32>
  %z = arith.select %less, %x, %y : vector<4xi1>, vector<4xf32>
  %p = math.fpowi %z, %i : vector<4xf32>, vector<4xi32>
  %c = math.ctlz %i : vector<4xi32>
  %nan = math.isnan %t : tensor<?xf32>
  return %p, %nan : vector<4xf32>, tensor<?xi1>
}

func.func @vectors(%m: memref<?x?xf32>, %n: index, %x: f32, %v: vector<4xf32>, %a: vector<2x4xf32>) {
  %0 = vector.from_elements %x, %x : vector<2xf32>
  %1:2 = vector.to_elements %0 : vector<2xf32>
  %2 = vector.shape_cast %a : vector<2x4xf32> to vector<8xf32>
  %3 = vector.transpose %a, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
  %4 = vector.outerproduct %0, %v, %a {kind = #vector.kind<add>} : vector<2xf32>, vector<4xf32>
  %5 = vector.outerproduct %v, %x : vector<4xf32>, f32
  %6 = vector.multi_reduction <maximumf>, %a, %0 [1] : vector<2x4xf32> to vector<2xf32>
  %7 = vector.contract {
    indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
    iterator_types = ["parallel", "reduction"], kind = #vector.kind<add>
  } %a, %v, %0 : vector<2x4xf32>, vector<4xf32> into vector<2xf32>
  %8 = vector.extract_strided_slice %a {offsets = [0, 1], sizes = [2, 2], strides = [1, 1]} : vector<2x4xf32> to vector<2x2xf32>
  %9 = vector.insert_strided_slice %0, %a {offsets = [1, 2], strides = [1]} : vector<2xf32> into vector<2x4xf32>
  %mask = vector.constant_mask [3] : vector<4xi1>
  %steps = vector.step : vector<4xindex>
  %10 = vector.gather %m[%n, %n] [%steps], %mask, %v : memref<?x?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.scatter %m[%n, %n] [%steps], %mask, %10 : memref<?x?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32>
  %11 = vector.load %m[%n, %n] {alignment = 16 : i64} : memref<?x?xf32>, vector<4xf32>
  vector.store %11, %m[%n, %n] : memref<?x?xf32>, vector<4xf32>
  %12 = vector.transfer_read %m[%n, %n], %x, %mask {permutation_map = affine_map<(i, j) -> (i)>} : memref<?x?xf32>, vector<4xf32>
  vector.transfer_write %a, %m[%n, %n] {in_bounds = [true, false]} : vector<2x4xf32>, memref<?x?xf32>
  %13 = vector.reduction <add>, %v, %x fastmath<reassoc> : vector<4xf32> into f32
  %14 = vector.interleave %v, %v : vector<4xf32> -> vector<8xf32>
  %15, %16 = vector.deinterleave %14 : vector<8xf32> -> vector<4xf32>
  %17 = vector.extract %a[%n, 1] : f32 from vector<2x4xf32>
  %18 = vector.maskedload %m[%n, %n], %mask, %v : memref<?x?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  %19 = affine.vector_load %m[symbol(%n), 1] : memref<?x?xf32>, vector<4xf32>
  affine.vector_store %19, %m[0, symbol(%n)] : memref<?x?xf32>, vector<4xf32>
  %20 = ub.poison : vector<4xf32>
  %21 = vector.vscale
  %22 = vector.expandload %m[%n, %n], %mask, %v : memref<?x?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.compressstore %m[%n, %n], %mask, %22 : memref<?x?xf32>, vector<4xi1>, vector<4xf32>
  %23 = vector.mask %mask { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
  vector.mask %mask { vector.transfer_write %v, %m[%n, %n] : vector<4xf32>, memref<?x?xf32> } : vector<4xi1>
  %cells = memref.alloca() : memref<4xf32>
  %24 = vector.type_cast %cells : memref<4xf32> to memref<vector<4xf32>>
  %rows = memref.alloca() : memref<2xvector<4xf32>>
  %25 = vector.load %rows[%n] : memref<2xvector<4xf32>>, vector<4xf32>
  vector.store %25, %rows[%n] : memref<2xvector<4xf32>>, vector<4xf32>
  %26:2 = vector.scan <add>, %a, %0 {inclusive = true, reduction_dim = 1} : vector<2x4xf32>, vector<2xf32>
  vector.print %x : f32
  vector.print %v : vector<4xf32> punctuation <comma>
  vector.print str "done"
  return
}

func.func @tensors(%t: tensor<4x?xf32>, %n: index, %x: f32, %v: vector<4xf32>) -> tensor<2xf32> {
  %0 = tensor.generate %n {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<?xf32>
  %1 = tensor.rank %t : tensor<4x?xf32>
  %2 = tensor.empty(%n) : tensor<?x2xf32>
  %3 = tensor.expand_shape %t [[0, 1], [2]] output_shape [2, 2, %n] : tensor<4x?xf32> into tensor<2x2x?xf32>
  %4 = tensor.pad %t low[1, %n] high[0, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f32
  } : tensor<4x?xf32> to tensor<5x?xf32>
  %5 = vector.transfer_write %v, %0[%n] : vector<4xf32>, tensor<?xf32>
  %6 = scf.forall (%i) in (4) shared_outs(%o = %t) -> (tensor<4x?xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %0 into %o[%i, 0] [1, %n] [1, 1] : tensor<?xf32> into tensor<4x?xf32>
    }
  }
  %buffer = bufferization.to_buffer %t read_only : tensor<4x?xf32> to memref<4x?xf32, strided<[?, ?], offset: ?>>
  %back = bufferization.to_tensor %buffer restrict writable : memref<4x?xf32, strided<[?, ?], offset: ?>> to tensor<4x?xf32>
  %scalar = tensor.from_elements %x : tensor<f32>
  %one = tensor.expand_shape %scalar [] output_shape [1, 1] : tensor<f32> into tensor<1x1xf32>
  %none = tensor.collapse_shape %one [] : tensor<1x1xf32> into tensor<f32>
  %7 = tensor.from_elements %x, %x : tensor<2xf32>
  return %7 : tensor<2xf32>
}

func.func @structured(%a: tensor<2x3xf32>, %b: tensor<3x2xf32>, %c: tensor<2x2xf32>, %v: tensor<2xf32>, %x: f32) {
  %0 = linalg.matmul {note} ins(%a, %b : tensor<2x3xf32>, tensor<3x2xf32>) outs(%c : tensor<2x2xf32>) -> tensor<2x2xf32>
  %1 = linalg.add {note} ins(%c, %c : tensor<2x2xf32>, tensor<2x2xf32>) outs(%c : tensor<2x2xf32>) -> tensor<2x2xf32>
  %2 = linalg.fill ins(%x : f32) outs(%c : tensor<2x2xf32>) -> tensor<2x2xf32>
  %3 = linalg.transpose ins(%a : tensor<2x3xf32>) outs(%b : tensor<3x2xf32>) permutation = [1, 0]
  %4 = linalg.broadcast ins(%v : tensor<2xf32>) outs(%a : tensor<2x3xf32>) dimensions = [1]
  %5 = linalg.reduce { arith.addf } ins(%a : tensor<2x3xf32>) outs(%v : tensor<2xf32>) dimensions = [1]
  %soft = linalg.softmax dimension(1) ins(%c : tensor<2x2xf32>) outs(%c : tensor<2x2xf32>) -> tensor<2x2xf32>
  %tiles = tensor.empty() : tensor<2x2x2xf32>
  %packed = linalg.pack %a padding_value(%x : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2]
      into %tiles : tensor<2x3xf32> -> tensor<2x2x2xf32>
  %unpacked = linalg.unpack %packed inner_dims_pos = [1] inner_tiles = [2] into %a : tensor<2x2x2xf32> -> tensor<2x3xf32>
  %weights = arith.constant dense_resource<__elided__> : tensor<2xf32>
  %6:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%v, %v : tensor<2xf32>, tensor<2xf32>) {
  ^bb0(%p: f32, %q: f32):
    %i = linalg.index 0 : index
    linalg.yield %q, %p : f32, f32
  } -> (tensor<2xf32>, tensor<2xf32>)
  return
}
