"""`linalg.generic` on memrefs, as loops."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, cast

from xdsl.dialects import affine, arith, cf, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, AffineMapAttr, MemRefType
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import GenericOp, IndexOp, YieldOp
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap
from xdsl.rewriter import Rewriter
from xdsl.utils.exceptions import VerifyException

from xdsl_apfloat.transforms.editing import Cursor, replace
from xdsl_apfloat.transforms.loops import loop_nest, sizes_of

_SHORTEST_VECTOR = 4
_PURE_DIALECTS = ("arith.", "math.", "apfloat.", "linalg.")


def to_loops(op: Any) -> None:
    cursor, body, maps = Cursor.before(op), op.body.block, [map.data for map in op.indexing_maps]
    end = body.last_op
    if not isinstance(end, YieldOp) or end.operand_types != body.arg_types[len(op.inputs) :]:
        raise VerifyException("the body must yield an element of each output")
    counts, order = _counts(cursor, op, maps), _loop_order(op, maps)
    with loop_nest(cursor, [counts[loop] for loop in order]) as (inner, ordered):
        counters = [ordered[order.index(loop)] for loop in range(len(order))]

        def indices(map: AffineMap) -> list[SSAValue]:
            return [_evaluate(inner, index, counters) for index in map.results]

        for argument, operand, map in zip(body.args, op.operands, maps, strict=True):
            if argument.first_use is not None:
                is_array = isinstance(operand.type, MemRefType)
                element = inner.value(memref.LoadOp.get(operand, indices(map))) if is_array else operand
                argument.replace_all_uses_with(element)
        for index in [
            each for each in body.walk() if isinstance(each, IndexOp) and _generic_around(each) is op
        ]:
            replace(index, counters[index.dim.value.data])
        for each in list(body.ops)[:-1]:
            each.detach()
            Rewriter.insert_op(each, inner.point)
        for element, output, map in zip(end.operands, op.outputs, maps[len(op.inputs) :], strict=True):
            inner.add(memref.StoreOp.get(element, output, indices(map)))
    replace(op)


def _generic_around(op: Operation) -> Operation | None:
    parent = op.parent_op()
    return parent if parent is None or isinstance(parent, GenericOp) else _generic_around(parent)


def _evaluate(cursor: Cursor, index: AffineExpr, counters: Sequence[SSAValue]) -> SSAValue:
    if isinstance(index, AffineDimExpr):
        return counters[index.position]
    return cursor.value(affine.ApplyOp(counters, AffineMapAttr(AffineMap(len(counters), 0, (index,)))))


def _counts(cursor: Cursor, op: GenericOp, maps: list[AffineMap]) -> list[SSAValue]:
    """How often each loop runs. The program compares the sizes that the verifier could not."""
    arrays = [
        (value, map)
        for value, map in zip(op.operands, maps, strict=True)
        if isinstance(value.type, MemRefType)
    ]
    extents = [
        pair for value, map in arrays for pair in zip(map.results, sizes_of(cursor, value), strict=True)
    ]
    first = {index.position: size for index, size in reversed(extents) if isinstance(index, AffineDimExpr)}
    counts = [first[loop] for loop in range(len(op.iterator_types))]
    if (
        all(DYNAMIC_INDEX not in cast(MemRefType, value.type).get_shape() for value, _ in arrays)
        or not counts
    ):
        return counts
    zero, one = cursor.index(0), cursor.index(1)
    lasts = [cursor.value(arith.SubiOp(count, one)) for count in counts]
    shortest = reduce(lambda left, right: cursor.value(arith.MinSIOp(left, right)), counts)
    is_empty = cursor.value(arith.CmpiOp(shortest, zero, "eq"))
    for index, size in extents:
        if not isinstance(index, AffineDimExpr):
            is_inside = cursor.value(arith.CmpiOp(_evaluate(cursor, index, lasts), size, "ult"))
            fits = cursor.value(arith.OrIOp(is_inside, is_empty))
        elif size is not counts[index.position]:
            fits = cursor.value(arith.CmpiOp(size, counts[index.position], "eq"))
        else:
            continue
        cursor.add(cf.AssertOp(fits, "the sizes of this op's operands do not fit together"))
    return counts


def _loop_order(op: GenericOp, maps: list[AffineMap]) -> list[int]:
    """A reduction waits for itself, so a parallel loop along the rows goes inside it, where it vectorizes.

    Each output element still sees its terms in the same order.
    """
    order, outputs = list(range(len(op.iterator_types))), maps[len(op.inputs) :]
    if (
        len(outputs) != 1
        or not outputs[0].results
        or not isinstance(last := outputs[0].results[-1], AffineDimExpr)
    ):
        return order
    length = cast(MemRefType, op.outputs[0].type).get_shape()[-1]
    if (
        op.iterator_types.data[-1] != IteratorTypeAttr.parallel()
        and op.iterator_types.data[last.position] == IteratorTypeAttr.parallel()
        and (length == DYNAMIC_INDEX or length >= _SHORTEST_VECTOR)
        and not any(last.position in index.used_dims() for map in maps for index in map.results[:-1])
        and all(each.name.startswith(_PURE_DIALECTS) for each in op.body.walk())
        and op.outputs[0] not in op.inputs
    ):
        order.append(order.pop(last.position))
    return order
