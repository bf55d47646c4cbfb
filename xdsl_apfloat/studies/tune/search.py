"""The searches of `tune`. Error does not fall steadily with the width, so they believe only what they ran."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import groupby

from xdsl_apfloat.errors import OptionError
from xdsl_apfloat.numerics.formats import DOUBLE, Format
from xdsl_apfloat.rtl.adjustable import is_narrow
from xdsl_apfloat.studies.accuracy import Accuracy
from xdsl_apfloat.studies.trials import Choice, Trials

Assignment = dict[str, Format]

# The widest whose roundings can be set at run time. Each wider format takes a compile of its own.
_SHARED_MANTISSA_BITS = 50
# Two more bits cannot be expected to gain more than this.
_NEAR_MISS = 64
# Up to here, runs cost little beside the compiles, so the search leaves out fewer.
_QUICK_STEPS = 50_000
_FORMATS_AT_ONCE, _ROOMY_MANTISSA_BITS = 2, 19


@cache
def _plain(exponent_bits: int, mantissa_bits: int) -> Format:
    return Format(f"e{exponent_bits}m{mantissa_bits}")


class Search:
    def __init__(self, trials: Trials, measure: Callable[..., list[Accuracy]], tolerance: float) -> None:
        """It tries only formats that the kernel's types hold."""
        self._is_quick = trials.steps <= _QUICK_STEPS
        self._measure, self._tolerance, self._storage = measure, tolerance, (DOUBLE, *trials.storage)
        self.found: dict[Choice, Accuracy] = {}
        # With no exponent bits a format has no infinity or NaN, and so is not plain.
        self._formats = [
            format
            for exponent_bits in range(1, DOUBLE.exponent_bits + 1)
            for mantissa_bits in range(1, DOUBLE.mantissa_bits + 1)
            if all(kind.holds(format := _plain(exponent_bits, mantissa_bits)) for kind in self._storage)
        ]
        # Variables get those that need no compile of their own, if any do.
        self._shared = {each for each in self._formats if trials.can_share(Choice(each))} or set(
            self._formats
        )

    def _best(self, choices: Sequence[Choice]) -> Choice | None:
        """Of those that meet the tolerance, the one with the least error."""
        # A message or the test for a near miss may want all of a uniform format's error.
        limit = self._tolerance if choices and choices[0].variables else math.inf
        new = [choice for choice in dict.fromkeys(choices) if choice not in self.found]
        self.found.update(zip(new, self._measure(new, limit=limit), strict=True))
        if (least := min((self.found[choice].error for choice in new), default=0)) < 0:
            raise OptionError(f"the metric gave {least:.2e}, which would meet any tolerance; take its abs")
        passing = (choice for choice in choices if self.found[choice].error <= self._tolerance)
        return min(passing, key=lambda choice: self.found[choice].error, default=None)

    def uniform(self) -> Format | None:
        def is_worth_a_run(format: Format) -> bool:
            if format.mantissa_bits <= _SHARED_MANTISSA_BITS or format == DOUBLE:
                return True
            narrower = Choice(_plain(format.exponent_bits, _SHARED_MANTISSA_BITS))
            return self.found[narrower].error <= _NEAR_MISS * max(self._tolerance, DOUBLE.limits.epsilon)

        for _, formats in groupby(sorted(self._formats, key=_width), _width):
            if best := self._best([Choice(format) for format in formats if is_worth_a_run(format)]):
                return best.format
        return None

    def mixed(self, uniform: Format, sizes: Mapping[str, int]) -> list[Choice]:
        """Choices that meet the tolerance, those with the fewest bits first."""
        self._rest, self._sizes = uniform, sizes
        self._by_size = sorted(sizes, key=sizes.__getitem__, reverse=True)
        # Narrow formats share faster code, and are room enough where the uniform one is well within them.
        is_roomy = is_narrow(uniform) and uniform.mantissa_bits <= _ROOMY_MANTISSA_BITS
        self._shared = {each for each in self._shared if is_narrow(each) or not is_roomy}
        widest = max(self._shared, key=lambda format: (format.width, format.exponent_bits))
        starts = [dict.fromkeys(sizes, format) for format in (widest, uniform)]
        if uniform not in self._shared:
            starts[0] = self._within_reach(widest)
        ends = [self._descend(start) for start in starts if self._best([self._choice(start)])]
        return sorted(
            map(self._choice, ends), key=lambda choice: (bits_of(choice, sizes), self.found[choice].error)
        )

    def _within_reach(self, widest: Format) -> Assignment:
        """As many variables as can do with the widest shared format have it, at a compile each."""
        formats = dict.fromkeys(self._sizes, max(self._formats, key=_width))
        for names in (self._by_size, *([name] for name in self._by_size)):
            formats = self._first(formats, names, [widest])
        return formats

    def _choice(self, formats: Assignment) -> Choice:
        return Choice(self._rest, tuple(formats.items()))

    def _descend(self, formats: Assignment) -> Assignment:
        """The largest variables go first, while the smaller are still wide and spend little of the tolerance.

        Those of like size first narrow as one and then in turns, so that none takes the whole of it.
        """
        by_size = [name for name in self._by_size if formats[name] in self._shared]
        for _, members in groupby(by_size, lambda name: self._sizes[name].bit_length() // 2):
            names = list(members)
            formats = self._narrowest(formats, names)
            formats = self._in_turns(formats, names)
            for name in names if len(names) > 1 else ():
                formats = self._narrowest(formats, [name])
        return self._in_turns(formats, by_size)

    def _first(self, formats: Assignment, names: Sequence[str], candidates: Iterable[Format]) -> Assignment:
        """With the first of the candidates that passes for these variables, if one does."""
        options = [formats | dict.fromkeys(names, format) for format in candidates if format in self._shared]
        for start in range(0, len(options), _FORMATS_AT_ONCE):
            some = options[start : start + _FORMATS_AT_ONCE]
            if self._best(list(map(self._choice, some))):
                return next(each for each in some if self._best([self._choice(each)]))
        return formats

    def _bisected(self, formats: Assignment, names: Sequence[str], candidates: list[Format]) -> Assignment:
        """The same in fewer runs, for candidates of rising width. It may pass over a lucky one."""
        if self._is_quick:
            return self._first(formats, names, candidates)
        while candidates:
            cuts = sorted(
                {len(candidates) * part // (_FORMATS_AT_ONCE + 1) for part in range(1, _FORMATS_AT_ONCE + 1)}
            )
            formats = self._first(formats, names, (candidates[cut] for cut in cuts))
            end = next((cut for cut in cuts if candidates[cut] == formats[names[0]]), len(candidates))
            candidates = candidates[max((cut + 1 for cut in cuts if cut < end), default=0) : end]
        return formats

    def _narrowest(self, formats: Assignment, names: Sequence[str]) -> Assignment:
        """Lowers the mantissa bits, and then the exponent bits."""
        format = formats[names[0]]
        narrower = [_plain(format.exponent_bits, bits) for bits in range(1, format.mantissa_bits)]
        formats = self._bisected(formats, names, narrower)
        # With no bit to spare, the smallest loss to underflow would keep every exponent bit in place.
        for spare in (0, 1):
            format = formats[names[0]]
            narrower = [
                _plain(bits, format.mantissa_bits + spare) for bits in range(1, format.exponent_bits - spare)
            ]
            formats = self._bisected(formats, names, narrower)
        return formats

    def _in_turns(self, formats: Assignment, names: Sequence[str]) -> Assignment:
        """Takes a bit from each variable in turn, until none can give one."""
        while names:
            before = formats
            for name in names:
                format = formats[name]
                moves = (
                    (format.exponent_bits + shift, format.mantissa_bits - shift - 1)
                    for shift in (0, -1, -2, 1)
                )
                formats = self._first(formats, [name], (_plain(*move) for move in moves if min(move) > 0))
            moved = [name for name in names if formats[name] != before[name]]
            names = names if moved and self._is_quick else moved
        return formats


def _width(format: Format) -> int:
    return format.width


def bits_of(choice: Choice, sizes: Mapping[str, int]) -> int:
    return sum(format.width * sizes[name] for name, format in choice.variables)
