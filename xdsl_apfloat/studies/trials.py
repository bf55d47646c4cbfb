"""Runs a kernel with many choices of formats, each beside one reference run in a much wider format."""

import math
import secrets
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from xdsl_apfloat.api.program import Function
from xdsl_apfloat.api.settings import Settings
from xdsl_apfloat.errors import CompileError, ExecutionError, OptionError
from xdsl_apfloat.language.plans import Plan, stand_in
from xdsl_apfloat.numerics.formats import DOUBLE, Format
from xdsl_apfloat.numerics.names import MAX_MANTISSA_BITS
from xdsl_apfloat.numerics.rounding import Mode, Rounding
from xdsl_apfloat.rtl.adjustable import can_adjust_to, is_narrow
from xdsl_apfloat.studies import accuracy
from xdsl_apfloat.studies.accuracy import Accuracy, failed
from xdsl_apfloat.studies.adjustable import NotAdjustable
from xdsl_apfloat.studies.budget import SPENT
from xdsl_apfloat.studies.copying import Snapshot, arrays_in
from xdsl_apfloat.studies.instrumented import (
    Instrumented,
    Kernel,
    NotHeld,
    Run,
    decoded,
    name_of,
    settings_of,
)

Metric = Callable[[Any, Any], float]

_REFERENCE_STEPS = 2**32
# A poor format may need more rounds to converge than the reference does.
_STEPS_FACTOR, _EXTRA_STEPS = 10, 100_000


class Choice(NamedTuple):
    format: Format
    """For every op that is not part of an assignment to one of the variables."""
    variables: tuple[tuple[str, Format], ...] = ()

    @property
    def formats(self) -> list[Format]:
        return [self.format, *(format for _, format in self.variables)]


class _Reference(NamedTuple):
    inputs: Snapshot
    result: Any
    changed: dict[int, Any]
    """The arrays and lists that the run changed, by their places in `_mutable_in`."""
    written: frozenset[int]
    """The arrays that any run may change."""
    budget: int


def reference_format(formats: Sequence[Format], may_be_double: bool = True) -> Format:
    """Has at least 2p + 10 bits, and the range of each of these formats."""
    precision = 2 * max(format.precision for format in formats) + 10
    if may_be_double and precision <= DOUBLE.precision and all(format.fits_double for format in formats):
        return DOUBLE
    if precision > MAX_MANTISSA_BITS + 1:
        raise OptionError(f"a reference for these formats would need {precision} bits, and none has so many")
    reach = max(max(format.max_exponent + 1, -format.quantum) for format in formats)
    exponent_bits = min(max(reach.bit_length() + 1, 15), 60)
    # Bits cost little up to the end of a machine word, short of those that rounding needs.
    precision += -(precision + 4) % 64
    return Format(f"e{exponent_bits}m{min(precision - 1, MAX_MANTISSA_BITS)}")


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
        self.kernel, self._metric, self._steps = kernel, metric, steps
        self.settings = replace(settings_of(kernel), format="f64", plan=None, **options)
        if self.settings.rounding == Mode.STOCHASTIC and self.settings.seed is None:
            # An error belongs to one seed.
            self.settings = replace(self.settings, seed=secrets.randbits(63))
        self.sizes: dict[str, int] = {}
        self.storage: set[Format] = set()
        self._forget_code()
        snapshots = [Snapshot(tuple(arguments)) for arguments in input_sets]
        self._refer(snapshots, reference_format(widest), measures)
        is_finite = all(
            accuracy.has_only_finite_numbers((each.result, *each.changed.values()))
            for each in self._references
        )
        if self.reference == DOUBLE and not is_finite:
            self._refer(snapshots, reference_format(widest, may_be_double=False), measures)

    def _forget_code(self) -> None:
        self._lock = threading.Lock()
        self._adjustable: dict[tuple[tuple[str, ...], bool], Instrumented | None] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None, "_adjustable": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget_code()

    def _refer(self, snapshots: list[Snapshot], format: Format, measures: bool) -> None:
        plan = Plan(name_of(self.kernel), is_reference=True, measures=measures)
        settings = Settings(
            format, mode="mem", lowering=self.settings.lowering, engine=self.settings.engine, plan=plan
        )
        code = Instrumented(self.kernel, settings)
        self.reference, self._references = format, list[_Reference]()
        for inputs in snapshots:
            run, arguments = Run(self._steps or _REFERENCE_STEPS), inputs.restore()
            try:
                result = code(run, arguments)
            except ExecutionError as error:
                if error.message == SPENT:
                    error.message = (
                        f"the reference run, in {format}, has not ended after {run.budget:,} steps"
                    )
                    error.message += "; if it does end, give it more `steps`"
                raise
            # Compiled Python may take a heap before its arrays.
            writes = run.writes[len(run.writes) - len(list(arrays_in(arguments))) :]
            written = frozenset(index for index, may_write in enumerate(writes) if may_write)
            budget = self._steps or _STEPS_FACTOR * run.steps + _EXTRA_STEPS
            changed = self._changes(inputs, arguments, written)
            if result is None and not written and not changed:
                raise OptionError(
                    f"{name_of(self.kernel)} returns nothing and writes nothing, so it has no error"
                )
            self._references.append(_Reference(inputs, self._decoded(result), changed, written, budget))
            self.sizes |= {name: max(size, self.sizes.get(name, 0)) for name, size in run.sizes.items()}
            self.storage = run.storage if isinstance(self.kernel, Function) else set()

    def is_adjustable(self, choice: Choice) -> bool:
        """Whether it can share a compile with others, as far as can be told before that compile."""
        settings = self.settings
        if settings.lowering != "auto":
            return False
        # In `mem` mode, Python's lists are rounded before the compiled code starts.
        if settings.mode == "mem" and any(_lists_in(each.inputs.restore(())) for each in self._references):
            return False
        rounding = Rounding(Mode(settings.rounding), settings.flush)
        return all(
            can_adjust_to(format, rounding) and all(kind.holds(format) for kind in self.storage)
            for format in choice.formats
        )

    def measure(self, choice: Choice, input_sets: Sequence[int] = (0,)) -> Accuracy:
        """The worst over these input sets."""
        narrow = self.settings.rounding == Mode.TO_NEAREST_EVEN and all(map(is_narrow, choice.formats))
        key = tuple(name for name, _ in choice.variables), narrow
        try:
            if self.is_adjustable(choice) and (code := self._shared_code(*key)):
                return self._worst(code, choice.formats, input_sets)
        except NotHeld:
            pass
        except (NotAdjustable, CompileError):
            self._adjustable[key] = None
        return self.measure_alone(choice, input_sets)

    def measure_alone(self, choice: Choice, input_sets: Sequence[int]) -> Accuracy:
        """With a compile for this choice only."""
        settings = settings_for(self.kernel, self.settings, choice)
        # Where its types cannot hold the format, a kernel gets those of `mem` mode.
        for mode in ["mem"] if not choice.format.fits_double else dict.fromkeys([settings.mode, "mem"]):
            try:
                return self._worst(Instrumented(self.kernel, replace(settings, mode=mode)), (), input_sets)
            except CompileError as error:
                refusal = error
        return failed(f"cannot compile: {refusal.message}")

    def _shared_code(self, names: tuple[str, ...], narrow: bool) -> Instrumented | None:
        with self._lock:
            if (names, narrow) not in self._adjustable:
                variables = tuple((name, stand_in(slot)) for slot, name in enumerate(names, 1))
                settings = settings_for(self.kernel, self.settings, Choice(stand_in(0), variables))
                self._adjustable[names, narrow] = Instrumented(self.kernel, settings, len(names) + 1, narrow)
            return self._adjustable[names, narrow]

    def _worst(self, code: Instrumented, formats: Sequence[Format], input_sets: Sequence[int]) -> Accuracy:
        worst = Accuracy(0.0)
        for reference in (self._references[index] for index in input_sets):
            worst = max(
                worst,
                self._attempt(code, Run(reference.budget, formats), reference),
                key=lambda each: each.error,
            )
            if worst.reason:
                break
        return worst

    def _attempt(self, code: Instrumented, run: Run, reference: _Reference) -> Accuracy:
        arguments = reference.inputs.restore(reference.written)
        try:
            result = self._decoded(code(run, arguments))
        except (NotAdjustable, CompileError):
            raise
        except Exception as error:
            return failed(_describe(error, run))
        changed = self._changes(reference.inputs, arguments, reference.written)
        places = sorted({*changed, *reference.changed, *(reference.written if self._metric else ())})
        before = self._mutable_in(reference.inputs.restore(())) if places else []
        outputs, wanted = (
            _outputs(returned, [changes.get(place, before[place]) for place in places])
            for returned, changes in ((result, changed), (reference.result, reference.changed))
        )
        if self._metric is None:
            return accuracy.normwise_error(outputs, wanted)
        with np.errstate(all="ignore"):
            score = float(
                self._metric(
                    outputs, accuracy.as_floats(wanted) if accuracy.has_only_doubles(outputs) else wanted
                )
            )
        return Accuracy(score) if math.isfinite(score) else failed(f"the metric is {score}")

    def _changes(
        self, inputs: Snapshot, arguments: tuple[Any, ...], written: frozenset[int]
    ) -> dict[int, Any]:
        pairs = zip(self._mutable_in(inputs.restore(())), self._mutable_in(arguments), strict=True)
        return {
            place: after
            for place, (before, after) in enumerate(pairs)
            if (
                before != after
                if isinstance(after, list)
                else place in written and not np.array_equal(before, after, after.dtype.kind == "f")
            )
        }

    def _mutable_in(self, arguments: tuple[Any, ...]) -> list[Any]:
        """The arrays, and then the lists."""
        if isinstance(self.kernel, Function):
            return list(arrays_in(tuple(map(decoded, arguments, self.kernel.parameter_types))))
        return [*arrays_in(arguments), *_lists_in(arguments)]

    def _decoded(self, result: Any) -> Any:
        if not isinstance(self.kernel, Function) or result is None:
            return result
        kinds = self.kernel.result_types
        return tuple(map(decoded, result, kinds)) if len(kinds) > 1 else decoded(result, kinds[0])


def _lists_in(arguments: tuple[Any, ...]) -> list[list[Any]]:
    nested = [each for value in arguments if isinstance(value, tuple) for each in _lists_in(value)]
    return [value for value in arguments if isinstance(value, list)] + nested


def _outputs(result: Any, written: list[Any]) -> Any:
    parts = written if result is None and written else [result, *written]
    return parts[0] if len(parts) == 1 else tuple(parts)


def _describe(error: Exception, run: Run) -> str:
    position = getattr(error, "position", None)
    where = f" at line {position.line}" if position else ""
    if isinstance(error, ExecutionError):
        return (
            f"the loop{where} has not ended after {run.budget:,} steps"
            if error.message == SPENT
            else error.message + where
        )
    return f"{type(error).__name__}{where}" + (f": {error}" if str(error) else "")
