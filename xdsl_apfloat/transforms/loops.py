"""Counted loops, such as over every element of a memref."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import IndexType, MemRefType
from xdsl.ir import Block, SSAValue

from xdsl_apfloat.errors import CompileError
from xdsl_apfloat.transforms.editing import Cursor, replace


def sizes_of(cursor: Cursor, array: SSAValue) -> list[SSAValue]:
    rank = cast(MemRefType, array.type).get_num_dims()
    return [cursor.value(memref.DimOp(array, cursor.index(axis))) for axis in range(rank)]


def counted_loop(cursor: Cursor, count: SSAValue | int, carried: Sequence[SSAValue] = ()) -> scf.ForOp:
    """From 0 in steps of 1. Its body is empty, and needs a terminator."""
    body = Block(arg_types=[IndexType(), *(value.type for value in carried)])
    zero, end = cursor.index(0), cursor.index(count) if isinstance(count, int) else count
    return cursor.add(scf.ForOp(zero, end, cursor.index(1), carried, body))


@contextmanager
def loop_nest(cursor: Cursor, counts: Sequence[SSAValue | int]) -> Iterator[tuple[Cursor, list[SSAValue]]]:
    """Gives a cursor in the innermost loop, and the counters there."""
    bodies = []
    for count in counts:
        bodies.append(counted_loop(cursor, count).body.block)
        cursor = cursor.inside(bodies[-1])
    yield cursor, [body.args[0] for body in bodies]
    for body in bodies:
        cursor.inside(body).add(scf.YieldOp())


def each_element(cursor: Cursor, array: SSAValue) -> AbstractContextManager[tuple[Cursor, list[SSAValue]]]:
    return loop_nest(cursor, sizes_of(cursor, array))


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
