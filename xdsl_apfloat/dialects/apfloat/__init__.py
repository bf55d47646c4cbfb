"""The `apfloat` dialect: floats of any format, and ops that round their exact result once.

Each row of the op table has a class here, named after it: `AddOp`, `CastToIntOp` and so on.
"""

from typing import TYPE_CHECKING, Any

from xdsl_apfloat.dialects.apfloat.attributes import FloatType, MatrixType, RoundingAttr

if TYPE_CHECKING:
    from xdsl_apfloat.dialects.apfloat.constant import ConstantOp
    from xdsl_apfloat.dialects.apfloat.dialect import APFloat
    from xdsl_apfloat.dialects.apfloat.matrix import (
        MatrixLoadOp,
        MatrixMultiplyOp,
        MatrixStoreOp,
        MatrixTransposeOp,
    )
    from xdsl_apfloat.dialects.apfloat.ops import ComputeOp, PairOp, TableOp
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


def __getattr__(name: str) -> Any:
    """The ops are defined on first use: a program from the compile cache needs only the types."""
    if name[:1].isupper():
        from xdsl_apfloat.dialects.apfloat.dialect import EXPORTS

        if name in EXPORTS:
            globals().update(EXPORTS)
            return EXPORTS[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
