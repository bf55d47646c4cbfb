"""How an exported function records its MLIR signature, which SPIR-V's types cannot say."""

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, StridedLayoutAttr

MARK = "mlir: "
"""Starts the `UserSemantic` decoration of a function. Its MLIR type follows."""


def static_parts(type: MemRefType) -> list[int | None]:
    """The sizes, then any offset and strides. For each None, an integer follows the memref's pointer."""
    parts = [None if size == DYNAMIC_INDEX else size for size in type.get_shape()]
    if isinstance(type.layout, StridedLayoutAttr):
        parts += [type.layout.get_offset(), *type.layout.get_strides()]
    return parts
