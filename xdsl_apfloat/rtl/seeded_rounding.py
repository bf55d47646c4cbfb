"""`ap.round` of an array with a seed of its own, in compiled Python: each element draws by its place."""

from typing import Any

from xdsl_apfloat.language.dynamic import allocate


def rounded_with_seed(rounder: Any, array: Any, dtype: Any, seed: int) -> Any:
    out = allocate(array.shape, dtype)
    round_into(out, rounder, array, seed, 0)
    return out


def round_into(out: Any, rounder: Any, array: Any, seed: int, count: int) -> None:
    if array.ndim == 0:
        out[()] = rounder(array[()], seed, count)
    elif array.ndim == 1:
        for i in range(len(array)):
            out[i] = rounder(array[i], seed, count + i)
    else:
        for i in range(len(array)):
            round_into(out[i], rounder, array[i], seed, count + i * out[i].size)
