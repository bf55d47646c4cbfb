"""The error bound of the formulas, and the ranges and widths that follow from it, all at compile time."""

import math

from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.numerics.operations import Signature
from xdsl_apfloat.rtl.elementary.wide import UNIT_BITS
from xdsl_apfloat.rtl.integers import WORD, words_for

HARDWARE_EXPONENTIAL_LIMIT = 600.0
"""Up to here neither e^t nor the low half of e^-t leaves the normal doubles."""

_POWERS = {"pow", "powr", "pown", "cbrt"}
_EXPONENTIALS = {"exp", "exp2", "exp10", "expm1", "sinh", "cosh"}

# The first stage fails on about one operand in 2^this.
_SPARE_BITS = 16


def flat_beyond(format: Format) -> float:
    """Past this t, e^-t is too small to reach from 1 to a neighbour or a midpoint, even when doubled."""
    return 0.7 * (format.precision + 4)


def exponential_limit(format: Format) -> float:
    """Past this t, e^t overflows and e^-t underflows with room to spare, so that a larger t rounds alike."""
    return 0.7 * (max(abs(format.max_exponent), abs(format.quantum), format.precision) + 8)


def lost_bits(signature: Signature) -> int:
    """A formula's relative error is below 2^lost_bits units.

    The worst of the kernels and cancellations is expm1's, at under 2^11. Besides, e^t turns the absolute
    error of t into a relative one: up to 5|t| units, or 24|t| where t comes from a logarithm.
    """
    name = signature.operation.name
    growth = 24 if name in _POWERS else 5 if name in _EXPONENTIALS else 0
    return math.ceil(math.log2(2**11 + growth * exponential_limit(signature.format)))


def common_precision(signature: Signature) -> int:
    """Every operand has at most this many bits, and so has the result."""
    kinds = (*signature.inputs, signature.output)
    return max(kind.precision if isinstance(kind, Format) else kind for kind in kinds)


def stage_widths(signature: Signature) -> tuple[int, int]:
    """The widths at which the general tier tries.

    The second is good to three times the precision and a word more, which `boundaries.py` relies on. Two
    operands have more ways to come close to a boundary, in proportion to the range of the exponents.
    """
    precision, lost = common_precision(signature), lost_bits(signature)
    last = 3 * precision + WORD + lost * len(signature.inputs)
    return words_for(precision + _SPARE_BITS + lost + UNIT_BITS), words_for(last + UNIT_BITS)
