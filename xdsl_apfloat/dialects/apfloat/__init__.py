"""The `apfloat` dialect: floats of any format, and ops that round their exact result once.

Each row of the op table has a class here, named after it: `AddOp`, `CastToIntOp` and so on.
"""

from xdsl.ir import Dialect

from xdsl_apfloat.dialects.apfloat.attributes import FloatType, RoundingAttr
from xdsl_apfloat.dialects.apfloat.constant import ConstantOp
from xdsl_apfloat.dialects.apfloat.ops import OP_CLASSES, ComputeOp

__all__ = ["APFloat", "ComputeOp", "ConstantOp", "FloatType", "RoundingAttr"]

APFloat = Dialect("apfloat", [ConstantOp, *OP_CLASSES.values()], [FloatType, RoundingAttr])


def __getattr__(name: str) -> type[ComputeOp]:
    for op_class in OP_CLASSES.values():
        if op_class.__name__ == name:
            return op_class
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
