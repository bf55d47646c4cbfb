"""Reads the instructions that compute one scalar, and those of the extension."""

from collections.abc import Sequence

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import IntegerType, i1
from xdsl.ir import Attribute, SSAValue

from xdsl_apfloat.dialects.apfloat.attributes import FloatType, is_float
from xdsl_apfloat.dialects.apfloat.ops import OP_CLASSES, PAIR_CLASSES, build
from xdsl_apfloat.frontend.spirv.builder import Builder
from xdsl_apfloat.frontend.spirv.extension import FORMS, MODES, Field, Form
from xdsl_apfloat.frontend.spirv.instructions import shown
from xdsl_apfloat.frontend.spirv.opcodes import ARITHMETIC, COMPARISONS, CONVERSIONS, LIBRARY, LOGIC, Row
from xdsl_apfloat.frontend.spirv.types import Composite, Type, described, width_of
from xdsl_apfloat.numerics.operations import Parameter, Slot

_FORMS = {form.opcode.replace("INTEL", vendor): form for form in FORMS for vendor in ("INTEL", "ALTERA")}
_DIRECT = ARITHMETIC | LOGIC | {"OpBitCount": Row("ctpop", math.CtPopOp, 1)}
_COMPARISONS = COMPARISONS | {"OpLogicalEqual": (False, "eq")}
_NEGATIONS = ("OpNot", "OpLogicalNot", "OpSNegate")
_LIMITS = {Field.SIGNED: 2, Field.KEEPS_SUBNORMALS: 2, Field.MODE: len(MODES), Field.FAITHFUL: 2}

OPCODES = {*_FORMS, *_DIRECT, *_COMPARISONS, *_NEGATIONS, *CONVERSIONS, "OpExtInst"}


def compute(builder: Builder, type: Type) -> Sequence[SSAValue]:
    instruction, opcode = builder.instruction, builder.instruction.opcode
    if opcode in _FORMS:
        return _arbitrary(builder, _FORMS[opcode], type)
    if not isinstance(type, Attribute):
        raise builder.error(f"{opcode} runs on scalars, not on {described(type)}")
    if opcode in _COMPARISONS:
        _, first, second = instruction.take(3)
        left, (are_floats, predicate) = builder.scalar(first), _COMPARISONS[opcode]
        right = builder.scalar(second, left.type)
        _require(builder, are_floats, left.type)
        return builder.add((arith.CmpfOp if are_floats else arith.CmpiOp)(left, right, predicate)).results
    if opcode in CONVERSIONS:
        return [_convert(builder, CONVERSIONS[opcode], builder.scalar(instruction.take(2)[1]), type)]
    if opcode in _NEGATIONS:
        value = builder.scalar(instruction.take(2)[1], type)
        _require(builder, False, type)
        assert isinstance(type, IntegerType)
        return [
            builder.make(
                arith.SubiOp, [builder.number(0 if opcode == "OpSNegate" else -1, type), value], type
            )
        ]
    if opcode == "OpExtInst":
        _, library, name = instruction.take(3, more=True)
        if builder.module.libraries.get(library) != "OpenCL.std" or name not in LIBRARY:
            raise builder.error(f"cannot run {shown(name)}; only {', '.join(LIBRARY)} of OpenCL.std run")
        row, names = LIBRARY[name], instruction.take(3 + LIBRARY[name].arity)[3:]
    else:
        row, names = _DIRECT[opcode], instruction.take(1 + _DIRECT[opcode].arity)[1:]
    _require(builder, opcode.startswith("OpF") or (opcode == "OpExtInst" and "ct" not in row.operation), type)
    if opcode.startswith("OpShift"):  # The amount may have any width.
        operands = [builder.scalar(names[0], type), builder.resize(builder.integer(names[1]), type)]
    else:
        operands = [builder.scalar(name, type) for name in names]
    return [builder.make(row.op, operands, type)]


def _require(builder: Builder, wants_float: bool, type: Attribute) -> None:
    if is_float(type) != wants_float:
        wanted = "a float" if wants_float else "an integer"
        raise builder.error(f"{builder.instruction.opcode} needs {wanted} where it has {type}")


def _convert(builder: Builder, row: Row, value: SSAValue, type: Attribute) -> SSAValue:
    if row.op is arith.BitcastOp:
        if width_of(value.type) != width_of(type):
            raise builder.error(f"OpBitcast keeps the width, so it cannot make {type} of {value.type}")
    else:
        _require(builder, row.operation.startswith("fp"), value.type)
        _require(builder, row.operation == "fpext" or row.operation.endswith("fp"), type)
    if value.type == type:
        return value
    if row.operation in ("zext", "sext"):
        return builder.resize(value, type, signed=row.operation == "sext")
    narrows = row.op is arith.ExtFOp and width_of(type) < width_of(value.type)
    return builder.make(arith.TruncFOp if narrows else row.op, [value], type)


def _float_type(builder: Builder, bits: Type, word: str) -> FloatType:
    if not isinstance(bits, IntegerType) or bits.bitwidth < 2:
        raise builder.error(
            f"such a float is held in an integer of at least 2 bits, not in {described(bits)}"
        )
    mantissa_bits = builder.instruction.integer(
        word, range(1, bits.bitwidth), f"the fraction bits of an {bits}"
    )
    try:
        return FloatType(f"e{bits.bitwidth - 1 - mantissa_bits}m{mantissa_bits}")
    except ValueError as error:
        raise builder.error(str(error)) from None


def _arbitrary(builder: Builder, form: Form, type: Type) -> list[SSAValue]:
    instruction, operation, fields = builder.instruction, form.operation, form.fields
    if operation.parts:
        if not (isinstance(type, Composite) and type.members == type.members[:1] * 2 != ()):
            raise builder.error(
                f"{instruction.opcode} gives a vector of two integers, the sine and the cosine"
            )
        type = type.members[0]
    if not isinstance(type, IntegerType):
        raise builder.error(f"{instruction.opcode} cannot give {described(type)}; it runs on integer scalars")
    operands: list[SSAValue] = []
    result_type: Attribute = i1 if operation.result is Slot.BOOLEAN else type
    literals = {Field.KEEPS_SUBNORMALS: 1}
    for field, word in zip(fields, instruction.take(1 + len(fields))[1:], strict=True):
        match field:
            case Field.FLOAT | Field.INTEGER:
                operands.append(builder.integer(word))
            case Field.MANTISSA:
                bits, kind = operands[-1], _float_type(builder, operands[-1].type, word)
                operands[-1] = (
                    builder.floats.get((bits, kind)) or builder.add(build("from_bits", [bits], kind)).result
                )
            case Field.RESULT_MANTISSA:
                result_type = _float_type(builder, type, word)
            case _:
                role = f"the literal `{field.name.lower().replace('_', ' ')}`"
                literals[field] = instruction.integer(word, range(_LIMITS[field]), role)
    signedness = "signed" if literals.get(Field.SIGNED) else "unsigned"
    op = (OP_CLASSES | PAIR_CLASSES)[operation.name](
        operands,
        *[result_type] * (len(operation.parts) or 1),
        rounding=MODES[literals.get(Field.MODE, 0)],
        flush=not literals[Field.KEEPS_SUBNORMALS],
        faithful=bool(literals.get(Field.FAITHFUL)),
        parameter=signedness if operation.parameter is Parameter.SIGNEDNESS else form.predicate,
    )
    results: list[SSAValue] = list(builder.add(op).results)
    if isinstance(result_type, FloatType):
        for index, result in enumerate(op.results):
            results[index] = builder.add(build("to_bits", [result], type)).result
            builder.floats[results[index], result_type] = result
    return results
