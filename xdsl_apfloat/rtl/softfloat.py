"""The basic ops on unpacked numbers, written once for all widths.

Each gives the exact result, or one with the guard bits whose lowest is sticky, and `pack` rounds it.
"""

from xdsl_apfloat.language import Signed, Static, Unsigned, runtime
from xdsl_apfloat.numerics.arithmetic import PREDICATES, FloatClass, Order
from xdsl_apfloat.numerics.operations import Signature
from xdsl_apfloat.numerics.rounding import Mode
from xdsl_apfloat.rtl.encoding import GUARD_BITS, Unpacked, normalized, round_off, widened
from xdsl_apfloat.rtl.integers import (
    WORD,
    divide,
    scaled_remainder,
    shift_right_sticky,
    square_root,
    words_for,
)


@runtime
def is_zero(x: Unpacked) -> bool:
    return x.significand == 0


@runtime
def special(x: Unpacked, is_nan: bool, is_infinite: bool, is_zero: bool) -> Unpacked:
    """x, unless it is one of these, of which the first that holds counts."""
    significand = x.significand
    if is_nan or is_infinite:
        significand |= 1 << (x.precision - 1)
    elif is_zero:
        significand = Unsigned(0, significand.width)
    return x._replace(is_nan=is_nan, is_infinite=is_infinite and not is_nan, significand=significand)


@runtime
def aligned(x: Unpacked, y: Unpacked) -> tuple[Unpacked, Unpacked]:
    """Both at one precision."""
    precision = max(x.precision, y.precision)
    return widened(x, precision), widened(y, precision)


@runtime
def is_smaller(x: Unpacked, y: Unpacked) -> bool:
    """|x| < |y|, for numbers that are not NaN."""
    x, y = aligned(x, y)
    if x.is_infinite or y.is_infinite:
        return not x.is_infinite
    if x.exponent == y.exponent or x.significand == 0 or y.significand == 0:
        return x.significand < y.significand
    return x.exponent < y.exponent


@runtime
def cast(x: Unpacked, signature: Static[Signature]) -> Unpacked:
    return x


@runtime
def neg(x: Unpacked, signature: Static[Signature]) -> Unpacked:
    return x._replace(negative=not x.negative)


@runtime
def absolute(x: Unpacked, signature: Static[Signature]) -> Unpacked:
    return x._replace(negative=False)


@runtime
def copysign(x: Unpacked, y: Unpacked, signature: Static[Signature]) -> Unpacked:
    return x._replace(negative=y.negative)


@runtime
def add(x: Unpacked, y: Unpacked, signature: Static[Signature]) -> Unpacked:
    opposed = x.negative != y.negative
    is_nan = x.is_nan or y.is_nan or (x.is_infinite and y.is_infinite and opposed)
    # An addend that loses bits in alignment cancels at most one, so one more than the guard bits will do.
    precision = max(x.precision, y.precision, signature.goal.precision) + GUARD_BITS + 1
    swap = is_smaller(x, y)
    x, y = widened(x, precision), widened(y, precision)
    large, small = (y, x) if swap else (x, y)
    augend = Unsigned(large.significand, words_for(precision + 1))
    addend = shift_right_sticky(Unsigned(small.significand, augend.width), large.exponent - small.exponent)
    total = augend - addend if opposed else augend + addend
    negative = large.negative
    if opposed and total == 0 and not large.is_infinite:
        negative = signature.rounding.mode is Mode.DOWNWARD
    exact = normalized(negative, total, large.exponent - (precision - 1), precision + 1)
    return special(exact, is_nan, large.is_infinite, False)


@runtime
def sub(x: Unpacked, y: Unpacked, signature: Static[Signature]) -> Unpacked:
    return add(x, neg(y, signature), signature)


@runtime
def from_leading_pair(negative: bool, value: Unsigned, exponent: Signed, precision: Static[int]) -> Unpacked:
    """Normalizes a value of `precision` bits or one fewer, given the exponent that the shorter would have."""
    value = Unsigned(value, words_for(precision))
    if value >> (precision - 1) != 0:
        return Unpacked(negative, False, False, value, exponent + 1, precision)
    return Unpacked(negative, False, False, value << 1, exponent, precision)


@runtime
def multiply(x: Unpacked, y: Unpacked, kept_bits: Static[int]) -> Unpacked:
    """The product, with a sticky bit if it has more bits than are kept."""
    is_infinite = x.is_infinite or y.is_infinite
    is_nan = x.is_nan or y.is_nan or (is_infinite and (is_zero(x) or is_zero(y)))
    precision = x.precision + y.precision
    product = Unsigned(x.significand, words_for(precision)) * Unsigned(y.significand, words_for(precision))
    kept = shift_right_sticky(product, precision - kept_bits)
    result = from_leading_pair(x.negative != y.negative, kept, x.exponent + y.exponent, kept_bits)
    return special(result, is_nan, is_infinite, False)


@runtime
def mul(x: Unpacked, y: Unpacked, signature: Static[Signature]) -> Unpacked:
    # The product may come out one bit short.
    return multiply(x, y, min(x.precision + y.precision, signature.goal.precision + GUARD_BITS + 1))


@runtime
def fma(x: Unpacked, y: Unpacked, z: Unpacked, signature: Static[Signature]) -> Unpacked:
    return add(multiply(x, y, x.precision + y.precision), z, signature)


@runtime
def div(x: Unpacked, y: Unpacked, signature: Static[Signature]) -> Unpacked:
    is_nan = x.is_nan or y.is_nan or (x.is_infinite and y.is_infinite) or (is_zero(x) and is_zero(y))
    # The quotient may come out one bit short, and the dividend must not lose any.
    precision = max(signature.goal.precision + GUARD_BITS + 1, x.precision - y.precision + 1)
    dividend = widened(x, y.precision + precision - 1).significand
    # Setting the leading bit changes only zero, whose quotient is never looked at.
    quotient, rest = divide(dividend, y.significand | 1 << (y.precision - 1), y.precision, precision)
    quotient |= Unsigned(rest != 0, quotient.width)
    rounded = from_leading_pair(x.negative != y.negative, quotient, x.exponent - y.exponent - 1, precision)
    return special(rounded, is_nan, x.is_infinite or is_zero(y), y.is_infinite)


@runtime
def recip(x: Unpacked, signature: Static[Signature]) -> Unpacked:
    return div(Unpacked(False, False, False, Unsigned(1, WORD), Signed(0, WORD), 1), x, signature)


@runtime
def sqrt(x: Unpacked, signature: Static[Signature]) -> Unpacked:
    precision = max(signature.goal.precision + GUARD_BITS, x.precision // 2 + 1)
    # An odd exponent gives its last factor of two to the significand.
    scaled = widened(x, 2 * precision).significand | 1 << (2 * precision - 1)
    square = scaled if x.exponent & 1 != 0 else scaled >> 1
    root, rest = square_root(square, precision)
    root |= Unsigned(rest != 0, root.width)
    rounded = Unpacked(x.negative, False, False, root, x.exponent >> 1, precision)
    return special(rounded, x.is_nan or (x.negative and not is_zero(x)), x.is_infinite, is_zero(x))


@runtime
def fmod(x: Unpacked, y: Unpacked, signature: Static[Signature]) -> Unpacked:
    x, y = aligned(x, y)
    is_nan = x.is_nan or y.is_nan or x.is_infinite or is_zero(y)
    if is_nan or is_smaller(x, y):
        return special(x, is_nan, False, False)
    rest = scaled_remainder(x.significand, x.exponent - y.exponent, y.significand, x.precision)
    return normalized(x.negative, rest, y.exponent - (y.precision - 1), x.precision)


@runtime
def remainder(x: Unpacked, y: Unpacked, signature: Static[Signature]) -> Unpacked:
    # Taking out an even multiple of y keeps the quotient's parity, and leaves it at 0, 1 or 2.
    x, y = aligned(x, y)
    rest = fmod(x, y._replace(exponent=y.exponent + 1), signature)
    if rest.is_nan or not is_smaller(y._replace(exponent=y.exponent - 1), rest):
        return rest
    # The rest now lies between y/2 and 2y, so both are whole numbers of half of y's unit.
    width = words_for(x.precision + 4)
    dividend = Unsigned(rest.significand, width) << (rest.exponent - y.exponent + 1)
    divisor = Unsigned(y.significand, width) << 1
    multiple = 2 * divisor if 2 * dividend >= 3 * divisor else divisor
    overshoots = multiple > dividend
    difference = multiple - dividend if overshoots else dividend - multiple
    # It is at most y/2, which takes `precision` bits in these units.
    return normalized(x.negative != overshoots, difference, y.exponent - y.precision, x.precision)


@runtime
def round_to_integral(x: Unpacked, signature: Static[Signature], random: Unsigned | None = None) -> Unpacked:
    fraction_bits = x.precision - 1 - x.exponent
    if x.is_nan or x.is_infinite or fraction_bits <= 0:
        return x
    mode = signature.rounding.mode
    guard_bits = GUARD_BITS + mode.random_bits
    guarded = widened(x, x.precision + guard_bits).significand
    rounded = round_off(shift_right_sticky(guarded, fraction_bits), guard_bits, x.negative, mode, random)
    return normalized(x.negative, rounded >> guard_bits, Signed(0, WORD), x.precision)


@runtime
def is_below(x: Unpacked, y: Unpacked) -> bool:
    """x < y with -0 below +0, for numbers that are not NaN."""
    if x.negative != y.negative:
        return x.negative
    return is_smaller(y, x) if x.negative else is_smaller(x, y)


@runtime
def minimum(x: Unpacked, y: Unpacked, signature: Static[Signature]) -> Unpacked:
    x, y = aligned(x, y)
    return x if x.is_nan or (not y.is_nan and is_below(x, y)) else y


@runtime
def maximum(x: Unpacked, y: Unpacked, signature: Static[Signature]) -> Unpacked:
    x, y = aligned(x, y)
    return x if x.is_nan or (not y.is_nan and is_below(y, x)) else y


@runtime
def minnum(x: Unpacked, y: Unpacked, signature: Static[Signature]) -> Unpacked:
    x, y = aligned(x, y)
    return x if y.is_nan or (not x.is_nan and is_below(x, y)) else y


@runtime
def maxnum(x: Unpacked, y: Unpacked, signature: Static[Signature]) -> Unpacked:
    x, y = aligned(x, y)
    return x if y.is_nan or (not x.is_nan and is_below(y, x)) else y


@runtime
def compare(x: Unpacked, y: Unpacked, signature: Static[Signature]) -> bool:
    accepted = PREDICATES[str(signature.parameter)]
    if x.is_nan or y.is_nan:
        return Order.UNORDERED in accepted
    if is_zero(x) and is_zero(y):
        return Order.EQUAL in accepted
    if is_below(x, y):
        return Order.LESS in accepted
    return Order.GREATER in accepted if is_below(y, x) else Order.EQUAL in accepted


@runtime
def is_class(x: Unpacked, signature: Static[Signature]) -> bool:
    accepted = FloatClass(int(signature.parameter or 0))
    if x.is_nan:
        return FloatClass.QUIET_NAN in accepted
    if x.is_infinite:
        return (
            (FloatClass.NEGATIVE_INFINITY in accepted)
            if x.negative
            else (FloatClass.POSITIVE_INFINITY in accepted)
        )
    if is_zero(x):
        return (
            (FloatClass.NEGATIVE_ZERO in accepted) if x.negative else (FloatClass.POSITIVE_ZERO in accepted)
        )
    if x.exponent < signature.formats[0].min_exponent:
        return (
            (FloatClass.NEGATIVE_SUBNORMAL in accepted)
            if x.negative
            else (FloatClass.POSITIVE_SUBNORMAL in accepted)
        )
    return (
        (FloatClass.NEGATIVE_NORMAL in accepted) if x.negative else (FloatClass.POSITIVE_NORMAL in accepted)
    )


@runtime
def cast_from_int(bits: Unsigned, signature: Static[Signature]) -> Unpacked:
    negative = signature.signed and Signed(bits, bits.width) < 0
    return normalized(negative, -bits if negative else bits, Signed(0, WORD), bits.width)


@runtime
def cast_to_int(x: Unpacked, signature: Static[Signature], random: Unsigned | None = None) -> Unsigned:
    width = signature.width
    whole = round_to_integral(x, signature, random)
    if x.is_nan or is_zero(whole):
        return Unsigned(0, width)
    lowest = 1 << (width - 1) if signature.signed else 0
    if x.is_infinite or whole.exponent >= width - signature.signed or (x.negative and not signature.signed):
        return Unsigned(lowest, width) if x.negative else ~Unsigned(lowest, width)
    whole = widened(whole, max(whole.precision, width))
    magnitude = Unsigned(whole.significand >> (whole.precision - 1 - whole.exponent), width)
    return -magnitude if x.negative else magnitude
