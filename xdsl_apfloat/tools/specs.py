"""Pass pipelines, and `name{option=value}` in general, with errors that point into their text."""

import dataclasses
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar, get_args, get_type_hints

from xdsl.utils.arg_spec import (
    ArgSpec,
    ArgSpecConvertible,
    PipelineLexer,
    SpecTokenKind,
    _convert_arg_to_type,
    parse_pipeline,
)
from xdsl.utils.exceptions import ArgSpecParseError, ParseError

from xdsl_apfloat.errors import CompileError, Position
from xdsl_apfloat.frontend.verification import summary
from xdsl_apfloat.tools.command import choices

Configurable = TypeVar("Configurable", bound=ArgSpecConvertible)

_VALUES = {bool: "true or false", int: "an integer", float: "a number with a point", str: "one name"}


class Spec(NamedTuple):
    """One `name{option=value ...}`, and where it stands."""

    parsed: ArgSpec
    source: str
    text: str
    start: int

    def error(self, message: str, option: str | None = None) -> CompileError:
        """Points at the option, or else at the name."""
        pattern = rf"(?<=[{{\s]){re.sub('[-_]', '[-_]', option or '')}(?=[=\s}}])"
        found = re.compile(pattern).search(self.text, self.start) if option else None
        return CompileError(
            message, _position(self.source, self.text, found.start() if found else self.start)
        )

    def build(self, kind: str, available: Mapping[str, Callable[[], type[Configurable]]]) -> Configurable:
        name = self.parsed.name
        if name not in available:
            listed = "`apfloat-opt --help` lists them all" if len(available) > 20 else ""
            raise self.error(f"unknown {kind} `{name}`; {choices(name, available, listed)}")
        configurable = available[name]()
        self._check_options(configurable)
        try:
            return configurable.from_spec(self.parsed)
        except (ValueError, CompileError) as error:
            message = error.message if isinstance(error, CompileError) else summary(error)
            raise self.error(message, self._culprit(message)) from None

    def _check_options(self, configurable: type[ArgSpecConvertible]) -> None:
        hints, name = get_type_hints(configurable), self.parsed.name
        known = {field.name: hints[field.name] for field in dataclasses.fields(configurable) if field.init}
        given = self.parsed.normalize_parameter_names().parameters
        for option, values in given.items():
            if option not in known:
                advice = choices(option, known) if known else "it takes none"
                raise self.error(f"{name} has no option `{option}`; {advice}", option)
            try:
                _convert_arg_to_type(values, known[option])
            except ValueError:
                raise self.error(f"`{option}` takes {_described(known[option])}", option) from None
        for option in sorted(configurable.required_fields() - set(given) - {"name"}):
            raise self.error(f"{name} needs the option `{option}`, as in {name}{{{option}=...}}")

    def _culprit(self, message: str) -> str | None:
        """The option whose value the message quotes, or else the one that it names."""
        options = self.parsed.parameters
        quoted = (key for key, values in options.items() if any(f"'{value}'" in message for value in values))
        return next(quoted, None) or next((key for key in options if key in message), None)


def parse_specs(source: str, text: str) -> list[Spec]:
    """The comma-separated specs in `text`, which errors call `source`."""
    try:
        parsed = list(parse_pipeline(text))
    except ParseError as error:
        raise CompileError(summary(error.msg), _position(source, text, error.span.start)) from None
    except ArgSpecParseError as error:
        # It keeps only its text: a heading, the position, the quoted line, a caret and the message.
        _, position, *_, message = str(error).splitlines()
        line, column = map(int, position.split(":")[1:])
        advice = "write name{option=value other=value},next-name"
        raise CompileError(f"{summary(message)}; {advice}", Position(source, line, column)) from None
    return [Spec(spec, source, text, start) for spec, start in zip(parsed, _starts(text), strict=False)]


def _starts(text: str) -> list[int]:
    lexer, starts, depth = PipelineLexer(text), [0], 0
    while (token := lexer.lex()).kind is not SpecTokenKind.EOF:
        depth += (token.kind is SpecTokenKind.L_BRACE) - (token.kind is SpecTokenKind.R_BRACE)
        if token.kind is SpecTokenKind.COMMA and depth == 0:
            starts.append(token.span.end)
    return starts


def _position(source: str, text: str, offset: int) -> Position:
    return Position(source, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))


def _described(hint: Any) -> str:
    if hint in _VALUES:
        return _VALUES[hint]
    parts = [part for part in get_args(hint) if part is not type(None)]
    if Ellipsis in parts:
        return f"{'names' if parts[0] is str else 'numbers'} with commas between them"
    return " or ".join(map(_described, parts)) or str(hint)
