"""The target `spirv-asm`."""

from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.utils.target import Target

from xdsl_apfloat.errors import CompileError
from xdsl_apfloat.frontend.spirv.instructions import quoted
from xdsl_apfloat.frontend.spirv.signatures import MARK
from xdsl_apfloat.frontend.verification import TOO_DEEP, verify
from xdsl_apfloat.lowering.lower import lower, lower_to_floats
from xdsl_apfloat.targets.spirv.floats import FloatWriter
from xdsl_apfloat.targets.spirv.handlers import HANDLERS
from xdsl_apfloat.targets.walker.core import Walker
from xdsl_apfloat.targets.walker.symbols import Symbols
from xdsl_apfloat.transforms.op_mode import emulate_small_floats


@dataclass(frozen=True)
class SPIRVTarget(Target):
    """Prints SPIR-V assembly, with the instructions for arbitrary precision. See docs/spirv.md."""

    name = "spirv-asm"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        verify(module)
        module = module.clone()
        lower_to_floats(module)
        emulate_small_floats(module)
        code, symbols = FloatWriter(), Symbols(module)
        for function in symbols.public.values():
            _export(code, function)
        walker = Walker(code, symbols, HANDLERS, checked=False)
        for function in symbols.functions:
            _write(code, walker, function)
        _write_expansions(code)
        output.write(code.sections.text(code.functions))


def _export(code: FloatWriter, function: FuncOp) -> None:
    name, type = function.sym_name.data, function.function_type
    if any(isinstance(each, MemRefType) for each in type.outputs):
        raise CompileError(
            "a function that SPIR-V exports cannot return a memref; fill an argument", function
        )
    if "\0" in name:
        raise CompileError("a name in SPIR-V cannot hold a NUL; rename this function", function)
    identifier = code.identifier(function)
    code.sections.decorate(identifier, "LinkageAttributes", quoted(name), "Export")
    code.sections.decorate(identifier, "UserSemantic", quoted(f"{MARK}{type}"), opcode="OpDecorateString")


def _write(code: FloatWriter, walker: Walker, function: FuncOp) -> None:
    code.sections.name(code.identifier(function), function.sym_name.data.replace("\0", ""))
    try:
        walker.function(function)
    except RecursionError:
        raise CompileError(TOO_DEEP, code.op) from None


def _write_expansions(code: FloatWriter) -> None:
    expansions = [op for op in code.expansions.ops if isinstance(op, FuncOp)]
    lower(code.expansions, "integer")
    for function in expansions:
        function.sym_visibility = None
    symbols = Symbols(code.expansions)
    walker = Walker(code, symbols, HANDLERS, checked=False)
    for function in symbols.functions:
        try:
            _write(code, walker, function)
        except CompileError as error:
            # Callees come first, so the op to blame is the next that is not written.
            culprit = next(each for each in expansions if each not in walker.finished)
            message = "the extension cannot say this op, nor can SPIR-V hold its expansion"
            raise CompileError(message, culprit, [(error.message, error.position)]) from None
