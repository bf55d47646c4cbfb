"""Stochastic rounding on hardware doubles. It has no branch, so that it vectorizes."""

from dataclasses import replace

from xdsl_apfloat.language import Static, Unsigned, bits_of, float_of, runtime, truncate
from xdsl_apfloat.numerics.formats import DOUBLE, Format
from xdsl_apfloat.numerics.randomness import RANDOM_BITS
from xdsl_apfloat.numerics.rounding import Mode, Rounding
from xdsl_apfloat.rtl.carrier import times_sign
from xdsl_apfloat.rtl.carrier_rounding import finish

# The error of a quotient, a root or an fma is itself known only to a few of its last places.
_DOUBT = 2.0**-48


@runtime
def round_stochastically(
    nearest: float, error: float | None, random: Unsigned, format: Static[Format], rounding: Static[Rounding]
) -> tuple[float, bool]:
    """Rounds nearest + error, and says whether a slightly different error might round the other way.

    An error of NaN counts as none. Any other must not be so small that scaling it underflows.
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
