"""Reduces an angle to whole steps of pi / 128 and a rest. Whatever cancels, the rest is good to 4 units."""

import math
from functools import cache
from typing import Any

import gmpy2

from xdsl_apfloat.language import Signed, Static, Table, Unsigned, fused_multiply_add, leading_zeros, runtime
from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.rtl.elementary.constants import PI, STEP_BITS, STEPS, Constants
from xdsl_apfloat.rtl.elementary.estimate import Number
from xdsl_apfloat.rtl.elementary.wide import Wide, normalize
from xdsl_apfloat.rtl.integers import WORD, long_product, words_for

_MOST_STEPS = 2.0**40
_STEP = math.pi / STEPS
_STEP_TAIL = Constants("step_tail", lambda _: gmpy2.const_pi() / STEPS - _STEP)


@runtime
def from_half_turns(x: Number) -> tuple[Signed, Number]:
    x = _without_whole_turns(x).unless(x.exceeds(_MOST_STEPS / STEPS))
    steps = x.nearest(STEPS)
    return steps, (x - x.integer(steps).doubled(-STEP_BITS)) * PI


@runtime
def _without_whole_turns(x: Any) -> Any:
    if isinstance(x, Wide) and x.exponent > 0:
        return normalize(x.sign, x.significand << x.exponent, Signed(1 - x.width, WORD))
    return x


@runtime
def from_radians(x: Number, format: Static[Format]) -> tuple[Signed, Number]:
    reduce: Any = _by_payne_and_hanek if isinstance(x, Wide) else _by_cody_and_waite
    steps, rest = reduce(x, format)
    return steps, rest


@runtime
def _by_cody_and_waite(x: Any, format: Static[Format]) -> tuple[Signed, Any]:
    steps = x.nearest(1 / _STEP)
    count = x.integer(steps)
    # Exact: it is below 2^-6, and a multiple of 2^-59 unless it is x itself.
    head = x.exactly(fused_multiply_add(-count.high, _STEP, x.high))
    # The tail errs by 2 units of itself, which is harmless unless it cancels the head.
    tail = count * _STEP_TAIL
    rest = head - tail
    return steps, rest.unless(x.exceeds(_MOST_STEPS * _STEP) or tail.is_larger(rest))


@runtime
def _by_payne_and_hanek(x: Wide, format: Static[Format]) -> tuple[Signed, Wide]:
    """Multiplies by just those bits of 128 / pi that matter modulo a whole turn."""
    if x.exponent < -STEP_BITS:
        return Signed(0, WORD), x
    # Of 2^n angles, the closest is expected about 2^-n from a step. This leaves a word to spare.
    precision = words_for(format.precision)
    width = words_for(x.width + precision + format.width + WORD + STEP_BITS + 1)
    fraction_bits = width - STEP_BITS - 1
    words, top = _steps_per_radian(fraction_bits + max(format.max_exponent, 0) + 1)

    # The table is an integer, 2^top times the constant. The window ends `place` bits above its last.
    place = top - fraction_bits - (x.exponent - (precision - 1))
    window, last = Unsigned(0, width + WORD), Unsigned(len(words.entries) - 1, WORD)
    for word in range(Signed(width // WORD, WORD), -1, -1):
        index = min(Unsigned((place >> 6) + word, WORD), last)
        window = window << WORD | Unsigned(words[index], window.width)
    significand = Unsigned(x.significand >> (x.width - precision), precision)
    product = Unsigned(long_product(Unsigned(window >> (place & 63), width), significand), width)

    steps = Signed(((product >> (fraction_bits - 1)) + 1) >> 1, WORD)
    fraction = Signed(product << (STEP_BITS + 1), width)
    distance = Unsigned(abs(fraction), width)
    # Cutting the window off has spoiled as many low bits as the significand has.
    zeros = leading_zeros(distance)
    assert zeros <= fraction_bits - precision - x.width, "cannot reduce this angle of " + str(format)
    leading = Unsigned(distance << zeros >> (width - x.width), x.width)
    rest = Wide(x.sign ^ Unsigned(fraction < 0, 1), leading, -1 - zeros - STEP_BITS)
    return -steps if x.sign != 0 else steps, rest * PI


@cache
def _steps_per_radian(bits: int) -> tuple[Table, int]:
    """128 / pi to that many places, low word first, with a word of zeros on top. Then the count of places."""
    with gmpy2.context(precision=bits + 2 * WORD):
        scaled = int(gmpy2.floor(gmpy2.mul_2exp(STEPS / gmpy2.const_pi(), bits)))
    data = scaled.to_bytes(8 * (bits // WORD + 3), "little")
    words = tuple(int.from_bytes(data[start : start + 8], "little") for start in range(0, len(data), 8))
    return Table("steps_per_radian", WORD, words), bits
