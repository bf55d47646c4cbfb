// Syntax of MLIR 22 that xDSL lacks. test_upstream_syntax.py reads it in each form that mlir-opt prints.

memref.global "private" constant @table : memref<2xf32> = dense<[1.0, 2.5]> {alignment = 64 : i64}
memref.global @open : memref<i64> = dense<7>
memref.global "private" @blank : memref<4xf64> = uninitialized
memref.global "private" @elsewhere : memref<4xf64>
memref.global "private" constant @wide : memref<2xi129> = dense<[-1, 340282366920938463463374607431768211455]>
memref.global "private" constant @quads : memref<2x1xf128> = dense<[[0.1], [-0.0]]>
memref.global "private" constant @odd : memref<3xi40> = dense<"0x0100000000FFFFFFFFFF0000000080">
memref.global "private" constant @thirteen : memref<2xi13> = dense<"0xFF1F0100">
memref.global "private" constant @flags : memref<10xi1> = dense<"0x0502">
memref.global "private" constant @payloads : memref<2xf32> = dense<[0x7FA00001, 0xFFC00000]>
memref.global "private" constant @tensor_floats : memref<2xtf32> = dense<[1.5, -0.1]>

func.func @flags_of_arith(%i: i32, %x: f32, %n: index) -> (i8, i32, i32, i32, i32, f64, f16, f16, f32, index, i1) {
  %0 = arith.trunci %i overflow<nsw, nuw> : i32 to i8
  %1 = arith.shrui %i, %i exact : i32
  %2 = arith.shrsi %i, %1 exact : i32
  %3 = arith.divsi %i, %2 exact : i32
  %4 = arith.divui %i, %3 exact : i32
  %5 = arith.extf %x fastmath<contract> : f32 to f64
  %6 = arith.truncf %x upward fastmath<nnan> : f32 to f16
  %7 = arith.truncf %x : f32 to f16
  %8 = arith.remf %x, %x fastmath<ninf> : f32
  %9 = arith.index_castui %i : i32 to index
  %10 = arith.cmpf olt, %x, %8 fastmath<fast> {note} : f32
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10 : i8, i32, i32, i32, i32, f64, f16, f16, f32, index, i1
}

func.func @classes(%x: f64) -> (i1, i1, i1, i1, f64, f64, f64, f64)
    attributes {layout = #dlti.dl_spec<#dlti.dl_entry<i64, dense<64> : vector<2xi64>>, "dlti.endianness" = "little">} {
  %0 = math.isnan %x : f64
  %1 = math.isinf %x : f64
  %2 = math.isfinite %x : f64
  %3 = math.isnormal %x : f64
  %sin, %cos = math.sincos %x : f64
  %4 = math.clampf %x to [%sin, %cos] : f64
  %5 = math.erfc %x : f64
  return %0, %1, %2, %3, %sin, %cos, %4, %5 : i1, i1, i1, i1, f64, f64, f64, f64
}

func.func @memory(%m: memref<4xf32>, %n: index, %x: f32, %any: memref<*xf32>, %shape: memref<2xindex>) -> index {
  %0 = memref.cast %m : memref<4xf32> to memref<?xf32>
  memref.copy %m, %0 : memref<4xf32> to memref<?xf32>
  %1 = memref.alloc(%n) {alignment = 16 : i64} : memref<?xf32>
  %2 = memref.realloc %1(%n) : memref<?xf32> to memref<?xf32>
  %3 = memref.realloc %2 {alignment = 8 : i64} : memref<?xf32> to memref<8xf32>
  %4 = memref.atomic_rmw maximumf %x, %m[%n] : (f32, memref<4xf32>) -> f32
  %5 = memref.memory_space_cast %m : memref<4xf32> to memref<4xf32, 1>
  %6 = memref.extract_aligned_pointer_as_index %m : memref<4xf32> -> index
  %7 = memref.rank %any : memref<*xf32>
  %8 = memref.load %m[%n] {alignment = 4 : i64, nontemporal = true} : memref<4xf32>
  memref.store %8, %m[%n] {alignment = 4 : i64} : memref<4xf32>
  %9 = memref.reshape %m(%shape) : (memref<4xf32>, memref<2xindex>) -> memref<?x?xf32>
  %10 = memref.transpose %9 (i, j) -> (j, i) : memref<?x?xf32> to memref<?x?xf32, strided<[1, ?]>>
  %11 = memref.alloca() {alignment = 32 : i64} : memref<2xf32>
  %12 = memref.generic_atomic_rmw %m[%n] : memref<4xf32> {
  ^bb0(%old: f32):
    memref.atomic_yield %old : f32
  }
  return %7 : index
}

func.func @loops(%m: memref<?x?xf32>, %n: index, %x: f32, %c: i1) -> (f32, f32, f32) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %sum = scf.parallel (%i, %j) = (%zero, %zero) to (%n, %n) step (%one, %one) init (%x) -> f32 {
    %v = memref.load %m[%i, %j] : memref<?x?xf32>
    scf.reduce(%v : f32) {
    ^bb0(%a: f32, %b: f32):
      %s = arith.addf %a, %b : f32
      scf.reduce.return %s : f32
    }
  }
  scf.parallel (%i) = (%zero) to (%n) step (%one) {
    memref.store %x, %m[%i, %i] : memref<?x?xf32>
  } {note}
  scf.forall (%i, %j) in (%n, 4) {
    memref.store %x, %m[%i, %j] : memref<?x?xf32>
  }
  scf.forall (%i) = (1) to (%n) step (2) {
    memref.store %x, %m[%i, %i] : memref<?x?xf32>
  }
  scf.for unsigned %i = %zero to %n step %one {
    memref.store %x, %m[%i, %i] : memref<?x?xf32>
  }
  %last = scf.while (%y = %x) : (f32) -> f32 {
    scf.condition(%c) %y : f32
  } do {
  ^bb0(%y: f32):
    scf.yield %y : f32
  }
  scf.while : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  scf.index_switch %n
  case 2 {
    scf.yield
  }
  default {
  }
  %inner = scf.execute_region -> f32 no_inline {
    scf.yield %x : f32
  }
  return %sum, %last, %inner : f32, f32, f32
}

func.func @affine(%m: memref<?x?xf32>, %n: index, %x: f32) -> (f32, index) {
  affine.for %i = 0 to %n {
    affine.if affine_set<(d0)[s0] : (d0 - 1 >= 0, s0 - d0 == 0)>(%i)[%n] {
      affine.store %x, %m[%i, symbol(%n) - 1] {note} : memref<?x?xf32>
    }
    %y = affine.if affine_set<(d0) : (d0 mod 2 == 0)>(%i) -> f32 {
      %z = affine.load %m[%i * symbol(%n) + 1, %i floordiv 2] : memref<?x?xf32>
      affine.yield %z : f32
    } else {
      affine.yield %x : f32
    }
    affine.store %y, %m[%i, %i] : memref<?x?xf32>
  }
  %sum = affine.parallel (%i, %j) = (0, max(1, symbol(%n) - 4)) to (min(symbol(%n), 8), 10) step (1, 2) reduce ("addf") -> f32 {
    %v = affine.load %m[%i, %j] : memref<?x?xf32>
    affine.yield %v : f32
  }
  affine.parallel (%i) = (0) to (symbol(%n)) {
    affine.store %x, %m[%i, 0] : memref<?x?xf32>
  }
  %most = affine.max affine_map<(d0)[s0] -> (d0, s0 floordiv 2, d0 mod s0)>(%n)[%n]
  %product = affine.apply affine_map<()[s0, s1] -> (s0 * s1)>()[%n, %most]
  %parts:2 = affine.delinearize_index %n into (%n, 4) : index, index
  %whole = affine.linearize_index disjoint [%parts#0, %parts#1] by (%n, 4) : index
  return %sum, %product : f32, index
}

func.func @indirect(%x: f32) -> f32 {
  %callee = func.constant @indirect : (f32) -> f32
  %y = func.call_indirect %callee(%x) : (f32) -> f32
  return %y : f32
}
