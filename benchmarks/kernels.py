"""Loops as a user would write them in Python, each beside the same loop in C.

Each takes the arrays x, y and out. Its constants are exact in every format that is timed.
"""

import ctypes
import math
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import timing

LENGTH, SIDE = 1_000_000, 128
COEFFICIENTS = (0.125, -0.25, 0.375, -0.5, 0.75, 1.0)


class Kernel(NamedTuple):
    python: Callable[..., object]
    c: str
    """The body of a function of `x`, `y`, `out` and their length `n`, which computes in the type `real`."""
    loops: int
    """How deep its loops nest. With more than one, the arrays are square."""

    def size(self, length: int = LENGTH) -> int:
        return [length, math.isqrt(length), min(math.isqrt(length), SIDE)][self.loops - 1]

    def arrays(self, size: int) -> list[np.ndarray]:
        shape = (size,) if self.loops == 1 else (size, size)
        return [*np.random.default_rng(0).standard_normal((2, *shape)), np.zeros(shape)]

    def in_c(self, arrays: list[np.ndarray], real: str = "double") -> Callable[[], object]:
        return partial(
            _library(real)[f"run_{self.python.__name__}"], *timing.c_arguments([*arrays, len(arrays[0])])
        )


KERNELS: dict[str, Kernel] = {}


def beside(c: str, loops: int = 1) -> Callable[[Callable[..., object]], Callable[..., object]]:
    def register(python: Callable[..., object]) -> Callable[..., object]:
        KERNELS[python.__name__] = Kernel(python, c, loops)
        return python

    return register


@cache
def _library(real: str) -> ctypes.CDLL:
    heading = f"""#include <math.h>
    typedef {real} real;
    #define FOR(i, start, stop) for (long i = start; i < stop; i++)
    """
    parameters = "double *restrict x, double *restrict y, double *restrict out, long n"
    functions = (
        f"double run_{name}({parameters}) {{ {each.c} return 0; }}\n" for name, each in KERNELS.items()
    )
    return timing.compile_c(heading + "".join(functions))


# Independent elements


@beside("FOR(i, 0, n) out[i] = 0.75 * x[i];")
def scale(x, y, out):
    for i in range(len(x)):
        out[i] = 0.75 * x[i]


@beside("FOR(i, 0, n) out[i] = x[i] + y[i];")
def add(x, y, out):
    for i in range(len(x)):
        out[i] = x[i] + y[i]


@beside("FOR(i, 0, n) out[i] = x[i] * y[i];")
def multiply(x, y, out):
    for i in range(len(x)):
        out[i] = x[i] * y[i]


@beside("FOR(i, 0, n) out[i] = 0.75 * x[i] + y[i];")
def axpy(x, y, out):
    for i in range(len(x)):
        out[i] = 0.75 * x[i] + y[i]


@beside("FOR(i, 0, n) out[i] = 0.75 * x[i] + y[i];")
def whole_arrays(x, y, out):
    out[:] = 0.75 * x + y


@beside("FOR(i, 0, n) out[i] = exp(x[i]);")
def exp(x, y, out):
    for i in range(len(x)):
        out[i] = math.exp(x[i])


@beside("FOR(i, 0, n) out[i] = x[i] / sqrt(1 + y[i] * y[i]);")
def normalize(x, y, out):
    for i, (top, side) in enumerate(zip(x, y)):  # noqa: B905
        out[i] = top / math.sqrt(1 + side * side)


def leaky(value):
    return value if value > 0 else 0.125 * value


@beside("FOR(i, 0, n) { real sum = x[i] + y[i]; out[i] = sum > 0 ? sum : 0.125 * sum; }")
def leaky_relu(x, y, out):
    for i in range(len(x)):
        out[i] = leaky(x[i] + y[i])


@beside(
    f"""const real coefficients[] = {{{", ".join(map(str, COEFFICIENTS))}}};
    FOR(i, 0, n) {{
      real total = 0;
      FOR(k, 0, {len(COEFFICIENTS)}) total = total * x[i] + coefficients[k];
      out[i] = total;
    }}"""
)
def horner(x, y, out):
    for i in range(len(x)):
        total = 0.0
        for coefficient in COEFFICIENTS:
            total = total * x[i] + coefficient
        out[i] = total


@beside("FOR(i, 1, n - 1) out[i] = 0.25 * (x[i - 1] + x[i + 1]) + x[i];")
def stencil(x, y, out):
    for i in range(1, len(x) - 1):
        out[i] = 0.25 * (x[i - 1] + x[i + 1]) + x[i]


@beside(
    """out[0] = x[1] - x[n - 1];
    FOR(i, 1, n - 1) out[i] = x[i + 1] - x[i - 1];
    out[n - 1] = x[0] - x[n - 2];"""
)
def periodic(x, y, out):
    for i in range(len(x)):
        out[i] = x[(i + 1) % len(x)] - x[i - 1]


@beside(
    """FOR(i, 1, n - 1) FOR(j, 1, n - 1) {
      double *here = x + i * n + j;
      out[i * n + j] = 0.25 * (here[-n] + here[n] + here[-1] + here[1]);
    }""",
    loops=2,
)
def jacobi(x, y, out):
    for i in range(1, len(x) - 1):
        for j in range(1, len(x) - 1):
            out[i, j] = 0.25 * (x[i - 1, j] + x[i + 1, j] + x[i, j - 1] + x[i, j + 1])


@beside(
    """FOR(i, 0, n) {
      FOR(j, 0, n) out[i * n + j] = 0;
      FOR(k, 0, n) FOR(j, 0, n) out[i * n + j] += x[i * n + k] * y[k * n + j];
    }""",
    loops=3,
)
def matmul(x, y, out):
    for i in range(len(x)):
        out[i] = 0.0
        for k in range(len(x)):
            for j in range(len(x)):
                out[i, j] += x[i, k] * y[k, j]


# Each round waits for the one before


@beside("real total = 0; FOR(i, 0, n) total += (real)x[i] * y[i]; return total;")
def dot(x, y, out):
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@beside("real best = 0; FOR(i, 0, n) if (fabs(x[i] - y[i]) > best) best = fabs(x[i] - y[i]); return best;")
def largest_gap(x, y, out):
    best = 0.0
    for i in range(len(x)):
        best = max(best, abs(x[i] - y[i]))
    return best


@beside("FOR(i, 1, n) out[i] = 0.75 * out[i - 1] + x[i];")
def recursive_filter(x, y, out):
    for i in range(1, len(x)):
        out[i] = 0.75 * out[i - 1] + x[i]


@beside("real value = 0.375; FOR(i, 0, n) value = 3.75 * value * (1 - value); return value;")
def logistic(x, y, out):
    value = 0.375
    for _ in range(len(x)):
        value = 3.75 * value * (1 - value)
    return value
