"""A small compiler of polynomials, which has a dialect of its own and leaves the floats to apfloat."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, Builtin, ModuleOp, StringAttr
from xdsl.dialects.func import Func
from xdsl.ir import Dialect, Operation
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, prop_def, result_def
from xdsl.parser import Parser
from xdsl.passes import ModulePass, PassPipeline
from xdsl.pattern_rewriter import (
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
    op_type_rewrite_pattern,
)
from xdsl.transforms.canonicalize import CanonicalizePass

import xdsl_apfloat as ap
from xdsl_apfloat.dialects.apfloat import APFloat, ConstantOp, FloatType, FmaOp
from xdsl_apfloat.lowering.lower import LowerPass

SOURCE = """
!half = !apfloat.float<e5m10>
func.func @exponential(%x: !half) -> !half {
  %y = poly.evaluate ["0.16667", "0.5", "1", "1"] at %x : !half -> !half
  return %y : !half
}
"""


@irdl_op_definition
class EvaluateOp(IRDLOperation):
    """A polynomial. Its coefficients, from the highest power down, are text, so that each is rounded once."""

    name = "poly.evaluate"
    coefficients = prop_def(ArrayAttr[StringAttr])
    point = operand_def(FloatType)
    result = result_def(FloatType)
    assembly_format = "$coefficients `at` $point attr-dict `:` type($point) `->` type($result)"


Poly = Dialect("poly", [EvaluateOp])


class ExpandByHorner(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: EvaluateOp, rewriter: PatternRewriter) -> None:
        type = op.result.type
        first, *rest = (ConstantOp(type.data.encode(text.data), type) for text in op.coefficients)
        steps: list[Operation] = [first]
        for constant in rest:
            steps += [constant, FmaOp([steps[-1].results[0], op.point, constant.result], type)]
        # With these, errors and remarks point at the polynomial.
        for step in steps:
            step.location = op.location
        rewriter.replace(op, steps)


@dataclass(frozen=True)
class LowerPolyPass(ModulePass):
    name = "lower-poly"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        PatternRewriteWalker(ExpandByHorner()).rewrite_module(op)


def compile_polynomials(source: str) -> ModuleOp:
    """What comes out has only upstream dialects, and takes and gives the encodings of its floats."""
    context = Context()
    for dialect in (Builtin, Func, APFloat, Poly):
        context.load_dialect(dialect)
    module = Parser(context, source).parse_module()
    module.verify()
    PassPipeline((LowerPolyPass(), CanonicalizePass(), LowerPass())).apply(context, module)
    return module


if __name__ == "__main__":
    lowered, half = compile_polynomials(SOURCE), ap.Format("e5m10")
    print("dialects:", *sorted({op.dialect_name() for op in lowered.walk()}))
    exponential = ap.compile(lowered)["exponential"]
    print("exp(0.25) is about", half.decode(exponential(half.encode(0.25))))
