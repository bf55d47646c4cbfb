"""Reads the instructions that make and follow pointers."""

from collections.abc import Sequence

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, IntegerType, i8
from xdsl.ir import Attribute, SSAValue

from xdsl_apfloat.frontend.spirv.builder import Builder
from xdsl_apfloat.frontend.spirv.types import Array, Pointer, Type, cell_size, described, flat_memref

_CHAINS = ("OpAccessChain", "OpInBoundsAccessChain", "OpPtrAccessChain", "OpInBoundsPtrAccessChain")
_CASTS = ("OpPtrCastToGeneric", "OpGenericCastToPtr")

OPCODES = {*_CHAINS, *_CASTS, "OpVariable", "OpVariableLengthArrayINTEL", "OpLoad", "OpConvertPtrToU"}


def _cell_of(builder: Builder, type: Type) -> tuple[Pointer, Attribute]:
    if not isinstance(type, Pointer) or type.cell is None:
        raise builder.error(f"expected a pointer to scalars, or to an array of them, not {described(type)}")
    return type, type.cell


def _pointer(builder: Builder, name: str) -> tuple[Pointer, Attribute, SSAValue, SSAValue]:
    value = builder.held(name)
    return *_cell_of(builder, value.type), value.parts[0], value.parts[1]


def _times(builder: Builder, index: SSAValue, factor: int) -> SSAValue:
    return index if factor == 1 else builder.make(arith.MuliOp, [index, builder.number(factor)], IndexType())


def access(builder: Builder, type: Type) -> Sequence[SSAValue]:
    instruction, opcode = builder.instruction, builder.instruction.opcode
    if opcode.startswith("OpVariable"):
        return _variable(builder, *_cell_of(builder, type))
    source, cell, buffer, offset = _pointer(builder, instruction.take(2, more=True)[1])
    if opcode == "OpLoad":
        builder.held(instruction.operands[1], Pointer(type))
        return builder.add(memref.LoadOp.get(buffer, [offset])).results
    if opcode == "OpConvertPtrToU":
        start = builder.make(memref.ExtractAlignedPointerAsIndexOp, [buffer], IndexType())
        address = builder.make(arith.AddiOp, [start, _times(builder, offset, cell_size(cell))], IndexType())
        return [builder.resize(address, type if isinstance(type, IntegerType) else i8)]
    if opcode in _CHAINS:
        for number, name in enumerate(instruction.operands[2:]):
            if number or "Ptr" not in opcode:
                if not isinstance(source.pointee, Array):
                    raise builder.error(
                        f"there are more indices than {instruction.operands[1]} has dimensions"
                    )
                source = Pointer(source.pointee.element)
            step = _times(builder, builder.resize(builder.integer(name), IndexType()), source.stride)
            offset = builder.make(arith.AddiOp, [offset, step], IndexType())
        if source != type:
            raise builder.error(f"these indices give {described(source)}, not {described(type)}")
    wanted = _cell_of(builder, type)[1]
    if wanted == cell:
        return [buffer, offset]
    if cell != i8:
        raise builder.error(f"cannot read memory of {cell} as {wanted}; only bytes can change their type")
    size = builder.add(memref.DimOp(buffer, builder.number(0))).result
    rest = builder.make(arith.SubiOp, [size, offset], IndexType())
    count = builder.make(arith.DivUIOp, [rest, builder.number(cell_size(wanted))], IndexType())
    return [
        builder.add(memref.ViewOp(buffer, offset, [count], flat_memref(wanted))).result,
        builder.number(0),
    ]


def _variable(builder: Builder, type: Pointer, cell: Attribute) -> Sequence[SSAValue]:
    instruction = builder.instruction
    if instruction.opcode == "OpVariableLengthArrayINTEL":
        length = builder.resize(builder.integer(instruction.take(2)[1]), IndexType())
        sizes = [_times(builder, length, type.stride)]
        return [
            builder.add(memref.AllocaOp.get(cell, None, [DYNAMIC_INDEX], sizes)).memref,
            builder.number(0),
        ]
    buffer, offset = builder.flat(builder.add(memref.AllocaOp.get(cell, shape=[type.stride])).memref, cell)
    for initial in instruction.operands[2:]:
        builder.add(memref.StoreOp.get(builder.scalar(initial, type.pointee), buffer, [offset]))
    return [buffer, offset]


def store(builder: Builder) -> None:
    destination, name = builder.instruction.take(2, more=True)
    type, _, buffer, offset = _pointer(builder, destination)
    builder.add(memref.StoreOp.get(builder.scalar(name, type.pointee), buffer, [offset]))
