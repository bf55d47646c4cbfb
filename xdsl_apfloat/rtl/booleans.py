"""Python's truth, and comparisons of values whose types are not known."""

import operator
from typing import Any

from xdsl_apfloat.language.dynamic import provides


def object_as_bool(value: Any) -> bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, int):
        return value != 0
    if isinstance(value, float):
        # NaN is true, since it is unequal to everything.
        return value != 0
    if value is None:
        return False
    return len(value) != 0


def object_compare(comparison: Any, left: Any, right: Any) -> Any:
    """Each `isinstance` stands alone, since only then does it tell the compiler the type."""
    if isinstance(left, float):
        if isinstance(right, float):
            return comparison(left, right)
        if isinstance(right, int):
            return comparison(left, operator.index(right))
    elif isinstance(left, int):
        if isinstance(right, int):
            return comparison(operator.index(left), operator.index(right))
        if isinstance(right, float):
            return comparison(operator.index(left), right)
    elif isinstance(left, list):
        if isinstance(right, list):
            return comparison(left, right)
    elif isinstance(left, tuple):  # noqa: SIM102
        if isinstance(right, tuple):
            return comparison(left, right)
    if comparison is operator.eq or comparison is operator.ne:
        return comparison(left is None and right is None, True)
    raise TypeError("these values have no order")


def array_as_bool(array: Any) -> bool:
    if array.size != 1:
        raise ValueError("the truth value of an array is ambiguous, unless it has one element")
    return bool(array[(0,) * array.ndim])


@provides("any")
def any_of(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


@provides("all")
def all_of(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True
