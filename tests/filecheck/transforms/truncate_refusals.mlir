// RUN: apfloat-opt %s --split-input-file --verify-diagnostics -p 'apfloat-truncate{format=e8m10}' | filecheck %s

func.func @narrow_storage(%x: f16) -> f16 {
  // CHECK: truncate_refusals.mlir:5:3: error: f16 cannot hold every value of e8m10; use mode=mem
  %y = arith.addf %x, %x : f16
  return %y : f16
}

// -----

func.func @no_counterpart(%x: f64) -> f64 {
  // CHECK: truncate_refusals.mlir:13:3: error: cannot move test.op on f64
  %y = "test.op"(%x) : (f64) -> f64
  return %y : f64
}

// -----

func.func @scalable_vectors(%x: vector<[4]xf64>) -> vector<[4]xf64> {
  // CHECK: truncate_refusals.mlir:21:3: error: the length of vector<[4]xf64> is not known
  %y = arith.mulf %x, %x : vector<[4]xf64>
  return %y : vector<[4]xf64>
}

// -----

func.func private @sine(f64) -> f64
func.func @no_body(%x: f64) -> f64 {
  // CHECK: truncate_refusals.mlir:30:3: error: cannot move the call of @sine, which has no body
  %y = func.call @sine(%x) : (f64) -> f64
  return %y : f64
}

// -----

func.func @another_dialect(%x: f64) -> f64 {
  // CHECK: truncate_refusals.mlir:38:3: error: cannot move llvm.fadd on f64
  %y = llvm.fadd %x, %x : f64
  return %y : f64
}

// -----

func.func @x87(%x: f80) -> f80 {
  // CHECK: truncate_refusals.mlir:44:1: error: format 'f80' is not supported
  %y = arith.addf %x, %x : f80
  return %y : f80
}
