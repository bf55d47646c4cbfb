"""Estimates in hardware: one double, or the sum of two. NaN stands for one that has given up."""

import math
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from xdsl_apfloat.language import (
    Signed,
    Static,
    Table,
    Unsigned,
    bits_of,
    float_of,
    fused_multiply_add,
    runtime,
    truncate,
)
from xdsl_apfloat.numerics.formats import DOUBLE
from xdsl_apfloat.rtl.carrier_rounding import is_negative
from xdsl_apfloat.rtl.elementary.constants import Constants, Series, value_of
from xdsl_apfloat.rtl.elementary.estimate import Estimate
from xdsl_apfloat.rtl.integers import WORD

DOUBLE_ACCURACY = 52
PAIR_ACCURACY = 80
"""The basic ops on pairs are good to 100 bits. Series stop sooner, which is what makes them quick."""

# Added to a number below 2^51, it leaves the nearest integer in the low bits of the sum.
_MAGIC = 1.5 * 2.0**52


class _InHardware(Estimate):
    """What the leading double alone decides."""

    __slots__ = ()
    high: float

    @runtime
    def is_negative(self) -> bool:
        return is_negative(self.high)

    @runtime
    def is_whole(self) -> bool:
        return truncate(self.high) == self.high

    @runtime
    def is_larger(self, other: "_InHardware") -> bool:
        return abs(self.high) > abs(other.high)

    @runtime
    def nearest(self, scale: Static[float]) -> Signed:
        return Signed(bits_of(fused_multiply_add(self.high, scale, _MAGIC)) - bits_of(_MAGIC), WORD)

    @runtime
    def binade(self) -> Signed:
        return Signed(bits_of(self.high) - bits_of(0.75), WORD) >> DOUBLE.mantissa_bits


class _One(NamedTuple):
    high: float


class Double(_InHardware, _One):  # type: ignore[misc]
    __slots__ = ()

    @property
    def accuracy(self) -> int:
        return DOUBLE_ACCURACY

    @runtime
    def exactly(self, value: float) -> "Double":
        return Double(value)

    @runtime
    def constant(self, value: Static[Constants | float]) -> "Double":
        return Double(float(value_of(value, self.accuracy)))

    @runtime
    def integer(self, value: Signed) -> "Double":
        return Double(float(value))

    @runtime
    def load(self, table: Static[Constants], index: Unsigned) -> "Double":
        return Double(float_of(_tables(table)[0][index]))

    @runtime
    def plus(self, other: "Double") -> "Double":
        return Double(self.high + other.high)

    @runtime
    def times(self, other: "Double") -> "Double":
        return Double(self.high * other.high)

    @runtime
    def over(self, other: "Double") -> "Double":
        return Double(self.high / other.high)

    @runtime
    def root(self) -> "Double":
        return Double(math.sqrt(self.high))

    @runtime
    def series(self, series: Static[Series]) -> "Double":
        return Double(_polynomial(self.high, tuple(series.coefficients(self.accuracy + 2))))

    @runtime
    def scaled(self, power: Signed) -> "Double":
        return Double(self.high * _power_of_two(power))

    @runtime
    def flipped(self, condition: bool) -> "Double":
        return Double(_flipped(self.high, condition))

    @runtime
    def unless(self, condition: bool) -> "Double":
        return Double(math.nan if condition else self.high)


class _Two(NamedTuple):
    high: float
    low: float
    """At most half a unit in the last place of `high`."""


class Pair(_InHardware, _Two):  # type: ignore[misc]
    __slots__ = ()

    @property
    def accuracy(self) -> int:
        return PAIR_ACCURACY

    @runtime
    def exactly(self, value: float) -> "Pair":
        return Pair(value, _NOTHING)

    @runtime
    def constant(self, value: Static[Constants | Fraction | float]) -> "Pair":
        return Pair(*_split(value if isinstance(value, Fraction) else value_of(value, self.accuracy)))

    @runtime
    def integer(self, value: Signed) -> "Pair":
        return self.exactly(float(value))

    @runtime
    def load(self, table: Static[Constants], index: Unsigned) -> "Pair":
        return Pair(*[float_of(part[index]) for part in _tables(table)])

    @runtime
    def plus(self, other: "Pair") -> "Pair":
        # Knuth's two-sum.
        total = self.high + other.high
        taken = total - self.high
        error = (self.high - (total - taken)) + (other.high - taken)
        return _balanced(total, error + (self.low + other.low))

    @runtime
    def times(self, other: "Pair") -> "Pair":
        product = self.high * other.high
        error = fused_multiply_add(self.high, other.high, -product)
        error = fused_multiply_add(self.high, other.low, fused_multiply_add(self.low, other.high, error))
        return _balanced(product, error)

    @runtime
    def over(self, other: "Pair") -> "Pair":
        quotient = self.high / other.high
        residual = fused_multiply_add(-quotient, other.high, self.high) + self.low
        return _balanced(quotient, fused_multiply_add(-quotient, other.low, residual) / other.high)

    @runtime
    def root(self) -> "Pair":
        root = math.sqrt(self.high)
        return _balanced(root, (fused_multiply_add(-root, root, self.high) + self.low) / (root + root))

    @runtime
    def series(self, series: Static[Series]) -> "Pair":
        """Terms that are small enough need only one double."""
        coefficients = series.coefficients(self.accuracy + 2)
        large = len(series.coefficients(self.accuracy + 2 - DOUBLE_ACCURACY))
        total = self.exactly(_polynomial(self.high, tuple(coefficients[large:])))
        for coefficient in reversed(coefficients[:large]):
            total = _horner_step(total, self, self.constant(coefficient))
        return _balanced(total.high, total.low)

    @runtime
    def scaled(self, power: Signed) -> "Pair":
        factor = _power_of_two(power)
        return Pair(self.high * factor, self.low * factor)

    @runtime
    def flipped(self, condition: bool) -> "Pair":
        return Pair(_flipped(self.high, condition), _flipped(self.low, condition))

    @runtime
    def unless(self, condition: bool) -> "Pair":
        return Pair(math.nan if condition else self.high, self.low)


# Adding -0 changes no number, so LLVM drops the addition.
_NOTHING = -0.0


@runtime
def _balanced(large: float, small: float) -> Pair:
    total = large + small
    return Pair(total, small - (total - large))


@runtime
def _horner_step(total: Pair, z: Pair, coefficient: Pair) -> Pair:
    """total * z + coefficient. The coefficient dominates, so the new sum minus it is exact."""
    high = fused_multiply_add(total.high, z.high, coefficient.high)
    error = fused_multiply_add(total.high, z.high, coefficient.high - high) + coefficient.low
    return Pair(high, fused_multiply_add(total.low, z.high, fused_multiply_add(total.high, z.low, error)))


@runtime
def _polynomial(z: float, coefficients: tuple[Fraction, ...]) -> float:
    total = float(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = fused_multiply_add(total, z, float(coefficient))
    return total


@runtime
def _power_of_two(power: Signed) -> float:
    return float_of(Unsigned(power + DOUBLE.bias, WORD) << DOUBLE.mantissa_bits)


@runtime
def _flipped(x: float, condition: bool) -> float:
    """On the bits, since a sign is what a processor guesses worst."""
    return float_of(bits_of(x) ^ Unsigned(condition, WORD) << (WORD - 1))


def _split(value: Fraction) -> tuple[float, float]:
    return float(value), float(value - Fraction(float(value))) or _NOTHING


@cache
def _tables(table: Constants) -> tuple[Table, ...]:
    """The leading doubles, and the trailing ones."""
    parts = zip(*map(_split, table.values(PAIR_ACCURACY)), strict=True)
    return tuple(
        Table(f"{table.name}_{name}", WORD, tuple(map(DOUBLE.encode, part)))
        for name, part in zip(Pair._fields, parts, strict=True)
    )
