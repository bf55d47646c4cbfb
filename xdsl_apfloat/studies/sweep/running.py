"""`ap.sweep`."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from numbers import Integral
from typing import Any

from xdsl_apfloat.errors import OptionError
from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.studies.kernels import as_kernel, name_of
from xdsl_apfloat.studies.reference import Metric
from xdsl_apfloat.studies.sweep.table import Row, Sweep
from xdsl_apfloat.studies.trials import Choice, Trials
from xdsl_apfloat.studies.workers import working_on

_USUAL_FORMATS = ("e4m3fn", "e5m2", "bf16", "f16", "tf32", "f32", "f64")
_USUAL_EXPONENT_BITS, _USUAL_MANTISSA_BITS = range(2, 12), range(1, 24)


def sweep(
    function: Callable[..., Any],
    /,
    *arguments: Any,
    formats: Iterable[str | Format] | str | None = None,
    exponent_bits: Iterable[int] | int | None = None,
    mantissa_bits: Iterable[int] | int | None = None,
    metric: Metric | None = None,
    steps: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Sweep:
    """Runs a function in each format, on copies of the arguments, and gives a row for each, in order.

    The formats are those of `formats`, and then the plain ones with these exponent and mantissa bits. The
    error is normwise and relative to a much wider run, or else `metric(outputs, reference)`. A run stops
    after `steps` rounds of loops. The options are those of `ap.jit`, and by default the function's own.
    """
    chosen = formats_of(formats, exponent_bits, mantissa_bits)
    trials = Trials(as_kernel(function), options, [arguments], chosen, metric, steps)
    name = name_of(trials.kernel)
    with working_on(trials, executor, progress, f"sweeping {name}", len(chosen)) as workers:
        found = workers.measure([Choice(format) for format in chosen])
    return Sweep(
        name, trials.reference, [Row(format, *each) for format, each in zip(chosen, found, strict=True)]
    )


def formats_of(
    names: Iterable[str | Format] | str | None,
    exponent_bits: Iterable[int] | int | None,
    mantissa_bits: Iterable[int] | int | None,
) -> list[Format]:
    has_grid = exponent_bits is not None or mantissa_bits is not None
    if names is None:
        names = () if has_grid else _USUAL_FORMATS
    names = [names] if isinstance(names, str | Format) else list(names)
    if has_grid:
        rows, columns = (
            _counts(exponent_bits, _USUAL_EXPONENT_BITS),
            _counts(mantissa_bits, _USUAL_MANTISSA_BITS),
        )
        names = [*names, *(f"e{row}m{column}" for row in rows for column in columns)]
    if not names:
        raise OptionError("there is no format to sweep")
    try:
        return list(map(Format, names))
    except ValueError as error:
        raise OptionError(str(error)) from None


def _counts(given: Iterable[int] | int | None, usual: range) -> list[int]:
    counts = list(usual if given is None else given if isinstance(given, Iterable) else [given])
    if not all(isinstance(count, Integral) for count in counts):
        raise TypeError(f"bits are counted by an int, or by several as in range(2, 12), not by {given!r}")
    return counts
