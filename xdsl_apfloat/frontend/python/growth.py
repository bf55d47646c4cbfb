"""Keeps the constants of a file small, so that no line such as `9 ** 9 ** 9` stalls its reader."""

import ast
from collections import deque
from collections.abc import Sequence
from typing import TypeVar

MAX_SIZE = 1 << 20
"""Of a constant, in items, characters and bits, with all that it holds."""

_MAX_COUNTED = 1 << 14
_COUNTING = ("math.factorial", "math.comb", "math.perm")
_Value = TypeVar("_Value")


def _size(value: object) -> int:
    """Counts no further than the limit. A number that a machine word holds counts as 1."""
    size, pending = 0, deque([value])
    while pending and size + len(pending) <= MAX_SIZE:
        match item := pending.popleft():
            case tuple() | list():
                pending += item
            case str() | bytes():
                size += len(item)
            case int():
                size += max(item.bit_length() - 64, 0)
        size += 1
    return size + len(pending)


def _require(is_small: bool) -> None:
    if not is_small:
        raise OverflowError(f"a constant may have at most {MAX_SIZE:,} items or bits")


def bounded(value: _Value) -> _Value:
    _require(_size(value) <= MAX_SIZE)
    return value


def check_operands(operator: ast.operator, left: object, right: object) -> None:
    """Raises before an operator that could make much of little."""
    match operator, left, right:
        case (ast.Mult(), int(count), list() | tuple() | str() | bytes() as items) | (
            ast.Mult(),
            list() | tuple() | str() | bytes() as items,
            int(count),
        ):
            _require(count * len(items) <= MAX_SIZE)
        case ast.Pow(), int(base), int(exponent):
            _require((base.bit_length() - 1) * exponent <= MAX_SIZE)
        case ast.LShift(), int(), int(count):
            _require(count <= MAX_SIZE)
        case ast.Mod(), str() | bytes(), _:
            raise TypeError("strings are not formatted at compile time")


def check_arguments(path: str, arguments: Sequence[object]) -> None:
    """The same before a call."""
    if path in _COUNTING:
        _require(not any(isinstance(each, int) and each > _MAX_COUNTED for each in arguments))
    elif path == "math.prod":
        for items in arguments:
            _require(
                not isinstance(items, list | tuple) or all(isinstance(each, int | float) for each in items)
            )
