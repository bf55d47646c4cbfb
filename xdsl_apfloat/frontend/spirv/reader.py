"""SPIR-V assembly as input to `ap.compile`, `apfloat run`, `apfloat-opt` and `xdsl-opt`."""

from dataclasses import dataclass
from io import BytesIO, TextIOWrapper
from itertools import count
from typing import IO, cast

from xdsl.context import Context
from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    AnyDenseElement,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    MemRefType,
    ModuleOp,
    StringAttr,
    TensorType,
    UnitAttr,
)
from xdsl.ir import Operation
from xdsl.utils.frontend import Frontend

from xdsl_apfloat.errors import Position, quoting
from xdsl_apfloat.frontend.spirv.entries import EntryBuilder
from xdsl_apfloat.frontend.spirv.functions import FunctionReader
from xdsl_apfloat.frontend.spirv.instructions import Instruction, read_instructions
from xdsl_apfloat.frontend.spirv.module import Constant, Module, Variable, look_up
from xdsl_apfloat.frontend.spirv.types import Pointer, cell_size
from xdsl_apfloat.frontend.verification import verify

_MAX_TABLE_SIZE = 1 << 22


@dataclass(frozen=True)
class SPIRVFrontend(Frontend):
    name = "spvasm"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str = "input") -> ModuleOp:
        return parse_spirv(TextIOWrapper(BytesIO(input.read()), "utf-8-sig").read(), input_name)


def parse_spirv(text: str, name: str = "<string>") -> ModuleOp:
    """The verified module. `name` is the file in its positions."""
    with quoting(name, text):
        module = Module(read_instructions(text, name))
        symbols, ops = _symbols(module), list[Operation]()

        def add(op: Operation, source: Instruction) -> None:
            op.location = (source.position or Position(name, 1, 1)).as_location()
            ops.append(op)

        for identifier, variable in module.variables.items():
            add(_global(symbols[identifier], variable, identifier in module.read_only), variable.definition)
        for function in module.functions.values():
            add(FunctionReader(module, symbols, function).read(), function.definition)
        for exported, export in module.exports.items():
            identifier = export.operands[export.opcode == "OpEntryPoint"]
            if identifier not in module.variables:
                function = look_up(module.functions, identifier, "a function to export", export)
                add(EntryBuilder(module, symbols, identifier).build(exported), function.definition)
        verify(result := ModuleOp(ops))
    return result


def _symbols(module: Module) -> dict[str, str]:
    """All are private. The exported names are kept for the public functions that call them."""
    taken, symbols, numbers = set(module.exports), {}, count(1)
    for identifier in (*module.variables, *module.functions):
        symbol = stem = module.names.get(identifier) or identifier.removeprefix("%") or "unnamed"
        while symbol in taken:
            symbol = f"{stem}.{next(numbers)}"
        taken.add(symbol)
        symbols[identifier] = symbol
    return symbols


def _global(symbol: str, variable: Variable, is_constant: bool) -> Operation:
    cell, length = variable.type.cell, variable.type.stride
    assert cell is not None
    initial: DenseIntOrFPElementsAttr | UnitAttr = UnitAttr()
    if variable.initial.content != 0:
        size = cell_size(cell)
        if size > 8 or size != getattr(cell, "compile_time_size", 0) or size * length > _MAX_TABLE_SIZE:
            raise variable.definition.error("a table has at most 4 MiB, in cells of 8, 16, 32 or 64 bits")
        initial = DenseIntOrFPElementsAttr(
            TensorType(cast(AnyDenseElement, cell), [length]), BytesAttr(_bytes(variable.initial, size))
        )
    return memref.GlobalOp.get(
        StringAttr(symbol), MemRefType(cell, [length]), initial, constant=UnitAttr() if is_constant else None
    )


def _bytes(constant: Constant, size: int) -> bytes:
    if isinstance(constant.content, int):
        return constant.content.to_bytes(size * Pointer(constant.type).stride, "little")
    return b"".join(_bytes(member, size) for member in constant.content)
