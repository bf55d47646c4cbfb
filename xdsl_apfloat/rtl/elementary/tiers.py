"""The tier in which `auto` starts on an elementary function. The general tier backs the others."""

from enum import Enum

from xdsl_apfloat.numerics.formats import DOUBLE, Format
from xdsl_apfloat.numerics.operations import Signature
from xdsl_apfloat.rtl.elementary.bounds import lost_bits
from xdsl_apfloat.rtl.elementary.hardware import DOUBLE_ACCURACY
from xdsl_apfloat.rtl.exactness import has_spare_bits, is_carried

_TABLE_BITS = 16

# The general tier is some 2^6 times slower, so an estimate pays if it fails on at most one operand in 2^8.
_SPARE_BITS = 10


class Tier(Enum):
    TABLE = "table"
    DOUBLE = "double"
    PAIR = "pair"
    GENERAL = "general"


def before_drawing(signature: Signature) -> Signature:
    """What a table or an estimate is made for, since neither depends on random bits."""
    return signature.cut_off if signature.rounding.is_stochastic else signature


def tier_of(signature: Signature) -> Tier:
    kinds, format = (*signature.inputs, signature.output), signature.format
    if not all(is_carried(kind) if isinstance(kind, Format) else kind <= 64 for kind in kinds):
        return Tier.GENERAL
    signature = before_drawing(signature)
    if (
        len(signature.inputs) == 1
        and signature.formats[0].width <= _TABLE_BITS
        and is_carried(signature.format)
    ):
        return Tier.TABLE
    if format.precision + lost_bits(signature) + _SPARE_BITS <= DOUBLE_ACCURACY:
        return Tier.DOUBLE
    # A pair is rounded to a double first, and then to the format.
    rounds_safely = format == DOUBLE or has_spare_bits(format) or not signature.rounding.mode.is_nearest
    return Tier.PAIR if rounds_safely else Tier.GENERAL
