// As linalg.mlir.
!f = f32
!m = memref<8x8x!f>
!v = vector<4x!f>
!w = vector<2x4x!f>

func.func private @scaled(%a: !v, %factor: !f) -> !v {
  %factors = vector.broadcast %factor : !f to !v
  %b = arith.mulf %a, %factors : !v
  return %b : !v
}

func.func @arithmetic(%x: !m, %y: !m) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %start = arith.constant dense<[0.5, -0.0, 3.0, 0.0]> : !v
  %total = scf.for %i = %c0 to %c4 step %c1 iter_args(%sum = %start) -> (!v) {
    %a = vector.load %x[%i, %c2] : !m, !v
    %factor = vector.extract %a[%i] : !f from !v
    %b = func.call @scaled(%a, %factor) : (!v, !f) -> !v
    %is_less = arith.cmpf olt, %a, %b : !v
    %c = arith.select %is_less, %a, %b : vector<4xi1>, !v
    %d = arith.divf %c, %b : !v
    %e = arith.addf %d, %sum : !v
    %whole = arith.fptosi %e : !v to vector<4xi16>
    %doubled = arith.addi %whole, %whole : vector<4xi16>
    %f = arith.sitofp %doubled : vector<4xi16> to !v
    %dot = vector.reduction <add>, %e : !v into !f
    %g = vector.insert %dot, %f[%i] : !f into !v
    vector.store %g, %y[%i, %c0] : !m, !v
    scf.yield %e : !v
  }
  vector.store %total, %y[%c4, %c0] : !m, !v
  %pad = arith.constant 1.0 : !f
  %block = vector.transfer_read %x[%c1, %c1], %pad {in_bounds = [true, true]} : !m, !w
  %most = vector.multi_reduction <maximumf>, %block, %total [0] : !w to !v
  %pair = vector.extract_strided_slice %most {offsets = [1], sizes = [2], strides = [1]} : !v to vector<2x!f>
  %outer = vector.outerproduct %pair, %total : vector<2x!f>, !v
  %negated = arith.subf %block, %outer : !w
  vector.transfer_write %negated, %y[%c0, %c4] : !w, !m
  return
}

func.func @shuffles(%x: !m, %y: !m) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %pad = arith.constant -1.0 : !f
  %edge = vector.transfer_read %x[%c6, %c6], %pad {permutation_map = affine_map<(i, j) -> (j, i)>} : !m, !w
  %turned = vector.transpose %edge, [1, 0] : !w to vector<4x2x!f>
  %flat = vector.shape_cast %turned : vector<4x2x!f> to vector<8x!f>
  %even, %odd = vector.deinterleave %flat : vector<8x!f> -> !v
  %mixed = vector.shuffle %even, %odd [4, 0, 7, 1] : !v, !v
  %woven = vector.interleave %mixed, %even : !v -> vector<8x!f>
  %parts:4 = vector.to_elements %mixed : !v
  %pair = vector.from_elements %parts#3, %parts#0 : vector<2x!f>
  %patched = vector.insert_strided_slice %pair, %woven {offsets = [5], strides = [1]} : vector<2x!f> into vector<8x!f>
  vector.store %patched, %y[%c0, %c0] : !m, vector<8x!f>
  %column = vector.shape_cast %pair : vector<2x!f> to vector<2x1x!f>
  %stretched = vector.broadcast %column : vector<2x1x!f> to !w
  %replaced = vector.insert %mixed, %stretched[1] : !v into !w
  vector.transfer_write %replaced, %y[%c6, %c6] : !w, !m
  %bytes = vector.bitcast %mixed : !v to vector<16xi8>
  %back = vector.bitcast %bytes : vector<16xi8> to !v
  affine.vector_store %back, %y[1, 2] : !m, !v
  return
}

func.func @masks(%x: !m, %y: !m) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %pad = arith.constant -1.0 : !f
  %other = arith.constant dense<7.0> : !v
  %two = vector.create_mask %c2 : vector<4xi1>
  %some = arith.constant dense<[true, false, true, true]> : vector<4xi1>
  %a = vector.maskedload %x[%c1, %c6], %two, %other : !m, vector<4xi1>, !v into !v
  vector.maskedstore %y[%c0, %c0], %some, %a : !m, vector<4xi1>, !v
  %steps = vector.step : vector<4xindex>
  %offsets = arith.addi %steps, %steps : vector<4xindex>
  %b = vector.gather %x[%c2, %c1] [%offsets], %some, %other : !m, vector<4xindex>, vector<4xi1>, !v into !v
  vector.scatter %y[%c1, %c0] [%offsets], %two, %b : !m, vector<4xindex>, vector<4xi1>, !v
  %c = vector.expandload %x[%c3, %c0], %some, %other : !m, vector<4xi1>, !v into !v
  vector.compressstore %y[%c2, %c0], %some, %b : !m, vector<4xi1>, !v
  vector.store %c, %y[%c3, %c0] : !m, !v
  %corner = vector.constant_mask [3, 1] : vector<4x2xi1>
  %d = vector.transfer_read %x[%c1, %c2], %pad, %corner {permutation_map = affine_map<(i, j) -> (j, i)>} : !m, !w
  vector.transfer_write %d, %y[%c4, %c0] : !w, !m
  %e = vector.transfer_read %x[%c1, %c2], %pad {permutation_map = affine_map<(i, j) -> (i, 0)>, in_bounds = [true, true]} : !m, !w
  %left = vector.create_mask %c2, %c3 : vector<2x4xi1>
  %f = vector.mask %left { vector.transfer_read %x[%c4, %c4], %pad : !m, !w } : vector<2x4xi1> -> !w
  %g = vector.mask %left { vector.multi_reduction <add>, %f, %c [0] : !w to !v } : vector<2x4xi1> -> !v
  %least = vector.mask %some { vector.reduction <minimumf>, %g : !v into !f } : vector<4xi1> -> !f
  %h = vector.insert %least, %g[1] : !f into !v
  vector.store %h, %y[%c4, %c4] : !m, !v
  vector.mask %some { vector.transfer_write %h, %y[%c3, %c4] : !v, !m } : vector<4xi1>
  vector.transfer_write %e, %y[%c6, %c4] : !w, !m
  return
}
