"""The 41 instructions of SPV_INTEL_arbitrary_precision_floating_point, and what their operands mean."""

from enum import Enum, auto
from typing import NamedTuple

from xdsl_apfloat.numerics.operations import OPERATIONS, PAIRS, Operation, Slot
from xdsl_apfloat.numerics.rounding import Mode

MODES = (Mode.TO_NEAREST_EVEN, Mode.TOWARD_ZERO, Mode.UPWARD, Mode.DOWNWARD)
"""In the order of their literals."""

_NAMES = (
    "Add Sub Mul Div Recip Sqrt RSqrt Cbrt Hypot Cast CastFromInt CastToInt Log Log2 Log10 Log1p Exp Exp2 "
    "Exp10 Expm1 Sin Cos SinCos SinPi CosPi SinCosPi ASin ASinPi ACos ACosPi ATan ATanPi ATan2 Pow PowR PowN"
)


class Field(Enum):
    """An operand of an instruction. All but the first two are literals."""

    FLOAT = auto()
    INTEGER = auto()
    MANTISSA = auto()
    """Of the float before it."""
    RESULT_MANTISSA = auto()
    SIGNED = auto()
    KEEPS_SUBNORMALS = auto()
    MODE = auto()
    FAITHFUL = auto()


class Form(NamedTuple):
    name: str
    operation: Operation
    predicate: str | None = None

    @property
    def opcode(self) -> str:
        return f"OpArbitraryFloat{self.name}INTEL"

    @property
    def fields(self) -> list[Field]:
        """What follows the type of the result."""
        operation, fields = self.operation, []
        for slot in operation.operands:
            fields += [Field.INTEGER] if slot is Slot.INTEGER else [Field.FLOAT, Field.MANTISSA]
        if self.predicate:
            return fields
        fields += {
            "cast_from_int": [Field.RESULT_MANTISSA, Field.SIGNED],
            "cast_to_int": [Field.SIGNED],
            "pown": [Field.SIGNED, Field.RESULT_MANTISSA],
        }.get(operation.name, [Field.RESULT_MANTISSA])
        return [*fields, Field.KEEPS_SUBNORMALS, Field.MODE, Field.FAITHFUL]


_BY_LETTERS = {name.replace("_", ""): operation for name, operation in (OPERATIONS | PAIRS).items()}

FORMS = (
    *(Form(name, _BY_LETTERS[name.lower()]) for name in _NAMES.split()),
    *(Form(name, OPERATIONS["cmp"], f"o{name.lower()}") for name in ("GT", "GE", "LT", "LE", "EQ")),
)
