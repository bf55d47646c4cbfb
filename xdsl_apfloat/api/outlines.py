"""IR as plain lists, to pickle and to hash.

xDSL's own objects are linked lists, which overflow pickle's stack, and its printer loses bits of constants.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from xdsl.dialects.builtin import LocationAttr, ModuleOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

_Value = tuple[int, Attribute, str | None]
"""Its number, type and name."""


class _Block(NamedTuple):
    number: int
    arguments: list[_Value]
    ops: list["Outline"]


class Outline(NamedTuple):
    """An op. Numbers stand for values and blocks."""

    kind: type[Operation]
    operands: list[int]
    successors: list[int]
    results: list[_Value]
    properties: dict[str, Attribute]
    attributes: dict[str, Attribute]
    location: LocationAttr
    regions: list[list[_Block]]


def outline_of(module: ModuleOp) -> Outline:
    numbers = defaultdict[SSAValue | Block, int](count().__next__)

    def of_values(values: Sequence[SSAValue]) -> list[_Value]:
        return [(numbers[each], each.type, each.name_hint) for each in values]

    def of_block(block: Block) -> _Block:
        return _Block(numbers[block], of_values(block.args), list(map(of_op, block.ops)))

    def of_op(op: Operation) -> Outline:
        return Outline(
            type(op),
            [numbers[each] for each in op.operands],
            [numbers[each] for each in op.successors],
            of_values(op.results),
            dict(op.properties),
            dict(op.attributes),
            op.location,
            [list(map(of_block, region.blocks)) for region in op.regions],
        )

    return of_op(module)


def module_from(outline: Outline) -> ModuleOp:
    values: dict[int, SSAValue] = {}
    blocks = defaultdict[int, Block](Block)
    made: list[tuple[Operation, list[int]]] = []

    def define(outlined: list[_Value], defined: Sequence[SSAValue]) -> None:
        for (number, _, name), value in zip(outlined, defined, strict=True):
            values[number], value.name_hint = value, name

    def make_block(outline: _Block) -> Block:
        block = blocks[outline.number]
        define(
            outline.arguments, [block.insert_arg(type, len(block.args)) for _, type, _ in outline.arguments]
        )
        block.add_ops(map(make_op, outline.ops))
        return block

    def make_op(outline: Outline) -> Operation:
        op = outline.kind.create(
            result_types=[type for _, type, _ in outline.results],
            properties=outline.properties,
            attributes=outline.attributes,
            location=outline.location,
            successors=[blocks[number] for number in outline.successors],
            regions=[Region(list(map(make_block, region))) for region in outline.regions],
        )
        define(outline.results, op.results)
        made.append((op, outline.operands))
        return op

    module = make_op(outline)
    # A use may come before its definition, in a block that stands higher up.
    for op, operands in made:
        op.operands = [values[number] for number in operands]
    assert isinstance(module, ModuleOp)
    return module
