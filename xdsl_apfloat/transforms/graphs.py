"""Orders for graphs. Nothing here recurses, so a graph may be of any depth."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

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


def on_cycles(edges: Mapping[Node, Sequence[Node]]) -> set[Node]:
    """The nodes that reach themselves, by Kosaraju's algorithm."""
    sources = defaultdict[Node, list[Node]](list)
    for node, targets in edges.items():
        for target in targets:
            sources[target].append(node)
    placed, found = set[Node](), set[Node]()
    for root in reversed(postorder(edges, edges.__getitem__)):
        if root not in placed:
            component = postorder([root], lambda node: (each for each in sources[node] if each not in placed))
            placed.update(component)
            if len(component) > 1 or root in edges[root]:
                found.update(component)
    return found
