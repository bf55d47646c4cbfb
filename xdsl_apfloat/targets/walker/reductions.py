"""The ways to combine two values that `memref.atomic_rmw` and `affine.parallel` name."""

from xdsl.dialects.builtin import IntegerAttr, StringAttr
from xdsl.ir import Attribute

from xdsl_apfloat.dialects.apfloat.attributes import is_float
from xdsl_apfloat.frontend.upstream.memref import REDUCTION_KINDS
from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.targets.walker.arithmetic import require_hardware_floats
from xdsl_apfloat.targets.walker.core import Walker
from xdsl_apfloat.targets.walker.layout import scalar_of
from xdsl_apfloat.targets.walker.writer import Value

_OPERATIONS = {
    "addf": "fadd",
    "addi": "add",
    "andi": "and",
    "assign": "assign",
    "maximumf": "maximum",
    "maxnumf": "maximumnum",
    "maxs": "smax",
    "maxu": "umax",
    "minimumf": "minimum",
    "minnumf": "minimumnum",
    "mins": "smin",
    "minu": "umin",
    "mulf": "fmul",
    "muli": "mul",
    "ori": "or",
    "xori": "xor",
}
_FLOAT_IDENTITIES = {
    "addf": "0",
    "mulf": "1",
    "maximumf": "-inf",
    "minimumf": "inf",
    "maxnumf": "nan",
    "minnumf": "nan",
}


class Reduction:
    def __init__(self, walker: Walker, kind: Attribute, type: Attribute) -> None:
        self._code, self._type = walker.code, scalar_of(type, walker.code.op)
        match kind:
            case StringAttr() if kind.data in _OPERATIONS:
                self._name = kind.data
            case IntegerAttr() if kind.value.data in range(len(REDUCTION_KINDS)):
                self._name = REDUCTION_KINDS[kind.value.data]
            case _:
                raise walker.error(f"unknown kind {kind}; the kinds, from 0, are {', '.join(_OPERATIONS)}")
        if self._name != "assign" and is_float(type) != (self._name in _FLOAT_IDENTITIES):
            raise walker.error(f"the kind {self._name} does not apply to {type}")
        if self._name in _FLOAT_IDENTITIES:
            require_hardware_floats(walker, self._type)

    def identity(self) -> Value:
        type = self._type
        if self._name in _FLOAT_IDENTITIES:
            return self._code.constant(type, Format(f"f{type.width}").encode(_FLOAT_IDENTITIES[self._name]))
        identities = {"andi": -1, "minu": -1, "muli": 1, "maxs": type.sign_bit, "mins": type.sign_bit - 1}
        return self._code.constant(type, identities.get(self._name, 0))

    def combine(self, old: Value, new: Value) -> Value:
        return new if self._name == "assign" else self._code.compute(_OPERATIONS[self._name], old, new)
