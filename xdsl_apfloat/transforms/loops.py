"""Loops over every element of a memref."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import IndexType, MemRefType
from xdsl.ir import Block, SSAValue

from xdsl_apfloat.errors import CompileError
from xdsl_apfloat.transforms.editing import Cursor, replace


def sizes_of(cursor: Cursor, array: SSAValue) -> list[SSAValue]:
    rank = cast(MemRefType, array.type).get_num_dims()
    return [cursor.value(memref.DimOp(array, cursor.index(axis))) for axis in range(rank)]


@contextmanager
def each_element(cursor: Cursor, array: SSAValue) -> Iterator[tuple[Cursor, list[SSAValue]]]:
    """Gives a cursor in the innermost loop, and the indices there."""
    zero, one, bodies = cursor.index(0), cursor.index(1), []
    for size in sizes_of(cursor, array):
        body = Block(arg_types=[IndexType()])
        cursor.add(scf.ForOp(zero, size, one, [], body))
        cursor = cursor.inside(body)
        bodies.append(body)
    yield cursor, [body.args[0] for body in bodies]
    for body in bodies:
        cursor.inside(body).add(scf.YieldOp())


def expand_copy(op: memref.CopyOp) -> None:
    """Into loads and stores."""
    if not (isinstance(op.source.type, MemRefType) and isinstance(op.destination.type, MemRefType)):
        raise CompileError(
            "cannot follow the floats in a copy of an unranked memref; cast it to its rank first", op
        )
    with each_element(Cursor.before(op), op.source) as (cursor, indices):
        value = cursor.value(memref.LoadOp.get(op.source, indices))
        cursor.add(memref.StoreOp.get(value, op.destination, indices))
    replace(op)
