"""Correctly rounded functions beside the C library's f64 ones, and the time that each takes to compile."""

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
FORMATS = [
    ("e5m10", {}),
    ("e8m23", {}),
    ("e11m52", {}),
    ("e11m52", {"lowering": "integer"}),
    ("e15m112", {"mode": "mem"}),
]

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


def cold_seconds(text: str, format: str) -> float:
    command = [sys.executable, "-c", COLD, text, format]
    return min(float(subprocess.run(command, capture_output=True, check=True).stdout) for _ in range(2))


def print_speeds() -> None:
    native = timing.compile_c(NATIVE)
    timing.print_header("function, per call", "C library")
    for name, (op, *_) in FUNCTIONS.items():
        for format, options in FORMATS:
            program = ap.compile(KERNEL.format(op), format, **options)
            check(name, program, ap.compile(KERNEL.format(op), format, "interpreter", **options))
            arguments = arguments_for(name, count := LENGTH // 10 if options else LENGTH)
            in_c = partial(native[f"each_{name}"], *timing.c_arguments(arguments))
            times = timing.best_times(partial(program["each"], *arguments), in_c)
            timing.print_row(" ".join([name, format, *options.values()]), *times, count)


def print_compile_times() -> None:
    formats = list(dict.fromkeys(format for format, _ in FORMATS))
    print(f"\n| cold compile, CPU s | {' | '.join(formats)} |\n|---|{'---:|' * len(formats)}")
    for name, (op, *_) in FUNCTIONS.items():
        cells = [f"{cold_seconds(KERNEL.format(op), format):.1f}" for format in formats]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    print_speeds()
    print_compile_times()
