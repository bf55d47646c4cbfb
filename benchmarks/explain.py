"""`ap.explain` beside one MPFR addition for each op."""

import time
from functools import partial

import gmpy2
import numpy as np
import timing

import xdsl_apfloat as ap

# With fewer ops, the noise in the time to compile would swamp the run.
OPS, LENGTH, FORMAT, ROUNDS = 50_000_000, 5_000_000, "e5m10", 3


def dot(x, y, n):
    total = 0.0
    for _ in range(n // len(x)):
        for i in range(len(x)):
            total += x[i] * y[i]
    return total


def logistic(x, y, n):
    value = 0.4
    for _ in range(n):
        value = 3.6 * value * (1 - value)
    return value


def smooth(x, y, n):
    for i in range(1, n):
        x[i % 1000] = 0.5 * (x[(i - 1) % 1000] + y[i % 1000])


def mpfr_add() -> float:
    """Seconds for one, called from Python."""
    with gmpy2.context(precision=11):
        left, right, start = gmpy2.mpfr(0.3), gmpy2.mpfr(0.7), time.perf_counter()
        for _ in range(1_000_000):
            left + right
    return (time.perf_counter() - start) / 1_000_000


def main() -> None:
    x, y = np.random.default_rng(0).standard_normal((2, LENGTH))
    timing.print_header(f"explain in {FORMAT}, per op, less the time to compile", "gmpy2 add")
    for kernel, ops_a_step in ((dot, 2), (logistic, 3), (smooth, 2)):
        explain = partial(ap.explain, kernel, x, y, format=FORMAT)
        whole, idle = timing.best_times(
            partial(explain, OPS // ops_a_step), partial(explain, 0), rounds=ROUNDS
        )
        timing.print_row(f"{kernel.__name__} (compiles in {idle:.1f} s)", whole - idle, mpfr_add() * OPS, OPS)
