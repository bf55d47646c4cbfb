"""The five kernels under all the formulas. Each takes a table's nearest entry, and a short series from there.

Errors are relative, in units of the kind of number, and for an exact argument.
"""

import math

from xdsl_apfloat.language import Signed, Static, runtime
from xdsl_apfloat.rtl.elementary import constants
from xdsl_apfloat.rtl.elementary.constants import ERF_STEPS, FIRST_CENTRE, STEP_BITS, STEPS
from xdsl_apfloat.rtl.elementary.estimate import Number
from xdsl_apfloat.rtl.elementary.wide import Wide
from xdsl_apfloat.rtl.integers import WORD


@runtime
def exponential(t: Number) -> tuple[Number, Number]:
    """Two terms whose sum is e^t, to 3|t| + 3 units. Near zero the first is exactly 1."""
    steps = t.nearest(STEPS / math.log(2))
    rest = t - t.integer(steps) * constants.EXPONENT_STEP
    power = t.entry(constants.POWERS_OF_TWO, steps & (STEPS - 1)).scaled(steps >> STEP_BITS)
    return power, power * rest * rest.series(constants.EXPM1_OVER_X)


@runtime
def logarithm(x: Number) -> Number:
    """To 16 units. Centring on 1 keeps the terms from cancelling more than two bits."""
    binade = x.binade()
    fraction = x.scaled(-binade).unless(x.is_negative() or not x.exceeds(0))
    step = fraction.nearest(STEPS)
    offset = fraction - x.integer(step).doubled(-STEP_BITS)
    rest = offset * x.entry(constants.RECIPROCALS, step - FIRST_CENTRE)
    known = x.integer(binade) * constants.LOG_2 + x.entry(constants.LOGARITHMS, step - FIRST_CENTRE)
    return known + _near_one(rest)


@runtime
def logarithm_of_one_plus(x: Number) -> Number:
    """To 2^9 units: the sum errs by one or two, and its logarithm is at least 1/200."""
    return logarithm(x + 1) if x.exceeds(1 / 192) else _near_one(x)


@runtime
def _near_one(x: Number) -> Number:
    return x * x.negated().series(constants.LOG1P_OVER_X)


@runtime
def sine_and_cosine(steps: Signed, rest: Number) -> tuple[Number, Number]:
    """To 24 units. Where the table's term is not exactly zero, it is about twice the other or more."""
    square = rest.negated() * rest
    sine, cosine = rest * square.series(constants.SINE_OVER_X), square.series(constants.COSINE)
    step_sine = rest.entry(constants.SINES, steps & (2 * STEPS - 1))
    step_cosine = rest.entry(constants.SINES, (steps + STEPS // 2) & (2 * STEPS - 1))
    return step_sine * cosine + step_cosine * sine, step_cosine * cosine - step_sine * sine


@runtime
def angle(y: Number, x: Number) -> Number:
    """Of the point (x, y), to 32 units. No subtraction here loses more than a bit."""
    is_steep = y.is_larger(x)
    small, large = (x, y) if is_steep else (y, x)
    slope = (small / large).magnitude()
    step = slope.nearest(STEPS)
    centre = x.integer(step).doubled(-STEP_BITS)
    rest = (slope - centre) / (slope * centre + 1)
    acute = x.entry(constants.ARCTANGENTS, step) + rest * (rest.negated() * rest).series(
        constants.ARCTANGENT_OVER_X
    )
    quarter_turns = Signed(1, WORD) if is_steep else Signed(2, WORD) if x.is_negative() else Signed(0, WORD)
    upper = x.integer(quarter_turns) * constants.HALF_PI + acute.flipped(is_steep != x.is_negative())
    return upper.flipped(y.is_negative())


@runtime
def error_function(x: Number, limit: Static[float]) -> Number:
    """For x from 0 to the limit, to 4 units a term. The terms follow Hermite's recurrence."""
    values, slopes = constants.erf_tables(limit)
    divisors = constants.erf_divisors(x.accuracy)
    step = x.nearest(ERF_STEPS)
    centre = x.integer(step) * (1 / ERF_STEPS)
    rest = x - centre
    linear, quadratic = centre * rest * -2, rest * rest * -2
    previous = total = x.constant(0)
    term = x.constant(1)
    # A run-time loop keeps wide code small. In hardware it is unrolled, or nothing could vectorize.
    for n in range(Signed(divisors.length, WORD) if isinstance(x, Wide) else divisors.length):
        divisor = x.entry(divisors, Signed(n, WORD))
        total = total + term * divisor
        previous, term = term, (linear * term + quadratic * previous) * divisor
    return x.entry(values, step) + x.entry(slopes, step) * rest * total
