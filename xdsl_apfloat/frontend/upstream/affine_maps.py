"""Affine expressions with `symbol(%x)`, and with symbols as factors and divisors."""

from collections.abc import Callable

from xdsl.dialects.builtin import IndexType
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr, AffineMap
from xdsl.parser import Parser
from xdsl.parser.affine_parser import AffineParser
from xdsl.utils.mlir_lexer import MLIRToken

_KINDS = {kind.get_token(): kind for kind in AffineBinaryOpKind}
_MAX_OPERATORS = 256


class MapParser(AffineParser):
    _operator_count = 0

    def _create_binop_expr(self, lhs: AffineExpr, rhs: AffineExpr, binop: MLIRToken) -> AffineExpr:
        self._operator_count += 1
        if self._operator_count > _MAX_OPERATORS:
            self.raise_error(f"an affine map may have at most {_MAX_OPERATORS} operators", binop.span)
        try:
            return super()._create_binop_expr(lhs, rhs, binop)
        except NotImplementedError:
            if rhs.used_dims() and (binop.text != "*" or lhs.used_dims()):
                self.raise_error(
                    f"this `{binop.text}` is not affine; it takes a constant or a symbol", binop.span
                )
            return AffineBinaryOpExpr(_KINDS[binop.text], lhs, rhs)


class MapOfValues:
    """Reads expressions whose dimensions and symbols are spelled as SSA values."""

    def __init__(self, parser: Parser) -> None:
        self._parser, self._expressions = parser, MapParser(parser._parser_state)
        self._dimensions: dict[SSAValue, int] = {}
        self._symbols: dict[SSAValue, int] = {}

    def read(self) -> AffineExpr:
        return self._expressions._parse_affine_expr(self._read_optional_value)

    def _read_optional_value(self) -> AffineExpr | None:
        parser = self._parser
        if parser.parse_optional_keyword("symbol"):
            with parser.in_parens():
                return _numbered(parser.parse_operand(IndexType()), self._symbols, AffineExpr.symbol)
        value = parser.parse_optional_operand(IndexType())
        return None if value is None else _numbered(value, self._dimensions, AffineExpr.dimension)

    def finish(self, results: list[AffineExpr]) -> tuple[AffineMap, list[SSAValue]]:
        operands = [*self._dimensions, *self._symbols]
        return AffineMap(len(self._dimensions), len(self._symbols), tuple(results)), operands


def _numbered(value: SSAValue, known: dict[SSAValue, int], make: Callable[[int], AffineExpr]) -> AffineExpr:
    return make(known.setdefault(value, len(known)))
