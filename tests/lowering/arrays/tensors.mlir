// As linalg.mlir.
!f = f32
!m = memref<8x8x!f>
!t = tensor<8x8x!f>

func.func @reuse(%x: !m, %y: !m) {
  %a = bufferization.to_tensor %x restrict : !m to !t
  %zero = arith.constant 0.0 : !f
  %blank = tensor.empty() : !t
  %zeros = linalg.fill ins(%zero : !f) outs(%blank : !t) -> !t
  %b = linalg.matmul ins(%a, %a : !t, !t) outs(%zeros : !t) -> !t
  %c = linalg.matmul ins(%b, %a : !t, !t) outs(%zeros : !t) -> !t
  %d = linalg.transpose ins(%c : !t) outs(%c : !t) permutation = [1, 0]
  %tenths = arith.constant dense<0.125> : !t
  %e = arith.mulf %d, %tenths : !t
  %is_less = arith.cmpf olt, %e, %b : !t
  %f = arith.select %is_less, %a, %e : tensor<8x8xi1>, !t
  %g = linalg.sub ins(%f, %c : !t, !t) outs(%b : !t) -> !t
  bufferization.materialize_in_destination %g in writable %y : (!t, !m) -> ()
  return
}

func.func private @halved(%a: tensor<?x8x!f>) -> tensor<?x8x!f> {
  %start = arith.constant 0 : index
  %rows = tensor.dim %a, %start : tensor<?x8x!f>
  %third = arith.constant 3.0 : !f
  %threes = tensor.splat %third[%rows] : tensor<?x8x!f>
  %b = arith.divf %a, %threes : tensor<?x8x!f>
  return %b : tensor<?x8x!f>
}

func.func @shapes(%x: !m, %y: !m) {
  %a = bufferization.to_tensor %x restrict : !m to !t
  %one = arith.constant 1 : index
  %three = arith.constant 3 : index
  %corner = tensor.extract %a[%one, %three] : !t
  %part = tensor.extract_slice %a[%one, 0] [%three, 3] [2, 3] : !t to tensor<?x3x!f>
  %padded = tensor.pad %part low[%one, 2] high[0, 3] {
  ^bb0(%i: index, %j: index):
    %negated = arith.negf %corner : !f
    tensor.yield %negated : !f
  } : tensor<?x3x!f> to tensor<?x8x!f>
  %top = func.call @halved(%padded) : (tensor<?x8x!f>) -> tensor<?x8x!f>
  %flat = tensor.collapse_shape %a [[0, 1]] : !t into tensor<64x!f>
  %counted = tensor.generate {
  ^bb0(%i: index):
    %element = tensor.extract %flat[%i] : tensor<64x!f>
    %product = arith.mulf %element, %corner : !f
    tensor.yield %product : !f
  } : tensor<32x!f>
  %bottom = tensor.expand_shape %counted [[0, 1]] output_shape [4, 8] : tensor<32x!f> into tensor<4x8x!f>
  %known = tensor.cast %top : tensor<?x8x!f> to tensor<4x8x!f>
  %both = tensor.concat dim(0) %known, %bottom : (tensor<4x8x!f>, tensor<4x8x!f>) -> !t
  %pair = tensor.from_elements %corner, %corner : tensor<2x!f>
  %marked = tensor.insert_slice %pair into %both[0, 7] [2, 1] [7, 1] : tensor<2x!f> into !t
  %result = arith.addf %marked, %both : !t
  bufferization.materialize_in_destination %result in writable %y : (!t, !m) -> ()
  return
}

func.func @carried(%x: !m, %y: !m) {
  %a = bufferization.to_tensor %x restrict : !m to !t
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %five = arith.constant 5 : index
  %tenth = arith.constant 0.125 : !f
  %b = arith.negf %a : !t
  %p, %sum, %q = scf.for %i = %zero to %five step %one iter_args(%u = %a, %total = %tenth, %v = %b) -> (!t, !f, !t) {
    %old = tensor.extract %u[%i, %one] : !t
    %next = arith.addf %total, %old : !f
    %w = tensor.insert %next into %u[%i, %one] : !t
    %again = tensor.extract %u[%i, %one] : !t
    %is_first = arith.cmpi eq, %i, %zero : index
    %chosen = scf.if %is_first -> !t {
      scf.yield %v : !t
    } else {
      %changed = tensor.insert %again into %v[%one, %i] : !t
      scf.yield %changed : !t
    }
    scf.yield %chosen, %next, %w : !t, !f, !t
  }
  %r = scf.forall (%i) in (5) shared_outs(%out = %q) -> (!t) {
    %row = tensor.extract_slice %p[%i, 0] [1, 8] [1, 1] : !t to tensor<8x!f>
    %squares = arith.mulf %row, %row : tensor<8x!f>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %squares into %out[%i, 0] [1, 8] [1, 1] : tensor<8x!f> into !t
    }
  }
  %s = arith.addf %r, %q : !t
  %t = arith.subf %s, %b : !t
  %result = tensor.insert %sum into %t[%five, %five] : !t
  bufferization.materialize_in_destination %result in writable %y : (!t, !m) -> ()
  return
}
