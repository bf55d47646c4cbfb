"""What the names around a function stand for at compile time, given the live function object."""

import ast
import builtins
import inspect
import linecache
import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

from xdsl_apfloat.dialects.pydm.control import Options
from xdsl_apfloat.errors import CompileError, Position

PACKAGE = "xdsl_apfloat"
_KNOWN_MODULES = ("builtins", "math", "operator", "numpy", PACKAGE)
_OUR_LANGUAGE = (f"{PACKAGE}.language.dynamic", f"{PACKAGE}.language.scopes")
_CONSTANTS = {f"math.{name}": getattr(math, name) for name in ("pi", "e", "tau", "inf", "nan")}
_CONSTANTS |= {f"numpy.{name}": getattr(math, name) for name in ("pi", "e", "inf", "nan")}
_CONSTANTS |= {"numpy.newaxis": None}


class Refusal(Exception):
    """Something that cannot be imported. The importer adds the position."""


@dataclass(frozen=True)
class External:
    """A module, function or class that the compiler knows by its path, such as `numpy.zeros`."""

    path: str


def external(path: str) -> object:
    path = path.removeprefix("builtins.").replace(f"{PACKAGE}.language.scopes.", f"{PACKAGE}.")
    return _CONSTANTS.get(path, External(path))


@dataclass(eq=False)
class Definition:
    """A function's source, and what its names mean."""

    tree: ast.FunctionDef | ast.Lambda
    file: str
    lines: list[str]
    look_up: Callable[[str], object]
    defaults: Mapping[str, object] = field(default_factory=dict)
    """Their values, where they are known. Otherwise the source is read."""
    original: object = None

    @property
    def name(self) -> str:
        return self.tree.name if isinstance(self.tree, ast.FunctionDef) else "lambda"

    def position(self, node: ast.expr | ast.stmt | ast.arg | ast.ExceptHandler) -> Position:
        # Python counts columns in bytes.
        before = self.lines[node.lineno - 1].encode()[: node.col_offset]
        return Position(self.file, node.lineno, len(before.decode()) + 1)


@dataclass(frozen=True)
class Decorated:
    """A function under `ap.jit`, with the options that it names."""

    function: object
    options: Options = field(hash=False)


def builtin(name: str) -> object:
    if not hasattr(builtins, name):
        raise Refusal(f"name `{name}` is not defined")
    return External(name)


def attribute_of(owner: object, name: str) -> object:
    if isinstance(owner, External):
        return external(f"{owner.path}.{name}")
    if not hasattr(owner, name):
        raise Refusal(f"{getattr(owner, '__name__', type(owner).__name__)} has no attribute `{name}`")
    return recognize(getattr(owner, name))


def recognize(value: Any) -> object:
    """A live object as an `External` or as `Decorated`, if it is either."""
    if isinstance(value, ModuleType):
        return external(value.__name__) if value.__name__ in _KNOWN_MODULES else value
    if isinstance(getattr(value, "as_callee", None), Decorated):
        return value.as_callee
    if callable(value) and isinstance(name := getattr(value, "__name__", None), str):
        for module in (*_KNOWN_MODULES, *_OUR_LANGUAGE):
            if sys.modules.get(module) and vars(sys.modules[module]).get(name) is value:
                return external(f"{module}.{name}")
    if type(value).__module__ == "numpy.dtypes":
        return External(f"numpy.{value.name}")
    if type(value).__module__ == "numpy" and type(value).__name__ != "ndarray" and hasattr(value, "item"):
        return value.item()
    return value


@cache
def _functions_in(text: str) -> list[ast.FunctionDef | ast.Lambda]:
    # A notebook's cell may await at its top level, which `ast.parse` allows.
    return [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef | ast.Lambda)]


def _is_source_of(node: ast.FunctionDef | ast.Lambda, function: FunctionType) -> bool:
    code = function.__code__
    if isinstance(node, ast.FunctionDef):
        first = node.decorator_list[0] if node.decorator_list else node
        return (node.name, first.lineno) == (code.co_name, code.co_firstlineno)
    # Several lambdas may share a line, but not the columns of their bodies.
    body = node.body
    spans = [
        (line, start) for line, _, start, end in code.co_positions() if line and start is not None and end
    ]
    inside = all(
        (body.lineno, body.col_offset) <= span <= (body.end_lineno, body.end_col_offset) for span in spans
    )
    return (code.co_name, code.co_firstlineno) == ("<lambda>", node.lineno) and inside


def definition_of(function: FunctionType) -> Definition:
    code = function.__code__
    # An unpickled function brings its source along, since a file of that name may be another one here.
    lines = vars(function).get("_apfloat_source_lines") or linecache.getlines(
        code.co_filename, function.__globals__
    )
    try:
        found = [node for node in _functions_in("".join(lines)) if _is_source_of(node, function)]
    except SyntaxError:
        found = []
    if not found:
        raise CompileError(
            f"cannot find the source of `{code.co_name}`; define it with a plain `def`, in a file or a "
            "notebook, and load it again if the file has changed",
            Position(code.co_filename, code.co_firstlineno, 1),
        )
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))

    def look_up(name: str) -> object:
        if name in cells:
            try:
                return recognize(cells[name].cell_contents)
            except ValueError:
                raise Refusal(f"`{name}` has no value yet") from None
        return recognize(function.__globals__[name]) if name in function.__globals__ else builtin(name)

    parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    defaults = {each.name: recognize(each.default) for each in parameters if each.default is not each.empty}
    return Definition(found[-1], code.co_filename, lines, look_up, defaults, function)
