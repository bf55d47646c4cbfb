"""MLIR kernels in other formats, beside the same loops in native f64."""

from functools import partial

import timing
from kernels import KERNELS

import xdsl_apfloat as ap

ROUNDS = 7

SOURCE = """
!vector = memref<?xf64>
!matrix = memref<?x?xf64>
func.func @axpy(%x: !vector, %y: !vector, %out: !vector, %n: index) {
  %factor = arith.constant 0.75 : f64
  affine.for %i = 0 to %n {
    %xi = affine.load %x[%i] : !vector
    %yi = affine.load %y[%i] : !vector
    %scaled = arith.mulf %factor, %xi : f64
    %sum = arith.addf %scaled, %yi : f64
    affine.store %sum, %out[%i] : !vector
  }
  return
}
func.func @dot(%x: !vector, %y: !vector, %out: !vector, %n: index) -> f64 {
  %zero = arith.constant 0.0 : f64
  %total = affine.for %i = 0 to %n iter_args(%sum = %zero) -> (f64) {
    %xi = affine.load %x[%i] : !vector
    %yi = affine.load %y[%i] : !vector
    %product = arith.mulf %xi, %yi : f64
    %next = arith.addf %sum, %product : f64
    affine.yield %next : f64
  }
  return %total : f64
}
func.func @matmul(%x: !matrix, %y: !matrix, %out: !matrix, %n: index) {
  affine.for %i = 0 to %n {
    affine.for %k = 0 to %n {
      %xik = affine.load %x[%i, %k] : !matrix
      affine.for %j = 0 to %n {
        %ykj = affine.load %y[%k, %j] : !matrix
        %before = affine.load %out[%i, %j] : !matrix
        %product = arith.mulf %xik, %ykj : f64
        %after = arith.addf %before, %product : f64
        affine.store %after, %out[%i, %j] : !matrix
      }
    }
  }
  return
}"""

ROWS = [
    ("axpy", None, {}),
    ("axpy", "e5m10", {}),
    ("axpy", "e4m3fn", {}),
    ("axpy", "e5m10", {"lowering": "integer"}),
    ("matmul", "e5m10", {}),
    ("dot", "e5m10", {}),
    ("dot", "e15m112", {"mode": "mem"}),
    ("dot", "e19m236", {"mode": "mem"}),
]


def check(name: str, *programs: ap.Program) -> None:
    outputs = set()
    for program in programs:
        result = program[name](*(arrays := KERNELS[name].arrays(19)), 19)
        outputs.add((result, arrays[-1].tobytes()))
    if len(outputs) != 1:
        raise SystemExit(f"the JIT and the interpreter disagree on {name}")


def main() -> None:
    timing.print_header("MLIR kernel")
    for name, format, options in ROWS:
        kernel, program = KERNELS[name], ap.compile(SOURCE, format, **options)
        check(name, program, ap.compile(SOURCE, format, "interpreter", **options))
        arrays = kernel.arrays(size := kernel.size())
        times = timing.best_times(partial(program[name], *arrays, size), kernel.in_c(arrays), rounds=ROUNDS)
        timing.print_row(
            " ".join([name, format or "with no format", *options.values()]), *times, size**kernel.loops
        )
