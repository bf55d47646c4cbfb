"""Rounds a double to a format that is known only at run time, so that one compile serves many formats."""

import math
from functools import cache
from typing import Any, NamedTuple

from xdsl_apfloat.language import Static, Unsigned, bits_of, float_of, fused_multiply_add, runtime
from xdsl_apfloat.numerics.formats import DOUBLE, Format
from xdsl_apfloat.numerics.operations import OPERATIONS, Signature
from xdsl_apfloat.numerics.randomness import RANDOM_BITS
from xdsl_apfloat.numerics.rounding import Mode, Rounding
from xdsl_apfloat.rtl.carrier_rounding import can_split, first_to_overflow, is_negative, round_by_addition
from xdsl_apfloat.rtl.encoding import points_outward, round_off
from xdsl_apfloat.rtl.exactness import double_suffices, is_carried

_SPARE_BITS, _NO_NORMALS, _NO_INFINITY, _NO_NAN, _NO_NEGATIVE_ZERO = 63, 64, 128, 256, 512


class Constants(NamedTuple):
    """A format, as arguments of compiled code."""

    largest: float
    overflowing: float
    """The least magnitude that rounds to nearest even beyond it."""
    shape: int
    """The smallest normal number's bits. Below them: how many of a double's bits are spare, and flags."""


@cache
def can_adjust_to(format: Format, rounding: Rounding) -> bool:
    """An op gives a double that is rounded to odd. Without a -0, flushing takes ops of its own."""
    spare_bits = RANDOM_BITS + 1 if rounding.is_stochastic else 2
    has_room = (
        format.precision + spare_bits <= DOUBLE.precision and format.quantum - spare_bits >= DOUBLE.quantum
    )
    return is_carried(format) and has_room and (format.has_negative_zero or not rounding.flush)


@cache
def is_narrow(format: Format) -> bool:
    """Whether it has infinities, and a double's result of + - * / or sqrt rounds to it without more ado."""
    division = Signature(OPERATIONS["div"], (format, format), format)
    return format.has_infinity and can_split(format, Mode.TO_NEAREST_EVEN) and double_suffices(division)


@cache
def constants_of(format: Format) -> Constants:
    flags = {
        _NO_NORMALS: format.has_normals,
        _NO_INFINITY: format.has_infinity,
        _NO_NAN: format.has_nan,
        _NO_NEGATIVE_ZERO: format.has_negative_zero,
    }
    shape = (format.min_exponent + DOUBLE.bias) << DOUBLE.mantissa_bits
    shape |= (DOUBLE.mantissa_bits - format.mantissa_bits) | sum(bit for bit, has in flags.items() if not has)
    return Constants(format.limits.largest, first_to_overflow(format), shape)


@runtime
def _power_of_two(exponent: Unsigned) -> float:
    return float_of((exponent + DOUBLE.bias) << DOUBLE.mantissa_bits)


@runtime
def flushed(x: float, constants: tuple[Any, ...]) -> float:
    shape = constants[2]
    smallest = 0.0 if shape & _NO_NORMALS != 0 else float_of(shape & DOUBLE.infinity_code)
    return math.copysign(0.0, x) if abs(x) < smallest else x


@runtime
def _round_magnitude(magnitude: float, negative: bool, shape: Unsigned, mode: Static[Mode]) -> float:
    """With no upper limit on the exponent."""
    spare_bits, lowest_binade = shape & _SPARE_BITS, shape & DOUBLE.infinity_code
    magic = float_of(lowest_binade + (spare_bits << DOUBLE.mantissa_bits))
    subnormal = round_by_addition(magnitude, magic, negative, DOUBLE, mode)
    normal = float_of(round_off(bits_of(magnitude), spare_bits, negative, mode))
    # NaN goes with the subnormals, since masking could make it infinite.
    return normal if magnitude >= float_of(lowest_binade) else subnormal


@runtime
def _round_by_chance(magnitude: float, shape: Unsigned, random: Unsigned) -> float:
    below = _round_magnitude(magnitude, False, shape, Mode.TOWARD_ZERO)
    binade = float_of(max(bits_of(magnitude) & DOUBLE.infinity_code, shape & DOUBLE.infinity_code))
    spacing = binade * (_power_of_two(shape & _SPARE_BITS) * 2.0**-DOUBLE.mantissa_bits)
    threshold = (1 - float(random) * 2.0**-RANDOM_BITS) * spacing
    return below + spacing if magnitude - below >= threshold else below


@runtime
def rounded(
    x: float, constants: tuple[Any, ...], rounding: Static[Rounding], random: Unsigned | None
) -> float:
    """To any format that `can_adjust_to` accepts. What is worked out from the constants leaves the loops."""
    largest, _, shape = constants
    mode, magnitude, negative = rounding.mode, abs(x), is_negative(x)
    if random is None:
        result = _round_magnitude(magnitude, negative, shape, mode)
    else:
        result = _round_by_chance(magnitude, shape, random)
    beyond = largest if shape & _NO_NAN != 0 else math.nan if shape & _NO_INFINITY != 0 else math.inf
    leaves_range = mode.is_nearest or rounding.is_stochastic or points_outward(negative, mode)
    if rounding.saturate or not (leaves_range or magnitude == math.inf):
        beyond = largest
    result = math.copysign(beyond if result > largest else result, x)
    if rounding.flush:
        result = flushed(result, constants)
    is_zero = (shape & _NO_NAN != 0 and x != x) or (shape & _NO_NEGATIVE_ZERO != 0 and result == 0)
    return 0.0 if is_zero else result


@runtime
def rounded_narrowly(x: float, constants: tuple[Any, ...], rounding: Static[Rounding]) -> float:
    """To nearest even in a format that `is_narrow`, by the splitting of `carrier_rounding.py`."""
    largest, overflowing, shape = constants
    magnitude, floor = abs(x), 1.5 * float_of(shape & DOUBLE.infinity_code)
    guide, scale = magnitude if magnitude > floor else floor, _power_of_two(shape & _SPARE_BITS)
    result = fused_multiply_add(guide, scale, -fused_multiply_add(guide, scale, -magnitude))
    beyond = largest if rounding.saturate else math.inf
    result = math.copysign(beyond if magnitude >= overflowing else result, x)
    return flushed(result, constants) if rounding.flush else result
