"""A remark as a diagnostic, and as a document of LLVM's YAML."""

from collections.abc import Iterator
from typing import NamedTuple

from xdsl_apfloat.errors import Position
from xdsl_apfloat.transforms.remarks.costs import Kind
from xdsl_apfloat.transforms.remarks.groups import Counts

_NOWHERE = Position("<unknown>", 0, 0)


class Remark(NamedTuple):
    function: str
    position: Position | None
    exclusive: Counts
    shared: Counts
    expression: str

    def __str__(self) -> str:
        return f"remark: {self.position or _NOWHERE}: {''.join(text for _, text in self._arguments())}"

    def as_yaml(self) -> str:
        lines = ["--- !Passed", "Pass: apfloat-remarks", "Name: expression-lowered"]
        if self.position:
            file, line, column = self.position
            lines.append(f"DebugLoc: {{ File: {_quoted(file)}, Line: {line}, Column: {column} }}")
        lines += [f"Function: {_quoted(self.function)}", "Args:"]
        lines += [f"  - {key}: {_value(text)}" for key, text in self._arguments()]
        return "\n".join([*lines, "...", ""])

    def _arguments(self) -> Iterator[tuple[str, str]]:
        yield "String", "Lowered with "
        yield from _counted(self.exclusive)
        if self.shared.total():
            yield "String", ",\nadditionally "
            yield from _counted(self.shared)
            yield "String", " are shared with other expressions"
        yield "String", f"\n{self.expression}"


def _counted(counts: Counts) -> Iterator[tuple[str, str]]:
    yield from (("NumStores", str(counts[Kind.STORE])), ("String", " stores, "))
    yield from (("NumLoads", str(counts[Kind.LOAD])), ("String", " loads, "))
    yield from (("NumComputeOps", str(counts[Kind.COMPUTE])), ("String", " compute ops"))


def _value(text: str) -> str:
    """LLVM's reader decodes no escapes, so several lines go in a block."""
    lines = text.split("\n")
    if len(lines) > 1 and all(map(str.isprintable, lines)):
        return "\n".join(["|-", *(f"      {line}" if line else "" for line in lines)])
    return _quoted(text)


def _quoted(text: str) -> str:
    if text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    escaped = (each if each.isprintable() and each not in '"\\' else f"\\U{ord(each):08X}" for each in text)
    return f'"{"".join(escaped)}"'
