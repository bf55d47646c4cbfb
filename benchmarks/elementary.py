"""Correctly rounded functions beside the C library's f64 ones, and the time that each takes to compile."""

import ctypes
import subprocess
import sys
from functools import partial

import numpy as np
import timing

import xdsl_apfloat as ap

LENGTH = 200_000

# The name in C, the op, and the range of the operands.
FUNCTIONS = {
    "exp": ("math.exp %x", -3, 3),
    "log": ("math.log %x", 0.01, 10),
    "sin": ("math.sin %x", -3, 3),
    "atan": ("math.atan %x", -3, 3),
    "tanh": ("math.tanh %x", -3, 3),
    "erf": ("math.erf %x", -3, 3),
    "pow": ("math.powf %x, %y", 0.01, 10),
}
COLUMNS = {
    "e5m10": ("e5m10", {}),
    "e8m23": ("e8m23", {}),
    "f64": ("f64", {}),
    "f64, `integer`": ("f64", {"lowering": "integer"}),
    "binary128": ("binary128", {"mode": "mem"}),
}

NATIVE = "#include <math.h>\n" + "".join(
    f"""void each_{name}(const double *x, const double *y, double *restrict out, long n) {{
      for (long i = 0; i < n; i++) out[i] = {name}({"x[i], y[i]" if "%y" in op else "x[i]"});
    }}"""
    for name, (op, *_) in FUNCTIONS.items()
)

KERNEL = """
func.func @each(%xs: memref<?xf64>, %ys: memref<?xf64>, %out: memref<?xf64>, %n: index) {{
  affine.for %i = 0 to %n {{
    %x = affine.load %xs[%i] : memref<?xf64>
    %y = affine.load %ys[%i] : memref<?xf64>
    %result = {} : f64
    affine.store %result, %out[%i] : memref<?xf64>
  }}
  return
}}"""

# A new process, so that no table or constant is left from an earlier compilation. Imports do not count.
COLD = """
import sys, time, xdsl_apfloat as ap
ap.compile("func.func @nothing() { return }")
start = time.process_time()
ap.compile(sys.argv[1], sys.argv[2], mode="mem")
print(time.process_time() - start)
"""


def arguments_for(name: str, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    x, y, out = np.random.default_rng(0).uniform(*FUNCTIONS[name][1:], (3, size))
    return x, y, out, size


def check(name: str, *programs: ap.Program) -> None:
    outputs = set()
    for program in programs:
        program["each"](*(arguments := arguments_for(name, 500)))
        outputs.add(arguments[2].tobytes())
    if len(outputs) != 1:
        raise SystemExit(f"the JIT and the interpreter disagree on {name}")


def speed_cell(name: str, native: ctypes.CDLL, format: str, options: dict[str, str]) -> str:
    text = KERNEL.format(FUNCTIONS[name][0])
    program = ap.compile(text, format, **options)
    check(name, program, ap.compile(text, format, "interpreter", **options))
    arguments = arguments_for(name, count := LENGTH // 20 if options else LENGTH)
    in_c = partial(native[f"each_{name}"], *timing.c_arguments(arguments))
    ours, theirs = timing.best_times(partial(program["each"], *arguments), in_c)
    return f"{timing.nanoseconds(ours, count)} ({ours / theirs:.{2 if ours < 10 * theirs else 0}f}x)"


def compile_cell(name: str, format: str) -> str:
    command = [sys.executable, "-c", COLD, KERNEL.format(FUNCTIONS[name][0]), format]
    return f"{float(subprocess.run(command, capture_output=True, check=True).stdout):.1f}"


def main() -> None:
    native = timing.compile_c(NATIVE)
    timing.print_columns("function, ns a call", *COLUMNS)
    for name in FUNCTIONS:
        timing.print_cells(name, *(speed_cell(name, native, *column) for column in COLUMNS.values()))
    formats = ["e5m10", "e8m23", "f64", "binary128"]
    timing.print_columns("function, CPU s to compile", *formats)
    for name in ("exp", "pow"):
        timing.print_cells(name, *(compile_cell(name, format) for format in formats))
