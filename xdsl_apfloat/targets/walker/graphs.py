"""Orders for graphs of blocks and of calls. Nothing here recurses, so a graph may be of any depth."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from xdsl.ir import Block, Region

Node = TypeVar("Node")


def postorder(roots: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> list[Node]:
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
            pending.append(iter(successors(node)))
    return order


def _successors(block: Block) -> Sequence[Block]:
    return () if block.last_op is None else tuple(block.last_op.successors)


def dominator_order(region: Region) -> list[tuple[Block, int]]:
    """The blocks that can run, in preorder of the dominator tree, each with its depth in that tree."""
    blocks = postorder([region.blocks[0]], _successors)[::-1]
    numbers = {block: number for number, block in enumerate(blocks)}
    edges = [(numbers[block], numbers[target]) for block in blocks for target in _successors(block)]
    # Cooper, Harvey and Kennedy's iteration: in reverse postorder, a dominator has the lower number.
    parents, previous = {0: 0}, None
    while parents != previous:
        previous = dict(parents)
        for source, target in edges:
            other = parents.get(target, source)
            while source != other:
                source, other = (parents[source], other) if source > other else (source, parents[other])
            parents[target] = source
    children: list[list[int]] = [[] for _ in blocks]
    for number in range(len(blocks) - 1, 0, -1):
        children[parents[number]].append(number)
    order, pending = [], [(0, 0)]
    while pending:
        number, depth = pending.pop()
        order.append((blocks[number], depth))
        pending += [(child, depth + 1) for child in children[number]]
    return order
