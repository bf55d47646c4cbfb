"""`ap.explain`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from xdsl_apfloat.api.jitting import JitFunction, jit
from xdsl_apfloat.api.program import Function, Program
from xdsl_apfloat.api.settings import Settings
from xdsl_apfloat.errors import OptionError, quoting
from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.rtl.shadow_memory import entry_words
from xdsl_apfloat.studies.copying import copies_of
from xdsl_apfloat.studies.explain.instrument import Instrumenter
from xdsl_apfloat.studies.explain.probes import Count, Error
from xdsl_apfloat.studies.explain.report import LineReport, Report

# The system gives the table pages only as they are touched.
_ENTRIES = 1 << 26


def explain(
    function: Callable[..., Any], /, *arguments: Any, format: str | Format | None = None, **options: Any
) -> Report:
    """Runs a function in a format, on copies of the arguments, and reports on each of its lines.

    The function is plain Python, or under `ap.jit`, or from `ap.compile`. The options are those of `ap.jit`,
    and by default the function's own.
    """
    changes: dict[str, Any] = options | ({"format": format} if format else {})
    if isinstance(function, Function) and (origin := function.origin):
        watched = _Watched(replace(origin.settings, **changes), checked=True)
        with quoting(origin.name, origin.text):
            result = watched.build(origin.prepare(watched.settings), function.name)(*copies_of(arguments))
        return watched.report(function.name, result, {origin.name: origin.text} if origin.text else {})
    kernel = function if isinstance(function, JitFunction) else jit(function)
    # Compiled Python checks its own indices.
    watched = _Watched(replace(kernel.settings, **changes), checked=False)
    result = kernel.rebuilt(watched.settings, watched.build)(*copies_of(arguments))
    return watched.report(kernel.__name__, result, {})


class _Watched:
    """An instrumented function, which supplies the extra arguments itself."""

    def __init__(self, settings: Settings, checked: bool) -> None:
        if settings.format is None:
            raise OptionError('name the format to explain, as in format="e5m10" or format="f64"')
        self.settings, self._format, self._checked = settings, Format(settings.format), checked

    def build(self, module: ModuleOp, name: str) -> Any:
        instrumenter = Instrumenter(module)
        instrumenter.apply(name)
        self._shadow, self._lines = instrumenter.format, instrumenter.lines
        self._counts = np.zeros((len(self._lines), len(Count)), np.int64)
        self._errors = np.zeros((len(self._lines), len(Error)))
        table = np.zeros(_ENTRIES * entry_words(self._shadow.width), np.int64)
        self._context = self._counts, self._errors, table, _ENTRIES, 0
        self._function = Program(module, self.settings.engine, self.settings.lowering, self._checked)[name]
        self.parameter_types = self._function.parameter_types[: -len(self._context)]
        return self

    def __call__(self, *arguments: Any) -> Any:
        if len(arguments) != len(self.parameter_types):
            raise TypeError(
                f"@{self._function.name} takes {len(self.parameter_types)} argument(s), not {len(arguments)}"
            )
        return self._function(*arguments, *self._context)

    def report(self, name: str, result: Any, sources: dict[str, str]) -> Report:
        lines = [
            LineReport(*place, *self._counts[row].tolist(), *self._errors[row].tolist())
            for place, row in self._lines.items()
            if row and (self._counts[row].any() or self._errors[row, Error.LOCAL])
        ]
        lines.sort(key=lambda line: (-line.local_error, -line.flipped, line.file, line.line))
        return Report(name, self._format, self._shadow, lines, result, sources)
