"""Checks examples/half.py against x86's conversion instruction, on all 2^32 inputs. It needs a C compiler."""

import ctypes
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import xdsl_apfloat as ap

ROOT, CHUNK = Path(__file__).parents[2], 1 << 18
HARDWARE = """
#include <immintrin.h>
void convert(const float *singles, __m128i *halves, long count) {
  for (long i = 0; i < count / 8; i++)
    _mm_storeu_si128(halves + i, _mm256_cvtps_ph(_mm256_loadu_ps(singles + 8 * i), 0 /* nearest even */));
}"""

if __name__ == "__main__":
    hardware = runpy.run_path(ROOT / "benchmarks/timing.py")["compile_c"](HARDWARE).convert
    library = SimpleNamespace(**runpy.run_path(str(ROOT / "examples/half.py")))
    ours = ap.compile(ROOT / "examples/half.mlir", libraries=[library])["convert"]
    codes, (got, wanted), wrong = np.arange(CHUNK, dtype=np.uint32), np.zeros((2, CHUNK), np.uint16), 0
    for _ in range((1 << 32) // CHUNK):
        ours(codes.view(np.float32), got)
        hardware(
            ctypes.c_void_p(codes.ctypes.data), ctypes.c_void_p(wanted.ctypes.data), ctypes.c_long(CHUNK)
        )
        wrong += np.count_nonzero(got != wanted)
        codes += np.uint32(CHUNK)
    print(f"{wrong} of 2^32 conversions differ from the hardware's")
    sys.exit(bool(wrong))
