"""Replaces upstream float ops by ours: what truncation does in both of its modes."""

from collections.abc import Callable
from dataclasses import replace as changed

from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloat, NameLoc, StringAttr
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_apfloat.dialects.apfloat.attributes import FloatType, format_of
from xdsl_apfloat.dialects.apfloat.constant import ConstantOp, constant_bits, warn_of_nan
from xdsl_apfloat.dialects.apfloat.ops import build
from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.numerics.literals import hexadecimal
from xdsl_apfloat.numerics.operations import COUNTERPARTS, Slot
from xdsl_apfloat.numerics.rounding import Mode, Rounding
from xdsl_apfloat.transforms.editing import Cursor

Selects = Callable[[Attribute], bool]
"""Whether a type is one of the builtin floats that are being moved."""


def is_conversion(op: Operation) -> bool:
    """Whether an op with a counterpart is an explicit conversion to float."""
    return COUNTERPARTS[op.name].name in ("cast", "cast_from_int")


def is_scalar_float_op(op: Operation) -> bool:
    """Whether the op has a counterpart, and works on scalars."""
    return op.name in COUNTERPARTS and any(
        isinstance(kind, AnyFloat) for kind in (*op.operand_types, *op.result_types)
    )


def round_value(cursor: Cursor, value: SSAValue, target: FloatType, rounding: Rounding) -> SSAValue:
    """Rounds a builtin float or a float of ours. Constants are folded, so that we can warn of NaN."""
    format = target.data
    if (bits := constant_bits(value)) is not None:
        source = format_of(value.type)
        number = source.unpack(bits)
        code = format.pack(number, rounding)
        if format.unpack(code).is_nan and not number.is_nan:
            warn_of_nan(
                source.literal(bits), format, value.owner if isinstance(value.owner, Operation) else None
            )
        return rounded_constant(cursor, code, target, hexadecimal(number))
    # A flushing cast would also drop a source that is subnormal in its own type, but normal once rounded.
    rounded = cursor.value(build("cast", [value], target, changed(rounding, flush=False)))
    return cursor.value(build("cast", [rounded], target, Rounding(flush=True))) if rounding.flush else rounded


def rounded_constant(cursor: Cursor, code: int, target: FloatType, unrounded: str) -> SSAValue:
    """Its location names the number that it stands for, which is where `explain` starts its shadow."""
    constant = cursor.add(ConstantOp(code, target))
    constant.location = NameLoc(StringAttr(unrounded), constant.location)
    return constant.result


def for_operands(rounding: Rounding) -> Rounding:
    return changed(rounding, mode=Mode.TO_NEAREST_EVEN)


def ahead_of_op(format: Format, rounding: Rounding) -> Rounding:
    """For an operand of an op, which flushes it anyway. But an op flushes to -0, which some formats lack."""
    return changed(for_operands(rounding), flush=rounding.flush and not format.has_negative_zero)


def move(op: Operation, operands: list[SSAValue], target: FloatType, rounding: Rounding) -> SSAValue:
    """Inserts the counterpart of `op` before it. Its result is in the target format, if it is a float."""
    operation, cursor = COUNTERPARTS[op.name], Cursor.before(op)
    if operation.name == "cast":
        return round_value(cursor, operands[0], target, rounding)
    implied = operation.counterparts[op.name]
    parameter = None if isinstance(implied, Mode) else implied
    if isinstance(op, arith.CmpfOp):
        parameter = arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]
    if isinstance(implied, Mode):
        rounding = changed(rounding, mode=implied)
    elif operation.result is Slot.INTEGER:
        rounding = Rounding(Mode.TOWARD_ZERO, rounding.flush)
    result_type = target if operation.result is Slot.FLOAT else op.results[0].type
    moved = cursor.add(build(operation.name, operands, result_type, rounding, parameter))
    moved.attributes |= op.attributes
    moved.result.name_hint = op.results[0].name_hint
    return moved.result
