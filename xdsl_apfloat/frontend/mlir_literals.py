"""Float literals of MLIR, read exactly and rounded once. xDSL reads them through a Python double."""

from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from xdsl.context import Context
from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    AnyFloat,
    ComplexType,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    ModuleOp,
    f64,
)
from xdsl.parser import AttrParser, Parser
from xdsl.rewriter import Rewriter
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRTokenKind

from xdsl_apfloat.dialects.apfloat.attributes import format_of
from xdsl_apfloat.dialects.apfloat.constant import warn_of_nan
from xdsl_apfloat.errors import CompileError, Position
from xdsl_apfloat.numerics.formats import Format

_NUMBERS = (MLIRTokenKind.INTEGER_LIT, MLIRTokenKind.FLOAT_LIT)
_WHOLE_CELLS = (1, 8, 16, 32, 64)


class _StandIn(NamedTuple):
    """A `FloatAttr` in the place of a value that none can hold."""

    attribute: FloatAttr
    code: int
    span: Span


class ExactParser(Parser):
    def __init__(self, context: Context, text: str, name: str) -> None:
        super().__init__(context, text, name)
        self._stand_ins: dict[int, _StandIn] = {}

    def parse_optional_builtin_int_or_float_attr(self) -> IntegerAttr | FloatAttr | None:
        start = self.pos
        sign = "-" if self.parse_optional_punctuation("-") else ""
        if number := self._parse_optional_token_in(_NUMBERS):
            untyped = f64 if number.kind is MLIRTokenKind.FLOAT_LIT else None
            written = self.parse_optional_type() if self.parse_optional_punctuation(":") else untyped
            if isinstance(written, AnyFloat):
                span = Span(start, number.span.end, self.lexer.input)
                return self._float_attribute(_read(self, sign + number.text, written, span), written, span)
        if self.pos != start:
            self._resume_from(start)
        return super().parse_optional_builtin_int_or_float_attr()

    def _float_attribute(self, code: int, float_type: AnyFloat, span: Span) -> FloatAttr:
        format = format_of(float_type)
        if format.fits_double and format.canonical(code) == code:
            return FloatAttr(format.decode(code), float_type)
        attribute = FloatAttr(0.0, float_type)
        self._stand_ins[id(attribute)] = _StandIn(attribute, code, span)
        return attribute

    def restore_constants(self, module: ModuleOp) -> None:
        """Spells each constant that has a stand-in as its bits and a bitcast."""
        unrestored = dict(self._stand_ins)
        for op in list(module.walk()) if unrestored else ():
            for name, attribute in (*op.properties.items(), *op.attributes.items()):
                if (stand_in := self._stand_ins.get(id(attribute))) is None:
                    continue
                float_type = stand_in.attribute.type
                if (op.name, name, op.result_types) != (arith.ConstantOp.name, "value", (float_type,)):
                    self._refuse(stand_in)
                bits = arith.ConstantOp(IntegerAttr(stand_in.code, float_type.bitwidth))
                cast = arith.BitcastOp(bits, float_type)
                bits.location = cast.location = op.location
                cast.attributes |= op.attributes
                Rewriter.replace_op(op, [bits, cast])
                unrestored.pop(id(attribute), None)
        for stand_in in unrestored.values():
            self._refuse(stand_in)

    def _refuse(self, stand_in: _StandIn) -> NoReturn:
        message = f"this {stand_in.attribute.type} can only be the value of an arith.constant of that type"
        self.raise_error(message, stand_in.span)

    @dataclass
    class _TensorLiteralElement(AttrParser._TensorLiteralElement):
        def to_type(self, parser: AttrParser, type: Any) -> Any:
            text = "".join(self.span.text.split())
            if isinstance(type, AnyFloat):
                return _read_element(parser, text, type, self.span)
            if isinstance(type, ComplexType) and isinstance(type.element_type, AnyFloat) and text[0] == "(":
                parts = text[1:-1].split(",")
                return tuple(_read_element(parser, part, type.element_type, self.span) for part in parts)
            return super().to_type(parser, type)

    def _parse_dense_literal_type(self) -> Any:
        start, shaped = self.pos, super()._parse_dense_literal_type()
        element = shaped.element_type
        if isinstance(element, AnyFloat | IntegerType) and element.bitwidth > 64:
            message = f"xDSL cannot hold dense {element} elements; use scalar constants, or i64 cells"
            self.raise_error(message, start)
        return shaped

    def parse_dense_int_or_fp_elements_attr(self, type: Any) -> DenseIntOrFPElementsAttr:
        start = self.pos
        self.parse_optional_punctuation("<")
        is_raw = self._current_token.kind is MLIRTokenKind.STRING_LIT
        if is_raw and not self._current_token.text.startswith('"0x'):
            self.raise_error('expected bytes in hexadecimal, as in "0x0000803F"')
        self._resume_from(start)
        dense = super().parse_dense_int_or_fp_elements_attr(type)
        element = dense.get_element_type()
        if is_raw and isinstance(element, IntegerType) and element.bitwidth not in _WHOLE_CELLS:
            self.raise_error(f"xDSL misreads {element} elements given as bytes; write them as a list", start)
        data, size = dense.data.data, element.compile_time_size
        if data != data[:size] * len(dense) and dense.is_splat():
            # xDSL compares values, and so would print [0.0, -0.0] as one repeated zero.
            object.__setattr__(dense, "is_splat", _never)
        return dense


def _never() -> bool:
    return False


def _format(parser: AttrParser, float_type: AnyFloat, span: Span) -> Format:
    try:
        return format_of(float_type)
    except CompileError as error:
        parser.raise_error(error.message, span)


def _read(parser: AttrParser, text: str, float_type: AnyFloat, span: Span) -> int:
    """The code of a literal. In MLIR, a hexadecimal one is the code itself."""
    format = _format(parser, float_type, span)
    if text.startswith("-0x"):
        parser.raise_error("a hexadecimal float gives the bits, and takes no minus; set the sign bit", span)
    if text.startswith("0x"):
        if int(text, 16) >> format.width:
            parser.raise_error(f"this has more bits than the {format.width} of {float_type}", span)
        return int(text, 16)
    try:
        code = format.encode(text)
    except ValueError:
        parser.raise_error(f"expected an {float_type}, as a decimal or as its bits in hexadecimal", span)
    if format.unpack(code).is_nan:
        warn_of_nan(text, format, Position(*span.get_location()))
    return code


def _read_element(parser: AttrParser, text: str, float_type: AnyFloat, span: Span) -> float:
    raw = _read(parser, text, float_type, span).to_bytes(float_type.compile_time_size, "little")
    (value,) = float_type.unpack(raw, 1)
    if float_type.pack([value]) != raw:
        parser.raise_error("xDSL would change this NaN's bits; write integers, and arith.bitcast them", span)
    return value
