"""A call of a compiled function, from the words of a command line to its printed results."""

import argparse
import json
import re
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from xdsl_apfloat.api.compiling import compile
from xdsl_apfloat.api.program import Function
from xdsl_apfloat.errors import CompileError, ExecutionError, OptionError
from xdsl_apfloat.tools import values
from xdsl_apfloat.tools.command import Command
from xdsl_apfloat.tools.output import writing


class Call:
    def __init__(self, options: argparse.Namespace, command: Command) -> None:
        self._options, self._command = options, command
        self._function = self._compile()
        self._arguments = self._read_arguments()
        self._arrays = {i: each for i, each in enumerate(self._arguments) if isinstance(each, np.ndarray)}
        self._results: tuple[Any, ...] = ()
        self._changed: list[int] = []

    def run(self) -> None:
        before = {index: array.tobytes() for index, array in self._arrays.items()}
        try:
            with _interruptible():
                returned = self._function(*self._arguments)
        except (TypeError, OverflowError, MemoryError) as error:
            if match := re.match(r"argument (\d+) of ", str(error)):
                raise self._wrong_argument(int(match[1]) - 1, str(error)) from None
            if isinstance(error, TypeError):
                raise
            raise ExecutionError(str(error) or "out of memory", self._function.position) from None
        count = len(self._function.result_types)
        self._results = returned if count > 1 else (returned,) * count
        self._changed = [index for index, array in self._arrays.items() if array.tobytes() != before[index]]

    def report(self) -> None:
        as_json, parameter_types = self._options.json, self._function.parameter_types
        typed_results = list(zip(self._results, self._function.result_types, strict=True))
        results = [values.show(result, type, as_json) for result, type in typed_results]
        arrays = {
            f"argument{index + 1}": values.show(self._arrays[index], parameter_types[index], as_json)
            for index in ([] if self._options.save else self._changed)
        }
        if as_json:
            print(json.dumps({"results": results, "changed": arrays}, allow_nan=False))
        else:
            for line in (*results, *(f"{name} = {text}" for name, text in arrays.items())):
                print(line)
        if self._options.save:
            named = {f"argument{i + 1}": (array, parameter_types[i]) for i, array in self._arrays.items()}
            named |= {f"result{i + 1}": pair for i, pair in enumerate(typed_results)}
            saved: dict[str, Any] = {
                name: values.to_save(*pair) for name, pair in named.items() if isinstance(pair[0], np.ndarray)
            }
            with writing(self._options.save, self._command) as file:
                np.savez(file, **saved)

    def _compile(self) -> Function:
        options = self._options
        try:
            program = compile(
                Path(options.file),
                format=options.format,
                engine=options.engine,
                lowering=options.lowering,
                rounding=options.rounding,
                flush=options.flush,
                saturate=options.saturate,
                mode=options.mode,
                checked=not options.unchecked,
            )
        except CompileError as error:
            word = options.format if isinstance(error, OptionError) else options.file
            error.position = error.position or self._command.position(word)
            raise
        try:
            return program[options.function.removeprefix("@")]
        except KeyError as error:
            raise self._command.mistake(error.args[0], options.function) from None

    def _read_arguments(self) -> list[Any]:
        name, types, words = self._function.name, self._function.parameter_types, self._options.values
        if len(words) != len(types):
            message = (
                f"@{name} takes {len(types)} argument(s) ({', '.join(map(str, types))}), not {len(words)}"
            )
            if any(word.count("[") != word.count("]") for word in words):
                message += "; put quotes around a list that has spaces in it"
            raise self._wrong_argument(len(types), message)
        arguments = []
        for index, (word, type) in enumerate(zip(words, types, strict=True)):
            try:
                arguments.append(values.read(word, type))
            except (ValueError, OverflowError) as error:
                raise self._wrong_argument(
                    index, f"argument {index + 1} of @{name} ({type}): {error}"
                ) from None
        return arguments

    def _wrong_argument(self, index: int, message: str) -> CompileError:
        words = self._options.values
        word = words[index] if index < len(words) else None
        position = self._command.position(word, skip=words[:index].count(word))
        return CompileError(message, position, [("the function is here", self._function.position)])


@contextmanager
def _interruptible() -> Iterator[None]:
    """Python handles Ctrl-C only once native code has returned, so meanwhile the system ends the process."""
    is_ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not is_ours or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
