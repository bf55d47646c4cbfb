"""Finds the ops that a loop waits for, round after round. They want low latency; all others want vectors."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from xdsl.dialects import affine, cf, func, scf
from xdsl.ir import Block, Operation, SSAValue

from xdsl_apfloat.dialects.apfloat.attributes import is_float
from xdsl_apfloat.transforms.buffers import LOADS, STORES
from xdsl_apfloat.transforms.editing import defined_by

_LOOPS = (scf.ForOp, scf.WhileOp, affine.ForOp)


def chained_ops(ops: Iterable[Operation]) -> set[Operation]:
    """The ops on a cycle through an innermost loop. This is a guess about speed, and changes no result."""
    chained: set[Operation] = set()
    for loop in ops:
        if isinstance(loop, func.FuncOp) and len(loop.body.blocks) > 1:
            chained |= _on_branch_cycles(loop)
        elif isinstance(loop, _LOOPS):
            inside = set(loop.walk()) - {loop}
            if not any(isinstance(op, _LOOPS) for op in inside):
                for sources, sinks in _cycles(loop, inside):
                    chained |= _downstream(sources, inside) & _upstream(sinks, inside)
    return chained


def _on_branch_cycles(function: func.FuncOp) -> set[Operation]:
    """For loops made of branches: what is left of the floats' flow once its loose ends are trimmed."""
    flows: set[tuple[SSAValue, SSAValue]] = set()
    for op in (op for block in function.body.blocks for op in block.ops):
        if isinstance(op, cf.BranchOp | cf.ConditionalBranchOp):
            targets = [value for block in op.successors for value in block.args]
            flows.update(zip(op.operands[len(op.operands) - len(targets) :], targets, strict=True))
        else:
            flows.update(product(op.operands, op.results))
    flows = {flow for flow in flows if all(is_float(value.type) for value in flow)}
    for _ in ("sources", "sinks"):
        leaving, arriving = defaultdict(list), Counter(target for _, target in flows)
        for source, target in flows:
            leaving[source].append(target)
        loose = [source for source in leaving if not arriving[source]]
        while loose:
            for target in leaving.pop(loose.pop(), ()):
                arriving[target] -= 1
                loose += [] if arriving[target] else [target]
        flows = {(target, source) for source, targets in leaving.items() for target in targets}
    return {value.owner for value, _ in flows if isinstance(value.owner, Operation)}


def _cycles(
    loop: Operation, inside: set[Operation]
) -> Iterator[tuple[Sequence[SSAValue], Sequence[SSAValue]]]:
    """The values with which a round starts, and those that it hands on, in registers and through memory."""
    blocks = [region.block for region in loop.regions]
    carried = [value for block in blocks for value in block.args[0 if isinstance(loop, scf.WhileOp) else 1 :]]
    yield carried, [value for block in blocks if block.last_op for value in block.last_op.operands]

    varying = {value for op in (loop, *inside) for value in defined_by(op)}
    loads: dict[object, list[SSAValue]] = {}
    for op in inside:
        if op.name in LOADS and varying.isdisjoint(op.operands):
            loads.setdefault((tuple(op.operands), op.properties.get("map")), []).extend(op.results)
    for op in inside:
        if op.name in STORES and (loaded := loads.get((tuple(op.operands[1:]), op.properties.get("map")))):
            yield loaded, [op.operands[0]]


def _downstream(values: Sequence[SSAValue], inside: set[Operation]) -> set[Operation]:
    pending, found = list(values), set[Operation]()
    while pending:
        for use in pending.pop().uses:
            user = use.operation
            if user in inside and user not in found:
                found.add(user)
                parent = user.parent_op()
                leaves_branch = parent in inside and user.next_op is None
                pending += parent.results if parent and leaves_branch else user.results
    return found


def _upstream(values: Sequence[SSAValue], inside: set[Operation]) -> set[Operation]:
    pending, found = list(values), set[Operation]()
    while pending:
        owner = pending.pop().owner
        if not isinstance(owner, Block) and owner in inside and owner not in found:
            found.add(owner)
            pending += owner.operands
            ends = (block.last_op for region in owner.regions for block in region.blocks)
            pending += [value for end in ends if end for value in end.operands]
    return found
