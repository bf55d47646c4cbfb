"""Runs a kernel with many choices of formats, and compiles it as seldom as it can."""

import math
import secrets
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from xdsl_apfloat.api.program import Function
from xdsl_apfloat.api.settings import Settings
from xdsl_apfloat.errors import CompileError, OptionError
from xdsl_apfloat.language.plans import Plan, stand_in
from xdsl_apfloat.numerics.formats import DOUBLE, Format
from xdsl_apfloat.numerics.rounding import Mode, Rounding
from xdsl_apfloat.rtl.adjustable import can_adjust_to, is_narrow
from xdsl_apfloat.studies.accuracy import Accuracy, failed
from xdsl_apfloat.studies.adjustable import NotAdjustable
from xdsl_apfloat.studies.copying import Snapshot
from xdsl_apfloat.studies.instrumented import Instrumented, Kernel, NotThisFormat, name_of, settings_of
from xdsl_apfloat.studies.reference import Metric, Reference, reference_format

# Code for narrow formats alone is twice as fast, which repays its compile from about this many steps a run.
_LONG_RUN = 200_000


class Choice(NamedTuple):
    format: Format
    """For every op that is not part of an assignment to one of the variables."""
    variables: tuple[tuple[str, Format], ...] = ()

    @property
    def formats(self) -> list[Format]:
        return [self.format, *(format for _, format in self.variables)]


def settings_for(kernel: Kernel, base: Settings, choice: Choice) -> Settings:
    variables = tuple((name, str(format)) for name, format in choice.variables)
    return replace(
        base, format=str(choice.format), plan=Plan(name_of(kernel), variables) if variables else None
    )


class Trials:
    """It pickles, and may be used from several threads."""

    def __init__(
        self,
        kernel: Kernel,
        options: dict[str, Any],
        input_sets: Sequence[tuple[Any, ...]],
        widest: Sequence[Format],
        metric: Metric | None = None,
        steps: int | None = None,
        measures: bool = False,
    ) -> None:
        """Makes the reference runs. With `measures`, they also find the variables and their sizes."""
        if "format" in options:
            raise TypeError("a study chooses the format itself; leave `format` out")
        if steps is not None and not 0 < steps < 2**63:
            raise OptionError(f"steps must be from 1 to 2^63 - 1, not {steps}")
        self.kernel, self._metric = kernel, metric
        self.settings = settings = replace(settings_of(kernel), format="f64", plan=None, **options)
        if settings.seed is None and settings.rounding == Mode.STOCHASTIC:
            # An error belongs to one seed.
            self.settings = replace(settings, seed=secrets.randbits(63))
        snapshots = [Snapshot(arguments) for arguments in input_sets]
        plan = Plan(name_of(kernel), is_reference=True, measures=measures)
        # What overflows a double may still be finite.
        for self.reference in dict.fromkeys([reference_format(widest), reference_format(widest, False)]):
            wide = Settings(self.reference, mode="mem", lowering=settings.lowering, engine=settings.engine)
            code = Instrumented(kernel, replace(wide, seed=self.settings.seed, plan=plan))
            self._references = [Reference(kernel, code, inputs, steps) for inputs in snapshots]
            if self.reference != DOUBLE or all(each.is_finite for each in self._references):
                break
        runs = [reference.run for reference in self._references]
        names = dict.fromkeys(name for run in runs for name in run.sizes)
        self.sizes = {name: max(run.sizes.get(name, 0) for run in runs) for name in names}
        self.storage = runs[0].storage if isinstance(kernel, Function) else set()
        self.steps = sum(run.steps for run in runs)
        self._forget_code()

    def _forget_code(self) -> None:
        self._lock, self._own_code = threading.Lock(), lru_cache(1)(Instrumented)
        self._shared: dict[tuple[tuple[str, ...], bool], Instrumented | None] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | dict.fromkeys(["_lock", "_own_code", "_shared"])

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget_code()

    def is_adjustable(self, choice: Choice) -> bool:
        """Whether it can share a compile with others, as far as can be told before that compile."""
        settings = self.settings
        # In `mem` mode, Python's lists are rounded before the compiled code starts.
        if settings.lowering != "auto" or (
            settings.mode == "mem" and any(each.has_lists for each in self._references)
        ):
            return False
        rounding = Rounding(Mode(settings.rounding), settings.flush)
        return all(
            can_adjust_to(format, rounding) and all(kind.holds(format) for kind in self.storage)
            for format in choice.formats
        )

    def measure(self, choice: Choice, input_sets: Sequence[int] = (0,), limit: float = math.inf) -> Accuracy:
        """The worst over these input sets, or the first error that is beyond the limit."""
        narrow = self.settings.rounding == Mode.TO_NEAREST_EVEN and all(map(is_narrow, choice.formats))
        key = (
            tuple(name for name, _ in choice.variables),
            narrow and (self.steps > _LONG_RUN or bool(choice.variables)),
        )
        try:
            if self.is_adjustable(choice) and (code := self._shared_code(*key)):
                return self._worst(code, choice.formats, input_sets, limit)
        except NotThisFormat:
            pass
        except (NotAdjustable, CompileError):
            self._shared[key] = None
        return self.measure_alone(choice, input_sets)

    def measure_alone(self, choice: Choice, input_sets: Sequence[int]) -> Accuracy:
        """With a compile for this choice only."""
        settings = settings_for(self.kernel, self.settings, choice)
        # Where its types cannot hold the format, a kernel gets those of `mem` mode.
        for mode in dict.fromkeys([settings.mode, "mem"]) if choice.format.fits_double else ["mem"]:
            try:
                return self._worst(self._own_code(self.kernel, replace(settings, mode=mode)), (), input_sets)
            except CompileError as error:
                refusal = error
        return failed(f"cannot compile: {refusal.message}")

    def _shared_code(self, names: tuple[str, ...], narrow: bool) -> Instrumented | None:
        with self._lock:
            if (names, narrow) not in self._shared:
                variables = tuple((name, stand_in(slot)) for slot, name in enumerate(names, 1))
                settings = settings_for(self.kernel, self.settings, Choice(stand_in(0), variables))
                self._shared[names, narrow] = Instrumented(self.kernel, settings, len(names) + 1, narrow)
            return self._shared[names, narrow]

    def _worst(
        self,
        code: Instrumented,
        formats: Sequence[Format],
        input_sets: Sequence[int],
        limit: float = math.inf,
    ) -> Accuracy:
        found = []
        for index in input_sets:
            found.append(self._references[index].judge(code, formats, self._metric))
            if found[-1].reason or found[-1].error > limit:
                break
        return max(found, key=lambda each: each.error)
