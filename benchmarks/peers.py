"""Us beside native C and the other libraries that emulate formats. MPFR says which results are right."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np
import timing
from kernels import KERNELS, LENGTH, Kernel
from libraries import LIBRARIES, NEAREST, Gmpy2, Library

import xdsl_apfloat as ap

PEER_ROUNDS, CHECKED_LENGTH = 3, 100_000


class Row(NamedTuple):
    task: str
    """`round`, or the name of a kernel."""
    format: str
    mode: str = NEAREST

    def __str__(self) -> str:
        return " ".join(self[:2] if self.mode == NEAREST else self)

    @property
    def kernel(self) -> Kernel:
        return KERNELS["scale" if self.task == "round" else self.task]

    def arrays(self, size: int) -> list[np.ndarray]:
        """In the format already, unless rounding them is the task."""
        arrays = self.kernel.arrays(size)
        is_raw = self.task == "round" or not ap.Format(self.format).fits_double
        return arrays if is_raw else [ap.round(array, self.format) for array in arrays]


ROWS = [
    Row("round", "e5m10"),
    Row("round", "bf16"),
    Row("round", "bf16", "stochastic"),
    Row("axpy", "e5m10"),
    Row("axpy", "bf16"),
    Row("axpy", "e4m3"),
    Row("add", "bf16", "upward"),
    Row("add", "bf16", "stochastic"),
    Row("multiply", "e11m30"),
    Row("stencil", "e5m10"),
    Row("matmul", "e5m10"),
    Row("exp", "e5m10"),
    Row("dot", "e5m10"),
    Row("logistic", "e5m10"),
    Row("dot", "binary128"),
    Row("logistic", "binary128"),
]


@cache
def our_function(row: Row) -> Callable[..., object]:
    options = {"rounding": row.mode, "seed": 1 if row.mode == "stochastic" else None}
    if row.task == "round":
        return lambda x, y, out: ap.round(x, row.format, out=out, **options)
    mode = "op" if ap.Format(row.format).fits_double else "mem"
    return ap.jit(row.kernel.python, format=row.format, mode=mode, **options)


def peer_call(row: Row, library: Library, size: int) -> Callable[[], object]:
    """Its operands have its own type already."""
    x, y, _ = row.arrays(size)
    if row.task == "round":
        return partial(library.round, x)
    return partial(getattr(library, row.task), library.round(x), library.round(y))


def values_of(row: Row, library: Library, result) -> np.ndarray:
    if row.task not in ("dot", "logistic"):
        return library.doubles(result)
    return np.array([float(result) if library.format.fits_double else result])


@lru_cache(maxsize=4)
def by_mpfr(row: Row, size: int) -> np.ndarray:
    library = Gmpy2(ap.Format(row.format), row.mode)
    with library.context():
        return values_of(row, library, peer_call(row, library, size)())


def count_wrong(row: Row, size: int, values: np.ndarray) -> int:
    """A stochastic result is right if it is one of the two neighbours of the exact one."""
    modes = ["upward", "downward"] if row.mode == "stochastic" else [row.mode]
    return int(np.all([values != by_mpfr(row._replace(mode=mode), size) for mode in modes], axis=0).sum())


def our_cells(row: Row) -> list[str]:
    kernel = row.kernel
    arrays = row.arrays(size := kernel.size(CHECKED_LENGTH))
    result = our_function(row)(*arrays)
    written = arrays[-1][1:-1] if row.task == "stencil" else arrays[-1]
    if wrong := count_wrong(row, size, written if result is None else np.array(result, ndmin=1)):
        raise SystemExit(f"{wrong} of our results for {row} are not MPFR's")
    arrays = row.arrays(size := kernel.size())
    native = kernel.in_c(arrays, "_Float128" if row.format == "binary128" else "double")
    times = timing.best_times(partial(our_function(row), *arrays), native)
    return [timing.nanoseconds(seconds, size**kernel.loops) for seconds in times]


def peer_cell(row: Row, library: Library) -> str:
    if not library.supports(row.task):
        return ""
    length = library.longest(row.task) or LENGTH
    size, checked = row.kernel.size(length), row.kernel.size(min(length, CHECKED_LENGTH))
    with library.context():
        values = values_of(row, library, peer_call(row, library, checked)())
        (seconds,) = timing.best_times(peer_call(row, library, size), rounds=PEER_ROUNDS)
    wrong = count_wrong(row, checked, values)
    return timing.nanoseconds(seconds, size**row.kernel.loops) + (f" ({wrong:,} wrong)" if wrong else "")


def main() -> None:
    timing.print_columns("ns an element", "ours", "C", *(library.name for library in LIBRARIES))
    for row in ROWS:
        libraries = (library(ap.Format(row.format), row.mode) for library in LIBRARIES)
        timing.print_cells(str(row), *our_cells(row), *(peer_cell(row, library) for library in libraries))
