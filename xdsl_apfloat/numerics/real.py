"""Exact numbers as (significand, exponent) integers, so that the size of an exponent costs nothing."""

from enum import Enum
from typing import NamedTuple


class Category(Enum):
    FINITE = "finite"
    INFINITE = "infinite"
    NAN = "nan"


class Real(NamedTuple):
    """The number ±significand * 2^exponent, an infinity, or NaN."""

    negative: bool
    significand: int
    exponent: int = 0
    category: Category = Category.FINITE

    @property
    def is_nan(self) -> bool:
        return self.category is Category.NAN

    @property
    def is_infinite(self) -> bool:
        return self.category is Category.INFINITE

    @property
    def is_finite(self) -> bool:
        return self.category is Category.FINITE

    @property
    def is_zero(self) -> bool:
        return self.significand == 0 and self.category is Category.FINITE

    @property
    def leading_exponent(self) -> int:
        """The exponent of the highest set bit."""
        return self.exponent + self.significand.bit_length() - 1

    def with_sign(self, negative: bool) -> "Real":
        """NaN has no sign."""
        return self if self.is_nan else Real(negative, self.significand, self.exponent, self.category)

    def scaled_to(self, exponent: int) -> int:
        """The magnitude in units of 2^exponent, for an exponent no greater than our own."""
        return self.significand << (self.exponent - exponent)


NAN = Real(False, 0, 0, Category.NAN)
ONE = Real(False, 1)


def infinity(negative: bool) -> Real:
    return Real(negative, 0, 0, Category.INFINITE)


def zero(negative: bool) -> Real:
    return Real(negative, 0)


def integer(value: int) -> Real:
    return Real(value < 0, abs(value))


def with_sticky_bit(negative: bool, truncated: int, exponent: int, inexact: bool) -> Real:
    """Stands in for a number that was cut off: both round alike to fewer bits than `truncated` has."""
    return Real(negative, truncated << 1 | inexact, exponent - 1)


def compare_magnitudes(x: Real, y: Real) -> int:
    """-1, 0 or 1 as |x| is below, at or above |y|. Neither is NaN."""
    if x.is_infinite or y.is_infinite:
        left, right = int(x.is_infinite), int(y.is_infinite)
    elif x.is_zero or y.is_zero:
        left, right = x.significand, y.significand
    elif x.leading_exponent != y.leading_exponent:
        left, right = x.leading_exponent, y.leading_exponent
    else:
        exponent = min(x.exponent, y.exponent)
        left, right = x.scaled_to(exponent), y.scaled_to(exponent)
    return (left > right) - (left < right)
