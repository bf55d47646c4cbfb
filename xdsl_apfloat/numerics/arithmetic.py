"""The basic ops on exact numbers, with the special cases of IEEE 754-2019.

Where a result has too many bits to write down, it is cut to more than the goal's precision and given a
sticky bit, so that it rounds as the exact result does.
"""

import math
from enum import IntFlag
from typing import NamedTuple

from xdsl_apfloat.numerics.real import (
    NAN,
    ONE,
    Real,
    compare_magnitudes,
    infinity,
    with_sticky_bit,
    zero,
)
from xdsl_apfloat.numerics.rounding import Mode, round_to_multiple


class Goal(NamedTuple):
    """What an op has to know of the rounding that follows it."""

    precision: int
    mode: Mode
    random: int = 0


class Order(IntFlag):
    """The outcomes of a comparison. A predicate is the set of outcomes for which it holds."""

    EQUAL = 1
    GREATER = 2
    LESS = 4
    UNORDERED = 8


_ORDERED = {"eq": 1, "gt": 2, "ge": 3, "lt": 4, "le": 5, "ne": 6}
PREDICATES = {
    "false": Order(0),
    **{f"o{name}": Order(outcomes) for name, outcomes in _ORDERED.items()},
    "ord": ~Order.UNORDERED,
    **{f"u{name}": Order(outcomes) | Order.UNORDERED for name, outcomes in _ORDERED.items()},
    "uno": Order.UNORDERED,
    "true": ~Order(0),
}
"""The predicates of `arith.cmpf`, in its order."""


class FloatClass(IntFlag):
    """The mask of LLVM's `is.fpclass`. Our NaNs have no payload, and all count as quiet."""

    SIGNALING_NAN = 1
    QUIET_NAN = 2
    NEGATIVE_INFINITY = 4
    NEGATIVE_NORMAL = 8
    NEGATIVE_SUBNORMAL = 16
    NEGATIVE_ZERO = 32
    POSITIVE_ZERO = 64
    POSITIVE_SUBNORMAL = 128
    POSITIVE_NORMAL = 256
    POSITIVE_INFINITY = 512


def cast(x: Real, goal: Goal) -> Real:
    return x


def neg(x: Real, goal: Goal) -> Real:
    return x.with_sign(not x.negative)


def absolute(x: Real, goal: Goal) -> Real:
    return x.with_sign(False)


def copysign(x: Real, y: Real, goal: Goal) -> Real:
    return x.with_sign(y.negative)


def add(x: Real, y: Real, goal: Goal) -> Real:
    if not (x.is_finite and y.is_finite):
        if x.is_nan or y.is_nan or (x.is_infinite and y.is_infinite and x.negative != y.negative):
            return NAN
        return x if x.is_infinite else y
    large, small = (x, y) if compare_magnitudes(x, y) >= 0 else (y, x)
    # All addends this far below both the large one's bits and the goal's have the same effect.
    negligible = min(large.exponent, large.leading_exponent - goal.precision) - 3
    if small.significand == 0 or small.leading_exponent < negligible:
        small = Real(small.negative, min(small.significand, 1), negligible)
    exponent = min(large.exponent, small.exponent)
    if large.negative == small.negative:
        return Real(large.negative, large.scaled_to(exponent) + small.scaled_to(exponent), exponent)
    difference = large.scaled_to(exponent) - small.scaled_to(exponent)
    return Real(large.negative if difference else goal.mode is Mode.DOWNWARD, difference, exponent)


def sub(x: Real, y: Real, goal: Goal) -> Real:
    return add(x, neg(y, goal), goal)


def mul(x: Real, y: Real, goal: Goal) -> Real:
    negative = x.negative != y.negative
    if x.is_finite and y.is_finite:
        return Real(negative, x.significand * y.significand, x.exponent + y.exponent)
    return NAN if x.is_nan or y.is_nan or x.is_zero or y.is_zero else infinity(negative)


def fma(x: Real, y: Real, z: Real, goal: Goal) -> Real:
    return add(mul(x, y, goal), z, goal)


def quotient(x: Real, y: Real, precision: int) -> Real:
    """For finite numbers, and a y other than zero."""
    scale = precision + 1 + y.significand.bit_length()
    whole, rest = divmod(x.significand << scale, y.significand)
    return with_sticky_bit(x.negative != y.negative, whole, x.exponent - y.exponent - scale, rest != 0)


def div(x: Real, y: Real, goal: Goal) -> Real:
    negative = x.negative != y.negative
    if x.is_nan or y.is_nan or (x.is_infinite and y.is_infinite) or (x.is_zero and y.is_zero):
        return NAN
    if x.is_infinite or y.is_zero:
        return infinity(negative)
    return zero(negative) if y.is_infinite else quotient(x, y, goal.precision)


def recip(x: Real, goal: Goal) -> Real:
    return div(ONE, x, goal)


def sqrt(x: Real, goal: Goal) -> Real:
    if x.is_nan or (x.negative and not x.is_zero):
        return NAN
    if x.is_zero or x.is_infinite:
        return x
    root_exponent = x.exponent // 2 - goal.precision - 1
    square = x.scaled_to(2 * root_exponent)
    root = math.isqrt(square)
    return with_sticky_bit(False, root, root_exponent, root * root != square)


def fmod(x: Real, y: Real, goal: Goal) -> Real:
    """x - n*y, for the quotient n rounded toward zero."""
    if not x.is_finite or y.is_nan or y.is_zero:
        return NAN
    if compare_magnitudes(x, y) < 0:
        return x
    exponent = min(x.exponent, y.exponent)
    modulus = y.scaled_to(exponent)
    # A modular power, because the exponents may be 2^60 apart.
    return Real(x.negative, x.significand * pow(2, x.exponent - exponent, modulus) % modulus, exponent)


def remainder(x: Real, y: Real, goal: Goal) -> Real:
    """x - n*y, for the quotient n rounded to nearest even."""
    # Taking out an even multiple of y keeps the quotient's parity, and leaves n at 0, 1 or 2.
    rest = fmod(x, y._replace(exponent=y.exponent + 1), goal)
    if rest.is_nan or compare_magnitudes(rest, y._replace(exponent=y.exponent - 1)) <= 0:
        return rest
    exponent = min(rest.exponent, y.exponent)
    dividend, divisor = rest.scaled_to(exponent), y.scaled_to(exponent)
    difference = dividend - (2 if 2 * dividend >= 3 * divisor else 1) * divisor
    return Real(x.negative != (difference < 0), abs(difference), exponent)


def round_to_integral(x: Real, goal: Goal) -> Real:
    if not x.is_finite or x.exponent >= 0:
        return x
    return Real(x.negative, round_to_multiple(x, 0, goal.mode, goal.random))


def compare(x: Real, y: Real) -> Order:
    if x.is_nan or y.is_nan:
        return Order.UNORDERED
    if x.is_zero and y.is_zero:
        return Order.EQUAL
    larger = compare_magnitudes(x, y) if x.negative == y.negative else 1
    if larger == 0:
        return Order.EQUAL
    return Order.GREATER if (larger > 0) != x.negative else Order.LESS


def _is_below(x: Real, y: Real) -> bool:
    """As the minimum and maximum see it, with -0 below +0."""
    return x.negative if x.negative != y.negative else compare(x, y) is Order.LESS


def minimum(x: Real, y: Real, goal: Goal) -> Real:
    return NAN if x.is_nan or y.is_nan else x if _is_below(x, y) else y


def maximum(x: Real, y: Real, goal: Goal) -> Real:
    return NAN if x.is_nan or y.is_nan else y if _is_below(x, y) else x


def minnum(x: Real, y: Real, goal: Goal) -> Real:
    return y if x.is_nan else x if y.is_nan else minimum(x, y, goal)


def maxnum(x: Real, y: Real, goal: Goal) -> Real:
    return y if x.is_nan else x if y.is_nan else maximum(x, y, goal)


def classify(x: Real, min_exponent: int) -> FloatClass:
    """The class of x in a format whose smallest normal number is 2^min_exponent."""
    if x.is_nan:
        return FloatClass.QUIET_NAN
    if x.is_infinite or x.is_zero:
        size = "INFINITY" if x.is_infinite else "ZERO"
    else:
        size = "NORMAL" if x.leading_exponent >= min_exponent else "SUBNORMAL"
    return FloatClass[f"{'NEGATIVE' if x.negative else 'POSITIVE'}_{size}"]


def to_integer(x: Real, width: int, signed: bool, mode: Mode, random: int = 0) -> int:
    """Rounded, then clamped to the integer's range. NaN gives 0."""
    if x.is_nan or x.is_zero:
        return 0
    is_huge = x.is_infinite or x.leading_exponent >= width
    magnitude = 1 << width if is_huge else round_to_multiple(x, 0, mode, random)
    lowest = -(1 << (width - 1)) if signed else 0
    return max(lowest, min(-magnitude if x.negative else magnitude, lowest + (1 << width) - 1))
