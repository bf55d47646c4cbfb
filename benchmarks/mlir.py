"""MLIR kernels in other formats, beside the same loops in native f64."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import timing

import xdsl_apfloat as ap

LENGTH, SIDE = 1_000_000, 128

NATIVE = """
void scale(const double *x, const double *y, double *restrict out, long n) {
  for (long i = 0; i < n; i++) out[i] = 0.75 * x[i];
}
void axpy(const double *x, const double *y, double *restrict out, long n) {
  for (long i = 0; i < n; i++) out[i] = 0.75 * x[i] + y[i];
}
void dot(const double *x, const double *y, double *restrict out, long n) {
  double sum = 0;
  for (long i = 0; i < n; i++) sum += x[i] * y[i];
  out[0] = sum;
}
void matmul(const double *x, const double *y, double *restrict out, long n) {
  for (long i = 0; i < n; i++)
    for (long k = 0; k < n; k++)
      for (long j = 0; j < n; j++) out[i * n + j] += x[i * n + k] * y[k * n + j];
}
"""

KERNELS = """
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
func.func @dot(%x: !vector, %y: !vector, %out: !vector, %n: index) {
  %zero = arith.constant 0.0 : f64
  %total = affine.for %i = 0 to %n iter_args(%sum = %zero) -> (f64) {
    %xi = affine.load %x[%i] : !vector
    %yi = affine.load %y[%i] : !vector
    %product = arith.mulf %xi, %yi : f64
    %next = arith.addf %sum, %product : f64
    affine.yield %next : f64
  }
  affine.store %total, %out[0] : !vector
  return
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
    ("axpy", "bf16", {"rounding": "upward"}),
    ("axpy", "e11m30", {}),
    ("axpy", "e5m10", {"lowering": "integer"}),
    ("matmul", "e5m10", {}),
    ("dot", "e5m10", {}),
    ("dot", "e15m112", {"mode": "mem"}),
    ("dot", "e19m236", {"mode": "mem"}),
]


def arguments_for(kernel: str, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    x, y, out = np.random.default_rng(0).standard_normal((3, size, size) if kernel == "matmul" else (3, size))
    return x, y, out, size


def check(kernel: str, *programs: Mapping[str, Callable[..., object]]) -> None:
    outputs = set()
    for program in programs:
        program[kernel](*(arguments := arguments_for(kernel, 19)))
        outputs.add(arguments[2].tobytes())
    if len(outputs) != 1:
        raise SystemExit(f"the JIT and the interpreter disagree on {kernel}")


def main() -> None:
    native = timing.compile_c(NATIVE)
    timing.print_header("MLIR kernel, per element or multiply-add")
    x, _, out, _ = arguments = arguments_for("scale", LENGTH)
    calls = partial(ap.round, x, "e5m10", out=out), partial(native.scale, *timing.c_arguments(arguments))
    timing.print_row("`ap.round` e5m10", *timing.best_times(*calls), LENGTH)
    for kernel, format, options in ROWS:
        program = ap.compile(KERNELS, format, **options)
        check(kernel, program, ap.compile(KERNELS, format, "interpreter", **options))
        arguments = arguments_for(kernel, SIDE if kernel == "matmul" else LENGTH)
        calls = partial(program[kernel], *arguments), partial(native[kernel], *timing.c_arguments(arguments))
        label = " ".join([kernel, format or "f64, as written", *options.values()])
        timing.print_row(label, *timing.best_times(*calls), SIDE**3 if kernel == "matmul" else LENGTH)
