"""What only the JIT does: vector code, threads, and loading and unloading."""

import gc
import os
import re
import subprocess
import sys
import threading

import numpy as np
import pytest

import xdsl_apfloat as ap
from xdsl_apfloat.engines import native
from xdsl_apfloat.frontend.mlir import parse_mlir
from xdsl_apfloat.targets.llvm_ir import translate

SQUARE = "func.func @f(%x: f64) -> f64 {\n%y = arith.mulf %x, %x : f64\nreturn %y : f64\n}"


@pytest.mark.parametrize(
    "loop",
    [
        "affine.for %i = 0 to %n {",
        "scf.for %i = %zero to %n step %one {",
        "scf.for %j = %start to %stop step %unit : i32 { %i = arith.index_cast %j : i32 to index",
    ],
)
def test_loops_vectorize_in_a_function_that_can_fail(loop):
    text = f"""func.func private @axpy(%a: f64, %x: f64, %y: f64) -> (f64, f64) attributes {{rtl.inline}} {{
      %p = arith.mulf %a, %x : f64
      %s = arith.addf %p, %y : f64
      return %p, %s : f64, f64
    }}
    func.func @f(%a: f64, %xs: memref<?xf64>, %ys: memref<?xf64>, %n: index,
        %start: i32, %stop: i32, %ok: i1) {{
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %unit = arith.constant 1 : i32
      cf.assert %ok, "no"
      {loop}
        %x = memref.load %xs[%i] : memref<?xf64>
        %y = memref.load %ys[%i] : memref<?xf64>
        %r:2 = func.call @axpy(%a, %x, %y) : (f64, f64, f64) -> (f64, f64)
        memref.store %r#1, %ys[%i] : memref<?xf64>
      }}
      return
    }}"""
    with native.optimized(translate(parse_mlir(text)).text) as module:
        assert re.search(r"fadd <(vscale x )?\d+ x double>", str(module))


def test_a_call_releases_the_gil():
    """The kernel raises one flag and waits for another, which only Python can raise."""
    f = ap.compile("""func.func @f(%flags: memref<2xi64>) -> i64 {
      %mine = arith.constant 0 : index
      %theirs = arith.constant 1 : index
      %zero = arith.constant 0 : i64
      %one = arith.constant 1 : i64
      %patience = arith.constant 1000000000 : i64
      memref.store %one, %flags[%mine] : memref<2xi64>
      %r:2 = scf.while (%tries = %zero) : (i64) -> (i64, i64) {
        %flag = "memref.atomic_rmw"(%zero, %flags, %theirs) <{kind = 1}> : (i64, memref<2xi64>, index) -> i64
        %lowered = arith.cmpi eq, %flag, %zero : i64
        %patient = arith.cmpi slt, %tries, %patience : i64
        %waits = arith.andi %lowered, %patient : i1
        scf.condition(%waits) %tries, %flag : i64, i64
      } do {
      ^again(%tries: i64, %flag: i64):
        %more = arith.addi %tries, %one : i64
        scf.yield %more : i64
      }
      return %r#1 : i64
    }""")["f"]
    flags, seen = np.zeros(2, np.int64), []
    thread = threading.Thread(target=lambda: seen.append(f(flags)))
    thread.start()
    while not flags[0] and thread.is_alive():
        pass
    flags[1] = 7
    thread.join()
    assert seen == [7]


def executable_bytes():
    with open("/proc/self/maps") as maps:
        spans = [line.split()[0].split("-") for line in maps if line.split()[1].startswith("r-x")]
    return sum(int(end, 16) - int(start, 16) for start, end in spans)


@pytest.mark.skipif(not os.path.exists("/proc/self/maps"), reason="needs /proc")
def test_code_lasts_as_long_as_its_functions():
    ap.compile(SQUARE)
    gc.collect()
    before = executable_bytes()
    functions = [ap.compile(SQUARE)["f"] for _ in range(5)]
    gc.collect()
    assert executable_bytes() > before
    assert [f(3.0) for f in functions] == [9.0] * 5
    del functions
    assert executable_bytes() == before


def test_a_missing_symbol_is_an_error():
    image = native.compile_object(
        "declare void @nowhere()\ndefine void @f() { call void @nowhere() ret void }"
    )
    with pytest.raises(ap.CompileError, match="cannot link"):
        native.Library(image, ["f"])


def test_the_interpreter_does_without_llvmlite():
    script = f"""if True:
        import sys, xdsl_apfloat as ap
        f = ap.compile({SQUARE!r}, "e4m3fn", engine="interpreter")["f"]
        print(f(1.125), "llvmlite" in sys.modules)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["1.25", "False"]
