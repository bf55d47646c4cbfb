"""The run-time types besides `bool` and `float`, which is a hardware double.

These declarations are for readers and type checkers. The compiler gives them their meaning.
"""

from typing import NoReturn, Self


def only_when_compiled() -> NoReturn:
    raise TypeError("this has a meaning only inside a function that is compiled as part of a runtime library")


class _Scalar:
    width: int
    """In bits, and known at compile time."""

    def _unary(self) -> Self:
        only_when_compiled()

    def _compare(self, other: Self | float) -> bool:
        only_when_compiled()

    def __eq__(self, other: object) -> bool:
        only_when_compiled()

    def __float__(self) -> float:
        only_when_compiled()

    __neg__ = __abs__ = _unary
    __lt__ = __le__ = __gt__ = __ge__ = _compare


class _Integer(_Scalar):
    """An integer of any fixed width, which wraps around. Both operands of an operator have one type."""

    def __init__(self, value: "_Scalar | float", width: int) -> None:
        """Cuts an integer, or extends it by its own signedness. Rounds a float toward zero."""
        only_when_compiled()

    def __index__(self) -> int:
        only_when_compiled()

    def __invert__(self) -> Self:
        only_when_compiled()

    def _binary(self, other: Self | int) -> Self:
        only_when_compiled()

    def _shift(self, count: "_Integer | int") -> Self:
        """A count that is negative, or not below the width, shifts every bit out."""
        only_when_compiled()

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _binary
    __and__ = __rand__ = __or__ = __ror__ = __xor__ = __rxor__ = _binary
    __lshift__ = __rshift__ = _shift


class Signed(_Integer):
    """A two's complement integer, as in `Signed(-1, 64)`."""


class Unsigned(_Integer):
    """An unsigned integer, as in `Unsigned(x, 128)`."""

    def _divide(self, other: Self | int) -> Self:
        """Up to 64 bits, which is as far as hardware goes."""
        only_when_compiled()

    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = _divide


class Single(_Scalar):
    """A hardware float of 32 bits."""

    def __init__(self, value: "_Scalar | float") -> None:
        """Rounds to nearest even."""
        only_when_compiled()

    def _binary(self, other: Self | float) -> Self:
        only_when_compiled()

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _binary
