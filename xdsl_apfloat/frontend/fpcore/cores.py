"""The cores of a file, and their parts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import NamedTuple

from xdsl_apfloat.errors import CompileError
from xdsl_apfloat.frontend.fpcore.contexts import Context
from xdsl_apfloat.frontend.fpcore.numbers import is_symbol, whole_number
from xdsl_apfloat.frontend.fpcore.syntax import Form, read_forms, split_properties

_MAX_RANK = 8


class Argument(NamedTuple):
    symbol: Form
    properties: Mapping[str, Form]
    dimensions: tuple[Form, ...]


@dataclass(frozen=True, eq=False)
class Core:
    form: Form
    identifier: str
    arguments: tuple[Argument, ...]
    properties: Mapping[str, Form]
    body: Form

    @property
    def title(self) -> str:
        """Its `:name`."""
        word = self.properties[":name"].word if ":name" in self.properties else ""
        return re.sub(r"\\(.)", r"\1", word[1:-1]) if word.startswith('"') else word

    def context(self, is_overridden: bool) -> Context:
        """A precision that cannot be compiled, such as `real`, does no harm if a format takes its place."""
        try:
            return Context().within(self.properties)
        except CompileError:
            if not is_overridden:
                raise
            return Context().within({key: form for key, form in self.properties.items() if key == ":round"})


class CoreFile:
    def __init__(self, text: str, name: str) -> None:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.name, self.lines = name, text.split("\n")
        cores = [_core(form) for form in read_forms(text, name)]
        self.callable: dict[str, Core] = {}
        for core in cores:
            if core.identifier and self.callable.setdefault(core.identifier, core) is not core:
                notes = [("the first is here", self.callable[core.identifier].form.position)]
                raise CompileError(f"a second core is called `{core.identifier}`", core.form.position, notes)
        self._named = {str(number): core for number, core in enumerate(cores, 1)} | self.callable
        self.listed: dict[str, Core] = {}
        """Each core once, by the best of its names."""
        for number, core in enumerate(cores, 1):
            has_title = core.title and self._named.setdefault(core.title, core) is core
            self.listed[core.identifier or (core.title if has_title else str(number))] = core

    def core(self, name: str) -> Core:
        """By its position, its identifier or its `:name`."""
        if name in self._named:
            return self._named[name]
        if similar := get_close_matches(name, self.listed, 1, 0.7):
            raise KeyError(f"there is no core {name!r}; did you mean {similar[0]!r}?")
        listing = ", ".join(f"{number} {key!r}" for number, key in enumerate(self.listed, 1))
        raise KeyError(f"there is no core {name!r}; the file has {listing or 'none'}")


def symbol_of(form: Form) -> str:
    if not is_symbol(form):
        raise form.error("expected the name of a variable")
    return form.word


def require_distinct(symbols: list[Form]) -> None:
    seen = set()
    for symbol in symbols:
        if symbol_of(symbol) in seen:
            raise symbol.error(f"`{symbol.word}` is bound twice here")
        seen.add(symbol.word)


def _core(form: Form) -> Core:
    shape = "(FPCore [NAME] (ARGUMENT...) :PROPERTY VALUE... BODY)"
    identifier = form.items[1].word if len(form.items) > 1 and is_symbol(form.items[1]) else ""
    rest = form.items[2 if identifier else 1 :]
    if form.head != "FPCore" or not rest:
        raise form.error(f"expected {shape}")
    arguments = tuple(map(_argument, rest[0].parts("a list of arguments")))
    require_distinct([argument.symbol for argument in arguments])
    properties, body = split_properties(rest[1:])
    if len(body) != 1:
        raise (body[1] if body else form).error("a core has one body, after its properties")
    return Core(form, identifier, arguments, properties, body[0])


def _argument(form: Form) -> Argument:
    properties, rest = split_properties(form.items[1:]) if form.head == "!" else ({}, form.items or [form])
    if not rest:
        raise form.error("expected the name of an argument")
    symbol, *dimensions = rest
    if len(dimensions) > _MAX_RANK:
        raise form.error(f"an argument may have at most {_MAX_RANK} dimensions")
    for dimension in dimensions:
        if not is_symbol(dimension) and ((size := whole_number(dimension)) is None or size < 0):
            raise dimension.error("a dimension is a name or a count")
    return Argument(symbol, properties, tuple(dimensions))
