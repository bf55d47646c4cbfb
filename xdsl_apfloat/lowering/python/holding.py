"""Rounds a number to the format of the variable or array that holds it."""

from xdsl_apfloat.lowering.python import floats
from xdsl_apfloat.lowering.python.conversion import rounded
from xdsl_apfloat.lowering.python.frame import Frame
from xdsl_apfloat.lowering.python.kinds import Rounded, Value
from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.transforms.moving import for_operands


def held(frame: Frame, value: Value, format: Format | None) -> Value:
    """To nearest, as an operand is. The result of an op in that format costs nothing."""
    if format is None:
        return value
    rounding = for_operands(frame.precision.rounding)
    if rounding.flush:
        return floats.convert(frame, value, format, rounding)
    return floats.result(frame, rounded(frame, value, Rounded.for_ops(format, rounding)), rounding)
