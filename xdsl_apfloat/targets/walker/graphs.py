"""The order in which blocks are written."""

from xdsl.ir import Block

from xdsl_apfloat.frontend.dominance import successors
from xdsl_apfloat.transforms.graphs import postorder


def block_order(entry: Block) -> list[Block]:
    """The blocks that can run, each after those that define the values it uses."""
    return postorder([entry], successors)[::-1]
