"""The `apfloat` dialect: floats of any format, and ops that round their exact result once.

Each row of the op table has a class here, named after it: `AddOp`, `CastToIntOp` and so on.
"""

from xdsl.ir import Dialect

from xdsl_apfloat.dialects.apfloat.attributes import FloatType, MatrixType, RoundingAttr
from xdsl_apfloat.dialects.apfloat.constant import ConstantOp
from xdsl_apfloat.dialects.apfloat.matrix import (
    MATRIX_OPS,
    MatrixLoadOp,
    MatrixMultiplyOp,
    MatrixStoreOp,
    MatrixTransposeOp,
)
from xdsl_apfloat.dialects.apfloat.ops import OP_CLASSES, PAIR_CLASSES, ComputeOp, PairOp, TableOp
from xdsl_apfloat.dialects.apfloat.random import RandomOp

__all__ = [
    "APFloat",
    "ComputeOp",
    "ConstantOp",
    "FloatType",
    "MatrixLoadOp",
    "MatrixMultiplyOp",
    "MatrixStoreOp",
    "MatrixTransposeOp",
    "MatrixType",
    "PairOp",
    "RandomOp",
    "RoundingAttr",
    "TableOp",
]

_CLASSES: list[type[TableOp]] = [*OP_CLASSES.values(), *PAIR_CLASSES.values()]

APFloat = Dialect(
    "apfloat", [ConstantOp, RandomOp, *_CLASSES, *MATRIX_OPS], [FloatType, MatrixType, RoundingAttr]
)


def __getattr__(name: str) -> type[TableOp]:
    for op_class in _CLASSES:
        if op_class.__name__ == name:
            return op_class
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
