"""SPIR-V assembly as a list of instructions, whose operands stay text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl_apfloat.errors import CompileError, Position

_TOKEN = re.compile(r'(?P<blank>(?:\s|;.*)++)|"(?:[^"\\]|\\[\s\S])*+"|=|[^\s;"=]++|(?P<unclosed>")')
_OPCODE = re.compile(r"Op[A-Z]\w*", re.ASCII)
_INTEGER = re.compile(r"[+-]?(0[xX][\da-fA-F]{1,16}|0|[1-9]\d{0,19})", re.ASCII)
_LONGEST_SHOWN = 40


@dataclass(eq=False)
class Instruction:
    """As in the text, the type of a result is the first operand."""

    opcode: str
    operands: list[str]
    result: str | None = None
    position: Position | None = None

    def __str__(self) -> str:
        return " ".join([*([self.result, "="] if self.result else []), self.opcode, *self.operands])

    def error(self, message: str) -> CompileError:
        return CompileError(message, self.position)

    def take(self, count: int, *, more: bool = False) -> list[str]:
        """The first operands. With `more`, others may follow them."""
        found = len(self.operands)
        if found < count or (found > count and not more):
            raise self.error(f"{self.opcode} takes {'at least ' * more}{count} operand(s), not {found}")
        return self.operands[:count]

    def integer(self, word: str, allowed: range, role: str) -> int:
        if not _INTEGER.fullmatch(word) or int(word, 0) not in allowed:
            raise self.error(f"{role} must be {allowed.start} to {allowed.stop - 1}, not {shown(word)}")
        return int(word, 0)

    def string(self, word: str) -> str:
        if not word.startswith('"'):
            raise self.error(f"expected a string in quotes, not {shown(word)}")
        return re.sub(r"\\(.)", r"\1", word[1:-1], flags=re.DOTALL)


Blocks = dict[str, list[Instruction]]
"""The instructions that follow each label. The entry is first."""


def quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def shown(word: str) -> str:
    """A word of the input, for a message."""
    return repr(word if len(word) <= _LONGEST_SHOWN else f"{word[:_LONGEST_SHOWN]}...")


def pairs(words: Sequence[str]) -> list[tuple[str, str]]:
    return list(zip(words[::2], words[1::2], strict=False))


def successors(block: Sequence[Instruction]) -> list[str]:
    """Each label once."""
    end = block[-1]
    labels = {
        "OpBranch": end.operands[:1],
        "OpBranchConditional": end.operands[1:3],
        "OpSwitch": end.operands[1::2],
    }
    return list(dict.fromkeys(labels.get(end.opcode, ())))


def read_instructions(text: str, name: str) -> list[Instruction]:
    """Line ends mean nothing: an instruction runs up to the next opcode, or the next `%name =`."""
    instructions: list[Instruction] = []
    tokens = list(_tokens(text, name))
    words, index = [*(word for word, _ in tokens), "", ""], 0
    while index < len(tokens):
        word, position = tokens[index]
        if words[index + 1] == "=":
            if not word.startswith("%") or not _OPCODE.fullmatch(words[index + 2]):
                raise CompileError("expected a result and an opcode, as in `%sum = OpIAdd`", position)
            instructions.append(Instruction(words[index + 2], [], word, position))
            index += 2
        elif _OPCODE.fullmatch(word):
            instructions.append(Instruction(word, [], None, position))
        elif instructions and word != "=":
            instructions[-1].operands.append(word)
        else:
            raise CompileError("expected an instruction; spirv-dis turns a binary into text", position)
        index += 1
    return instructions


def _tokens(text: str, name: str) -> Iterator[tuple[str, Position]]:
    line, line_start = 1, 0
    for match in _TOKEN.finditer(text):
        word, position = match[0], Position(name, line, match.start() - line_start + 1)
        if match["unclosed"]:
            raise CompileError("this string is not closed", position)
        if not match["blank"]:
            yield word, position
        if "\n" in word:
            line, line_start = line + word.count("\n"), match.start() + word.rindex("\n") + 1
