"""Constant tables, built while we compile and indexed when the program runs."""

from dataclasses import dataclass, field

from xdsl_apfloat.language.scalars import Signed, Unsigned, only_when_compiled


@dataclass(frozen=True)
class Table:
    """Unsigned integers of one width. For doubles, hold their bits and use `float_of`."""

    name: str
    width: int
    entries: tuple[int, ...] = field(repr=False, hash=False)

    def __post_init__(self) -> None:
        if not self.entries or min(self.entries) < 0 or max(self.entries) >> self.width:
            raise ValueError(f"table {self.name} needs entries, each of at most {self.width} bits")

    def __getitem__(self, index: Unsigned | Signed) -> Unsigned:
        """Nothing checks the index."""
        only_when_compiled()
