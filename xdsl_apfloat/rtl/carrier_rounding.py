"""Rounds a hardware double to a narrower format, and converts between such a double and the format's code."""

import math

from xdsl_apfloat.language import Single, Static, Unsigned, bits_of, cold, float_of, runtime
from xdsl_apfloat.numerics.formats import DOUBLE, SINGLE, Format
from xdsl_apfloat.numerics.rounding import NEAREST, Mode, Rounding
from xdsl_apfloat.rtl.encoding import is_nan_code, points_outward, round_off, with_sign


@runtime
def is_negative(x: float) -> bool:
    """The sign bit, which tells -0 from +0."""
    return bits_of(x) >= DOUBLE.sign_bit


@runtime
def round_by_addition(
    magnitude: float, binade: float, negative: bool, format: Static[Format], mode: Static[Mode]
) -> float:
    """Rounds to the spacing that the format has between `binade` and twice that."""
    # In the sum, a double's last place is the format's, so the hardware rounds for us, to nearest even.
    magic = binade * 2.0 ** (DOUBLE.mantissa_bits - format.mantissa_bits)
    total = magnitude + magic
    nearest = total - magic
    if mode is Mode.TO_NEAREST_EVEN:
        return nearest
    # The neighbours of the sum are the neighbours in the format, one count away.
    count = bits_of(total)
    if mode is Mode.TO_NEAREST_AWAY:
        if 2 * (magnitude - nearest) == binade * 2.0**-format.mantissa_bits:
            count += 1
    elif points_outward(negative, mode):
        if nearest < magnitude:
            count += 1
    else:
        if nearest > magnitude:
            count -= 1
        if mode is Mode.TO_ODD and (nearest < magnitude or nearest > magnitude):
            count |= 1
    return float_of(count) - magic


@runtime
def round_by_masking(x: float, format: Static[Format], mode: Static[Mode]) -> float:
    """Rounds zero, or a number at or above the format's smallest normal one. A carry enters the exponent."""
    if format.mantissa_bits == DOUBLE.mantissa_bits:
        return x
    return float_of(round_off(bits_of(x), DOUBLE.mantissa_bits - format.mantissa_bits, is_negative(x), mode))


@runtime
def round_to_format(x: float, format: Static[Format], rounding: Static[Rounding]) -> float:
    """Has no branch, so that it vectorizes."""
    if format == DOUBLE:
        return settle(x, format, rounding)
    if format == SINGLE and rounding == NEAREST:
        return float(Single(x))
    magnitude, negative, lowest_binade = abs(x), is_negative(x), 2.0**format.min_exponent
    spare_bits = DOUBLE.mantissa_bits - format.mantissa_bits
    if spare_bits > 0 and format.max_exponent + spare_bits + 3 <= DOUBLE.max_exponent:
        # Below the normal range the spacing stops shrinking. Above it, any spacing overflows.
        binade = float_of(bits_of(x) & DOUBLE.infinity_code)
        binade = binade if binade > lowest_binade else lowest_binade
        binade = binade if binade < 2.0 ** (format.max_exponent + 1) else 2.0 ** (format.max_exponent + 1)
        rounded = round_by_addition(magnitude, binade, negative, format, rounding.mode)
    else:
        # The magic number would overflow. NaN goes with the subnormals, since masking could make it infinite.
        subnormal = round_by_addition(magnitude, lowest_binade, negative, format, rounding.mode)
        normal = abs(round_by_masking(x, format, rounding.mode))
        rounded = normal if magnitude >= lowest_binade else subnormal
    return finish(rounded, x, format, rounding)


@runtime
def round_in_a_chain(x: float, format: Static[Format], rounding: Static[Rounding]) -> float:
    """Gives the same result sooner, for a value that the next round of a loop waits for.

    The range test is a predicted branch, so only the masking lies on the critical path.
    """
    if format == DOUBLE or (format == SINGLE and rounding == NEAREST) or not format.has_normals:
        return round_to_format(x, format, rounding)
    lowest, highest = DOUBLE.encode(2.0**format.min_exponent), DOUBLE.encode(format.limits.largest)
    magnitude = bits_of(x) & (DOUBLE.sign_bit - 1)
    if magnitude - lowest <= highest - lowest or (format.has_negative_zero and magnitude == 0):
        return round_by_masking(x, format, rounding.mode)
    return round_at_the_edges(x, format, rounding)


@cold
def round_at_the_edges(x: float, format: Static[Format], rounding: Static[Rounding]) -> float:
    return round_to_format(x, format, rounding)


@runtime
def finish(rounded: float, x: float, format: Static[Format], rounding: Static[Rounding]) -> float:
    """Applies the format's range and special values to the rounded magnitude of x, and restores the sign."""
    beyond = largest = format.limits.largest
    if format.has_nan and not rounding.saturate:
        mode = rounding.mode
        if mode.is_nearest or points_outward(is_negative(x), mode) or abs(x) == math.inf:
            beyond = math.inf if format.has_infinity else math.nan
    result = math.copysign(beyond if rounded > largest else rounded, x)
    if rounding.flush:
        result = flushed(result, format)
    if not format.has_nan and x != x:
        result = 0.0
    return result if format.has_negative_zero else result + 0.0


@runtime
def settle(x: float, format: Static[Format], rounding: Static[Rounding]) -> float:
    """Rounds a number whose magnitude the format holds, which leaves only its special values to see to."""
    if rounding.flush or rounding.saturate or not format.has_negative_zero:
        return finish(abs(x), x, format, rounding)
    return x


@runtime
def flushed(x: float, format: Static[Format]) -> float:
    if format.has_normals and abs(x) < 2.0**format.min_exponent:
        return math.copysign(0.0, x)
    return x


def subnormal_magic(format: Format) -> float:
    """The double whose last place is the format's smallest subnormal number."""
    return 2.0 ** (format.quantum + DOUBLE.mantissa_bits)


def rebias(format: Format) -> int:
    """What turns a normal number's code, shifted into place, into a double's, modulo 2^64."""
    return ((DOUBLE.bias - format.bias) << DOUBLE.mantissa_bits) % (1 << 64)


@runtime
def decode(code: Unsigned, format: Static[Format]) -> float:
    code = Unsigned(Unsigned(code, format.width), 64)
    if format == DOUBLE:
        return float_of(code)
    magnitude, magic = code & (format.sign_bit - 1), subnormal_magic(format)
    value = float_of((magnitude << (DOUBLE.mantissa_bits - format.mantissa_bits)) + rebias(format))
    if magnitude < format.smallest_normal_code:
        value = float_of(bits_of(magic) | magnitude) - magic
    if format.has_infinity and magnitude == format.infinity_code:
        value = math.inf
    if is_nan_code(code, format):
        value = math.nan
    return value if code == magnitude else -value


@runtime
def encode(x: float, format: Static[Format]) -> Unsigned:
    """For a value of the format."""
    code, magic = bits_of(x), subnormal_magic(format)
    if format != DOUBLE:
        magnitude = (bits_of(abs(x)) - rebias(format)) >> (DOUBLE.mantissa_bits - format.mantissa_bits)
        if abs(x) < 2.0**format.min_exponent:
            magnitude = bits_of(abs(x) + magic) - bits_of(magic)
        if format.has_infinity and abs(x) == math.inf:
            magnitude = Unsigned(format.infinity_code, 64)
        code = with_sign(magnitude, is_negative(x), format)
    return Unsigned(format.nan_code, format.width) if x != x else code


@runtime
def to_double(x: float) -> float:
    """A carrier as a builtin value. Hardware makes NaNs of either sign, and we show only one."""
    return math.nan if x != x else x


@runtime
def to_single(x: float) -> Single:
    return Single(math.nan) if x != x else Single(x)
