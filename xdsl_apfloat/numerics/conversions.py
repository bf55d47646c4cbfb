"""Between exact numbers and Python's."""

import math
import numbers
from decimal import Decimal
from typing import Any, TypeAlias

import gmpy2

from xdsl_apfloat.numerics import arithmetic
from xdsl_apfloat.numerics.literals import hexadecimal, read_literal
from xdsl_apfloat.numerics.real import NAN, Real, infinity, integer, zero

Number: TypeAlias = Any
"""An int, float, Fraction, Decimal, NumPy scalar or gmpy2 number: they share no useful static type."""

# gmpy2 is silently wrong past this exponent.
_MPFR_EXPONENT_LIMIT = 2**30 - 2


def from_number(value: Number, precision: int) -> Real:
    """A number that rounds to `precision` bits, in every mode, as `value` does."""
    if isinstance(value, numbers.Integral):
        return integer(int(value))
    if isinstance(value, Decimal):
        return read_literal(str(value), precision)
    if not hasattr(value, "as_integer_ratio"):
        raise TypeError(f"expected a real number, not {type(value).__name__}")
    if value != value:
        return NAN
    if value in (math.inf, -math.inf):
        return infinity(bool(value < 0))
    if value == 0:
        return zero(math.copysign(1.0, value) < 0)
    if isinstance(value, gmpy2.mpfr):
        significand, exponent = map(int, value.as_mantissa_exp())
        return Real(significand < 0, abs(significand), exponent)
    numerator, denominator = map(int, value.as_integer_ratio())
    return arithmetic.quotient(integer(numerator), integer(denominator), precision)


def to_float(x: Real) -> float:
    """For a number that a double holds."""
    if x.is_nan:
        return math.nan
    magnitude = math.inf if x.is_infinite else math.ldexp(x.significand, x.exponent)
    return -magnitude if x.negative else magnitude


def to_mpfr(x: Real, precision: int) -> Number:
    """For a number of at most `precision` bits. The caller's gmpy2 context plays no part."""
    if x.significand and abs(x.leading_exponent) > _MPFR_EXPONENT_LIMIT:
        raise OverflowError(f"{hexadecimal(x)} is beyond the range of gmpy2.mpfr; work with its bits instead")
    with gmpy2.context():
        return gmpy2.mpfr(hexadecimal(x), precision, 16 if x.is_finite else 10)
