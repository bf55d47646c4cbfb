"""S-expressions, with their positions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl_apfloat.errors import CompileError, Position

MAX_DEPTH = 100
MAX_FORM_SIZE = 50_000

_TOKEN = re.compile(r'\s+|;.*|[()\[\]]|"(?:[^"\\]|\\[\s\S])*"|[^\s()\[\];"]+|"')
_CLOSING = {"(": ")", "[": "]"}


@dataclass(frozen=True, eq=False)
class Form:
    """A list, or else a word: a symbol, a number, or a string with its quotes."""

    position: Position
    word: str = ""
    items: tuple["Form", ...] = ()

    @property
    def head(self) -> str:
        return self.items[0].word if self.items else ""

    def error(self, message: str) -> CompileError:
        return CompileError(message, self.position)

    def parts(self, shape: str, count: int | None = None) -> tuple["Form", ...]:
        """The items of what has to be a list. `shape` shows how to write it."""
        if self.word or count not in (None, len(self.items)):
            raise self.error(f"expected {shape}")
        return self.items

    def walk(self) -> Iterator["Form"]:
        yield self
        for item in self.items:
            yield from item.walk()


def read_forms(text: str, name: str) -> list[Form]:
    """The lines of the text end in line feeds."""
    open_lists: list[tuple[str, Position, list[Form]]] = []
    forms: list[Form] = []
    line, line_start, size = 1, 0, 0
    for match in _TOKEN.finditer(text):
        token, position = match[0], Position(name, line, match.start() - line_start + 1)
        if "\n" in token:
            line, line_start = line + token.count("\n"), match.start() + token.rindex("\n") + 1
        if token.isspace() or token[0] == ";":
            continue
        size = size + 1 if open_lists else 1
        if size > MAX_FORM_SIZE:
            raise CompileError(f"a core may have at most {MAX_FORM_SIZE:,} tokens", open_lists[0][1])
        if token == '"':
            raise CompileError("this string has no closing quote", position)
        if token in _CLOSING:
            if len(open_lists) == MAX_DEPTH:
                raise CompileError(f"this nests more than {MAX_DEPTH} deep; name parts with let*", position)
            open_lists.append((token, position, forms))
            forms = []
        elif token in _CLOSING.values():
            if not open_lists:
                raise CompileError(f"this `{token}` closes nothing", position)
            opening, start, outer = open_lists.pop()
            if token != _CLOSING[opening]:
                raise CompileError(f"expected `{_CLOSING[opening]}`", position, [("to close this", start)])
            outer.append(Form(start, items=tuple(forms)))
            forms = outer
        else:
            forms.append(Form(position, token))
    if open_lists:
        raise CompileError(f"this `{open_lists[-1][0]}` is never closed", open_lists[-1][1])
    return forms


def split_properties(forms: Sequence[Form]) -> tuple[dict[str, Form], Sequence[Form]]:
    """The `:key value` pairs at the front, and what follows them."""
    properties, index = {}, 0
    while index < len(forms) and forms[index].word.startswith(":"):
        if index + 1 == len(forms):
            raise forms[index].error(f"{forms[index].word} needs a value")
        properties[forms[index].word] = forms[index + 1]
        index += 2
    return properties, forms[index:]
