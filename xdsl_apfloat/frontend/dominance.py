"""Which blocks of a region lie on every path to which others."""

from xdsl.ir import Block


def successors(block: Block) -> list[Block]:
    return list(block.last_op.successors) if block.last_op else []


def dominator_tree(entry: Block) -> dict[Block, list[Block]]:
    """For each reachable block, those that it immediately dominates, by Cooper, Harvey and Kennedy's method.

    xDSL's own analysis keeps a set of blocks for each block, which is quadratic.
    """
    order = _reverse_postorder(entry)
    number = {block: index for index, block in enumerate(order)}
    predecessors: list[list[int]] = [[] for _ in order]
    for block in order:
        for successor in successors(block):
            predecessors[number[successor]].append(number[block])
    parents, changed = {0: 0}, True
    while changed:
        changed = False
        for index in range(1, len(order)):
            # From the latest to the earliest, so that the common ancestor only climbs.
            common, *others = (known for known in reversed(predecessors[index]) if known in parents)
            for other in others:
                while common != other:
                    common, other = parents[max(common, other)], min(common, other)
            changed |= parents.get(index) != common
            parents[index] = common
    tree: dict[Block, list[Block]] = {block: [] for block in order}
    for index in range(1, len(order)):
        tree[order[parents[index]]].append(order[index])
    return tree


def _reverse_postorder(entry: Block) -> list[Block]:
    finished, seen, path = [], {entry}, [(entry, iter(successors(entry)))]
    while path:
        unseen = next((block for block in path[-1][1] if block not in seen), None)
        if unseen is None:
            finished.append(path.pop()[0])
        else:
            seen.add(unseen)
            path.append((unseen, iter(successors(unseen))))
    return finished[::-1]
