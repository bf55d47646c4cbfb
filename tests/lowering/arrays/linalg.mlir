// Each function reads %x and writes %y. test_arrays.py compares them with MLIR, with !f as f32 and as f16.
!f = f32
!m = memref<8x8x!f>
!row = memref<8x!f, affine_map<(i)[offset] -> (i + offset)>>
!any = memref<?x?x!f>
#same = affine_map<(i, j) -> (i, j)>

func.func @products(%x: !m, %y: !m) {
  %half = arith.constant 0.5 : !f
  linalg.fill ins(%half : !f) outs(%y : !m)
  %loose = memref.cast %x : !m to !any
  linalg.matmul ins(%loose, %x : !any, !m) outs(%y : !m)
  linalg.matmul indexing_maps = [affine_map<(i, j, k) -> (k, i)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>]
    ins(%x, %x : !m, !m) outs(%y : !m)
  %one = arith.constant 1 : index
  %from = memref.subview %x[%one, 0] [1, 8] [1, 1] : !m to !row
  %to = memref.subview %y[%one, 0] [1, 8] [1, 1] : !m to !row
  linalg.matvec ins(%x, %from : !m, !row) outs(%to : !row)
  %total = memref.subview %y[7, 7] [1, 1] [1, 1] : !m to memref<!f, strided<[], offset: 63>>
  linalg.dot ins(%from, %from : !row, !row) outs(%total : memref<!f, strided<[], offset: 63>>)
  return
}

func.func @windows(%x: !m, %y: !m) {
  %image = memref.expand_shape %x [[0, 1, 2], [3]] output_shape [1, 1, 8, 8] : !m into memref<1x1x8x8x!f>
  %all = memref.expand_shape %y [[0, 1, 2], [3]] output_shape [1, 1, 8, 8] : !m into memref<1x1x8x8x!f>
  %filter = memref.subview %image[0, 0, 0, 0] [1, 1, 2, 3] [1, 1, 1, 1] : memref<1x1x8x8x!f> to memref<1x1x2x3x!f, strided<[64, 64, 8, 1]>>
  %top = memref.subview %all[0, 0, 0, 0] [1, 1, 4, 4] [1, 1, 1, 1] : memref<1x1x8x8x!f> to memref<1x1x4x4x!f, strided<[64, 64, 8, 1]>>
  %bottom = memref.subview %all[0, 0, 4, 0] [1, 1, 4, 4] [1, 1, 1, 1] : memref<1x1x8x8x!f> to memref<1x1x4x4x!f, strided<[64, 64, 8, 1], offset: 32>>
  linalg.conv_2d_nchw_fchw {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}
    ins(%image, %filter : memref<1x1x8x8x!f>, memref<1x1x2x3x!f, strided<[64, 64, 8, 1]>>)
    outs(%top : memref<1x1x4x4x!f, strided<[64, 64, 8, 1]>>)
  %window = memref.alloca() : memref<2x2x!f>
  linalg.pooling_nchw_sum {strides = dense<2> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}
    ins(%image, %window : memref<1x1x8x8x!f>, memref<2x2x!f>) outs(%bottom : memref<1x1x4x4x!f, strided<[64, 64, 8, 1], offset: 32>>)
  return
}

func.func @elements(%x: !m, %y: !m) {
  %t = memref.alloc() : !m
  %v = memref.alloca() : memref<8x!f>
  %counts = memref.alloca() : memref<8x8xi8>
  %one = arith.constant 1.0 : !f
  linalg.fill ins(%one : !f) outs(%v : memref<8x!f>)
  linalg.transpose ins(%x : !m) outs(%t : !m) permutation = [1, 0]
  linalg.reduce { arith.subf } ins(%t : !m) outs(%v : memref<8x!f>) dimensions = [0]
  linalg.broadcast ins(%v : memref<8x!f>) outs(%y : !m) dimensions = [1]
  linalg.div ins(%t, %y : !m, !m) outs(%t : !m)
  linalg.generic {indexing_maps = [#same, affine_map<(i, j) -> ()>, #same, #same], iterator_types = ["parallel", "parallel"]}
      ins(%x, %one : !m, !f) outs(%y, %counts : !m, memref<8x8xi8>) {
  ^bb0(%a: !f, %b: !f, %old: !f, %unused: i8):
    %j = linalg.index 1 : index
    %count = arith.index_cast %j : index to i8
    %is_less = arith.cmpf olt, %a, %b : !f
    %chosen = arith.select %is_less, %a, %old : !f
    linalg.yield %chosen, %count : !f, i8
  }
  %twin = bufferization.clone %t : !m to !m
  linalg.fill ins(%one : !f) outs(%t : !m)
  linalg.map { arith.mulf } ins(%twin, %y : !m, !m) outs(%y : !m)
  linalg.matmul ins(%counts, %x : memref<8x8xi8>, !m) outs(%y : !m)
  memref.dealloc %t : !m
  return
}

func.func @loops(%x: !m, %y: !m) {
  %start = arith.constant 0 : index
  %sum, %most = affine.parallel (%i, %j) = (1, 0) to (8, min(7, 9)) step (1, 2) reduce ("addf", "maximumf") -> (!f, !f) {
    %a = affine.load %x[%i, %j] : !m
    affine.yield %a, %a : !f, !f
  }
  %turned = memref.transpose %x (i, j) -> (j, i) : !m to memref<8x8x!f, strided<[1, 8]>>
  scf.forall (%n) = (3) to (64) step (2) {
    %i, %j = affine.delinearize_index %n into (8, 8) : index, index
    %back = affine.linearize_index [%j, %i] by (8, 8) : index
    %k = affine.max affine_map<(d0) -> (d0 mod 8, 2)>(%back)
    %a = memref.load %turned[%k, %j] : memref<8x8x!f, strided<[1, 8]>>
    %b = arith.remf %sum, %a : !f
    %c = arith.divf %b, %most : !f
    memref.store %c, %y[%i, %j] : !m
  }
  %small = memref.alloc() : memref<1x!f>
  memref.store %sum, %small[%start] : memref<1x!f>
  %large = memref.realloc %small : memref<1x!f> to memref<64x!f>
  %shape = memref.alloca() : memref<2xi32>
  %eight = arith.constant 8 : i32
  linalg.fill ins(%eight : i32) outs(%shape : memref<2xi32>)
  %square = memref.reshape %large(%shape) : (memref<64x!f>, memref<2xi32>) -> !m
  %first = memref.load %square[%start, %start] : !m
  %low = arith.constant 126 : i8
  %high = arith.constant 130 : i8
  %step = arith.constant 1 : i8
  %last = scf.for unsigned %i = %low to %high step %step iter_args(%total = %first) -> (!f) : i8 {
    %term = arith.uitofp %i : i8 to !f
    %next = arith.addf %total, %term : !f
    scf.yield %next : !f
  }
  memref.store %last, %y[%start, %start] : !m
  return
}
