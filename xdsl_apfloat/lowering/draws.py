"""Lowers `apfloat.random` to a hash, and passes the count of draws through the functions that need it.

The count belongs to one call from outside, so threads share nothing. Each function keeps it on its own stack
and hands it over by value, which lets LLVM hold it in a register and vectorize the loops that draw.
"""

from collections.abc import Sequence

from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FunctionType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    i64,
)
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint
from xdsl.traits import IsolatedFromAbove

from xdsl_apfloat.dialects.apfloat import RandomOp
from xdsl_apfloat.errors import CompileError
from xdsl_apfloat.lowering.linker import Linker
from xdsl_apfloat.numerics.randomness import RESEED
from xdsl_apfloat.rtl import randomness
from xdsl_apfloat.transforms import symbols
from xdsl_apfloat.transforms.editing import Cursor, replace
from xdsl_apfloat.transforms.parameters import with_callers
from xdsl_apfloat.transforms.wrapping import wrap

_CELL = MemRefType(i64, [])


def lower_draws(table: Operation) -> None:
    draws = [op for op in symbols.walk_scope(symbols.members(table)) if isinstance(op, RandomOp)]
    if not draws:
        return
    drawing = {_function_of(op).sym_name.data for op in draws}
    contents = {name: list(symbols.walk_scope([op])) for name, op in symbols.functions_of(table).items()}
    users = with_callers(drawing, contents)
    calls = [op for name in users for op in contents[name] if isinstance(op, func.CallOp)]
    inner = _set_entries_apart(table, users, calls)
    source = _define_source(table, draws[0]) if any(op.seed is None for op in draws) else None
    linker = Linker(table)
    for name, function in symbols.functions_of(table).items():
        if name in users or name in inner:
            _FunctionLowering(linker, function, name in inner, source).apply(inner)


def _function_of(op: Operation) -> func.FuncOp:
    parent = op.parent_op()
    while parent is not None and not parent.has_trait(IsolatedFromAbove, value_if_unregistered=False):
        parent = parent.parent_op()
    if not isinstance(parent, func.FuncOp):
        raise CompileError(
            "stochastic rounding counts the draws of a call, and so belongs in a func.func", op
        )
    return parent


def _set_entries_apart(table: Operation, users: set[str], calls: Sequence[func.CallOp]) -> set[str]:
    """Gives the functions that take the count from their callers. If others reach one, it is wrapped."""
    called, ours = users.intersection(map(symbols.callee_of, calls)), set(calls)
    others = (op for op in symbols.walk_scope(symbols.members(table)) if op not in ours)
    reached = {name for op in others for name in symbols.references(op)}
    names, renamed = symbols.SymbolNames(table), dict[str, str]()
    for name, function in symbols.functions_of(table).items():
        if name in called and (name in reached or not symbols.is_private(function)):
            renamed[name] = names.fresh(f"{name}$draws")
            wrap(function, renamed[name])
    symbols.redirect_calls(calls, renamed)
    return {renamed.get(name, name) for name in called}


def _define_source(table: Operation, draw: RandomOp) -> str:
    """A global that counts calls, and the function by which the host makes it unpredictable."""
    names, cursor = (
        symbols.SymbolNames(table),
        Cursor(InsertPoint.at_end(table.regions[0].block), draw.location),
    )
    if names.fresh(RESEED) != RESEED:
        raise CompileError(
            f"stochastic rounding without a seed needs the name @{RESEED}, which is taken", draw
        )
    source, zero = names.fresh("apfloat$seeds"), DenseIntOrFPElementsAttr.from_list(TensorType(i64, []), [0])
    cursor.add(memref.GlobalOp.get(StringAttr(source), _CELL, zero))
    reseed = cursor.add(func.FuncOp(RESEED, ([i64], [])))
    cursor = cursor.inside(reseed.body.block)
    _add_atomically(cursor, source, reseed.args[0])
    cursor.add(func.ReturnOp())
    return source


def _add_atomically(cursor: Cursor, source: str, amount: SSAValue) -> SSAValue:
    cell = cursor.value(memref.GetGlobalOp(source, _CELL))
    addition = {"kind": IntegerAttr(1, i64)}
    return cursor.value(
        memref.AtomicRMWOp.create(operands=[amount, cell], result_types=[i64], properties=addition)
    )


class _FunctionLowering:
    def __init__(self, linker: Linker, function: func.FuncOp, is_inner: bool, source: str | None) -> None:
        self.linker, self.function, self.is_inner = linker, function, is_inner
        self.ops, entry = list(symbols.walk_scope([function])), function.body.blocks[0]
        cursor = Cursor(InsertPoint.at_start(entry), function.location)
        self.cell = cursor.value(memref.AllocaOp.get(i64, shape=[]))
        offset: SSAValue
        self.new_seeds: Sequence[SSAValue] = []
        """This call's, if any draw of the module has no seed of its own."""
        if is_inner:
            offset, *self.new_seeds = (
                entry.insert_arg(i64, len(entry.args)) for _ in range(1 + bool(source))
            )
            outputs = [*function.function_type.outputs, i64]
            function.function_type = FunctionType.from_lists(entry.arg_types, outputs)
            function.arg_attrs = function.res_attrs = None
        else:
            offset = cursor.value(arith.ConstantOp(IntegerAttr(0, i64)))
            if source:
                number = _add_atomically(cursor, source, cursor.value(arith.ConstantOp(IntegerAttr(1, i64))))
                self.new_seeds = linker.call_at(cursor, randomness.mixed, number)
        self._store(cursor, offset)

    def apply(self, inner: set[str]) -> None:
        for op in self.ops:
            if isinstance(op, RandomOp):
                self._draw(Cursor.before(op), op)
            elif isinstance(op, func.CallOp) and symbols.callee_of(op) in inner:
                self._call(Cursor.before(op), op)
            elif isinstance(op, func.ReturnOp) and self.is_inner:
                op.operands = [*op.operands, self._load(Cursor.before(op))]

    def _draw(self, cursor: Cursor, op: RandomOp) -> None:
        call = self.linker.call_at
        if op.count is None:
            offset = self._load(cursor)
            self._store(cursor, *call(cursor, randomness.next_offset, offset))
        else:
            (offset,) = call(cursor, randomness.offset_of, op.count)
        replace(op, *call(cursor, randomness.random_bits, op.seed or self.new_seeds[0], offset))

    def _call(self, cursor: Cursor, op: func.CallOp) -> None:
        arguments = [*op.operands, self._load(cursor), *self.new_seeds]
        call = cursor.add(func.CallOp(op.callee, arguments, [*op.result_types, i64]))
        call.attributes |= op.attributes
        self._store(cursor, call.results[-1])
        replace(op, *call.results[:-1])

    def _load(self, cursor: Cursor) -> SSAValue:
        return cursor.value(memref.LoadOp.get(self.cell, []))

    def _store(self, cursor: Cursor, offset: SSAValue) -> None:
        cursor.add(memref.StoreOp.get(offset, self.cell, []))
