"""Sorts the instructions of a module into types, constants, variables and functions."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from xdsl.dialects.builtin import Float16Type, IntegerType, f32, f64, i1
from xdsl.ir import Attribute

from xdsl_apfloat.dialects.apfloat.attributes import format_of
from xdsl_apfloat.frontend.spirv.instructions import Blocks, Instruction, shown
from xdsl_apfloat.frontend.spirv.signatures import MARK
from xdsl_apfloat.frontend.spirv.types import (
    MAX_SCALARS,
    VOID,
    Array,
    Composite,
    Pointer,
    Type,
    described,
    width_of,
)
from xdsl_apfloat.numerics.literals import read_literal

_MAX_WIDTH = 16384
_MAX_TYPE_DEPTH = 32
_MAX_CELLS = 1 << 27
_FLOATS = {"16": Float16Type(), "32": f32, "64": f64}
_ENDINGS = ("OpBranch", "OpBranchConditional", "OpSwitch", "OpReturn", "OpReturnValue", "OpUnreachable")
_WITHOUT_EFFECT = re.compile(
    r"Op(Capability|Extension|MemoryModel|ExecutionMode(Id)?|Source(Continued|Extension)?|String|MemberName"
    r"|MemberDecorate|ModuleProcessed|(No)?Line|Nop|(Loop|Selection)Merge|LoopControl(INTEL|ALTERA)"
    r"|Lifetime(Start|Stop))"
)
# To pass over one of these would change results.
_REFUSED_DECORATIONS = ("FPRoundingMode", "SaturatedConversion", "BuiltIn")

_Entry = TypeVar("_Entry")


class Constant(NamedTuple):
    type: Type
    content: "int | tuple[Constant, ...]"
    """The bits of a scalar, or the members. 0 is the null value of any type."""


class Variable(NamedTuple):
    definition: Instruction
    type: Pointer
    initial: Constant


@dataclass
class Function:
    definition: Instruction
    parameters: list[Instruction] = field(default_factory=list)
    blocks: Blocks = field(default_factory=dict)


class Module:
    """Each table is by the name of a result, such as `%7`."""

    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self.types: dict[str, Type] = {}
        self.constants: dict[str, Constant] = {}
        self.variables: dict[str, Variable] = {}
        self.functions: dict[str, Function] = {}
        self.libraries: dict[str, str] = {}
        self.names: dict[str, str] = {}
        self.exports: dict[str, Instruction] = {}
        """By the exported name. The function is the second operand of an entry point, else the first."""
        self.signatures: dict[str, Instruction] = {}
        self.read_only: set[str] = set()
        self._extents: dict[str, tuple[int, int]] = {}
        """How deep each type nests, and how many scalars it names."""
        defined, function = set[str](), None
        for instruction in instructions:
            if instruction.result in defined:
                raise instruction.error(f"{instruction.result} is defined twice")
            defined.update(filter(None, [instruction.result]))
            if _WITHOUT_EFFECT.fullmatch(instruction.opcode):
                continue
            function = self._extend(function, instruction) if function else self._declare(instruction)
        if function:
            raise function.definition.error("this function has no OpFunctionEnd")

    def type(self, name: str, user: Instruction) -> Type:
        return look_up(self.types, name, "a type that can run here", user)

    def result_type(self, instruction: Instruction) -> Type:
        return self.type(instruction.take(1, more=True)[0], instruction)

    def _extend(self, function: Function, instruction: Instruction) -> Function | None:
        block = next(reversed(function.blocks.values()), None)
        is_open = block is not None and not (block and block[-1].opcode in _ENDINGS)
        if instruction.opcode in ("OpLabel", "OpFunctionEnd"):
            instruction.take(0)
            if is_open:
                raise instruction.error("the block above has to end with a branch or a return")
            if instruction.opcode == "OpFunctionEnd":
                return None
            function.blocks[result_of(instruction)] = []
        elif instruction.opcode == "OpFunctionParameter" and block is None:
            function.parameters.append(instruction)
        elif block is not None and is_open:
            block.append(instruction)
        else:
            raise instruction.error("expected OpLabel or OpFunctionEnd")
        return function

    def _declare(self, instruction: Instruction) -> Function | None:
        match instruction.opcode:
            case "OpFunction":
                instruction.take(3)
                function = self.functions[result_of(instruction)] = Function(instruction)
                return function
            case "OpExtInstImport":
                self.libraries[result_of(instruction)] = instruction.string(*instruction.take(1))
            case "OpName":
                target, name = instruction.take(2)
                self.names[target] = instruction.string(name)
            case "OpEntryPoint":
                self._export(instruction.take(3, more=True)[2], instruction)
            case "OpDecorate" | "OpDecorateString" | "OpDecorateId":
                self._decorate(instruction)
            case "OpTypeFunction":
                pass  # A function states its result and its parameters again.
            case "OpVariable":
                self.variables[result_of(instruction)] = self._variable(instruction)
            case opcode if opcode.startswith("OpType"):
                self.types[result_of(instruction)] = self._type(instruction)
            case opcode if opcode.startswith(("OpConstant", "OpSpecConstant", "OpUndef")):
                type = self.result_type(instruction)
                self.constants[result_of(instruction)] = Constant(type, self._content(instruction, type))
            case _:
                raise instruction.error(f"cannot read {instruction.opcode} outside a function")
        return None

    def _export(self, word: str, instruction: Instruction) -> None:
        name = instruction.string(word)
        if not name or self.exports.setdefault(name, instruction) is not instruction:
            raise instruction.error(f"each export needs a name of its own, and {shown(name)} is none")

    def _decorate(self, instruction: Instruction) -> None:
        target, decoration = instruction.take(2, more=True)
        if decoration == "LinkageAttributes":
            _, _, name, linkage = instruction.take(4)
            self.names[target] = instruction.string(name)
            if linkage != "Import":
                self._export(name, instruction)
        elif decoration == "UserSemantic" and instruction.string(instruction.take(3)[2]).startswith(MARK):
            self.signatures[target] = instruction
        elif decoration == "Constant":
            self.read_only.add(target)
        elif decoration in _REFUSED_DECORATIONS:
            raise instruction.error(f"cannot run what is decorated with {decoration}")

    def _type(self, instruction: Instruction) -> Type:
        inner = [self._extents[name] for name in instruction.operands if name in self._extents]
        depth = 1 + max((depth for depth, _ in inner), default=0)
        size = (1 + sum(size for _, size in inner)) * (16 if instruction.opcode == "OpTypeVector" else 1)
        if depth > _MAX_TYPE_DEPTH or size > MAX_SCALARS:
            raise instruction.error(
                f"a type may nest {_MAX_TYPE_DEPTH} deep, and have {MAX_SCALARS:,} members"
            )
        self._extents[result_of(instruction)] = depth, size
        match instruction.opcode:
            case "OpTypeVoid":
                return VOID
            case "OpTypeBool":
                return i1
            case "OpTypeInt":
                return IntegerType(
                    instruction.integer(instruction.take(2)[0], range(1, _MAX_WIDTH + 1), "a width")
                )
            case "OpTypeFloat":
                return look_up(_FLOATS, " ".join(instruction.operands), "the width 16, 32 or 64", instruction)
            case "OpTypePointer":
                return Pointer(self.type(instruction.take(2)[1], instruction))
            case "OpTypeStruct":
                return Composite(tuple(self.type(name, instruction) for name in instruction.operands))
            case "OpTypeVector":
                name, length = instruction.take(2)
                return Composite(
                    (self.type(name, instruction),) * instruction.integer(length, range(2, 17), "a length")
                )
            case "OpTypeArray":
                return self._array(instruction)
        raise instruction.error(f"cannot run a value of {instruction.opcode}")

    def _array(self, instruction: Instruction) -> Array:
        name, length_name = instruction.take(2)
        element = self.type(name, instruction)
        kind, length = look_up(self.constants, length_name, "a constant", instruction)
        if not isinstance(element, Attribute | Array):
            raise instruction.error(f"cannot run an array of {described(element)}; use scalars")
        cell, count = (element.cell, element.cell_count) if isinstance(element, Array) else (element, 1)
        if not (
            isinstance(kind, IntegerType) and isinstance(length, int) and 1 <= length * count <= _MAX_CELLS
        ):
            raise instruction.error("an array has 1 to 2^27 scalars")
        return Array(element, length, cell, length * count)

    def _content(self, instruction: Instruction, type: Type) -> int | tuple[Constant, ...]:
        kind, words = re.sub("^Op(Spec)?", "", instruction.opcode), instruction.operands[1:]
        if kind in ("ConstantNull", "Undef") or (kind in ("ConstantTrue", "ConstantFalse") and type == i1):
            instruction.take(1)
            return int(kind == "ConstantTrue")
        if kind == "Constant" and isinstance(type, Attribute):
            return _literal(instruction, words, type)
        if kind == "ConstantComposite" and isinstance(type, Array | Composite):
            instruction.take(1 + (type.length if isinstance(type, Array) else len(type.members)))
            members = tuple(look_up(self.constants, name, "a constant", instruction) for name in words)
            wanted = (type.element,) * type.length if isinstance(type, Array) else type.members
            if tuple(member.type for member in members) == wanted:
                return members
        raise instruction.error(
            f"cannot read this {instruction.opcode} as a constant of type {described(type)}"
        )

    def _variable(self, instruction: Instruction) -> Variable:
        type = self.type(instruction.take(2, more=True)[0], instruction)
        if not isinstance(type, Pointer) or type.cell is None:
            raise instruction.error(
                "a global variable has to be a pointer to scalars, or to an array of them"
            )
        initial = Constant(type.pointee, 0)
        if len(instruction.operands) > 2:
            initial = look_up(self.constants, instruction.take(3)[2], "a constant", instruction)
        if initial.type != type.pointee:
            raise instruction.error(
                f"this variable holds {described(type.pointee)}, not {described(initial.type)}"
            )
        return Variable(instruction, type, initial)


def look_up(table: Mapping[str, _Entry], name: str, wanted: str, user: Instruction) -> _Entry:
    if name not in table:
        raise user.error(f"expected {wanted}, not {shown(name)}")
    return table[name]


def result_of(instruction: Instruction) -> str:
    if instruction.result is None:
        raise instruction.error(f"{instruction.opcode} needs a result, as in `%name = {instruction.opcode}`")
    return instruction.result


def _literal(instruction: Instruction, words: Sequence[str], type: Attribute) -> int:
    width = width_of(type)
    if words and all(word.startswith("!") for word in words) and len(words) == -(-width // 32):
        parts = (instruction.integer(word[1:], range(1 << 32), "a word") for word in words)
        return sum(part << 32 * index for index, part in enumerate(parts)) % (1 << width)
    if width > 64:
        raise instruction.error(
            f"a constant of {width} bits takes {-(-width // 32)} raw words, lowest first, "
            "as in `!5 !0 !1`; spirv-dis leaves them out"
        )
    word = instruction.take(2)[1]
    if isinstance(type, IntegerType):
        return instruction.integer(word, range(-(1 << width - 1), 1 << width), "this constant") % (1 << width)
    format = format_of(type)
    try:
        value = read_literal(word, format.precision)
    except ValueError:
        raise instruction.error(f"expected a number, not {shown(word)}") from None
    if "x" in word.lower() and value.significand and value.leading_exponent == format.max_exponent + 1:
        # This is how infinity and NaN are written: by their fields, as if they were numbers.
        fraction = (
            value.significand << format.precision >> value.significand.bit_length()
        ) % format.smallest_normal_code
        return format.sign_bit * value.negative | format.infinity_code | fraction
    return format.pack(value)
