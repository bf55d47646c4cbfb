"""What the top-level names of a Python file stand for. The file is read, and never run."""

import ast
import math
from collections.abc import Callable
from typing import Any

from xdsl_apfloat.dialects.pydm.control import Options
from xdsl_apfloat.errors import CompileError, Position
from xdsl_apfloat.frontend.operators import AT_COMPILE_TIME
from xdsl_apfloat.frontend.python.growth import bounded, check_arguments, check_operands
from xdsl_apfloat.frontend.python.names import (
    PACKAGE,
    Decorated,
    Definition,
    External,
    Refusal,
    attribute_of,
    builtin,
    external,
)
from xdsl_apfloat.language import scopes
from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.numerics.randomness import checked_seed

_OPTIONS = ("format", "rounding", "flush", "saturate")
_EVALUATED: dict[str, Callable[..., object]] = {
    "int": int,
    "float": float,
    "len": len,
    f"{PACKAGE}.Format": Format,
}


def evaluate(node: ast.expr, look_up: Callable[[str], object]) -> Any:
    """A constant expression: literals, other constants, arithmetic, and `math`'s functions."""
    try:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return look_up(name)
            case ast.Attribute(owner, name):
                return attribute_of(evaluate(owner, look_up), name)
            case ast.Tuple(items) | ast.List(items):
                values = [evaluate(item, look_up) for item in items]
                return bounded(tuple(values) if isinstance(node, ast.Tuple) else values)
            case ast.UnaryOp(operator, operand):
                return AT_COMPILE_TIME[type(operator)](evaluate(operand, look_up))
            case ast.BinOp(left, operator, right):
                operands = evaluate(left, look_up), evaluate(right, look_up)
                check_operands(operator, *operands)
                return bounded(AT_COMPILE_TIME[type(operator)](*operands))
            case ast.Call(callee, arguments, []) if isinstance(called := evaluate(callee, look_up), External):
                function = _EVALUATED.get(called.path) or vars(math).get(called.path.removeprefix("math."))
                if function:
                    values = [evaluate(argument, look_up) for argument in arguments]
                    check_arguments(called.path, values)
                    return bounded(function(*values))
    except (ArithmeticError, TypeError, ValueError) as error:
        raise Refusal(f"`{ast.unparse(node)}` fails: {error}") from None
    raise Refusal(f"`{ast.unparse(node)}` is not a constant that can be read without running code")


def options_in(call: ast.Call, look_up: Callable[[str], object]) -> Options:
    """The precision that a call of `ap.precision` or `ap.jit` names."""
    nodes = dict(zip(_OPTIONS, call.args, strict=False)) | {
        str(each.arg): each.value for each in call.keywords
    }
    if evaluate(call.func, look_up) == External(f"{PACKAGE}.jit"):
        nodes = {name: node for name, node in nodes.items() if name in (*_OPTIONS, "mode", "seed")}
    elif "seed" in nodes:
        raise Refusal("a scope draws from the seed of its function; give that to ap.jit")
    values = {name: evaluate(node, look_up) for name, node in nodes.items()}
    try:
        seed = {} if (given := values.pop("seed", None)) is None else {"seed": checked_seed(given)}
        scopes.precision(**{name: value for name, value in values.items() if name != "mode"})
    except (TypeError, ValueError) as error:
        raise Refusal(str(error)) from None
    return {
        name: bool(value) if name in ("flush", "saturate") else str(value)
        for name, value in values.items()
        if value is not None
    } | seed


class PythonFile:
    def __init__(self, text: str, name: str) -> None:
        text = text.removeprefix("\N{BYTE ORDER MARK}").replace("\r\n", "\n").replace("\r", "\n")
        self.name, self._lines = name, text.split("\n")
        self._names: dict[str, object] = {}
        self._starred: list[str] = []
        try:
            tree = ast.parse(text, name)
            # Only the compiler finds a `break` outside a loop, and the like.
            compile(text, name, "exec", dont_inherit=True)
        except SyntaxError as error:
            raise CompileError(error.msg, Position(name, error.lineno or 1, error.offset or 1)) from None
        except (RecursionError, MemoryError):
            message = "an expression or an `elif` chain in this file is too long for Python's own parser"
            raise CompileError(message, Position(name, 1, 1)) from None
        except ValueError as error:
            raise CompileError(
                f"this is not Python that can be read: {error}", Position(name, 1, 1)
            ) from None
        self.defined = {node.name: node.lineno for node in tree.body if isinstance(node, ast.FunctionDef)}
        for statement in tree.body:
            try:
                self._read(statement)
            except (Refusal, RecursionError) as refusal:
                # Only a function that uses one of these names is refused.
                reason = refusal if isinstance(refusal, Refusal) else "its value nests too deeply"
                for name in _bound_by(statement):
                    self._names[name] = Refusal(
                        f"`{name}`, from line {statement.lineno}, is unknown: {reason}"
                    )

    def function(self, name: str) -> Decorated:
        """One of those that are `defined`."""
        try:
            function = self.look_up(name)
            if not isinstance(function, Decorated):
                raise Refusal(f"`{name}` is assigned something else further down")
        except Refusal as refusal:
            raise CompileError(str(refusal), Position(self.name, self.defined[name], 1)) from None
        return function

    def look_up(self, name: str) -> object:
        if name not in self._names:
            return (
                external(f"math.{name}") if "math" in self._starred and hasattr(math, name) else builtin(name)
            )
        if isinstance(value := self._names[name], Refusal):
            raise value
        return value

    def _read(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Import(aliases):
                for alias in aliases:
                    top = alias.name.partition(".")[0]
                    self._names[alias.asname or top] = external(alias.name if alias.asname else top)
            case ast.ImportFrom(module, [ast.alias("*")]):
                self._starred.append(str(module))
            case ast.ImportFrom(module, aliases):
                self._names |= {
                    alias.asname or alias.name: external(f"{module}.{alias.name}") for alias in aliases
                }
            case ast.FunctionDef(name):
                self._names[name] = self._function(statement)
            case ast.Assign(targets, value):
                for target in targets:
                    self._assign(target, evaluate(value, self.look_up))
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, evaluate(value, self.look_up))
            case ast.If(ast.Compare(ast.Name("__name__"))):
                pass
            case _:
                raise Refusal("the file is read, not run")

    def _assign(self, target: ast.expr, value: object) -> None:
        match target, value:
            case ast.Name(name), _:
                self._names[name] = value
            case ast.Tuple(targets), tuple() | list() as items if len(items) == len(targets):
                for inner, item in zip(targets, items, strict=True):
                    self._assign(inner, item)
            case _:
                raise Refusal("the file is read, not run")

    def _function(self, node: ast.FunctionDef) -> Decorated:
        options: Options = {}
        for decorator in node.decorator_list:
            called = decorator.func if isinstance(decorator, ast.Call) else decorator
            if evaluate(called, self.look_up) != External(f"{PACKAGE}.jit"):
                raise Refusal(f"its decorator `{ast.unparse(called)}` would have to run")
            options |= options_in(decorator, self.look_up) if isinstance(decorator, ast.Call) else {}
        return Decorated(Definition(node, self.name, self._lines, self.look_up), options)


def _bound_by(statement: ast.stmt) -> list[str]:
    """The names that a statement may bind, or whose objects it may change."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return [statement.name]
    names = []
    for node in ast.walk(statement):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) | ast.FunctionDef(name):
                names.append(name)
            case ast.Subscript(ast.Name(name), _, ast.Store() | ast.Del()):
                names.append(name)
            case ast.Call(ast.Attribute(ast.Name(name), method)) if method in MUTATING_METHODS:
                names.append(name)
    return names


MUTATING_METHODS = {"append", "clear", "extend", "fill", "insert", "pop", "remove", "reverse", "sort"}
