"""Gaps in the ops of xDSL's `tensor`."""

from xdsl.dialects import tensor
from xdsl.dialects.builtin import ArrayAttr, TensorType
from xdsl.ir import Operation
from xdsl.utils.exceptions import VerifyException

from xdsl_apfloat.frontend.upstream.gaps import Gaps, recast

GAPS = Gaps()


class _ExpandScalarOp(tensor.ExpandShapeOp):
    """A tensor without dimensions has no groups, which xDSL does not allow."""

    def verify_(self) -> None:
        ones = self.static_output_shape.get_values()
        match self.operand_types:
            case [TensorType() as source] if not source.shape and set(ones) <= {1}:
                if self.result_types == (TensorType(source.element_type, ones),):
                    return
        raise VerifyException("without groups, a tensor of no dimensions gains dimensions of size 1")


@GAPS.mends("tensor.expand_shape")
def _mend_expansion(op: Operation) -> Operation:
    return recast(op, _ExpandScalarOp) if op.properties.get("reassociation") == ArrayAttr([]) else op
