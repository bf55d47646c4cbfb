"""Rounding modes, and rounding to a multiple of a power of two."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NoReturn

from xdsl_apfloat.numerics.randomness import RANDOM_BITS
from xdsl_apfloat.numerics.real import Real


class Mode(StrEnum):
    TO_NEAREST_EVEN = "to_nearest_even"
    TO_NEAREST_AWAY = "to_nearest_away"
    TOWARD_ZERO = "toward_zero"
    UPWARD = "upward"
    DOWNWARD = "downward"
    TO_ODD = "to_odd"
    STOCHASTIC = "stochastic"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise ValueError(f"unknown rounding mode {value!r}; choose one of {', '.join(cls)}")

    @property
    def is_nearest(self) -> bool:
        return self in (Mode.TO_NEAREST_EVEN, Mode.TO_NEAREST_AWAY)

    @property
    def overflows_to_infinity(self) -> bool:
        """For either sign."""
        return self.is_nearest or self is Mode.STOCHASTIC

    @property
    def random_bits(self) -> int:
        """How many it takes, which is how far it looks below the last place."""
        return RANDOM_BITS if self is Mode.STOCHASTIC else 0

    def points_outward(self, negative: bool) -> bool:
        """Whether this is the directed mode that takes numbers of that sign away from zero."""
        return self is (Mode.DOWNWARD if negative else Mode.UPWARD)


@dataclass(frozen=True)
class Rounding:
    """How an op treats what its formats cannot hold."""

    mode: Mode = Mode.TO_NEAREST_EVEN
    flush: bool = False
    saturate: bool = False

    @property
    def is_stochastic(self) -> bool:
        return self.mode is Mode.STOCHASTIC

    def __str__(self) -> str:
        """The keywords of the IR, without the defaults."""
        words = {self.mode.value: self.mode is not Mode.TO_NEAREST_EVEN, "flush": self.flush}
        return " ".join(word for word, given in (words | {"saturate": self.saturate}).items() if given)


NEAREST = Rounding()


def round_to_multiple(x: Real, quantum: int, mode: Mode, random: int = 0) -> int:
    """The magnitude of a finite x, rounded to a whole number of units of 2^quantum."""
    if x.exponent >= quantum:
        return x.scaled_to(quantum)
    # Everything far enough below a unit rounds alike, which keeps the shift small.
    shift = min(quantum - x.exponent, x.significand.bit_length() + RANDOM_BITS + 1)
    below = x.significand >> shift
    excess, half = x.significand - (below << shift), 1 << (shift - 1)
    if excess == 0:
        return below
    match mode:
        case Mode.TO_NEAREST_EVEN:
            return below + (below & 1 if excess == half else excess > half)
        case Mode.TO_NEAREST_AWAY:
            return below + (excess >= half)
        case Mode.TO_ODD:
            return below | 1
        case Mode.STOCHASTIC:
            return below + ((excess << RANDOM_BITS >> shift) + random >= 1 << RANDOM_BITS)
        case _:
            return below + mode.points_outward(x.negative)
