"""`ap.compile`."""

import os
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from xdsl_apfloat.api.program import Program
from xdsl_apfloat.errors import OptionError, quoting
from xdsl_apfloat.frontend.mlir import parse_mlir, read_mlir, verify
from xdsl_apfloat.lowering.lower import LowerPass
from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.transforms.op_mode import emulate_small_floats
from xdsl_apfloat.transforms.truncate import TruncatePass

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
) -> Program:
    """Compiles MLIR text, a file or a module, which is left unchanged.

    With a `format`, its float ops are moved to that format, as by `apfloat-truncate`. `engine` is "jit" or
    "interpreter", and `lowering` is "auto" or "integer"; all give the same bits. With `checked`, the JIT
    raises `ExecutionError` on an access out of bounds, as the interpreter always does.
    """
    LowerPass(lowering)
    if format is None and (rounding != "to_nearest_even" or flush or saturate or mode != "op"):
        raise OptionError("rounding, flush, saturate and mode apply to a format; name one, such as f64")
    truncation = None if format is None else TruncatePass(str(format), mode, rounding, flush, saturate)
    with quoting(_TEXT_NAME, source if isinstance(source, str) else ""):
        module = _module_of(source)
        if truncation:
            truncation.apply(Context(), module)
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
    if source.endswith(".mlir") and "\n" not in source:
        raise TypeError(f"a string is MLIR text; to compile the file, pass Path({source!r})")
    return parse_mlir(source, _TEXT_NAME)
