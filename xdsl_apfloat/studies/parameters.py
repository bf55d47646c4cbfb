"""Hands a study's own values to every function of a module."""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, ModuleOp
from xdsl.ir import Attribute

from xdsl_apfloat.transforms import symbols


def append_parameters(module: ModuleOp, types: Sequence[Attribute]) -> list[func.FuncOp]:
    """Each function with a body takes these last, and passes them on. Gives those functions."""
    functions = {name: op for name, op in symbols.functions_of(module).items() if not op.is_declaration}
    for function in functions.values():
        block, signature = function.body.blocks[0], function.function_type
        added = [block.insert_arg(kind, len(block.args)) for kind in types]
        function.function_type = FunctionType.from_lists([*signature.inputs, *types], signature.outputs.data)
        function.arg_attrs = None
        for op in function.walk():
            if isinstance(op, func.CallOp) and symbols.callee_of(op) in functions:
                op.operands = [*op.operands, *added]
    return list(functions.values())
