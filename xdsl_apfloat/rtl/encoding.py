"""Between a format's codes and unpacked numbers. All of soft float's rounding happens here."""

from typing import Any, NamedTuple

from xdsl_apfloat.language import Signed, Static, Unsigned, runtime
from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.numerics.rounding import Mode, Rounding
from xdsl_apfloat.rtl.integers import WORD, bit_length, shift_right_sticky, words_for

# One bit says on which side of a tie we are, and a sticky bit below it whether we are on the tie.
# Stochastic rounding needs as many more as it has random bits.
GUARD_BITS = 2


class Unpacked(NamedTuple):
    """A number that is free of any format. Exponents of products and quotients still fit 64 bits."""

    negative: bool
    is_nan: bool
    is_infinite: bool
    significand: Unsigned
    """Has exactly `precision` bits, unless the number is zero. It is not zero for NaN or infinity."""
    exponent: Signed
    """Of the leading bit."""
    precision: int
    """Known at compile time."""


@runtime
def normalized(negative: bool, magnitude: Unsigned, exponent: Signed, precision: Static[int]) -> Unpacked:
    """The number ±magnitude * 2^exponent, for a magnitude of at most `precision` bits."""
    magnitude = Unsigned(magnitude, words_for(precision))
    length = bit_length(magnitude)
    return Unpacked(
        negative, False, False, magnitude << (precision - length), exponent + length - 1, precision
    )


@runtime
def widened(x: Unpacked, precision: Static[int]) -> Unpacked:
    """The same number, with zeros appended up to `precision`."""
    significand = Unsigned(x.significand, words_for(precision)) << (precision - x.precision)
    return x._replace(significand=significand, precision=precision)


@runtime
def is_nan_code(code: Unsigned, format: Static[Format]) -> bool:
    if not format.has_negative_zero:
        return code == format.nan_code
    last_number = format.infinity_code if format.has_infinity else format.largest_code
    return format.has_nan and code & (format.sign_bit - 1) > last_number


@runtime
def canonical(bits: Unsigned, format: Static[Format]) -> Unsigned:
    """The code in the low bits, with every NaN made the same one."""
    code = Unsigned(bits, format.width)
    return Unsigned(format.nan_code, format.width) if is_nan_code(code, format) else code


@runtime
def unpack(code: Unsigned, format: Static[Format], flush: Static[bool]) -> Unpacked:
    code = Unsigned(code, words_for(format.width))
    magnitude = code & (format.sign_bit - 1)
    field = Signed(magnitude >> format.mantissa_bits, WORD)
    fraction = Unsigned(magnitude & (format.smallest_normal_code - 1), words_for(format.precision))
    is_nan = is_nan_code(code, format)
    significand, exponent = fraction | format.smallest_normal_code, field - format.bias
    if field == 0 and not is_nan:
        if flush and format.has_normals:
            significand = Unsigned(0, fraction.width)
        else:
            subnormal = normalized(False, fraction, Signed(format.quantum, WORD), format.precision)
            significand, exponent = subnormal.significand, subnormal.exponent
    is_infinite = format.has_infinity and magnitude == format.infinity_code
    return Unpacked(
        code != magnitude and not is_nan, is_nan, is_infinite, significand, exponent, format.precision
    )


@runtime
def is_ordinary_code(code: Unsigned, format: Static[Format]) -> bool:
    """Whether it is zero or normal. The last exponent field does not count, since it may hold a NaN."""
    top = (1 << format.exponent_bits) - 1
    is_zero = (code << 1 if format.has_negative_zero else code) == 0
    return ((Unsigned(code >> format.mantissa_bits, WORD) & top) - 1 < top - 1) | is_zero


@runtime
def unpack_ordinary(code: Unsigned, format: Static[Format]) -> Unpacked:
    field = Signed(code >> format.mantissa_bits, WORD) & ((1 << format.exponent_bits) - 1)
    fraction = Unsigned(code & (format.smallest_normal_code - 1), words_for(format.precision))
    significand = fraction | Unsigned(field != 0, fraction.width) << format.mantissa_bits
    return Unpacked(code >= format.sign_bit, False, False, significand, field - format.bias, format.precision)


@runtime
def points_outward(negative: bool, mode: Static[Mode]) -> bool:
    """Whether this is the directed mode that takes numbers of that sign away from zero."""
    return negative if mode is Mode.DOWNWARD else mode is Mode.UPWARD and not negative


@runtime
def round_off(
    value: Unsigned, count: Any, negative: bool, mode: Static[Mode], random: Unsigned | None = None
) -> Unsigned:
    """A magnitude whose low `count` bits are cleared, after any carry that rounding makes of them.

    Without random bits, the count may be known only at run time.
    """
    dropped = (Unsigned(1, value.width) << count) - 1
    if random is not None:
        value += Unsigned(random, value.width) << max(count - random.width, 0) >> max(random.width - count, 0)
    elif mode is Mode.TO_NEAREST_EVEN:
        value += (dropped >> 1) + (value >> count & 1)
    elif mode is Mode.TO_NEAREST_AWAY:
        value += (dropped >> 1) + 1
    elif mode is Mode.TO_ODD:
        value |= (value & dropped) + dropped
    elif points_outward(negative, mode):
        value += dropped
    return Unsigned(value >> count << count, value.width)


@runtime
def shortened(x: Unpacked, precision: Static[int]) -> Unsigned:
    """The significand at that precision, with a sticky bit if it had more, and with room for a carry."""
    x = widened(x, max(x.precision, precision))
    return Unsigned(shift_right_sticky(x.significand, x.precision - precision), words_for(precision + 1))


@runtime
def stays_ordinary(x: Unpacked, format: Static[Format]) -> bool:
    """Whether x is zero, or normal in the format however it rounds. The last binade does not count."""
    is_in_range = (format.min_exponent <= x.exponent) & (x.exponent < format.max_exponent)
    return (is_in_range | (x.significand == 0)) & (not (x.is_nan or x.is_infinite))


@runtime
def pack_ordinary(
    x: Unpacked, format: Static[Format], mode: Static[Mode], random: Unsigned | None
) -> Unsigned:
    """As `pack`, for a number that stays ordinary."""
    if x.significand == 0:
        return with_sign(Unsigned(0, format.width), x.negative, format)
    guard_bits, width = GUARD_BITS + mode.random_bits, words_for(format.width)
    kept = round_off(shortened(x, format.precision + guard_bits), guard_bits, x.negative, mode, random)
    head = Unsigned(x.negative, WORD) << format.exponent_bits | Unsigned(
        x.exponent - format.min_exponent, WORD
    )
    code = (Unsigned(head, width) << format.mantissa_bits) + Unsigned(kept >> guard_bits, width)
    return Unsigned(code, format.width)


@runtime
def pack(
    x: Unpacked, format: Static[Format], rounding: Static[Rounding], random: Unsigned | None = None
) -> Unsigned:
    """The code that x rounds to. Its lowest bit may be sticky, if it has the guard bits."""
    if x.is_nan:
        return Unsigned(format.nan_code, format.width)
    guard_bits = GUARD_BITS + rounding.mode.random_bits
    significand = shortened(x, format.precision + guard_bits)
    binades = x.exponent - format.min_exponent
    if binades < 0 or significand == 0:
        significand, binades = shift_right_sticky(significand, -binades), Signed(0, WORD)
    kept = round_off(significand, guard_bits, x.negative, rounding.mode, random) >> guard_bits

    # A sum, so that the leading bit and any carry from rounding count in the exponent field.
    width = words_for(format.width + 1)
    field = Unsigned(min(binades, Signed((1 << format.exponent_bits) - 1, WORD)), width)
    magnitude = (field << format.mantissa_bits) + Unsigned(kept, width)
    if x.is_infinite or magnitude > format.largest_code:
        leaves_range = (
            x.is_infinite or rounding.mode.overflows_to_infinity or points_outward(x.negative, rounding.mode)
        )
        if rounding.saturate or not format.has_nan or not leaves_range:
            return with_sign(Unsigned(format.largest_code, width), x.negative, format)
        if not format.has_infinity:
            return Unsigned(format.nan_code, format.width)
        return with_sign(Unsigned(format.infinity_code, width), x.negative, format)
    if rounding.flush and format.has_normals and magnitude < format.smallest_normal_code:
        magnitude = Unsigned(0, width)
    return with_sign(magnitude, x.negative, format)


@runtime
def with_sign(magnitude: Unsigned, negative: bool, format: Static[Format]) -> Unsigned:
    signed = negative and (format.has_negative_zero or magnitude != 0)
    return Unsigned(magnitude | format.sign_bit if signed else magnitude, format.width)
