"""The values of one function, and the ops that are made for its instructions."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType, MemRefType
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.traits import IsTerminator

from xdsl_apfloat.dialects.apfloat.constant import make_constant
from xdsl_apfloat.errors import CompileError
from xdsl_apfloat.frontend.spirv.instructions import Instruction, shown
from xdsl_apfloat.frontend.spirv.module import Constant, Module
from xdsl_apfloat.frontend.spirv.types import (
    Composite,
    Pointer,
    Type,
    described,
    flat_memref,
    parts_of,
    width_of,
)

_Op = TypeVar("_Op", bound=Operation)


class Held(NamedTuple):
    """One value of SPIR-V."""

    type: Type
    parts: Sequence[SSAValue]


class Builder:
    def __init__(self, module: Module, symbols: dict[str, str], instruction: Instruction) -> None:
        self.module, self.symbols = module, symbols
        """The symbol of each function and global variable."""
        self.instruction = instruction
        """The one being read, which gives ops and errors their position."""
        self.entry = self.block = Block()
        self.values: dict[str, Held] = {}
        self.floats: dict[tuple[SSAValue, Attribute], SSAValue] = {}
        """For the bits of a float, the float that they were made from."""

    def error(self, message: str) -> CompileError:
        return self.instruction.error(message)

    def add(self, op: _Op) -> _Op:
        if self.instruction.position:
            op.location = self.instruction.position.as_location()
        end = self.block.last_op
        if end is not None and end.has_trait(IsTerminator):
            self.block.insert_op_before(op, end)
        else:
            self.block.add_op(op)
        return op

    def make(self, kind: type[Operation], operands: Sequence[SSAValue], type: Attribute) -> SSAValue:
        """An op that has only its default properties."""
        return self.add(kind.create(operands=operands, result_types=[type])).results[0]

    def number(self, value: int, type: IntegerType | IndexType | None = None) -> SSAValue:
        return self.add(arith.ConstantOp(IntegerAttr(value, type or IndexType()))).result

    def resize(self, value: SSAValue, type: Attribute, signed: bool = False) -> SSAValue:
        if value.type == type:
            return value
        if not (isinstance(value.type, IntegerType) and isinstance(type, IntegerType)):
            return self.make(arith.IndexCastOp, [value], type)
        wider = arith.ExtSIOp if signed else arith.ExtUIOp
        return self.make(arith.TruncIOp if type.bitwidth < value.type.bitwidth else wider, [value], type)

    def parts_of(self, type: Type) -> list[Attribute]:
        try:
            return parts_of(type)
        except ValueError as error:
            raise self.error(str(error)) from None

    def held(self, name: str, wanted: Type | None = None) -> Held:
        if name not in self.values:
            # What the module declares is made once, where it dominates every use.
            current, self.block = self.block, self.entry
            self.values[name] = self._declared(name)
            self.block = current
        value = self.values[name]
        if wanted is not None and value.type != wanted:
            raise self.error(f"{name} has the type {described(value.type)}, not {described(wanted)}")
        return value

    def scalar(self, name: str, wanted: Type | None = None) -> SSAValue:
        value = self.held(name, wanted)
        if not isinstance(value.type, Attribute):
            raise self.error(
                f"{self.instruction.opcode} runs on scalars, and {name} is {described(value.type)}"
            )
        return value.parts[0]

    def integer(self, name: str) -> SSAValue:
        value = self.scalar(name)
        if not isinstance(value.type, IntegerType):
            raise self.error(f"{name} has to be an integer, not {value.type}")
        return value

    def flat(self, buffer: SSAValue, cell: Attribute) -> list[SSAValue]:
        """The parts of a pointer to the start of a memref of one dimension."""
        return [self.make(memref.CastOp, [buffer], flat_memref(cell)), self.number(0)]

    def _declared(self, name: str) -> Held:
        if name in self.module.constants:
            constant = self.module.constants[name]
            return Held(constant.type, self.constant(constant))
        if name not in self.module.variables:
            raise self.error(f"{shown(name)} is not a value that is defined above")
        type = self.module.variables[name].type
        assert type.cell is not None
        table = self.add(memref.GetGlobalOp(self.symbols[name], MemRefType(type.cell, [type.stride])))
        return Held(type, self.flat(table.memref, type.cell))

    def constant(self, constant: Constant) -> list[SSAValue]:
        type, content = constant
        self.parts_of(type)
        if isinstance(type, Composite):
            members = content if isinstance(content, tuple) else (Constant(each, 0) for each in type.members)
            return [part for member in members for part in self.constant(member)]
        if isinstance(type, Pointer):
            assert type.cell is not None
            return self.flat(self.add(memref.AllocaOp.get(type.cell, shape=[0])).memref, type.cell)
        assert isinstance(type, Attribute)
        assert isinstance(content, int)
        if op := make_constant(content, type):
            return list(self.add(op).results)
        return [self.make(arith.BitcastOp, [self.number(content, IntegerType(width_of(type)))], type)]
