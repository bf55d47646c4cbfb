"""Which variables a loop has to carry from round to round."""

from xdsl.ir import Operation

from xdsl_apfloat.dialects import pydm

_Stores = tuple[pydm.StoreOp, ...]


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
