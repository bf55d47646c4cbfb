"""Finds the ops that a loop waits for, round after round. They want low latency; all others want vectors.

This is a guess about speed, and changes no result.
"""

import operator
import random
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import product
from typing import cast

from xdsl.dialects import affine, arith, cf, func, scf
from xdsl.dialects.builtin import AffineMapAttr
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from xdsl_apfloat.dialects.apfloat.attributes import is_float
from xdsl_apfloat.lowering.innermost import LOOPS, Loop, constant_of, innermost_loops
from xdsl_apfloat.rtl.carrier_rounding import Pace
from xdsl_apfloat.transforms.buffers import LOADS, STORES
from xdsl_apfloat.transforms.graphs import on_cycles, postorder
from xdsl_apfloat.transforms.retyping import only_routes
from xdsl_apfloat.transforms.symbols import callee_of

# A value that comes back from memory later than this leaves room for vectors.
_DISTANCES = (1, 2, 3)
_ARITHMETIC = {"arith.addi": operator.add, "arith.subi": operator.sub, "arith.muli": operator.mul}
_DEEPEST_INDEX = 40

Flow = tuple[SSAValue, SSAValue]


def chained_ops(ops: Iterable[Operation]) -> dict[Operation, Pace]:
    """The ops on a cycle through an innermost loop, and in the functions that loops call only from one."""
    functions = {op.sym_name.data: op for op in ops if isinstance(op, func.FuncOp)}
    chained, free = set[Operation](), set[Operation]()
    for loop in (loop for function in functions.values() for loop in innermost_loops(function)):
        targets = defaultdict[SSAValue, list[SSAValue]](list)
        for source, target in (*_in_registers(loop), *_through_memory(loop)):
            targets[source].append(target)
            targets.setdefault(target, [])
        cyclic = on_cycles(targets)
        for op in loop.ops:
            (free if cyclic.isdisjoint(op.results) else chained).add(op)

    def called_from(callers: Iterable[Operation]) -> set[func.FuncOp]:
        def callees(ops: Iterable[Operation]) -> Iterator[func.FuncOp]:
            names = (callee_of(op) for op in ops if isinstance(op, func.CallOp))
            return (functions[name] for name in names if name in functions)

        return set(postorder(callees(callers), lambda function: callees(function.walk())))

    helpers = called_from(chained) - called_from(free)
    chained.update(op for helper in helpers if not innermost_loops(helper) for op in helper.walk())
    return {op: Pace.RETURNING if _only_returns(op) else Pace.CHAINED for op in chained}


def _only_returns(op: Operation) -> bool:
    """Whether this is a cast of a value that comes round again, through memory, a call or a branch."""
    if op.name != "apfloat.cast":
        return False
    source = op.operands[0].owner
    source = source.operands[0].owner if isinstance(source, arith.ExtFOp) else source
    return isinstance(source, Block | func.CallOp) or source.name in LOADS or only_routes(source)


def _passed_on(op: Operation) -> Iterator[Flow]:
    """What a branch or the end of a region hands to a block, or to the results of the op around it."""
    parent = op.parent_op()
    if isinstance(op, cf.BranchOp | cf.ConditionalBranchOp):
        yield from _matched(op.operands, [value for block in op.successors for value in block.args])
    elif isinstance(op, LOOPS):
        yield from _matched(
            op.operands, op.regions[0].blocks[0].args[0 if isinstance(op, scf.WhileOp) else 1 :]
        )
    elif isinstance(op, scf.ConditionOp) and parent:
        yield from _matched(op.operands, parent.regions[1].blocks[0].args)
    elif op.next_op is None and parent:
        yield from _matched(op.operands, parent.results)


def _matched(sources: Sequence[SSAValue], targets: Sequence[SSAValue]) -> Iterator[Flow]:
    """From the end, since a condition, bounds or a counter may come first."""
    return zip(reversed(sources), reversed(targets), strict=False)


def _carried(loop: Loop) -> list[Flow]:
    """What one round hands to the next."""
    owner = loop.head.parent_op()
    if loop.head.prev_block is None and isinstance(owner, LOOPS):
        return list(_matched(loop.ops[-1].operands, loop.head.args))
    branches = (op for op in loop.ops if op.successors)
    return [flow for op in branches for flow in _passed_on(op) if flow[1].owner is loop.head]


def _in_registers(loop: Loop) -> Iterator[Flow]:
    yield from _carried(loop)
    for op in loop.ops:
        yield from _passed_on(op)
        if not op.regions:
            yield from product(op.operands, op.results)


def _through_memory(loop: Loop) -> Iterator[Flow]:
    """From each stored float to the loads that read it in the next rounds."""
    addresses, stored = _Addresses(loop), defaultdict[Hashable, list[SSAValue]](list)
    for op in loop.ops:
        if op.name in STORES and is_float(op.operands[0].type):
            stored[addresses.of(op, op.operands[1:], 0)].append(op.operands[0])
    for op, distance in product(loop.ops if stored else (), _DISTANCES):
        if op.name in LOADS:
            yield from product(stored.get(addresses.of(op, op.operands, distance), ()), op.results)


class _Addresses:
    """Runs the index arithmetic of a few rounds, with a random number for each value that is not known.

    Addresses that come out equal are then, almost surely, equal for all values.
    """

    def __init__(self, loop: Loop) -> None:
        self._head, self._inside = loop.head, {op.parent for op in loop.ops}
        self._previous = {target: source for source, target in _carried(loop)}
        self._numbers, self._random = dict[tuple[SSAValue, int], int](), random.Random(0)

    def of(self, access: Operation, operands: Sequence[SSAValue], round_: int) -> Hashable:
        memory, *indices = operands
        return memory, *_mapped(access, [self._number(index, round_) for index in indices])

    def _number(self, value: SSAValue, round_: int, depth: int = 0) -> int:
        block = value.owner if isinstance(value.owner, Block) else value.owner.parent
        key = value, round_ if block in self._inside else 0
        if key not in self._numbers:
            number = self._computed(*key, depth + 1) if depth < _DEEPEST_INDEX else None
            self._numbers[key] = self._random.getrandbits(40) + 1 if number is None else number % (1 << 64)
        return self._numbers[key]

    def _computed(self, value: SSAValue, round_: int, depth: int) -> int | None:
        if isinstance(value, BlockArgument):
            return self._argument(value, round_, depth)
        op = cast(Operation, value.owner)
        if op.name in _ARITHMETIC or isinstance(op, arith.IndexCastOp | arith.SelectOp | affine.ApplyOp):
            numbers = [self._number(operand, round_, depth) for operand in op.operands]
            # Of a select this takes the second value, which is that of a Python index that is not negative.
            return _ARITHMETIC[op.name](*numbers) if op.name in _ARITHMETIC else _mapped(op, numbers)[-1]
        return constant_of(value)

    def _argument(self, value: BlockArgument, round_: int, depth: int) -> int | None:
        owner = value.block.parent_op()
        if isinstance(owner, scf.WhileOp) and value.block is owner.after_region.block:
            condition = cast(Operation, owner.before_region.block.last_op)
            return self._number(condition.operands[value.index + 1], round_, depth)
        if round_ == 0:
            return None
        if value in self._previous:
            return self._number(self._previous[value], round_ - 1, depth)
        if isinstance(owner, affine.ForOp | scf.ForOp) and value.index == 0:
            step = self._number(owner.step, 0) if isinstance(owner, scf.ForOp) else owner.step.value.data
            return self._number(value, 0) + round_ * step * (value.block is self._head)
        return None


def _mapped(op: Operation, numbers: Sequence[int]) -> Sequence[int]:
    """Through the op's affine map, if it has one."""
    if not isinstance(attribute := op.properties.get("map"), AffineMapAttr):
        return numbers
    mapping = attribute.data
    try:
        results = mapping.eval(numbers[: mapping.num_dims], numbers[mapping.num_dims :])
    except ZeroDivisionError:
        return numbers or [0]
    return [result % (1 << 64) for result in results]
