"""How an exported function records its MLIR signature, which SPIR-V's types cannot say."""

from xdsl.dialects.builtin import DYNAMIC_INDEX, FunctionType, MemRefType, NoneAttr, StridedLayoutAttr
from xdsl.ir import Attribute

MARK = "mlir: "
"""Starts the `UserSemantic` decoration of a function. Its MLIR type follows."""


def recorded(type: FunctionType) -> str:
    """The text of that decoration. Memory spaces and identity maps make no difference to a call."""

    def plain(each: Attribute) -> Attribute:
        if not isinstance(each, MemRefType):
            return each
        layout = each.layout if isinstance(each.layout, StridedLayoutAttr) else NoneAttr()
        return MemRefType(each.element_type, each.shape, layout)

    return f"{MARK}{FunctionType.from_lists(list(map(plain, type.inputs)), type.outputs.data)}"


def static_parts(type: MemRefType) -> list[int | None]:
    """The sizes, then any offset and strides. For each None, an integer follows the memref's pointer."""
    parts = [None if size == DYNAMIC_INDEX else size for size in type.get_shape()]
    if isinstance(type.layout, StridedLayoutAttr):
        parts += [type.layout.get_offset(), *type.layout.get_strides()]
    return parts
