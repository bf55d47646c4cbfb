"""The marks that make a Python function part of the runtime library.

A function without one runs in CPython while we compile, and so takes only compile-time values.
"""

from collections.abc import Callable
from enum import Enum
from typing import Annotated, TypeAlias, TypeVar

_Value = TypeVar("_Value")
_Function = TypeVar("_Function", bound=Callable[..., object])

COMPILE_TIME = "known at compile time"

Static: TypeAlias = Annotated[_Value, COMPILE_TIME]
"""A parameter that must be known at compile time. The function is specialized for its value."""


class Placement(Enum):
    """Where a function's machine code goes. The value is its attribute in the IR."""

    INLINE = "rtl.inline"
    OUTLINED = None
    SHARED = "rtl.shared"
    COLD = "rtl.cold"
    FALLBACK = "rtl.fallback"


def _place(function: _Function, placement: Placement) -> _Function:
    function.__dict__["placement"] = placement
    return function


def runtime(function: _Function) -> _Function:
    """Compiled, and always inlined, so that a loop around it can be vectorized."""
    return _place(function, Placement.INLINE)


def outlined(function: _Function) -> _Function:
    """Compiled, and inlined only where LLVM finds that it pays."""
    return _place(function, Placement.OUTLINED)


def shared(function: _Function) -> _Function:
    """Compiled, and never inlined. LLVM counts an op on wide integers as one, however much code it takes."""
    return _place(function, Placement.SHARED)


def cold(function: _Function) -> _Function:
    """Compiled, and kept out of its callers' way, since they rarely call it."""
    return _place(function, Placement.COLD)


def fallback(function: _Function) -> _Function:
    """Cold, and yet a loop that calls it can be vectorized. It takes scalars, and gives one `float`.

    In exchange, the JIT reports a failure inside it only when the program ends.
    """
    return _place(function, Placement.FALLBACK)


def placement_of(function: object) -> Placement | None:
    """None for anything that is not a runtime function."""
    placement = getattr(function, "placement", None)
    return placement if isinstance(placement, Placement) else None
