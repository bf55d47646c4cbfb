"""Orders for graphs of blocks and of calls. Nothing here recurses, so a graph may be of any depth."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from xdsl.ir import Block

from xdsl_apfloat.frontend.dominance import successors

Node = TypeVar("Node")


def postorder(roots: Iterable[Node], following: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """What the roots reach. A node comes after its successors, except along an edge that closes a cycle."""
    order: list[Node] = []
    seen: set[Node] = set()
    path: list[Node] = []
    pending: list[Iterator[Node]] = [iter(roots)]
    while pending:
        node = next((node for node in pending[-1] if node not in seen), None)
        if node is None:
            pending.pop()
            order += [path.pop()] if path else []
        else:
            seen.add(node)
            path.append(node)
            pending.append(iter(following(node)))
    return order


def block_order(entry: Block) -> list[Block]:
    """The blocks that can run, each after those that define the values it uses."""
    return postorder([entry], successors)[::-1]
