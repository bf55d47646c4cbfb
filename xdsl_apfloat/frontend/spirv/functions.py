"""Reads the body of a function: its blocks, branches, calls and composites."""

from collections.abc import Sequence
from itertools import takewhile

from xdsl.dialects import arith, cf, func
from xdsl.dialects.builtin import IntegerType, i1
from xdsl.ir import Block, Region, SSAValue

from xdsl_apfloat.frontend.spirv import memory, scalars
from xdsl_apfloat.frontend.spirv.builder import Builder, Held
from xdsl_apfloat.frontend.spirv.instructions import Instruction, pairs, successors
from xdsl_apfloat.frontend.spirv.module import Constant, Function, Module, look_up, result_of
from xdsl_apfloat.frontend.spirv.types import VOID, Composite, Pointer, Type, described
from xdsl_apfloat.frontend.spirv.variables import promote_variables


def signature_of(module: Module, function: Function) -> tuple[list[Type], Type]:
    """The parameters and the result."""
    inputs = list(map(module.result_type, function.parameters))
    return inputs, module.result_type(function.definition)


class FunctionReader(Builder):
    def __init__(self, module: Module, symbols: dict[str, str], function: Function) -> None:
        super().__init__(module, symbols, function.definition)
        self._function = function
        self._output = module.result_type(function.definition)
        self._blocks = {
            label: Block() if number else self.entry for number, label in enumerate(function.blocks)
        }
        self._joins: dict[str, list[tuple[Instruction, dict[str, str]]]] = {}
        """The phis of each block, each with its value for every source."""

    def read(self) -> func.FuncOp:
        function, outputs = self._function, self.parts_of(self._output)
        for parameter in function.parameters:
            self._receive(self.entry, parameter)
        self._promote()
        for label, instructions in function.blocks.items():
            phis = list(takewhile(lambda each: each.opcode == "OpPhi", instructions))
            self._joins[label] = [
                (phi, {source: value for value, source in pairs(phi.operands[1:])}) for phi in phis
            ]
            for phi in phis:
                if self._blocks[label] is self.entry:
                    raise phi.error("nothing leads to the first block, so it can have no OpPhi")
                self._receive(self._blocks[label], phi)
        for label, instructions in function.blocks.items():
            self.block = self._blocks[label]
            for instruction in instructions[len(self._joins[label]) : -1]:
                self._step(instruction)
            self.instruction = instructions[-1]
            self._end(label)
        name, body = self.symbols[result_of(function.definition)], Region(list(self._blocks.values()))
        return func.FuncOp(name, (self.entry.arg_types, outputs), body, "private")

    def _receive(self, block: Block, instruction: Instruction) -> None:
        self.instruction, type = instruction, self.module.result_type(instruction)
        parts = [block.insert_arg(part, len(block.args)) for part in self.parts_of(type)]
        self.values[result_of(instruction)] = Held(type, parts)

    def _promote(self) -> None:
        """MLIR's memory cannot hold a pointer, and compilers that do not optimize put every one there."""
        candidates = {}
        for instruction in next(iter(self._function.blocks.values()), ()):
            if instruction.opcode == "OpVariable":
                type = self.module.result_type(instruction)
                if isinstance(type, Pointer) and isinstance(type.pointee, Pointer | Composite):
                    # No name in the text has a space.
                    pointee = candidates[result_of(instruction)] = f"{instruction.result} holds"
                    self.module.types[pointee] = type.pointee
        if candidates:
            for block in self._function.blocks.values():
                self.instruction = block[-1]
                for label in successors(block):
                    self._target(label)
            promote_variables(self._function.blocks, candidates, "%a variable's value ")

    def _step(self, instruction: Instruction) -> None:
        self.instruction = instruction
        if instruction.opcode == "OpStore":
            memory.store(self)
        elif instruction.result is None:
            raise self.error(f"cannot run {instruction.opcode} without a result")
        else:
            type = self.module.result_type(instruction)
            parts, wanted = self._value(type), self.parts_of(type)
            if [part.type for part in parts] != wanted:
                raise self.error(f"this {instruction.opcode} cannot give {described(type)}")
            self.values[instruction.result] = Held(type, parts)

    def _value(self, type: Type) -> Sequence[SSAValue]:
        instruction, opcode = self.instruction, self.instruction.opcode
        if opcode in memory.OPCODES or (opcode == "OpBitcast" and isinstance(type, Pointer)):
            return memory.access(self, type)
        if opcode in scalars.OPCODES:
            return scalars.compute(self, type)
        match opcode:
            case "OpUndef":
                return self.constant(Constant(type, 0))
            case "OpCopyObject":
                return self.held(instruction.take(2)[1], type).parts
            case "OpSelect":
                _, test, chosen, other = instruction.take(4)
                sides = zip(self.held(chosen, type).parts, self.held(other, type).parts, strict=True)
                return [self.add(arith.SelectOp(self.scalar(test, i1), *pair)).result for pair in sides]
            case "OpCompositeConstruct" if isinstance(type, Composite):
                return self._all(instruction.take(1 + len(type.members))[1:], type.members)
            case "OpCompositeExtract":
                whole = self.held(instruction.take(3, more=True)[1])
                return whole.parts[self._member(whole.type, instruction.operands[2:], type)]
            case "OpCompositeInsert":
                _, new, old, _ = instruction.take(4, more=True)
                member, parts = self.held(new), list(self.held(old, type).parts)
                parts[self._member(type, instruction.operands[3:], member.type)] = member.parts
                return parts
            case "OpFunctionCall":
                name = instruction.take(2, more=True)[1]
                inputs, output = signature_of(
                    self.module, look_up(self.module.functions, name, "a function", instruction)
                )
                arguments = self._all(instruction.take(2 + len(inputs))[2:], inputs)
                return self.add(func.CallOp(self.symbols[name], arguments, self.parts_of(output))).results
            case "OpPhi":
                raise self.error("OpPhi has to come first in its block")
        raise self.error(f"cannot run {opcode}; only scalar arithmetic, branches, calls and arrays run")

    def _all(self, names: Sequence[str], types: Sequence[Type]) -> list[SSAValue]:
        return [part for name, type in zip(names, types, strict=True) for part in self.held(name, type).parts]

    def _member(self, type: Type, indices: Sequence[str], wanted: Type) -> slice:
        """Where a member lies among the parts of a composite."""
        start = 0
        for word in indices:
            if not isinstance(type, Composite) or type == VOID:
                raise self.error(f"{described(type)} has no members")
            index = self.instruction.integer(word, range(len(type.members)), "this index")
            start, type = start + len(self.parts_of(Composite(type.members[:index]))), type.members[index]
        if type != wanted:
            raise self.error(f"this member is {described(type)}, not {described(wanted)}")
        return slice(start, start + len(self.parts_of(type)))

    def _target(self, label: str) -> Block:
        block = look_up(self._blocks, label, "a label of this function", self.instruction)
        if block is self.entry:
            raise self.error("a branch cannot go to the first block of its function")
        return block

    def _edge(self, source: str, label: str) -> tuple[Block, list[SSAValue]]:
        block, branch, arguments = self._target(label), self.instruction, list[SSAValue]()
        for phi, values in self._joins[label]:
            self.instruction = phi
            if source not in values:
                raise self.error(f"this OpPhi has no value for the branch from {source}")
            arguments += self.held(values[source], self.module.result_type(phi)).parts
        self.instruction = branch
        return block, arguments

    def _end(self, source: str) -> None:
        instruction = self.instruction
        match instruction.opcode:
            case "OpBranch":
                block, arguments = self._edge(source, *instruction.take(1))
                self.add(cf.BranchOp(block, *arguments))
            case "OpBranchConditional":
                test, taken, other = instruction.take(3, more=True)
                self.add(
                    cf.ConditionalBranchOp(
                        self.scalar(test, i1), *self._edge(source, taken), *self._edge(source, other)
                    )
                )
            case "OpSwitch":
                self._switch(source)
            case "OpReturn":
                if self._output != VOID:
                    raise self.error(f"this function returns {described(self._output)}; use OpReturnValue")
                self.add(func.ReturnOp())
            case "OpReturnValue":
                self.add(func.ReturnOp(*self.held(instruction.take(1)[0], self._output).parts))
            case _:
                self.add(cf.AssertOp(self.number(0, i1), "OpUnreachable is reached"))
                self.add(func.ReturnOp(*self.constant(Constant(self._output, 0))))

    def _switch(self, source: str) -> None:
        instruction = self.instruction
        name, default, *cases = instruction.take(max(2, len(instruction.operands) // 2 * 2))
        selector = self.integer(name)
        assert isinstance(selector.type, IntegerType)
        half = 1 << selector.type.bitwidth - 1
        for word, label in pairs(cases):
            number = self.number(instruction.integer(word, range(-half, 2 * half), "a case"), selector.type)
            is_taken, following = self.add(arith.CmpiOp(selector, number, "eq")).result, Block()
            self.add(cf.ConditionalBranchOp(is_taken, *self._edge(source, label), following, []))
            self.block = self._blocks[f"{source} after {len(self._blocks)}"] = following
        block, arguments = self._edge(source, default)
        self.add(cf.BranchOp(block, *arguments))
