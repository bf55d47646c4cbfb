"""Checks functions in e8m23 on all 2^32 operands, to nearest even. It takes minutes, so no test runs it.

Usage: python tests/exhaustive/every_single.py [FUNCTION...]

NumPy's f64 result settles an operand unless it is within 2^-40 of a rounding boundary. MPFR settles the rest.
"""

import sys
import time

import gmpy2
import numpy as np

import xdsl_apfloat as ap

CHUNK, MARGIN = 1 << 16, 2.0**-40
KERNEL = """
func.func @each(%xs: memref<?xf32>, %out: memref<?xf32>, %n: index) {{
  affine.for %i = 0 to %n {{
    %x = affine.load %xs[%i] : memref<?xf32>
    %result = math.{} %x : f32
    affine.store %result, %out[%i] : memref<?xf32>
  }}
  return
}}"""


def check(name):
    each, by_mpfr = ap.compile(KERNEL.format(name))["each"], getattr(gmpy2.ieee(32), name)
    offsets, got = np.arange(CHUNK, dtype=np.uint32), np.empty(CHUNK, np.float32)
    checked = close = wrong = 0
    start = time.perf_counter()
    for first in range(0, 1 << 32, CHUNK):
        x = (offsets + np.uint32(first)).view(np.float32)
        each(x, got, CHUNK)
        estimate = getattr(np, name)(x.astype(np.float64))
        wanted, other = ((estimate * (1 + side * MARGIN)).astype(np.float32) for side in (-1, 1))
        for index in np.flatnonzero((wanted != other) & ~np.isnan(estimate)):
            wanted[index] = float(by_mpfr(float(x[index])))
            close += 1
        differs = (got.view(np.uint32) != wanted.view(np.uint32)) & ~(np.isnan(got) & np.isnan(wanted))
        for index in np.flatnonzero(differs)[:3]:
            print(f"{name}({float(x[index]).hex()}) gave {got[index]!r}, not {wanted[index]!r}")
        checked, wrong = checked + len(x), wrong + int(differs.sum())
    seconds = time.perf_counter() - start
    print(f"{name}: {checked} operands, {close} settled by MPFR, {wrong} wrong, {seconds:.0f} s", flush=True)
    return wrong


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        sys.exit(sum(map(check, sys.argv[1:] or ["exp", "log", "sin"])) > 0)
