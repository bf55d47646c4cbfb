"""`ap.compile`."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from xdsl_apfloat.api.outlines import Outline, module_from, outline_of
from xdsl_apfloat.api.program import Program
from xdsl_apfloat.api.settings import Settings
from xdsl_apfloat.errors import quoting
from xdsl_apfloat.frontend.mlir import parse_mlir, read_source, verify
from xdsl_apfloat.frontend.python.files import PythonFile
from xdsl_apfloat.lowering.link import link
from xdsl_apfloat.lowering.lower import lower_to_floats
from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.transforms.op_mode import emulate_small_floats

_TEXT_NAME = "<string>"


def compile(
    source: str | os.PathLike[str] | ModuleOp,
    format: str | Format | None = None,
    engine: str = "jit",
    lowering: str = "auto",
    *,
    rounding: str = "to_nearest_even",
    flush: bool = False,
    saturate: bool = False,
    seed: int | None = None,
    mode: str = "op",
    checked: bool = False,
    libraries: Sequence[object] = (),
) -> Mapping[str, Callable[..., Any]]:
    """Compiles MLIR text, a `.mlir` or `.py` file, or a module, which is left unchanged.

    With a `format`, its float ops are moved to that format, as by `apfloat-truncate`. `engine` is "jit" or
    "interpreter", and `lowering` is "auto" or "integer"; all give the same bits. With `checked`, the JIT
    raises `ExecutionError` on an access out of bounds, as the interpreter always does. `libraries` are
    Python modules whose runtime functions give bodies to the functions that MLIR only declares.
    """
    settings = Settings(format, rounding, flush, saturate, mode, lowering, engine, seed)
    if isinstance(source, os.PathLike) and (path := Path(source)).suffix.lower() == ".py":
        from xdsl_apfloat.api.jitting import PythonProgram

        return PythonProgram(PythonFile(read_source(path), str(path)), settings)
    name, text = _TEXT_NAME, source if isinstance(source, str) else ""
    if isinstance(source, os.PathLike):
        name, text = os.fspath(source), read_source(Path(source))
    elif isinstance(source, ModuleOp):
        verify(source)
    elif not isinstance(source, str):
        raise TypeError(f"expected MLIR text, a Path or a ModuleOp, not {type(source).__name__}")
    elif source.endswith((".mlir", ".py")) and "\n" not in source:
        raise TypeError(f"a string is MLIR text; to compile the file, pass Path({source!r})")
    outline = outline_of(source) if isinstance(source, ModuleOp) else None
    return Origin(name, text, outline, tuple(libraries), settings, checked).compile()


@dataclass(frozen=True)
class Origin:
    """What a program was compiled from, so that a study or another process can compile it again."""

    name: str
    text: str
    outline: Outline | None
    libraries: tuple[object, ...]
    settings: Settings
    checked: bool

    def __reduce__(self) -> tuple[Any, ...]:
        from xdsl_apfloat.api.pickling import Shipped

        # A library is a module, which only cloudpickle takes.
        return Origin, (
            self.name,
            self.text,
            self.outline,
            Shipped(self.libraries),
            self.settings,
            self.checked,
        )

    def compile(self) -> Program:
        with quoting(self.name, self.text):
            program = Program(
                self.prepare(self.settings), self.settings.engine, self.settings.lowering, self.checked
            )
        program.remember(self)
        return program

    def prepare(self, settings: Settings) -> ModuleOp:
        """A new module, in which the `apfloat` dialect is the last of ours."""
        module = module_from(self.outline) if self.outline else parse_mlir(self.text, self.name)
        for library in self.libraries:
            link(module, vars(library))
        if truncation := settings.truncation():
            truncation.apply(Context(), module)
        lower_to_floats(module)
        emulate_small_floats(module)
        return module
