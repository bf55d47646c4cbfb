"""After each of our passes, every op still says where it came from."""

from io import BytesIO
from pathlib import Path

import pytest

from xdsl_apfloat.errors import position_of
from xdsl_apfloat.frontend.mlir import default_context, parse_mlir
from xdsl_apfloat.frontend.python.reader import PythonFrontend
from xdsl_apfloat.lowering.link import LinkPass
from xdsl_apfloat.lowering.lower import LowerPass, LowerToFloatsPass
from xdsl_apfloat.transforms.inline import InlinePass
from xdsl_apfloat.transforms.remarks import RemarksPass
from xdsl_apfloat.transforms.truncate import TruncatePass

EXAMPLES = Path(__file__).parents[2] / "examples"

MLIR = """
!m = !apfloat.matrix<40x40xf32>
func.func private @square(%a: !m) -> !m {
  %r = apfloat.matrix_multiply %a, %a : (!m, !m) -> !m
  return %r : !m
}
func.func private @clamp(%x: f64) -> f64 {
  %cell = memref.alloca() : memref<f64>
  %limit = arith.constant 0.1 : f64
  %small = arith.cmpf olt, %x, %limit : f64
  cf.cond_br %small, ^low, ^high
^low:
  return %limit : f64
^high:
  %y = math.exp %x : f64
  return %y : f64
}
func.func @main(%x: memref<8xf64>, %y: memref<8xf64>, %m: memref<?xf32>, %i: index, %start: f64) -> f64 {
  "memref.copy"(%x, %y) : (memref<8xf64>, memref<8xf64>) -> ()
  %a = apfloat.matrix_load %m[%i] : memref<?xf32> -> !m
  %total, %b = affine.for %k = 0 to 8 iter_args(%sum = %start, %p = %a) -> (f64, !m) {
    %item = affine.load %x[%k] : memref<8xf64>
    %clamped = func.call @clamp(%item) : (f64) -> f64
    %next = arith.addf %sum, %clamped : f64
    %q = func.call @square(%p) : (!m) -> !m
    affine.yield %next, %q : f64, !m
  }
  apfloat.matrix_store %b, %m[%i] : !m, memref<?xf32>
  %boxed = variant.box "float"(%total : f64)
  %result = variant.unbox %boxed : f64
  return %result : f64
}
"""

PYTHON = """
import numpy as np

def _scaled(x, factor=0.1):
    return x * factor

def main(x: np.ndarray, n: int):
    items = []
    for i in range(n):
        try:
            items.append(_scaled(x[i]))
        except IndexError:
            break
    x[0] = sum(items)
    return len(items), x[0]
"""

OP_MODE = [TruncatePass("e5m10"), InlinePass(), RemarksPass(), LowerToFloatsPass(), InlinePass(), LowerPass()]


def mem_mode(format):
    return [TruncatePass(format, mode="mem", source="f64"), LowerPass("integer")]


def check(module, passes):
    for each in [None, *passes]:
        if each:
            each.apply(default_context(), module)
        lost = {op.name for op in module.walk() if op is not module and position_of(op.location) is None}
        assert not lost, each


@pytest.mark.parametrize("passes", [OP_MODE, mem_mode("e11m60")], ids=["op", "mem"])
def test_mlir(passes):
    check(parse_mlir(MLIR), passes)


@pytest.mark.parametrize("passes", [OP_MODE, mem_mode("e8m7")], ids=["op", "mem"])
def test_python(passes):
    check(PythonFrontend().parse(default_context(), BytesIO(PYTHON.encode()), "kernel.py"), passes)


def test_linking():
    module = parse_mlir((EXAMPLES / "half.mlir").read_text())
    check(module, [LinkPass(str(EXAMPLES / "half.py")), InlinePass(), LowerPass()])
