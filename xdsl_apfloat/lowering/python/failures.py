"""Failures as integers.

Inside compiled code, a failure is 64 bits: from the top, the number of its position, the number of its
message, and the negated status of its exception. The library leaves the position to its caller.
"""

from dataclasses import dataclass, field

from xdsl_apfloat.errors import Position
from xdsl_apfloat.language.codes import STATUSES

STATUS_MASK, MESSAGE_SHIFT, POSITION_SHIFT = 0xFF, 8, 32
_EXCEPTIONS = {-status: exception for exception, status in STATUSES.items()}


@dataclass
class Failures:
    messages: dict[str, int] = field(default_factory=dict)
    positions: dict[Position | None, int] = field(default_factory=lambda: {None: 0})

    def place(self, position: Position | None) -> int:
        return self.positions.setdefault(position, len(self.positions)) << POSITION_SHIFT

    def encode(self, exception: type[Exception], message: str, position: Position | None) -> int:
        number = self.messages.setdefault(message, len(self.messages))
        return self.place(position) | number << MESSAGE_SHIFT | -STATUSES[exception]

    def decode(self, failure: int) -> tuple[type[Exception], str, Position | None]:
        position, rest = divmod(failure, 1 << POSITION_SHIFT)
        message = list(self.messages)[rest >> MESSAGE_SHIFT]
        return _EXCEPTIONS[rest & STATUS_MASK], message, list(self.positions)[position]


def mask_of(classes: tuple[type, ...]) -> int:
    """Has the bit of each status that `except classes` catches."""
    return sum(1 << bit for bit, exception in _EXCEPTIONS.items() if issubclass(exception, classes))
