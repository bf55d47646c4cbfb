"""Which variables a loop has to carry from round to round, and which of them only count."""

from collections import defaultdict

from xdsl.ir import Operation

from xdsl_apfloat.dialects import pydm

_Stores = tuple[pydm.StoreOp, ...]
STEPS = {"add": "addi", "iadd": "addi", "sub": "subi", "isub": "subi"}
_LARGEST_STEP = 255


def carried_variables(function: pydm.FuncOp) -> dict[Operation, dict[str, bool]]:
    """For each loop, the variables that it assigns, and whether their values at its head may be read.

    A load is shielded by the last store that stands before it in a block around it. Only the loops that
    stand after that store can come between the two.
    """
    shields, exposed, loops = set[pydm.StoreOp](), set[str](), dict[Operation, _Stores]()

    def visit(parent: Operation, before: _Stores) -> None:
        for region in parent.regions:
            stores = before
            for op in region.ops if region.blocks else ():
                if isinstance(op, pydm.StoreOp):
                    stores = (op, *stores)
                elif isinstance(op, pydm.LoadOp):
                    if shield := next(
                        (each for each in stores if each.variable.data == op.variable.data), None
                    ):
                        shields.add(shield)
                    else:
                        exposed.add(op.variable.data)
                elif isinstance(op, pydm.ForOp | pydm.WhileOp):
                    loops[op] = stores
                visit(op, stores)

    visit(function, ())
    carried = {}
    for loop, stores in loops.items():
        read = exposed | {store.variable.data for store in stores if store in shields}
        assigned = (op.variable.data for op in loop.regions[0].walk() if isinstance(op, pydm.StoreOp))
        carried[loop] = {name: name in read for name in assigned}
    return carried


def tallies(loop: pydm.ForOp) -> dict[str, list[Operation]]:
    """The variables that the loop changes only as in `count += 1`, each with those sums."""
    sums = defaultdict[str, list[Operation | None]](list)
    for op in loop.body.walk():
        if isinstance(op, pydm.StoreOp):
            sums[op.variable.data].append(_small_step(op))
    return {name: list(filter(None, ops)) for name, ops in sums.items() if all(ops)}


def _small_step(store: pydm.StoreOp) -> Operation | None:
    total = store.value and store.value.owner
    if not (isinstance(total, pydm.BinaryOp) and total.operator.data in STEPS):
        return None
    before, step = (operand.owner for operand in total.operands)
    is_own = isinstance(before, pydm.LoadOp) and before.variable == store.variable
    is_small = (
        isinstance(step, pydm.ConstantOp) and type(step.value) is int and abs(step.value) <= _LARGEST_STEP
    )
    return total if is_own and is_small else None
