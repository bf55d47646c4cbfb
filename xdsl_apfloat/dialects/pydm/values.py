"""Dynamic values, and the ops that make, inspect and combine them."""

import ast
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    IntegerType,
    MemRefType,
    StringAttr,
    f64,
    i1,
    i32,
    i64,
)
from xdsl.ir import Attribute, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import (
    HasCanonicalizationPatternsTrait,
    MemoryAllocEffect,
    MemoryReadEffect,
    MemoryWriteEffect,
    Pure,
)
from xdsl.utils.exceptions import VerifyException

from xdsl_apfloat.language.codes import TypeCode
from xdsl_apfloat.numerics.formats import DOUBLE

if TYPE_CHECKING:
    from xdsl.pattern_rewriter import RewritePattern

UNARY = ("neg", "pos", "invert")
ARITHMETIC = (
    "add",
    "sub",
    "mul",
    "matmul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "lshift",
    "rshift",
    "and_",
    "or_",
    "xor",
)
IN_PLACE = {f"i{name.rstrip('_')}": name for name in ARITHMETIC}
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
BINARY = (*ARITHMETIC, *IN_PLACE, *COMPARISONS, "is_", "contains")
"""Operators go by their names in Python's `operator` module."""

DTYPES: dict[str, int] = {
    "bool": 8,
    **{f"{sign}int{width}": width for sign in ("", "u") for width in (8, 16, 32, 64)},
    "float32": 32,
    "float64": 64,
}
"""The dtypes of arrays, with their widths."""


@irdl_attr_definition
class ObjectType(ParametrizedAttribute, TypeAttribute):
    """Any Python value."""

    name = "pydm.object"


OBJECT = ObjectType()
UNBOXED: dict[Attribute, TypeCode] = {i1: TypeCode.BOOL, i64: TypeCode.INT, f64: TypeCode.FLOAT}


class _Folds(HasCanonicalizationPatternsTrait):
    @classmethod
    def get_canonicalization_patterns(cls) -> tuple["RewritePattern", ...]:
        from xdsl_apfloat.dialects.pydm.folding import Fold

        return (Fold(),)


# Raising is an effect, so an op that may raise is neither dropped nor moved past another.
MAY_RAISE = traits_def(MemoryReadEffect(), MemoryWriteEffect(), _Folds())


def require_one_of(name: StringAttr, choices: tuple[str, ...], what: str) -> None:
    if name.data not in choices:
        raise VerifyException(f"unknown {what} {name}; choose one of {', '.join(choices)}")


@irdl_op_definition
class ConstantOp(IRDLOperation):
    """A literal, as Python writes it. It is text, so that `mem` mode can read a decimal exactly."""

    name = "pydm.constant"
    text = prop_def(StringAttr)
    result = result_def(OBJECT)
    traits = traits_def(Pure())
    assembly_format = "$text attr-dict"

    @property
    def value(self) -> Any:
        try:
            return ast.literal_eval(self.text.data)
        except (ValueError, SyntaxError):
            return DOUBLE.decode(DOUBLE.encode(self.text.data))

    def verify_(self) -> None:
        try:
            value = self.value
        except ValueError:
            value = ()
        if not (value is None or value is ... or isinstance(value, int | float | str)):
            raise VerifyException(f"{self.text} is not None, a bool, a number, a string or `...`")
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            raise VerifyException(f"{value} does not fit the 64 bits of an int")


@irdl_op_definition
class ArrayOp(IRDLOperation):
    """A read-only array. Its elements are given by their bits, which xDSL prints faithfully."""

    name = "pydm.array"
    dtype = prop_def(StringAttr)
    bits = prop_def(DenseIntOrFPElementsAttr)
    result = result_def(OBJECT)
    traits = traits_def(Pure())
    assembly_format = "$dtype `,` $bits attr-dict"

    def verify_(self) -> None:
        require_one_of(self.dtype, tuple(DTYPES), "dtype")
        if self.bits.get_element_type() != IntegerType(DTYPES[self.dtype.data]):
            raise VerifyException(f"the bits of {self.dtype} are i{DTYPES[self.dtype.data]}")


@irdl_op_definition
class BuiltinOp(IRDLOperation):
    """One of Python's or NumPy's functions or classes, such as "len" or "math.sqrt"."""

    name = "pydm.builtin"
    path = prop_def(StringAttr)
    result = result_def(OBJECT)
    traits = traits_def(Pure())
    assembly_format = "$path attr-dict"


@irdl_op_definition
class BoxOp(IRDLOperation):
    """An i1, i64 or f64 as a bool, int or float, or a memref as an array."""

    name = "pydm.box"
    value = operand_def()
    result = result_def(OBJECT)
    traits = traits_def(Pure())
    assembly_format = "$value attr-dict `:` type($value)"

    def verify_(self) -> None:
        if self.value.type not in UNBOXED and not isinstance(self.value.type, MemRefType):
            raise VerifyException(f"only i1, i64, f64 and memrefs can be boxed, not {self.value.type}")


@irdl_op_definition
class UnboxOp(IRDLOperation):
    """Raises ValueError for an object of another type."""

    name = "pydm.unbox"
    value = operand_def(OBJECT)
    result = result_def()
    traits = MAY_RAISE
    assembly_format = "$value attr-dict `:` type($result)"

    def verify_(self) -> None:
        if self.result.type not in UNBOXED:
            raise VerifyException(f"an object unboxes to i1, i64 or f64, not {self.result.type}")


@irdl_op_definition
class TypeCodeOp(IRDLOperation):
    """The type code of an object."""

    name = "pydm.type_code"
    value = operand_def(OBJECT)
    result = result_def(i32)
    traits = traits_def(Pure(), _Folds())
    assembly_format = "$value attr-dict"


@irdl_op_definition
class AsBoolOp(IRDLOperation):
    """Python's truth: NaN is true, and an empty list is false."""

    name = "pydm.as_bool"
    value = operand_def(OBJECT)
    result = result_def(i1)
    traits = MAY_RAISE
    assembly_format = "$value attr-dict"


@irdl_op_definition
class PromoteOp(IRDLOperation):
    """Two numbers as two ints, or else as two floats, which is how `pydm.binary` takes them."""

    name = "pydm.promote"
    left = operand_def(OBJECT)
    right = operand_def(OBJECT)
    new_left = result_def(OBJECT)
    new_right = result_def(OBJECT)
    traits = MAY_RAISE
    assembly_format = "$left `,` $right attr-dict"


@irdl_op_definition
class UnaryOp(IRDLOperation):
    """An operator on one value, by its name in Python's `operator` module."""

    name = "pydm.unary"
    operator = prop_def(StringAttr)
    value = operand_def(OBJECT)
    result = result_def(OBJECT)
    traits = MAY_RAISE
    assembly_format = "$operator $value attr-dict"

    def verify_(self) -> None:
        require_one_of(self.operator, (*UNARY, "not_"), "operator")


@irdl_op_definition
class BinaryOp(IRDLOperation):
    """Arithmetic, comparisons, `is` and `in`."""

    name = "pydm.binary"
    operator = prop_def(StringAttr)
    left = operand_def(OBJECT)
    right = operand_def(OBJECT)
    result = result_def(OBJECT)
    traits = MAY_RAISE
    assembly_format = "$operator $left `,` $right attr-dict"

    def verify_(self) -> None:
        require_one_of(self.operator, BINARY, "operator")


class _DisplayOp(IRDLOperation):
    items = var_operand_def(OBJECT)
    result = result_def(OBJECT)
    assembly_format = "`(` $items `)` attr-dict"


@irdl_op_definition
class MakeListOp(_DisplayOp):
    """A new list each time."""

    name = "pydm.make_list"
    traits = traits_def(MemoryAllocEffect())


@irdl_op_definition
class MakeTupleOp(_DisplayOp):
    """A tuple of its operands."""

    name = "pydm.make_tuple"
    traits = traits_def(Pure())


@irdl_op_definition
class MakeSliceOp(_DisplayOp):
    """A slice, from a start, a stop and a step."""

    name = "pydm.make_slice"
    traits = traits_def(Pure())

    def verify_(self) -> None:
        if len(self.items) != 3:
            raise VerifyException("a slice has a start, a stop and a step, each of which may be None")


@irdl_op_definition
class UnpackOp(IRDLOperation):
    """The items of an iterable. The result at `star`, if any, is a list of those left over."""

    name = "pydm.unpack"
    value = operand_def(OBJECT)
    star = opt_prop_def(IntegerAttr)
    items = var_result_def(OBJECT)
    traits = MAY_RAISE
    assembly_format = "$value (`star` $star^)? attr-dict `->` `(` type($items) `)`"

    def verify_(self) -> None:
        if self.star is not None and self.star.value.data not in range(len(self.items)):
            raise VerifyException(f"there is no result {self.star.value.data} to take the rest")


@irdl_op_definition
class GetItemOp(IRDLOperation):
    """`container[index]`."""

    name = "pydm.get_item"
    container = operand_def(OBJECT)
    index = operand_def(OBJECT)
    result = result_def(OBJECT)
    traits = MAY_RAISE
    assembly_format = "$container `[` $index `]` attr-dict"


@irdl_op_definition
class SetItemOp(IRDLOperation):
    """`container[index] = value`."""

    name = "pydm.set_item"
    container = operand_def(OBJECT)
    index = operand_def(OBJECT)
    value = operand_def(OBJECT)
    traits = MAY_RAISE
    assembly_format = "$container `[` $index `]` `,` $value attr-dict"


@irdl_op_definition
class DeleteItemOp(IRDLOperation):
    """`del container[index]`."""

    name = "pydm.delete_item"
    container = operand_def(OBJECT)
    index = operand_def(OBJECT)
    traits = MAY_RAISE
    assembly_format = "$container `[` $index `]` attr-dict"


@irdl_op_definition
class GetAttributeOp(IRDLOperation):
    """An attribute of an array, such as `shape`."""

    name = "pydm.get_attribute"
    attribute = prop_def(StringAttr)
    value = operand_def(OBJECT)
    result = result_def(OBJECT)
    traits = MAY_RAISE
    assembly_format = "$attribute $value attr-dict"
