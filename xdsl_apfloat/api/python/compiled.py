"""One Python function, compiled for one combination of argument types."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from types import CodeType, TracebackType
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp, UnitAttr, i64

from xdsl_apfloat.api import rounding
from xdsl_apfloat.api.python import arguments
from xdsl_apfloat.api.python.heap import Heap
from xdsl_apfloat.api.python.results import Results, can_return
from xdsl_apfloat.api.python.shadows import ShadowCopies
from xdsl_apfloat.dialects import variant
from xdsl_apfloat.dialects.pydm.control import Options
from xdsl_apfloat.errors import CompileError, ExecutionError, Position
from xdsl_apfloat.frontend.python.importer import Importer
from xdsl_apfloat.frontend.python.names import Decorated
from xdsl_apfloat.lowering.python.arrays import NeedsShadows
from xdsl_apfloat.lowering.python.calls import Function
from xdsl_apfloat.lowering.python.frame import Precision
from xdsl_apfloat.lowering.python.kinds import NONE, Known, Record, Type
from xdsl_apfloat.lowering.python.specializer import Passed, Specializer
from xdsl_apfloat.lowering.variants import CALLER_OWNS_HEAP
from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.rtl.heap import EXHAUSTED
from xdsl_apfloat.targets.walker.writer import TOO_DEEP
from xdsl_apfloat.transforms.moving import for_operands

Build = Callable[[ModuleOp, str], Any]
"""Takes a specialized module the rest of the way, and gives its function of that name."""

_ENGINE_FAILURES = {EXHAUSTED: MemoryError, TOO_DEEP: RecursionError}


class Compiled:
    def __init__(self, function: object, types: Sequence[Type], options: Options, build: Build) -> None:
        self._memory = (Precision().within(options) if options else Precision()).memory
        self._types, self._shadowed = list(types), list[int]()
        try:
            self._compile(function, options, build)
        except NeedsShadows:
            self._types = [self._with_shadows(type) for type in types]
            parts = [leaf for type in self._types for leaf in _leaves(type) for _ in leaf.parts]
            self._shadowed = [
                i
                for i, part in enumerate(parts)
                if isinstance(part, Passed) and part.array and part.array.shadow
            ]
            self._compile(function, options, build)

    def _with_shadows(self, type: Type) -> Type:
        if isinstance(type, Record):
            return replace(type, items=tuple(map(self._with_shadows, type.items)))
        format = self._memory and self._memory.format
        if not (format and isinstance(type, Passed) and type.array and type.array.dtype.startswith("float")):
            return type
        if Format(type.array.dtype).holds(format):
            return type
        return arguments.array_type(
            np.dtype(type.array.dtype), type.array.rank, "any", type.is_writable, format
        )

    def _compile(self, function: object, options: Options, build: Build) -> None:
        importer = Importer()
        entry = importer.add_entry(function, options)

        def resolved(type: Type) -> Type:
            if isinstance(type, Record):
                return replace(type, items=tuple(map(resolved, type.items)))
            if isinstance(type, Known) and isinstance(type.value, Decorated):
                return Known(Function(importer.add(type.value.function), tuple(type.value.options.items())))
            return type

        parameters = list(map(resolved, self._types))
        specializer = Specializer(importer.module)
        made = specializer.entry(entry, parameters, i64)
        self._result, self._failures = made.result or NONE, specializer.failures
        self._parcel_types = specializer.parcel_types
        if not can_return(self._result):
            raise CompileError(f"a {self._result} cannot be returned from compiled code", entry)
        assert made.op is not None
        made.op.attributes[CALLER_OWNS_HEAP] = UnitAttr()
        specializer.link()
        self._name, self._function = made.symbol, build(importer.module, made.symbol)
        self._takes_heap = len(self._function.parameter_types) > sum(len(type.parts) for type in parameters)
        reads_heap = variant.VALUE in self._result.parts
        self._needs_heap = self._takes_heap or reads_heap or any(map(arguments.uses_heap, parameters))

    def __call__(self, values: Sequence[Any]) -> Any:
        heap = self._new_heap() if self._needs_heap else None
        try:
            parts: list[Any] = []
            for value, type in zip(values, self._types, strict=True):
                arguments.flatten(value, type, heap, parts)
            shadows = self._replace_by_shadows(parts) if self._shadowed else None
            results = Results(heap, values, parts, shadows, self._parcel_types)
            try:
                returned = (
                    self._function(heap.bytes, *parts)
                    if heap and self._takes_heap
                    else self._function(*parts)
                )
            except ExecutionError as error:
                if error.message not in _ENGINE_FAILURES:
                    raise
                raise _ENGINE_FAILURES[error.message](error.message) from None
            finally:
                if shadows:
                    shadows.write_back()
                if heap:
                    heap.open_parcel = results.open_parcel if self._parcel_types else tuple
                    heap.write_back()
            remaining = iter(returned if isinstance(returned, tuple) else (returned,))
            if failure := next(remaining):
                raise self._exception(failure)
            return results.read(self._result, remaining)
        finally:
            if heap:
                heap.release()

    def _new_heap(self) -> Heap:
        memory = self._memory
        if memory is None or memory.format is None or not memory.format.fits_double:
            return Heap(None)
        return Heap(
            partial(
                rounding.round,
                format=memory.format,
                flush=memory.rounding.flush,
                saturate=memory.rounding.saturate,
            )
        )

    def _replace_by_shadows(self, parts: list[Any]) -> ShadowCopies:
        assert self._memory is not None
        assert self._memory.format is not None
        shadows = ShadowCopies(
            [parts[i] for i in self._shadowed], self._memory.format, for_operands(self._memory.rounding)
        )
        for i in self._shadowed:
            parts[i] = shadows.shadow_of(parts[i])
        return shadows

    def _exception(self, failure: int) -> Exception:
        kind, message, position = self._failures.decode(failure)
        exception = kind(message) if message else kind()
        if position:
            exception.add_note(f"raised in compiled code, at {position}")
            exception.__dict__["position"] = position
            exception.__traceback__ = _traceback_at(position, self._name)
        return exception


def _leaves(type: Type) -> list[Type]:
    return [leaf for item in type.items for leaf in _leaves(item)] if isinstance(type, Record) else [type]


def _traceback_at(position: Position, name: str) -> TracebackType | None:
    """A frame at that line, so that tracebacks and debuggers show it as they would in CPython."""
    code: CodeType = compile("\n" * (position.line - 1) + "raise LookupError", position.file, "exec")
    try:
        exec(code.replace(co_name=f"compiled {name}"), {})
    except LookupError as error:
        return error.__traceback__ and error.__traceback__.tb_next
    return None
