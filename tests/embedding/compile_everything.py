"""A host with no NumPy or llvmlite. It prints what each input compiles to, and what that did to its process.

With the argument `backwards`, it takes the inputs in the other order. With `slow`, it takes larger ones.
"""

import gc
import hashlib
import io
import json
import os
import signal
import sys
import warnings
from importlib import import_module
from pathlib import Path

sys.modules["numpy"] = sys.modules["llvmlite"] = None

import gmpy2  # noqa: E402
import xdsl.dialects  # noqa: E402
from xdsl.context import Context  # noqa: E402
from xdsl.parser import Parser  # noqa: E402
from xdsl.passes import PassPipeline  # noqa: E402
from xdsl.printer import Printer  # noqa: E402

EXAMPLES = Path(__file__).parents[2] / "examples"
LISTS = """
def order(n: int, x: float):
    items, best, last, first = [x, n], None, 0, 1.5
    for i in range(n):
        first, last = last, first * i
        best = x if best is None else max(best, last)
        items.append(best)
    return items[-1]
"""
ARRAYS = """
import math
import numpy as np

def norm(x: np.ndarray):
    return math.sqrt((x * x).sum())
"""
SINE = """func.func private @sine(%x: f64) -> f64 {
  %y = math.sin %x : f64
  return %y : f64
}
func.func @first(%x: f64) -> f64 {
  %y = func.call @sine(%x) : (f64) -> f64
  return %y : f64
}
func.func @second(%x: f64) -> f64 {
  %y = func.call @sine(%x) : (f64) -> f64
  return %y : f64
}"""
QUICK = [
    ("heat.mlir", "apfloat-truncate{format=bf16 mode=mem rounding=stochastic},apfloat-lower", "llvm-ir"),
    ("inlining.mlir", "apfloat-inline,apfloat-remarks,apfloat-lower", None),
    ("dot.spvasm", "apfloat-inline", "spirv-asm"),
    ("lists.py", "apfloat-truncate{format=f16},apfloat-lower", None),
]
SLOW = [
    ("heat.mlir", "apfloat-truncate{format=e15m80 mode=mem},apfloat-lower{lowering=integer}", "llvm-ir"),
    ("sine.mlir", "apfloat-truncate{format=e4m3 functions=first},apfloat-inline,apfloat-lower", "llvm-ir"),
    ("roots.fpcore", "apfloat-lower", None),
    ("arrays.py", "apfloat-lower", None),
]


def state():
    """The settings of the process, and what each name in xDSL and in its classes stands for."""
    found = {
        "recursion limit": sys.getrecursionlimit(),
        "digits": sys.get_int_max_str_digits(),
        "collector": (gc.isenabled(), gc.get_threshold()),
        "gmpy2": repr(gmpy2.get_context()).split("trap_underflow")[0],
        "warnings": list(warnings.filters),
        "interrupt": signal.getsignal(signal.SIGINT),
        "environment": dict(os.environ),
        "path": list(sys.path),
    }
    for name, module in list(sys.modules.items()):
        for key, value in vars(module).items() if name.partition(".")[0] == "xdsl" else ():
            found[f"{name}.{key}"] = id(value)
            if isinstance(value, type) and value.__module__ == name:
                members = {member: id(each) for member, each in vars(value).items() if member[:2] != "__"}
                found[f"{name}.{key} members"] = members
    return found


def compile_one(name, pipeline, target):
    from xdsl_apfloat.universe import UNIVERSE

    context = Context()
    for dialect, factory in {**xdsl.dialects.get_all_dialects(), **UNIVERSE.all_dialects}.items():
        if dialect not in context.registered_dialect_names:
            context.register_dialect(dialect, factory)
    text = {"lists.py": LISTS, "arrays.py": ARRAYS, "sine.mlir": SINE}.get(name) or (
        EXAMPLES / name
    ).read_text()
    if frontend := UNIVERSE.all_frontends.get(name.partition(".")[2]):
        module = frontend()().parse(context, io.BytesIO(text.encode()), name)
    else:
        module = Parser(context, text, name).parse_module()
    PassPipeline.parse_spec(UNIVERSE.all_passes, pipeline).apply(context, module)
    module.verify()
    Printer(output := io.StringIO(), print_debuginfo=True).print_op(module)
    if target:
        UNIVERSE.all_targets[target]()().emit(context, module, output)
    return hashlib.sha256(output.getvalue().encode()).hexdigest()


if __name__ == "__main__":
    for dialect in ("affine", "arith", "cf", "func", "linalg", "math", "memref", "scf", "tensor", "vector"):
        import_module(f"xdsl.dialects.{dialect}")
    if backwards := "backwards" in sys.argv:
        gmpy2.set_context(gmpy2.context(precision=5, emax=9, emin=-9, round=gmpy2.RoundUp))
    jobs, before = SLOW if "slow" in sys.argv else QUICK, state()
    outputs = {" ".join(job[:2]): compile_one(*job) for job in jobs[:: -1 if backwards else 1]}
    after = state()
    print(json.dumps({"outputs": outputs, "changed": [key for key in before if before[key] != after[key]]}))
