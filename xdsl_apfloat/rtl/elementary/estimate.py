"""The arithmetic that the formulas are written in. Each tier brings its own kind of number.

Every kind promises the same, in terms of its own unit u = 2^-accuracy. A constant, product, quotient, root or
series has a relative error of at most u. A sum errs by at most u times its larger term, and the difference of
an operand and a nearby number of few bits is exact.
"""

from typing import Self, TypeVar

from xdsl_apfloat.language import Signed, Static, Unsigned, runtime
from xdsl_apfloat.rtl.elementary.constants import Constants, Series
from xdsl_apfloat.rtl.integers import WORD


class Estimate:
    """A kind defines the methods that have no body here. It is a record, so that it can hold scalars."""

    __slots__ = ()

    @property
    def accuracy(self) -> int:
        raise NotImplementedError

    def constant(self, value: Constants | float) -> Self:
        """A compile-time number, as one of this kind."""
        raise NotImplementedError

    def integer(self, value: Signed) -> Self:
        raise NotImplementedError

    def load(self, table: Constants, index: Unsigned) -> Self:
        raise NotImplementedError

    def plus(self, other: Self) -> Self:
        raise NotImplementedError

    def times(self, other: Self) -> Self:
        raise NotImplementedError

    def over(self, other: Self) -> Self:
        raise NotImplementedError

    def root(self) -> Self:
        raise NotImplementedError

    def series(self, series: Series) -> Self:
        """The series' sum, at this number."""
        raise NotImplementedError

    def scaled(self, power: Signed) -> Self:
        """Times 2^power, exactly."""
        raise NotImplementedError

    def flipped(self, condition: bool) -> Self:
        """Negated, if the condition holds."""
        raise NotImplementedError

    def unless(self, condition: bool) -> Self:
        """Gives up if the condition holds, which leaves these operands to the general tier."""
        raise NotImplementedError

    def is_negative(self) -> bool:
        raise NotImplementedError

    def is_whole(self) -> bool:
        """For an operand."""
        raise NotImplementedError

    def is_larger(self, other: Self) -> bool:
        """Compares magnitudes, to a double's precision or better."""
        raise NotImplementedError

    def nearest(self, scale: float) -> Signed:
        """An integer within 0.501 of this number times the scale, where that is below 2^40."""
        raise NotImplementedError

    def binade(self) -> Signed:
        """The power of two that leaves this number between 3/4 and 3/2."""
        raise NotImplementedError

    @runtime
    def like(self, value: Self | Constants | float) -> Self:
        return self.constant(value) if isinstance(value, Constants | float | int) else value

    @runtime
    def entry(self, table: Static[Constants], index: Signed) -> Self:
        """An estimate that has given up may come with any index."""
        return self.load(table, min(Unsigned(index, WORD), Unsigned(table.length - 1, WORD)))

    @runtime
    def exceeds(self, bound: Static[float]) -> bool:
        return self.is_larger(self.constant(bound))

    @runtime
    def magnitude(self) -> Self:
        return self.flipped(self.is_negative())

    @runtime
    def doubled(self, count: Static[int] = 1) -> Self:
        return self.scaled(Signed(count, WORD))

    @runtime
    def negated(self) -> Self:
        return self.flipped(True)

    @runtime
    def __add__(self, other: Self | Constants | float) -> Self:
        return self.plus(self.like(other))

    @runtime
    def __sub__(self, other: Self | Constants | float) -> Self:
        return self.plus(self.like(other).negated())

    @runtime
    def __rsub__(self, other: Constants | float) -> Self:
        return self.like(other).plus(self.negated())

    @runtime
    def __mul__(self, other: Self | Constants | float) -> Self:
        return self.times(self.like(other))

    @runtime
    def __truediv__(self, other: Self | Constants | float) -> Self:
        return self.over(self.like(other))

    @runtime
    def __rtruediv__(self, other: Constants | float) -> Self:
        return self.like(other).over(self)


Number = TypeVar("Number", bound=Estimate)
