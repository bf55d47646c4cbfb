"""Estimates on wide integers: a significand of whole words, and an exponent that never runs out.

Every op cuts its result off. With W bits, a product errs by under 2^(2-W), a sum by under 2^(3-W) of its
larger term, and the last step of Newton's method by under four times that. So the unit is 2^(5-W).
"""

import math
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from xdsl_apfloat.language import Signed, Static, Table, Unsigned, leading_zeros, runtime, shared
from xdsl_apfloat.rtl.elementary.constants import Constants, Series, value_of
from xdsl_apfloat.rtl.elementary.estimate import Estimate
from xdsl_apfloat.rtl.encoding import Unpacked
from xdsl_apfloat.rtl.integers import WORD, long_product, square_root

UNIT_BITS = 5


class _Fields(NamedTuple):
    sign: Unsigned
    """One bit. As a bool it would often be known at compile time, and each op be compiled for each case."""
    significand: Unsigned
    """Its top bit is set, unless the number is zero."""
    exponent: Signed
    """Of the leading bit."""


class Wide(Estimate, _Fields):  # type: ignore[misc]
    __slots__ = ()

    @property
    def width(self) -> int:
        return self.significand.width

    @property
    def accuracy(self) -> int:
        return self.width - UNIT_BITS

    @runtime
    def constant(self, value: Static[Constants | float]) -> "Wide":
        sign, significand, exponent = _fields(value_of(value, self.width), self.width)
        return Wide(Unsigned(sign, 1), Unsigned(significand, self.width), Signed(exponent, WORD))

    @runtime
    def integer(self, value: Signed) -> "Wide":
        return normalize(Unsigned(value < 0, 1), Unsigned(abs(value), self.width), Signed(0, WORD))

    @runtime
    def load(self, table: Static[Constants], index: Unsigned) -> "Wide":
        significands, heads = _tables(table, self.width)
        head = Signed(heads[index], WORD)
        return Wide(Unsigned(head, 1), significands[index], head >> 1)

    @shared
    def plus(self, other: "Wide") -> "Wide":
        large, small = (other, self) if other.is_larger(self) else (self, other)
        # The top bit is kept free for a carry.
        augend, addend = large.significand >> 1, small.significand >> (large.exponent - small.exponent + 1)
        total = augend + addend if large.sign == small.sign else augend - addend
        return normalize(large.sign, total, large.exponent - (self.width - 2))

    @shared
    def times(self, other: "Wide") -> "Wide":
        product = high_product(self.significand, other.significand)
        sign, exponent = self.sign ^ other.sign, self.exponent + other.exponent
        if product >> (self.width - 1) != 0:
            return Wide(sign, product, exponent + 1)
        return Wide(sign, product << 1, exponent)

    @shared
    def over(self, other: "Wide") -> "Wide":
        top = Unsigned(other.significand >> (self.width - 32), WORD) | 1 << 31
        inverse = normalize(other.sign, Unsigned((1 << 63) // top, self.width), -other.exponent - 32)
        for _ in range(Signed(_newton_steps(29, self.width), WORD)):
            inverse = inverse + inverse * (1 - other * inverse)
        return self * inverse

    @runtime
    def root(self) -> "Wide":
        return self * self.inverse_root()

    @shared
    def inverse_root(self) -> "Wide":
        # An odd exponent gives its last factor of two to the significand.
        top = (Unsigned(self.significand >> (self.width - 32), WORD) | 1 << 31) >> (~self.exponent & 1)
        guess = Unsigned((1 << 63) // square_root(top, 16)[0], self.width)
        inverse = normalize(Unsigned(0, 1), guess, -(self.exponent >> 1) - 48)
        for _ in range(Signed(_newton_steps(14, self.width), WORD)):
            inverse = inverse + inverse * (1 - self * inverse * inverse).doubled(-1)
        return inverse

    @runtime
    def series(self, series: Static[Series]) -> "Wide":
        """Horner's rule in fixed point, with one bit before the point. Every partial sum is positive."""
        coefficients = _coefficients(series, self.width)
        z, total = self.significand >> (-1 - self.exponent), Unsigned(0, self.width)
        for n in range(Signed(len(coefficients.entries) - 1, WORD), -1, -1):
            tail = high_product(total, z)
            total = coefficients[Signed(n, WORD)] + (-tail if self.sign != 0 else tail)
        return normalize(Unsigned(0, 1), total, Signed(1 - self.width, WORD))

    @runtime
    def scaled(self, power: Signed) -> "Wide":
        return self._replace(exponent=self.exponent + power)

    @runtime
    def flipped(self, condition: bool) -> "Wide":
        return self._replace(sign=self.sign ^ Unsigned(condition, 1))

    @runtime
    def unless(self, condition: bool) -> "Wide":
        """The general tier has set these operands aside before it comes here."""
        return self

    @runtime
    def is_negative(self) -> bool:
        return self.sign != 0

    @runtime
    def is_whole(self) -> bool:
        return self.exponent >= 0 and self.significand << (self.exponent + 1) == 0

    @runtime
    def is_larger(self, other: "Wide") -> bool:
        if self.exponent == other.exponent or self.significand == 0 or other.significand == 0:
            return self.significand > other.significand
        return self.exponent > other.exponent

    @runtime
    def nearest(self, scale: Static[float]) -> Signed:
        product = self * scale
        halves = Unsigned(product.significand >> (self.width - WORD), WORD) >> (WORD - 2 - product.exponent)
        whole = Signed((halves + 1) >> 1, WORD)
        return -whole if product.sign != 0 else whole

    @runtime
    def binade(self) -> Signed:
        return self.exponent + Signed(self.significand >> (self.width - 2) & 1, WORD)

    @runtime
    def shortened(self, precision: Static[int]) -> "Wide":
        """The nearest number of that many bits."""
        dropped = self.width - precision
        kept = ((self.significand >> (dropped - 1)) + 1) >> 1
        return normalize(self.sign, kept, self.exponent - (precision - 1))


@runtime
def from_unpacked(x: Unpacked, width: Static[int]) -> Wide:
    return Wide(Unsigned(x.negative, 1), Unsigned(x.significand, width) << (width - x.precision), x.exponent)


@shared
def normalize(sign: Unsigned, magnitude: Unsigned, exponent: Signed) -> Wide:
    """The number ±magnitude * 2^exponent."""
    zeros = leading_zeros(magnitude)
    return Wide(sign, magnitude << zeros, exponent + (magnitude.width - 1) - zeros)


@runtime
def high_product(x: Unsigned, y: Unsigned) -> Unsigned:
    return Unsigned(long_product(x, y) >> x.width, x.width)


def _newton_steps(good_bits: int, width: int) -> int:
    """A step takes n good bits to at least 2n - 1."""
    return math.ceil(math.log2(width / (good_bits - 1)))


def _fields(value: Fraction, width: int) -> tuple[int, int, int]:
    """For a number whose denominator is a power of two."""
    numerator = abs(value.numerator)
    length = numerator.bit_length()
    return int(value < 0), (numerator << width) >> length, length - value.denominator.bit_length()


@cache
def _tables(table: Constants, width: int) -> tuple[Table, Table]:
    """The significands, and the exponents with the signs below them."""
    entries = [_fields(value, width) for value in table.values(width)]
    significands = tuple(significand for _, significand, _ in entries)
    heads = tuple((exponent << 1 | sign) % (1 << WORD) for sign, _, exponent in entries)
    return Table(table.name, width, significands), Table(f"{table.name}_exponents", WORD, heads)


@cache
def _coefficients(series: Series, width: int) -> Table:
    entries = tuple(int(coefficient * 2 ** (width - 1)) for coefficient in series.coefficients(width))
    return Table(f"{series.name}_series", width, entries)
