"""Hands values from an entry point down to the functions that need them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_apfloat.transforms import symbols
from xdsl_apfloat.transforms.graphs import postorder

Contents = Mapping[str, Sequence[Operation]]
"""All the ops of each function, by its name."""


def contents_of(module: ModuleOp) -> Contents:
    return {
        name: list(op.walk()) for name, op in symbols.functions_of(module).items() if not op.is_declaration
    }


def with_callers(names: Iterable[str], contents: Contents) -> set[str]:
    """These functions, and all that lead to them."""
    callers = defaultdict[str, list[str]](list)
    for name, ops in contents.items():
        for op in ops:
            if isinstance(op, func.CallOp):
                callers[symbols.callee_of(op)].append(name)
    return set(postorder(names, callers.__getitem__))


def append_parameters(
    module: ModuleOp, contents: Contents, names: Iterable[str], types: Sequence[Attribute]
) -> dict[str, tuple[SSAValue, ...]]:
    """The named functions and their callers take these last, and pass them on. Gives each one's."""
    takers, added = with_callers(names, contents), dict[str, tuple[SSAValue, ...]]()
    for name, function in symbols.functions_of(module).items():
        if name in takers:
            block, signature = function.body.blocks[0], function.function_type
            added[name] = tuple(block.insert_arg(kind, len(block.args)) for kind in types)
            function.function_type = FunctionType.from_lists(
                [*signature.inputs, *types], signature.outputs.data
            )
            function.arg_attrs = None
            for op in contents[name]:
                if isinstance(op, func.CallOp) and symbols.callee_of(op) in takers:
                    op.operands = [*op.operands, *added[name]]
    return added
