// RUN: apfloat-opt %s --split-input-file --parsing-diagnostics --verify-diagnostics | filecheck %s
// RUN: not apfloat-opt %s --split-input-file -o /dev/null 2>&1 | filecheck %s --check-prefix=STOPS

// CHECK: @first
func.func private @first()

// -----

// CHECK: split.mlir:12:33: error: format 'e5m0' is not supported
// STOPS: split.mlir:12:33: error:
// STOPS-NOT: error:
func.func @f(%x: !apfloat.float<e5m0>)

// -----

// CHECK: split.mlir:18:3: error: there is no function @first
func.func @second() {
  func.call @first() : () -> ()
  return
}

// -----

// CHECK: @last
func.func private @last()
