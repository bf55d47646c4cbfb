"""When a hardware double gives a format's exact result. All of this is settled at compile time."""

from typing import NamedTuple

from xdsl_apfloat.numerics.formats import DOUBLE, Format
from xdsl_apfloat.numerics.operations import SELECTING, Signature
from xdsl_apfloat.numerics.rounding import Mode

ROUNDING_TO_INTEGERS = {"round_to_integral", "cast_to_int"}
_ARITHMETIC = {"add", "sub", "mul", "div", "recip", "sqrt"}


class Span(NamedTuple):
    """Bounds on a set of finite numbers."""

    precision: int
    quantum: int
    """Each is a multiple of 2^quantum."""
    max_exponent: int
    """Each is below 2^(max_exponent + 1)."""

    @classmethod
    def of(cls, format: Format) -> "Span":
        return cls(format.precision, format.quantum, format.max_exponent)

    def times(self, other: "Span") -> "Span":
        top = self.max_exponent + other.max_exponent + 1
        return Span(self.precision + other.precision, self.quantum + other.quantum, top)

    def plus(self, other: "Span") -> "Span":
        quantum, top = min(self.quantum, other.quantum), max(self.max_exponent, other.max_exponent) + 1
        return Span(top + 1 - quantum, quantum, top)

    @property
    def is_in_range(self) -> bool:
        """Whether a double neither overflows on these numbers nor loses their low bits to underflow."""
        return self.quantum >= DOUBLE.quantum and self.max_exponent < DOUBLE.max_exponent

    @property
    def is_exact(self) -> bool:
        return self.is_in_range and self.precision <= DOUBLE.precision


def is_carried(format: Format) -> bool:
    """Whether `auto` keeps the format's values in doubles.

    A double must hold them all, field for field, with the normal ones normal. It must also hold the number
    whose last place is the format's smallest subnormal, with room to add to it.
    """
    has_room = format.quantum + DOUBLE.precision <= DOUBLE.max_exponent
    lines_up = format.min_exponent >= DOUBLE.min_exponent and format.precision <= DOUBLE.precision
    return format.fits_double and lines_up and has_room


def computes_on_carriers(signature: Signature) -> bool:
    """Whether `auto` computes a basic op in doubles. For the other ops, see `elementary/tiers.py`."""
    kinds, name = (*signature.inputs, signature.output), signature.operation.name
    if not all(is_carried(kind) if isinstance(kind, Format) else kind <= 64 for kind in kinds):
        return False
    if name in SELECTING or name == "cmp":
        return True
    if name in ROUNDING_TO_INTEGERS:
        return not signature.rounding.is_stochastic
    if name not in (*_ARITHMETIC, "fma", "cast_from_int"):
        return False
    if double_suffices(signature):
        return True
    # The error of an fma is found only where none of its steps overflows or underflows.
    if name == "fma" and not (product_span(signature).is_exact or _result_span(signature).is_in_range):
        return False
    # Rounding twice in one direction is harmless.
    return has_spare_bits(signature.format) or not signature.rounding.mode.is_nearest


def has_spare_bits(format: Format) -> bool:
    """Rounding to an odd double and then to nearest needs two."""
    return format.precision + 2 <= DOUBLE.precision and format.quantum - 2 >= DOUBLE.quantum


def double_suffices(signature: Signature) -> bool:
    """Whether the hardware's result, rounded to the format, is right without a look at its error."""
    format, mode, name = signature.format, signature.rounding.mode, signature.operation.name
    if format == DOUBLE and mode is Mode.TO_NEAREST_EVEN:
        return True
    if name == "cast_from_int":
        return signature.inputs[0] in range(DOUBLE.precision + 1)
    if name in ("add", "sub", "mul", "fma") and _result_span(signature).is_exact:
        return True
    # Figueroa's theorem, with Roux's margin for subnormals: 2p + 2 bits make rounding twice harmless.
    margin = 2 * format.precision + 2
    is_roomy = margin <= DOUBLE.precision and format.quantum - margin >= DOUBLE.quantum
    operands_fit = all(format.holds(operand) for operand in signature.formats)
    # The reciprocal is a division of one, which not every format has.
    has_one = name != "recip" or format.decode(format.encode(1)) == 1
    return name in _ARITHMETIC and mode.is_nearest and is_roomy and operands_fit and has_one


def only_selects(signature: Signature) -> bool:
    """Whether the result is an operand, give or take its sign, and the format holds every operand."""
    holds_operands = all(signature.format.holds(operand) for operand in signature.formats)
    return signature.operation.name in SELECTING and holds_operands


def has_exact_error(signature: Signature) -> bool:
    """Whether the error that an op finds for the hardware's result is exact, unless it underflows."""
    name = signature.operation.name
    return name in ("add", "sub", "mul", "cast_from_int") or (
        name == "fma" and product_span(signature).is_exact
    )


def product_span(signature: Signature) -> Span:
    return Span.of(signature.formats[0]).times(Span.of(signature.formats[1]))


def may_underflow(signature: Signature) -> bool:
    """Whether the residual of a product, quotient or root can be too small for a double."""
    lowest = min(format.quantum for format in signature.formats)
    highest = max(format.max_exponent for format in signature.formats)
    return min(2 * lowest, lowest - highest, -highest) - 3 * DOUBLE.precision < DOUBLE.quantum


def _result_span(signature: Signature) -> Span:
    last = Span.of(signature.formats[-1])
    match signature.operation.name:
        case "mul":
            return product_span(signature)
        case "fma":
            return product_span(signature).plus(last)
        case _:
            return Span.of(signature.formats[0]).plus(last)
