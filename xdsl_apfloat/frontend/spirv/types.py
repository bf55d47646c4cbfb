"""The types of SPIR-V. A scalar type is MLIR's own, and `bool` is `i1`."""

from dataclasses import dataclass

from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, IntegerType, MemRefType
from xdsl.ir import Attribute

from xdsl_apfloat.dialects.apfloat.attributes import format_of

MAX_SCALARS = 1 << 14
"""In one value."""


@dataclass(frozen=True)
class Array:
    """Only memory has this type. Arrays of arrays lie flat."""

    element: "Attribute | Array"
    length: int
    cell: Attribute
    cell_count: int


@dataclass(frozen=True)
class Pointer:
    """Held as a flat memref and an offset. The storage class makes no difference."""

    pointee: "Type"

    @property
    def cell(self) -> Attribute | None:
        """None where it points to anything but scalars, which only a variable that is never passed on may."""
        pointee = self.pointee
        return (
            pointee.cell
            if isinstance(pointee, Array)
            else pointee
            if isinstance(pointee, Attribute)
            else None
        )

    @property
    def stride(self) -> int:
        return self.pointee.cell_count if isinstance(self.pointee, Array) else 1


@dataclass(frozen=True)
class Composite:
    """A struct, a vector or `void`, held as its members."""

    members: tuple["Type", ...]


Type = Attribute | Array | Pointer | Composite
VOID = Composite(())


def width_of(scalar: Attribute) -> int:
    return scalar.bitwidth if isinstance(scalar, IntegerType) else format_of(scalar).width


def cell_size(scalar: Attribute) -> int:
    """In bytes."""
    return max(8, 1 << (width_of(scalar) - 1).bit_length()) // 8


def flat_memref(cell: Attribute) -> MemRefType:
    return MemRefType(cell, [DYNAMIC_INDEX])


def parts_of(type: Type) -> list[Attribute]:
    """The types of the MLIR values that hold one value. Raises ValueError for what only memory holds."""
    match type:
        case Pointer(cell=Attribute() as cell):
            return [flat_memref(cell), IndexType()]
        case Composite(members):
            return [part for member in members for part in parts_of(member)]
        case Attribute():
            return [type]
    raise ValueError(f"cannot run a value of type {described(type)}; use scalars, and pointers to them")


def described(type: Type) -> str:
    match type:
        case Array():
            return f"[{type.length} x {described(type.element)}]"
        case Pointer():
            return f"{described(type.pointee)}*"
        case Composite(members):
            return (
                f"{{{', '.join(map(described, members[:4]))}{', ...' * (len(members) > 4)}}}"
                if members
                else "void"
            )
    return str(type)
