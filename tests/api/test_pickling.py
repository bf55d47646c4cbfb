"""Kernels travel as their source, and compile again where they arrive."""

import linecache
import pickle
import runpy
import subprocess
import sys

import numpy as np
import pytest

import xdsl_apfloat as ap
from xdsl_apfloat.api.outlines import module_from, outline_of
from xdsl_apfloat.frontend.mlir import parse_mlir

SCRIPT = """
import xdsl_apfloat as ap

WEIGHTS = (0.5, 0.25)

def blend(x, y, *, bias=1.0):
    return WEIGHTS[0] * x + WEIGHTS[1] * y + bias

@ap.jit(format="e5m2")
def descend(x, n=2):
    return x if n == 0 else descend(blend(x, x), n - 1)
"""

COUNTER = """
"memref.global"() <{sym_name = "count", type = memref<i64>, initial_value = dense<0> : tensor<i64>,
                    sym_visibility = "private"}> : () -> ()
func.func @bump() {
  %cell = memref.get_global @count : memref<i64>
  %five = arith.constant 5 : i64
  memref.store %five, %cell[] : memref<i64>
  return
}
func.func @read() -> i64 {
  %cell = memref.get_global @count : memref<i64>
  %count = memref.load %cell[] : memref<i64>
  return %count : i64
}
func.func @third(%x: memref<?xf64>, %i: index) -> f64 {
  cf.br ^define
^use:
  return %product : f64
^define:
  %third = arith.constant 0.3333 : f64
  %item = memref.load %x[%i] : memref<?xf64>
  %product = arith.mulf %item, %third : f64
  cf.br ^use
}
"""


@ap.jit(format="e4m3fn")
def total(x):
    return sum(scaled(each) for each in x)


def scaled(x):
    return 1.1 * x


def sent(value):
    return pickle.loads(pickle.dumps(value))


def test_kernels_run_in_a_process_that_has_none_of_their_files(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    kernels = [
        (runpy.run_path(str(script), run_name="__main__")["descend"], 9.0),
        (ap.compile(script)["descend"], 9.0),
        (total, np.ones(3)),
    ]
    # In e5m2, 9 rounds to 8. That gives 7, and then 3.5 + 1.75 rounds to 5.
    assert [kernel(x) for kernel, x in kernels] == [6.0, 6.0, 3.5]
    data = pickle.dumps(kernels)
    script.unlink()
    receiver = "import pickle, sys; print([kernel(x) for kernel, x in pickle.load(sys.stdin.buffer)])"
    done = subprocess.run([sys.executable, "-c", receiver], input=data, capture_output=True, cwd=tmp_path)
    assert done.stdout == b"[6.0, 6.0, 3.5]\n", done.stderr.decode()


def test_a_kernel_keeps_its_source_when_another_has_the_same_file_name(tmp_path):
    kernels = []
    for factor in ("2.0", "30.0"):
        (script := tmp_path / "script.py").write_text(f"def scale(x):\n    return {factor} * x\n")
        linecache.checkcache()
        kernel = ap.jit(runpy.run_path(str(script), run_name="__main__")["scale"], engine="interpreter")
        kernels.append(sent(kernel))
    assert [sent(kernel)(1.0) for kernel in kernels] == [2.0, 30.0]


@pytest.mark.parametrize("read", [str, parse_mlir])
def test_a_program_keeps_its_options_and_its_functions_share_globals(read):
    program = ap.compile(read(COUNTER), format="e5m2", rounding="upward", checked=True)
    copy, bump, count = sent((program, program["bump"], program["read"]))
    bump()
    assert (count(), copy["read"](), program["read"]()) == (5, 5, 0)
    assert sent(copy["third"])(np.array([5.0]), 0) == 1.75
    with pytest.raises(ap.ExecutionError, match=r"<string>:21:"):
        copy["third"](np.array([5.0]), 1)


def test_an_outline_holds_the_whole_module():
    module = parse_mlir(COUNTER)
    copy = module_from(sent(outline_of(module)))
    assert str(copy) == str(module.clone())
    assert [op.location for op in copy.walk()] == [op.location for op in module.walk()]
