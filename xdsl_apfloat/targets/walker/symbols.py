"""The functions and globals of a module, and who calls whom."""

from collections.abc import Iterator
from typing import TypeVar

from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.dialects.memref import GlobalOp
from xdsl.ir import Operation

from xdsl_apfloat.errors import CompileError
from xdsl_apfloat.targets.walker.graphs import postorder

Symbol = TypeVar("Symbol", FuncOp, GlobalOp)


def public_functions(module: ModuleOp) -> dict[str, FuncOp]:
    return {
        op.sym_name.data: op
        for op in module.ops
        if isinstance(op, FuncOp) and op.body.blocks and op.sym_visibility in (None, StringAttr("public"))
    }


class Symbols:
    def __init__(self, module: ModuleOp) -> None:
        self._definitions: dict[str, FuncOp | GlobalOp] = {}
        for op in module.ops:
            if not isinstance(op, FuncOp | GlobalOp):
                raise CompileError(
                    f"cannot run {op.name} at the top of a module; move it into a func.func",
                    op,
                )
            if self._definitions.setdefault(op.sym_name.data, op) is not op:
                raise CompileError(f"@{op.sym_name.data} is defined twice; rename one of them", op)
        self.public = public_functions(module)
        self.functions = postorder(self.public.values(), self._callees)
        """Those that can run, callees first."""

    def find(self, reference: SymbolRefAttr, kind: type[Symbol], user: Operation) -> Symbol:
        found = self._definitions.get(reference.root_reference.data)
        if not isinstance(found, kind):
            raise CompileError(f"there is no {kind.name} {reference}; define it in this module", user)
        return found

    def callee(self, call: CallOp) -> FuncOp:
        callee = self.find(call.callee, FuncOp, call)
        if not callee.body.blocks:
            raise CompileError(
                f"{call.callee} has no body, and external functions cannot be called; define it here",
                call,
                [("it is declared here", callee)],
            )
        declared = callee.function_type
        if (call.operand_types, call.result_types) != (declared.inputs.data, declared.outputs.data):
            raise CompileError(f"this call does not match the type of {call.callee}, {declared}", call)
        return callee

    def _callees(self, function: FuncOp) -> Iterator[FuncOp]:
        return (self.callee(op) for op in operations_in(function) if isinstance(op, CallOp))


def operations_in(parent: Operation) -> Iterator[Operation]:
    """Like `walk`, but its cost does not grow with the depth of nesting. Outer ops come first."""
    parents = [parent]
    for outer in parents:
        for region in outer.regions:
            for block in region.blocks:
                for op in block.ops:
                    yield op
                    if op.regions:
                        parents.append(op)
