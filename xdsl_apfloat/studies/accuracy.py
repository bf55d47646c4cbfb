"""How far the outputs of a run lie from those of the reference."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from numbers import Real
from typing import Any, NamedTuple

import gmpy2
import numpy as np
from numpy.typing import NDArray

# Enough for the widest format, and then only the few digits of an error matter.
_EXACT = gmpy2.context(precision=1024, emin=gmpy2.get_emin_min(), emax=gmpy2.get_emax_max())

# Below this, the low double of a pair would lose bits.
_SMALLEST_SPLIT = 2.0**-900


class Accuracy(NamedTuple):
    error: float
    reason: str | None = None
    """Why the error is infinite."""


def failed(reason: str) -> Accuracy:
    return Accuracy(math.inf, reason)


@dataclass(frozen=True)
class _Split:
    """Exact numbers, each also as the sum of two doubles."""

    exact: NDArray[Any]
    high: NDArray[np.float64]
    low: NDArray[np.float64]


def prepared(reference: Any) -> Any:
    """The same to `normwise_error`, which then compares doubles with its `mpfr`s at NumPy's speed."""
    if isinstance(reference, list | tuple) and not _is_flat(reference):
        return list(map(prepared, reference))
    if not isinstance(reference, list | tuple | np.ndarray):
        return reference
    (exact,) = _parts(reference)
    if exact.dtype != object:
        return exact
    with gmpy2.context(_EXACT):
        numbers = np.reshape(np.array(list(map(gmpy2.mpfr, exact.flat)), object), exact.shape)
        high = numbers.astype(np.float64)
        if not (np.isfinite(high) & ((np.abs(high) > _SMALLEST_SPLIT) | (numbers == 0))).all():
            return exact
        return _Split(exact, high, np.asarray(numbers - high, np.float64))


@np.errstate(all="ignore")
def normwise_error(outputs: Any, reference: Any) -> Accuracy:
    """In the 2-norm over all their numbers, relative to the reference's.

    An infinity or a NaN that the reference has too, such as padding, is left out.
    """
    differences, sizes, has_numbers = [], [], False
    for found, wanted in zip_longest(_parts(outputs), _parts(reference), fillvalue=None):
        low = None
        if isinstance(wanted, _Split):
            is_double = isinstance(found, np.ndarray) and found.dtype != object and np.isfinite(found).all()
            wanted, low = (wanted.high, wanted.low) if is_double else (wanted.exact, None)
        if found is None or wanted is None or np.shape(found) != np.shape(wanted):
            return failed("the results have another shape than the reference's")
        if isinstance(found, tuple) or isinstance(wanted, tuple):
            if found != wanted:
                return failed("the results have another shape than the reference's")
            continue
        is_finite = _is_finite(found) & _is_finite(wanted)
        if not is_finite.all():
            is_odd = ~is_finite & (found != wanted) & ((found == found) | (wanted == wanted))
            if is_odd.any():
                return failed(_oddity(found[is_odd][0]))
            found, wanted = found[is_finite], wanted[is_finite]
        has_numbers |= bool(found.size) or not is_finite.size
        difference, size = _norms(found, wanted, low)
        differences.append(difference)
        sizes.append(size)
    if sizes and not has_numbers:
        return failed("no result is finite, in the reference either")
    with gmpy2.context(_EXACT):
        difference, size = (
            gmpy2.sqrt(gmpy2.fsum([each * each for each in part])) for part in (differences, sizes)
        )
        if difference and not size:
            return failed("the reference is zero, and the result is not")
        error = float(difference / size) if difference else 0.0
    return Accuracy(error) if error < math.inf else failed("the error is too large for a float")


def has_only_finite_numbers(outputs: Any) -> bool:
    return all(isinstance(part, tuple) or _is_finite(part).all() for part in _parts(outputs))


def has_only_doubles(outputs: Any) -> bool:
    parts = (part for part in _parts(outputs) if not isinstance(part, tuple) and part.dtype == object)
    return not any(isinstance(number, gmpy2.mpfr) for part in parts for number in part.flat)


def as_floats(outputs: Any) -> Any:
    """With each `mpfr` rounded to a float."""
    if isinstance(outputs, list | tuple):
        return type(outputs)(map(as_floats, outputs))
    if isinstance(outputs, np.ndarray) and outputs.dtype == object:
        return np.reshape(as_floats(list(outputs.flat)), outputs.shape)
    with gmpy2.context(_EXACT):
        return float(outputs) if isinstance(outputs, gmpy2.mpfr) else outputs


def _oddity(number: Any) -> str:
    if number != number:
        return "a result is NaN"
    return (
        "a result is infinite" if abs(number) == math.inf else "a result is finite, and the reference is not"
    )


def _parts(outputs: Any) -> Iterator[Any]:
    """Arrays of doubles or of exact objects, and between them tuples that tell how they nest."""
    if isinstance(outputs, np.ndarray):
        is_exact = outputs.dtype == object or (outputs.dtype.kind in "iu" and outputs.itemsize == 8)
        yield outputs.astype(object if is_exact and _is_beyond_doubles(outputs) else np.float64, copy=False)
    elif isinstance(outputs, Real | gmpy2.mpfr):
        yield from _parts(np.array([outputs], np.float64 if isinstance(outputs, float) else object))
    elif not isinstance(outputs, list | tuple):
        yield outputs if isinstance(outputs, _Split) else (repr(outputs),)
    elif _is_flat(outputs):
        yield from _parts(np.array(outputs, np.float64 if set(map(type, outputs)) <= {float} else object))
    else:
        yield (len(outputs),)
        for item in outputs:
            yield from _parts(item)


def _is_flat(items: Sequence[Any]) -> bool:
    return all(issubclass(kind, Real | gmpy2.mpfr) for kind in set(map(type, items)))


def _is_beyond_doubles(numbers: NDArray[Any]) -> bool:
    return numbers.dtype == object or np.abs(numbers.astype(np.float64)).max(initial=0) >= 2.0**53


def _is_finite(numbers: NDArray[Any]) -> NDArray[np.bool_]:
    if numbers.dtype != object:
        return np.isfinite(numbers)  # type: ignore[no-any-return]
    return np.reshape([gmpy2.is_finite(each) for each in numbers.flat], numbers.shape).astype(bool)


def _norms(found: NDArray[Any], wanted: NDArray[Any], low: NDArray[np.float64] | None) -> tuple[Any, Any]:
    """Of their difference and of the second, as `mpfr`s, which neither overflow nor underflow."""
    with gmpy2.context(_EXACT):
        if (
            found.dtype != object
            and wanted.dtype != object
            and np.isfinite(difference := found - wanted).all()
        ):
            return _norm(difference if low is None else difference - low), _norm(wanted)
        pairs = [(gmpy2.mpfr(x), gmpy2.mpfr(y)) for x, y in zip(found.flat, wanted.flat, strict=True)]
        squares = [(x - y) ** 2 for x, y in pairs], [y * y for _, y in pairs]
        return gmpy2.sqrt(gmpy2.fsum(squares[0])), gmpy2.sqrt(gmpy2.fsum(squares[1]))


def _norm(numbers: NDArray[np.float64]) -> Any:
    _, exponent = math.frexp(max(numbers.max(initial=0), -numbers.min(initial=0)))
    scaled = numbers if abs(exponent) < 400 else np.ldexp(numbers, -exponent)
    # Not a BLAS dot product, whose threads would fight ours and whose order of summing varies.
    norm = gmpy2.sqrt(gmpy2.mpfr(float(np.square(scaled).sum())))
    return norm if scaled is numbers else norm * gmpy2.exp2(exponent)
