"""Loops. The types at a loop's head are assumed, and the function is emitted again if a round widens them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import reduce

from xdsl.dialects import cf
from xdsl.ir import Operation

from xdsl_apfloat.dialects import pydm
from xdsl_apfloat.lowering.python import iteration
from xdsl_apfloat.lowering.python.frame import Edge, Frame
from xdsl_apfloat.lowering.python.hoisting import Hoisting
from xdsl_apfloat.lowering.python.joining import join
from xdsl_apfloat.lowering.python.kinds import INT, Type, Value, holds_array, integer
from xdsl_apfloat.lowering.python.merging import bound_to, follow, jump, open_block


@dataclass
class Exits:
    """The paths that have left the body of a loop."""

    continued: list[Edge] = field(default_factory=list)
    finished: list[Edge] = field(default_factory=list)
    broken: list[Edge] = field(default_factory=list)


@dataclass
class Assumptions:
    carried: dict[Operation, dict[str, bool]]
    types: dict[tuple[Hashable, str], Type] = field(default_factory=dict)
    have_widened: bool = False


def repeat(
    frame: Frame, op: Operation, assumptions: Assumptions, exits: Exits, round_: Callable[[Value], None]
) -> None:
    """Emits a loop whose rounds get their number. It goes on until they leave by `exits`."""
    start = frame.suspend()
    carried = assumptions.carried[op]
    names = [name for name in carried if carried[name]]
    unchanged = {name: value for name, value in start.variables.items() if name not in carried}
    initial = [bound_to(start, name) for name in names]
    types = [
        join(assumptions.types.get((op, name), value.type), value.type)
        for name, value in zip(names, initial, strict=True)
    ]
    head, (counter, *values) = open_block(frame, [INT, *types])
    jump(frame, start, head, [frame.integer(0), *initial], [INT, *types])
    follow(
        frame,
        Edge(head, unchanged | dict(zip(names, values, strict=True))),
        lambda: round_(counter),
        exits.continued,
    )
    ends, exits.continued = exits.continued, []
    widened = [
        reduce(join, (bound_to(end, name).type for end in ends), type)
        for name, type in zip(names, types, strict=True)
    ]
    assumptions.types |= {(op, name): type for name, type in zip(names, widened, strict=True)}
    if widened != types:
        assumptions.have_widened = True
        return
    for end in ends:
        frame.resume(end)
        following = integer(frame.compute("addi", counter.ssa, 1))
        jump(frame, end, head, [following, *(bound_to(end, name) for name in names)], [INT, *types])


def iterate(
    frame: Frame,
    op: pydm.ForOp,
    source: Value,
    assumptions: Assumptions,
    exits: Exits,
    body: Callable[[Value], None],
) -> None:
    count = None if iteration.may_change(source) else iteration.count(frame, source)

    def round_(counter: Value) -> None:
        has_item = (
            iteration.has_item(frame, source, counter.ssa)
            if count is None
            else frame.compare("ult", counter.ssa, count)
        )
        goes_on, finished = frame.fork(has_item)
        exits.finished += filter(None, [finished])
        if frame.hoisting:
            frame.hoisting.ends[counter.ssa] = frame.hoisting.counter_ends
        follow(frame, goes_on, lambda: body(iteration.item(frame, source, counter.ssa)), exits.continued)
        frame.leave([])

    inside = list(op.body.walk())
    is_innermost = not any(isinstance(inner, pydm.ForOp | pydm.WhileOp) for inner in inside)
    has_indices = any(isinstance(inner, pydm.GetItemOp | pydm.SetItemOp) for inner in inside)
    sees_arrays = any(
        holds_array(value.type) for value in (*frame.variables.values(), *iteration.sources(source))
    )
    if count is None or not (is_innermost and has_indices and sees_arrays):
        repeat(frame, op, assumptions, exits, round_)
        return
    before, frame.hoisting = frame.suspend(), Hoisting(frame, count)
    hoisting, unchecked = frame.hoisting, frame.new_block()
    frame.resume(Edge(unchecked, before.variables))
    try:
        repeat(frame, op, assumptions, exits, round_)
    finally:
        frame.hoisting = None
    frame.resume(before)
    if frame.numbers.get(hoisting.guard):
        frame.add(cf.BranchOp(unchecked))
        return
    checked = frame.new_block()
    frame.add(cf.ConditionalBranchOp(hoisting.guard, unchecked, [], checked, []))
    frame.resume(Edge(checked, before.variables))
    repeat(frame, op, assumptions, exits, round_)
