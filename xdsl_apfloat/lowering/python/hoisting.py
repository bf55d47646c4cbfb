"""Moves the checks of a counted loop in front of it, which is what lets LLVM vectorize the loop.

An integer that is linear in the counter is extreme in the first and last rounds, so checking those two
checks them all. If that guard fails, a copy of the loop with every check in place runs instead, and raises
in the right round.
"""

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerType, i1
from xdsl.ir import Block, Operation, SSAValue

from xdsl_apfloat.lowering.python.frame import Frame

# No sum or product of two ints overflows this.
_WIDE = IntegerType(128)
Ends = tuple[SSAValue, SSAValue]


class Hoisting:
    def __init__(self, frame: Frame, count: SSAValue) -> None:
        """The frame is in the block before the loop, where the guard grows."""
        self.frame, self.block = frame, frame.block
        self._first_inner_block = len(frame.block_numbers)
        self.guard = frame.constant(True, i1)
        self.counter_ends = (
            frame.constant(0, _WIDE),
            frame.compute("subi", frame.add(arith.ExtUIOp(count, _WIDE)).results[0], 1),
        )
        self.ends: dict[SSAValue, Ends] = {}

    def _is_invariant(self, value: SSAValue) -> bool:
        block = value.owner.parent if isinstance(value.owner, Operation) else value.owner
        assert isinstance(block, Block)
        return self.frame.block_numbers[block] < self._first_inner_block

    def _ends_of(self, value: SSAValue) -> Ends | None:
        frame = self.frame
        if value not in self.ends and self._is_invariant(value):
            with frame.inside(self.block):
                is_constant = value in frame.numbers
                wide = (
                    frame.constant(frame.numbers[value], _WIDE)
                    if is_constant
                    else frame.add(arith.ExtSIOp(value, _WIDE)).results[0]
                )
            self.ends[value] = wide, wide
        return self.ends.get(value)

    def _demand(self, condition: SSAValue) -> None:
        self.guard = (
            condition
            if self.frame.numbers.get(self.guard)
            else self.frame.compute("andi", self.guard, condition)
        )

    def assume(self, condition: SSAValue) -> bool:
        """Whether the guard now ensures this."""
        if self._is_invariant(condition):
            with self.frame.inside(self.block):
                self._demand(condition)
        return self._is_invariant(condition)

    def compute(self, name: str, left: SSAValue, right: SSAValue) -> SSAValue | None:
        """A sum, difference or product that the guard keeps from overflowing, if it is linear."""
        frame, first, second = self.frame, self._ends_of(left), self._ends_of(right)
        if (
            not first
            or not second
            or (name == "muli" and first[0] is not first[1] and second[0] is not second[1])
        ):
            return None
        with frame.inside(self.block):
            # An invariant has one pair, and stays recognizable by having one value for both ends.
            ends = [frame.compute(name, *pair) for pair in dict.fromkeys(zip(first, second, strict=True))]
            for end in ends:
                self._demand(frame.compare("ult", frame.compute("addi", end, 1 << 63), 1 << 64))
        result = frame.compute(name, left, right)
        self.ends.setdefault(result, (ends[0], ends[-1]))
        return result

    def assume_index(self, index: SSAValue, size: SSAValue) -> bool:
        """Whether the guard now ensures 0 <= index < size."""
        ends, limits = self._ends_of(index), self._ends_of(size)
        if not ends or not limits or limits[0] is not limits[1]:
            return False
        with self.frame.inside(self.block):
            for end in dict.fromkeys(ends):
                self._demand(self.frame.compare("ult", end, limits[0]))
        return True
