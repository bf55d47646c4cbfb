"""`ap.compile`."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from xdsl_apfloat.api.program import Program
from xdsl_apfloat.api.settings import Settings
from xdsl_apfloat.errors import quoting
from xdsl_apfloat.frontend.mlir import parse_mlir, read_mlir, read_source, verify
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
    settings = Settings(format, rounding, flush, saturate, mode, lowering, engine)
    if isinstance(source, os.PathLike) and (path := Path(source)).suffix.lower() == ".py":
        from xdsl_apfloat.api.jitting import PythonProgram

        return PythonProgram(PythonFile(read_source(path), str(path)), settings)
    with quoting(_TEXT_NAME, source if isinstance(source, str) else ""):
        module = _module_of(source)
        for library in libraries:
            link(module, vars(library))
        if truncation := settings.truncation():
            truncation.apply(Context(), module)
        lower_to_floats(module)
        emulate_small_floats(module)
        return Program(module, engine, lowering, checked=checked)


def _module_of(source: object) -> ModuleOp:
    if isinstance(source, ModuleOp):
        verify(source)
        return source.clone()
    if isinstance(source, os.PathLike):
        return read_mlir(Path(source))
    if not isinstance(source, str):
        raise TypeError(f"expected MLIR text, a Path or a ModuleOp, not {type(source).__name__}")
    if source.endswith((".mlir", ".py")) and "\n" not in source:
        raise TypeError(f"a string is MLIR text; to compile the file, pass Path({source!r})")
    return parse_mlir(source, _TEXT_NAME)
