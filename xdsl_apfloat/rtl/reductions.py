"""`sum`, `min` and `max` of anything iterable."""

from typing import Any

from xdsl_apfloat.language.dynamic import has_format, is_array, provides


@provides("sum")
def total(items: Any, /, start: Any = ...) -> Any:
    """From left to right, with one rounding a step."""
    if start is not ...:
        return _total(items, start)
    if not is_array(items):
        return _total(items, 0)
    if len(items) == 0:
        # Under a format the sum of floats has one type, since a wide float cannot share a box with an int.
        if items.ndim > 1:
            raise NotImplementedError("compiled code cannot sum no rows to the int 0; use np.sum")
        return 0.0 if has_format() and items.dtype in ("float32", "float64") else 0
    # The first item gives the sum its type, so that the loop needs no box.
    return _total(items[1:], 0 + items[0])


def _total(items: Any, result: Any) -> Any:
    for item in items:
        result = result + item
    return result


@provides("math.prod")
def product(items: Any, /, *, start: Any = 1) -> Any:
    for item in items:
        start = start * item
    return start


def extreme(beats: Any, first: Any, *rest: Any, key: Any = None, default: Any = ...) -> Any:
    """The first stays unless a later one beats it. That decides what NaN does."""
    if len(rest) > 0 and key is None:
        return _best_of(beats, first, *rest)
    best: Any
    best_score: Any
    found = False
    for item in first if len(rest) == 0 else (first, *rest):
        score = item if key is None else key(item)
        if not found or beats(score, best_score):  # noqa: F821
            best, best_score, found = item, score, True
    if found:
        return best
    if default is ...:
        raise ValueError("min() and max() need at least one item")
    return default


def _best_of(beats: Any, best: Any, *rest: Any) -> Any:
    if len(rest) == 0:
        return best
    return _best_of(beats, rest[0] if beats(rest[0], best) else best, *rest[1:])
