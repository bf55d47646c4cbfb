"""Cores as Python functions."""

import ast
from dataclasses import dataclass, field

from xdsl_apfloat.frontend.fpcore.builder import NUMBER, Kind, Term, call, identifier_for, length, load, store
from xdsl_apfloat.frontend.fpcore.contexts import Context
from xdsl_apfloat.frontend.fpcore.cores import Argument, Core, CoreFile
from xdsl_apfloat.frontend.fpcore.expressions import Expressions
from xdsl_apfloat.frontend.fpcore.operations import require_kind
from xdsl_apfloat.frontend.fpcore.syntax import Form
from xdsl_apfloat.frontend.python.names import Definition, external


@dataclass
class _Translated:
    path: str
    kind: Kind | None = None
    mixes_precisions: bool = True


@dataclass
class _Program:
    """A core and those that it calls, each once for every context that it is called in."""

    file: CoreFile
    translated: dict[tuple[Core, Context], _Translated] = field(default_factory=dict)
    definitions: dict[str, Definition] = field(default_factory=dict)

    def look_up(self, path: str) -> object:
        return self.definitions.get(path) or external(path)

    def add(self, core: Core, context: Context) -> _Translated:
        if (core, context) not in self.translated:
            made = self.translated[core, context] = _Translated(f"core.{len(self.translated)}")
            function = _Function(self, context)
            tree, made.kind = function.translate(core)
            made.mixes_precisions = function.mixes_precisions
            self.definitions[made.path] = Definition(tree, self.file.name, self.file.lines, self.look_up)
        return self.translated[core, context]


def definition_of_core(
    file: CoreFile, core: Core, context: Context, result: Kind | None = None
) -> Definition:
    """It computes in the format that it is run in, but for what is annotated with another."""
    program = _Program(file)
    try:
        made = program.add(core, context)
    except RecursionError:
        raise core.form.error("the calls from here nest too deeply to compile") from None
    require_kind(core.body, made.kind, result)
    return program.definitions[made.path]


class _Function(Expressions):
    def __init__(self, program: _Program, context: Context) -> None:
        super().__init__(program.file.lines, context)
        self._program, self._cores = program, list(program.file.callable)
        self._variables: dict[str, tuple[str, Kind | None]] = {}

    def cores(self) -> list[str]:
        return self._cores

    def translate(self, core: Core) -> tuple[ast.FunctionDef, Kind | None]:
        names = [self.fresh(argument.symbol.word) for argument in core.arguments]
        for name, argument in zip(names, core.arguments, strict=True):
            self._variables[argument.symbol.word] = name, _kind_of(argument)
            with self.annotated(argument.symbol, argument.properties):
                self.assign(argument.symbol, name, self._cast(name, len(argument.dimensions)))
        for name, argument in zip(names, core.arguments, strict=True):
            for axis, dimension in enumerate(argument.dimensions):
                self._measure(argument, dimension, length(load(name), axis))
        result = self.term(core.body, self._variables)
        self.emit(core.body, ast.Return(result.node))
        self.settle_operations()
        parameters = list(map(self._parameter, names, core.arguments))
        tree = ast.parse("def core(): pass").body[0]
        assert isinstance(tree, ast.FunctionDef)
        tree.name, tree.body = identifier_for(core.identifier or core.title or "core"), self.statements
        tree.args.args = parameters
        return ast.copy_location(tree, self.at(core.form, ast.Pass())), result.kind

    def _parameter(self, name: str, argument: Argument) -> ast.arg:
        """The annotation gives the signature, where there are no arguments to go by."""
        scalar = "builtins.int" if self.context.within(argument.properties).is_integer else "builtins.float"
        path = {0: scalar, 1: "numpy.ndarray"}.get(len(argument.dimensions), "builtins.object")
        return self.at(argument.symbol, ast.arg(name, load(path)))

    def _cast(self, name: str, rank: int) -> ast.expr:
        if not rank:
            return self.rounded("cast", load(name))
        inner = self.fresh()
        return ast.ListComp(self._cast(inner, rank - 1), [ast.comprehension(store(inner), load(name), [], 0)])

    def _measure(self, argument: Argument, dimension: Form, size: ast.expr) -> None:
        if dimension.word.lstrip("+-").isdigit():
            wanted: ast.expr = ast.Constant(int(dimension.word))
        elif dimension.word in self._variables:
            wanted = self.term(dimension, self._variables, NUMBER).node
        else:
            self._variables[dimension.word] = (name := self.fresh(dimension.word)), NUMBER
            self.mixes_precisions = True
            self.assign(dimension, name, size)
            return
        message = f"this dimension of {argument.symbol.word} is not {dimension.word}"
        refusal = ast.Raise(call("builtins.ValueError", message), None)
        self.emit(dimension, ast.If(call("fpcore.compare", "ne", size, wanted), [refusal], []))

    def call_core(self, form: Form, operands: list[Term]) -> Term:
        core = self._program.file.callable[form.head]
        if len(operands) != len(core.arguments):
            raise form.error(f"`{form.head}` takes {len(core.arguments)} argument(s), not {len(operands)}")
        for source, operand, argument in zip(form.items[1:], operands, core.arguments, strict=True):
            require_kind(source, operand.kind, _kind_of(argument))
        outer, inner = self.context, self.context.within(core.properties)
        callee = self._program.add(core, inner)
        self.mixes_precisions |= callee.mixes_precisions
        if inner == outer:
            return Term(call(callee.path, *(operand.node for operand in operands)), callee.kind)
        # The operands belong to the caller's context.
        arguments, name = [load(self.kept(form, operand.node)) for operand in operands], self.fresh()
        with self.scope(form, inner, inner._replace(mode=outer.mode) != outer, inner.mode != outer.mode):
            self.assign(form, name, call(callee.path, *arguments))
        return Term(load(name), callee.kind)


def _kind_of(argument: Argument) -> Kind:
    return NUMBER._replace(rank=len(argument.dimensions))
