"""What the two engines have in common: a call takes and gives flat scalars.

An integer is unsigned, a pointer is an address, an f64 is a float, and any other float is its bits.
`targets/walker/layout.py` says how a memref is flattened.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class Memory(NamedTuple):
    """A stretch of memory that a returned memref may point into."""

    address: int
    size: int
    owner: object
    """The memory lasts as long as this object does."""
    writable: bool = True


class Callee(NamedTuple):
    run: Callable[[list[Any]], tuple[Sequence[Any], Sequence[Memory]]]
    """Gives the results and, if there are pointers among them, the engine's memory that outlives the call."""
    written: frozenset[int]
    """The positions of the memrefs that it may write to."""
