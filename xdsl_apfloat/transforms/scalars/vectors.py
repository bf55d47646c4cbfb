"""Unrolls arithmetic on vectors into scalar ops, one for each element."""

from collections.abc import Iterable, Sequence
from functools import partial, reduce
from itertools import product
from math import prod
from typing import Any, cast

from xdsl.dialects import arith, math, vector
from xdsl.dialects.builtin import AnyFloat, DenseIntOrFPElementsAttr, FloatAttr, VectorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.type import get_element_type_or_self

from xdsl_apfloat.frontend.upstream.arith import on_elements
from xdsl_apfloat.frontend.upstream.named_linalg import conversion
from xdsl_apfloat.frontend.verification import blaming
from xdsl_apfloat.transforms.editing import Cursor
from xdsl_apfloat.transforms.lanes import MAX_LANES, Position, positions
from xdsl_apfloat.transforms.scalars.compound import FLOAT_REDUCTIONS

_Lanes = dict[Position, SSAValue]
"""A scalar is one lane, at the empty position."""

_INTEGER_KINDS = {
    "add": arith.AddiOp,
    "mul": arith.MuliOp,
    "and": arith.AndIOp,
    "or": arith.OrIOp,
    "xor": arith.XOrIOp,
    "maxsi": arith.MaxSIOp,
    "maxui": arith.MaxUIOp,
    "minsi": arith.MinSIOp,
    "minui": arith.MinUIOp,
}


def unroll(ops: Sequence[Operation]) -> None:
    """A vector is put together again only for the ops that stay."""
    unroller, unrolled = _Unroller(), set(ops)
    for op in ops:
        with blaming(op):
            results = unroller.compute(op)
            for old, lanes in zip(op.results, results, strict=True):
                unroller.known[old] = lanes
                if any(use.operation not in unrolled for use in old.uses):
                    new = _assemble(Cursor.before(op), lanes, old.type)
                    unroller.known[new] = lanes
                    old.replace_all_uses_with(new)
    for op in ops:
        op.operands = ()
    for op in ops:
        Rewriter.erase_op(op)
    for constant in unroller.constants:
        if constant.result.first_use is None:
            Rewriter.erase_op(constant)


def pass_through_scalars(op: Operation, index: int) -> None:
    """Takes a vector operand apart and puts it together again, so that a pass sees its elements go by."""
    value = op.operands[index]
    op.operands[index] = _assemble(Cursor.before(op), _Unroller().lanes(value, op), value.type)


def _assemble(cursor: Cursor, lanes: _Lanes, kind: Attribute) -> SSAValue:
    if list(lanes) != positions(kind) or any(
        lane.type != get_element_type_or_self(kind) for lane in lanes.values()
    ):
        raise VerifyException(f"the operands do not give a {kind}")
    (_, first), *others = lanes.items()
    if not isinstance(kind, VectorType):
        return first
    result = cursor.value(vector.BroadcastOp(first, kind))
    for position, lane in others:
        result = cursor.value(vector.InsertOp(lane, result, position))
    return result


def _combine(cursor: Cursor, kind: str, left: SSAValue, right: SSAValue) -> SSAValue:
    if isinstance(left.type, AnyFloat):
        op_class = FLOAT_REDUCTIONS.get(kind.removesuffix("f") + "f", [None])[0]
    else:
        op_class = _INTEGER_KINDS.get(kind)
    if op_class is None or left.type != right.type:
        raise VerifyException(f"the kind {kind} does not apply to {left.type} and {right.type}")
    return cursor.value(op_class(left, right))


class _Unroller:
    def __init__(self) -> None:
        self.known: dict[SSAValue, _Lanes] = {}
        self.constants: list[arith.ConstantOp] = []

    def lanes(self, value: SSAValue, user: Operation) -> _Lanes:
        if not isinstance(value.type, VectorType):
            return self.known.get(value) or {(): value}
        if value not in self.known:
            # Right after the definition, they serve every user and stay out of their loops.
            cursor, places = Cursor.after_definition(value, user.location), positions(value.type, user)
            self.known[value] = dict(zip(places, self._elements(cursor, value, places), strict=True))
        return self.known[value]

    def _elements(self, cursor: Cursor, value: SSAValue, places: list[Position]) -> Iterable[SSAValue]:
        owner, element = value.owner, get_element_type_or_self(value.type)
        if isinstance(owner, vector.BroadcastOp) and not isinstance(owner.source.type, VectorType):
            return [owner.source] * len(places)
        if isinstance(owner, arith.ConstantOp) and isinstance(owner.value, DenseIntOrFPElementsAttr):
            numbers = list(cast(Any, owner.value).iter_attrs())
            # A scalar constant cannot keep the bits of a NaN.
            if all(number.value.data == number.value.data for number in numbers):
                self.constants.append(owner)
                keys = [repr(number.value.data) for number in numbers]
                made = {
                    key: cursor.value(arith.ConstantOp(number))
                    for key, number in dict(zip(keys, numbers, strict=True)).items()
                }
                return [made[key] for key in keys]
        return [cursor.value(vector.ExtractOp(value, place, element)) for place in places]

    def compute(self, op: Any) -> list[_Lanes]:
        cursor, operands = Cursor.before(op), [self.lanes(value, op) for value in op.operands]
        match op.name:
            case "vector.reduction":
                return [_reduce(cursor, op.kind.data, *operands)]
            case "vector.multi_reduction":
                return [_reduce_dimensions(cursor, op, *operands)]
            case "vector.outerproduct":
                return [_outer_product(cursor, op, *operands)]
            case "vector.contract":
                return [_contract(cursor, op, *operands)]
            case "vector.fma":
                x, y, z = operands
                return [{at: cursor.value(math.FmaOp(x[at], y[at], z[at])) for at in x}]
        scalars = {at: cursor.add(on_elements(op, [each[at] for each in operands])) for at in operands[0]}
        return [
            {at: scalar.results[index] for at, scalar in scalars.items()} for index in range(len(op.results))
        ]


def _reduce(cursor: Cursor, kind: str, terms: _Lanes, start: _Lanes | None = None) -> _Lanes:
    """From left to right. As in MLIR's lowering, a sum of floats starts from +0."""
    values = [*(start or {}).values(), *terms.values()]
    if start is None and kind == "add" and isinstance(element := values[0].type, AnyFloat):
        values.insert(0, cursor.value(arith.ConstantOp(FloatAttr(0.0, element))))
    return {(): reduce(partial(_combine, cursor, kind), values)}


def _reduce_dimensions(cursor: Cursor, op: Any, terms: _Lanes, start: _Lanes) -> _Lanes:
    totals, reduced = dict(start), op.reduction_dims.get_values()
    for position, term in terms.items():
        kept = tuple(index for axis, index in enumerate(position) if axis not in reduced)
        totals[kept] = _combine(cursor, op.kind.data, totals[kept], term)
    return totals


def _outer_product(
    cursor: Cursor, op: Any, left: _Lanes, right: _Lanes, start: _Lanes | None = None
) -> _Lanes:
    """MLIR promises that adding a product of floats is fused."""
    result = {}
    for (row, x), (column, y) in product(left.items(), right.items()):
        total = start and start[row + column]
        if total and op.kind.data == "add" and isinstance(x.type, AnyFloat):
            result[row + column] = cursor.value(math.FmaOp(x, y, total))
        else:
            term = _combine(cursor, "mul", x, y)
            result[row + column] = _combine(cursor, op.kind.data, term, total) if total else term
    return result


def _contract(cursor: Cursor, op: Any, left: _Lanes, right: _Lanes, start: _Lanes) -> _Lanes:
    """Rounds each product, and then each step of the reduction."""
    maps, element = [map.data for map in op.indexing_maps], get_element_type_or_self(op.result.type)
    counts = {
        index.position: size
        for map, value in zip(maps, (op.lhs, op.rhs), strict=False)
        for index, size in zip(map.results, value.type.get_shape(), strict=True)
    }
    ranges = [range(counts[loop]) for loop in range(len(op.iterator_types))]
    if prod(len(each) for each in ranges) > 8 * MAX_LANES:
        raise VerifyException(f"it has more than {8 * MAX_LANES} products; tile it, or use linalg")

    def widened(value: SSAValue) -> SSAValue:
        if value.type == element:
            return value
        return cursor.value(conversion(value.type, element).create(operands=[value], result_types=[element]))

    totals, factors = (
        dict(start),
        [{at: widened(lane) for at, lane in side.items()} for side in (left, right)],
    )
    for counters in product(*ranges):
        first, second, target = (tuple(map.eval(counters, [])) for map in maps)
        term = _combine(cursor, "mul", factors[0][first], factors[1][second])
        totals[target] = _combine(cursor, op.kind.data, totals[target], term)
    return totals
