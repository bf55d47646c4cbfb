"""Stochastic rounding on hardware doubles."""

from dataclasses import replace

from xdsl_apfloat.language import Static, Unsigned, bits_of, float_of, runtime, truncate
from xdsl_apfloat.numerics.formats import DOUBLE, Format
from xdsl_apfloat.numerics.randomness import RANDOM_BITS
from xdsl_apfloat.numerics.rounding import Mode, Rounding
from xdsl_apfloat.rtl.carrier import times_sign
from xdsl_apfloat.rtl.carrier_rounding import finish
from xdsl_apfloat.rtl.encoding import round_off

# The error of a quotient, a root or an fma is itself known only to a few of its last places.
_DOUBT = 2.0**-48
# On operands within 2^±this, no result or error of an op comes near the ends of a double's range.
_MODERATE_EXPONENT = 300


def is_moderate(format: Format) -> bool:
    """Whether it has no extreme numbers but the infinities."""
    return format.quantum >= -_MODERATE_EXPONENT and format.max_exponent < _MODERATE_EXPONENT


@runtime
def is_extreme(x: float) -> bool:
    return (0 < abs(x) < 2.0**-_MODERATE_EXPONENT) | (abs(x) > 2.0**_MODERATE_EXPONENT)


@runtime
def round_stochastically(
    nearest: float, error: float | None, random: Unsigned, format: Static[Format], rounding: Static[Rounding]
) -> tuple[float, bool]:
    """Rounds nearest + error, and says whether a slightly different error might round the other way.

    An error of NaN counts as none. Any other must not be so small that scaling it underflows. This has no
    branch, so that it vectorizes.
    """
    size = inner = abs(nearest)
    if error is not None:
        excess = times_sign(error, nearest)
        inner = float_of(bits_of(size) - 1) if excess < 0 else size
    # Below the normal range the spacing stops shrinking. Above it, any spacing overflows.
    binade = float_of(bits_of(inner) & DOUBLE.infinity_code)
    binade = binade if binade < 2.0**format.max_exponent else 2.0**format.max_exponent
    binade = binade if binade > 2.0**format.min_exponent else 2.0**format.min_exponent

    whole = truncate(_in_last_places(inner, binade, format))
    # The difference is exact, or else too large for the error to change its sign.
    threshold = 1 - float(random) * 2.0**-RANDOM_BITS
    margin, is_doubtful = (_in_last_places(size, binade, format) - whole) - threshold, False
    if error is not None:
        excess = _in_last_places(excess, binade, format)
        margin += excess
        is_doubtful = abs(margin) < abs(excess) * _DOUBT
    rounded = (whole + 1 if margin >= 0 else whole) * 2.0**-format.mantissa_bits * binade
    # Overflow has the same result as under rounding to nearest.
    overflows, as_nearest = rounded > format.limits.largest, replace(rounding, mode=Mode.TO_NEAREST_EVEN)
    return finish(rounded, overflows, nearest, format, as_nearest), is_doubtful


@runtime
def _in_last_places(x: float, binade: float, format: Static[Format]) -> float:
    """Divides by the spacing in that binade. A reciprocal too large for a double comes in two factors."""
    power = min(format.mantissa_bits, DOUBLE.max_exponent + format.min_exponent)
    reciprocal = float_of(DOUBLE.encode(2.0**power) + DOUBLE.encode(1) - bits_of(binade))
    return x * reciprocal * 2.0 ** (format.mantissa_bits - power)


def can_mask(format: Format) -> bool:
    """Whether `round_by_masking` is nearly always sure."""
    return format.exponent_bits >= 5 and DOUBLE.mantissa_bits - format.mantissa_bits >= 10


@runtime
def round_by_masking(nearest: float, random: Unsigned, format: Static[Format]) -> tuple[float, bool]:
    """Gives a result sooner, for a value that a loop waits for, and says whether it is sure to be right.

    It is in the normal range, unless the exact result could be across a threshold from this nearest double.
    """
    bits, count = bits_of(nearest), DOUBLE.mantissa_bits - format.mantissa_bits
    magnitude = bits & (DOUBLE.sign_bit - 1)
    lowest, highest = DOUBLE.encode(2.0**format.min_exponent), DOUBLE.encode(format.limits.largest)
    below = round_off(magnitude - 1, count, False, Mode.STOCHASTIC, random)
    above = round_off(magnitude + 1, count, False, Mode.STOCHASTIC, random)
    is_sure = (magnitude - lowest <= highest - lowest) & (below == above)
    # A zero that stands for an underflow is too small to round up.
    is_sure |= format.has_negative_zero and is_moderate(format) and magnitude == 0
    return float_of(round_off(bits, count, False, Mode.STOCHASTIC, random)), is_sure
