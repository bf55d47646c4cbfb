"""The float type and the rounding attribute."""

from functools import cache

from xdsl.dialects.builtin import AnyFloat
from xdsl.ir import Attribute, Data, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRTokenKind

from xdsl_apfloat.errors import CompileError, Place
from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.numerics.rounding import Mode

# A negative bias splits a name into several tokens.
_NAME_TOKENS = (MLIRTokenKind.BARE_IDENT, MLIRTokenKind.MINUS, MLIRTokenKind.INTEGER_LIT)


@irdl_attr_definition
class FloatType(Data[Format], TypeAttribute):
    """A float of any format, as in `!apfloat.float<e5m10>`."""

    name = "apfloat.float"

    def __init__(self, format: Format | str) -> None:
        super().__init__(Format(format))

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Format:
        with parser.in_angle_brackets():
            start, name = parser.pos, ""
            while token := parser._parse_optional_token_in(_NAME_TOKENS):
                name += token.text
            try:
                return Format(name)
            except ValueError as error:
                parser.raise_error(str(error), start, start + len(name))

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_attr_definition
class RoundingAttr(Data[Mode]):
    """A rounding mode, as in `#apfloat.rounding<upward>`."""

    name = "apfloat.rounding"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Mode:
        with parser.in_angle_brackets():
            return Mode(parser.parse_keyword_in(set(Mode)))

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


_builtin_format = cache(Format)


def format_of(float_type: Attribute, place: Place = None) -> Format:
    """The format of one of our float types or a builtin one. A few builtin types have none."""
    if isinstance(float_type, FloatType):
        return float_type.data
    try:
        return _builtin_format(float_type.name)
    except ValueError as error:
        raise CompileError(str(error), place) from None


def is_float(candidate: Attribute) -> bool:
    return isinstance(candidate, FloatType | AnyFloat)
