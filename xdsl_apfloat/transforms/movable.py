"""Finds the float ops that truncation cannot move, so that none stays in native precision silently."""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import ComplexType, ContainerType, TensorType, UnrankedTensorType, VectorType
from xdsl.ir import Attribute, Operation

from xdsl_apfloat.dialects.apfloat.attributes import format_of
from xdsl_apfloat.errors import CompileError, warn
from xdsl_apfloat.frontend.verification import blaming
from xdsl_apfloat.transforms.editing import Cursor, defined_by, replace
from xdsl_apfloat.transforms.moving import Selects, is_scalar_float_op
from xdsl_apfloat.transforms.retyping import only_routes
from xdsl_apfloat.transforms.symbols import callee_of

_MOVING_DIALECTS = ("apfloat.", "func.", "memref.", "tensor.", "bufferization.", "printf.", "variant.")
_MOVING_OPS = {
    "affine.load",
    "affine.store",
    "arith.bitcast",
    "arith.constant",
    "builtin.unrealized_conversion_cast",
    "linalg.generic",
    "linalg.yield",
    "llvm.mlir.undef",
}


def element_of(kind: Attribute) -> Attribute:
    """The scalar inside any nesting of containers."""
    while isinstance(kind, ContainerType):
        kind = kind.get_element_type()
    return kind


def types_of(op: Operation) -> list[Attribute]:
    return [value.type for value in (*op.operands, *defined_by(op))]


def is_value_container(kind: Attribute) -> bool:
    return isinstance(kind, TensorType | UnrankedTensorType | VectorType | ComplexType)


def generalize_linalg(ops: Sequence[Operation], selects: Selects) -> None:
    """A named op prints without its body, so a change to that body would be lost."""
    for op in ops:
        if op.name.startswith("linalg.") and any(selects(element_of(kind)) for kind in op.operand_types):
            # This imports xDSL's linalg, which most programs do without.
            from xdsl_apfloat.frontend.upstream.named_linalg import NAMES, generalized

            if op.name in NAMES:
                with blaming(op):
                    replace(op, *Cursor.before(op).add(generalized(op)).results)


def check_movable(ops: Sequence[Operation], selects: Selects, functions: dict[str, func.FuncOp]) -> None:
    for op in ops:
        selected = [kind for kind in types_of(op) if selects(element_of(kind))]
        if not selected:
            continue
        for kind in selected:
            format_of(element_of(kind), op)
        if isinstance(op, func.CallOp):
            _check_call(op, selects, functions)
        elif not (is_scalar_float_op(op) or _only_moves(op, selects)):
            raise CompileError(f"cannot move {op.name} on {selected[0]} to another format: {_advice(op)}", op)


def _only_moves(op: Operation, selects: Selects) -> bool:
    if op.name == "memref.atomic_rmw":
        return False
    if only_routes(op) or op.name in _MOVING_OPS or op.name.startswith(_MOVING_DIALECTS):
        return True
    # An op of another dialect computes nothing from floats if it only makes them, or only takes scalars.
    floats = [kind for kind in op.operand_types if selects(element_of(kind))]
    if op.name.startswith(("arith.", "math.", "affine.", "linalg.")):
        return False
    return not floats or (not op.results and all(map(selects, floats)))


def _advice(op: Operation) -> str:
    if op.name.startswith("linalg."):
        return "write it as a linalg.generic, as `mlir-opt --linalg-generalize-named-ops` does"
    if op.name.startswith(("arith.", "math.")) and any(map(is_value_container, op.operand_types)):
        return "write it as a loop or a linalg.generic over scalars"
    return "apfloat has no such op; write it with others, or leave it out with `functions` or `source`"


def _check_call(call: func.CallOp, selects: Selects, functions: dict[str, func.FuncOp]) -> None:
    name = callee_of(call)
    if name in functions and not functions[name].is_declaration:
        return
    if any(selects(element_of(kind)) for kind in call.result_types):
        raise CompileError(f"cannot move the call of @{name}, which has no body here; give it one", call)
    if any(selects(element_of(kind)) and not selects(kind) for kind in call.operand_types):
        warn(f"@{name} has no body here, so whatever it computes on these floats is not moved", call)
