"""How long a new process waits for its first result, how compiling grows, and whether memory stays flat."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import timing

ROUNDS = 7
DEPENDENCIES = """
from xdsl.dialects import affine, arith, builtin, cf, func, math, memref, scf
import gmpy2, llvmlite.binding, numpy
"""
DOT = """
def dot(x, y):
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total
"""
DOT_MLIR = """
func.func @dot(%x: memref<?xf64>, %y: memref<?xf64>) -> f64 {
  %first = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %x, %first : memref<?xf64>
  %total = affine.for %i = 0 to %n iter_args(%before = %zero) -> (f64) {
    %a = affine.load %x[%i] : memref<?xf64>
    %b = affine.load %y[%i] : memref<?xf64>
    %product = arith.mulf %a, %b : f64
    %after = arith.addf %before, %product : f64
    affine.yield %after : f64
  }
  return %total : f64
}
"""
IMPORTS = "import numpy as np, xdsl_apfloat as ap\n"
CALL = "assert dot(np.ones(3), np.ones(3)) == 3"
COMMAND = "import sys\nfrom xdsl_apfloat.tools.apfloat import main\n"
RUN = "sys.exit(main(['run', '{}', 'dot', '[1.0,2.0]', '[3.0,4.0]', '--format', 'e5m10']))"
FIRST_CALLS = {
    "`ap.jit`": f"{IMPORTS}@ap.jit(format='e5m10'){DOT}{CALL}",
    "`ap.compile`": f"{IMPORTS}dot = ap.compile({DOT_MLIR!r}, format='e5m10')['dot']\n{CALL}",
    "`ap.round`": f"{IMPORTS}assert ap.round(np.ones(3), 'e5m10').sum() == 3",
    "`apfloat run`, Python": COMMAND + RUN.format("dot.py"),
    "`apfloat run`, MLIR": COMMAND + RUN.format("dot.mlir"),
}
# It gives 1 in every format, at every size.
COMPILE = """
import pathlib, xdsl_apfloat as ap
assert ap.compile(pathlib.Path({file!r}), format={format!r})["main"](1.0, 1.0, 0.0) == 1
"""
ALLOCATING = """
@ap.jit(format="e5m10")
def split(x):
    return x[:2] * 2, [x[2]]
x = np.ones(3)
for _ in range({}):
    split(x)
"""
DROPPING = """
for _ in range({}):
    ap.compile(pathlib.Path("dot.mlir"), format="e5m10")["dot"](np.ones(3), np.ones(3))
"""
LONG_RUNS = {
    "calls that make an array and a list": (IMPORTS + ALLOCATING, 1000, 1_000_000),
    "programs loaded and dropped": ("import pathlib\n" + IMPORTS + DROPPING, 10, 5000),
}


class Cost(NamedTuple):
    seconds: float
    """Of CPU time."""
    megabytes: float


def cost_of(script: str, folder: Path, cache: str) -> Cost:
    """In a new process. It has bytecode after its first run, as an installed package does."""
    (folder / "script.py").write_text(script)
    variables = {"APFLOAT_CACHE": cache, "PYTHONPYCACHEPREFIX": "bytecode", "PYTHONDONTWRITEBYTECODE": ""}
    process = subprocess.Popen(
        [sys.executable, "script.py"], cwd=folder, env=os.environ | variables, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, script
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def first_calls(folder: Path) -> None:
    (folder / "dot.py").write_text(DOT)
    (folder / "dot.mlir").write_text(DOT_MLIR)
    timing.print_columns("first call in e5m10", "dependencies, s", "cold", "from the cache")
    for label, script in FIRST_CALLS.items():
        runs = [(DEPENDENCIES, "off"), (script, "off"), (script, "cache")]
        rounds = [[cost_of(text, folder, cache).seconds for text, cache in runs] for _ in range(ROUNDS)]
        imports, cold, cached = map(min, zip(*rounds, strict=True))
        timing.print_cells(label, f"{imports:.2f}", f"{cold / imports:.2f}x", f"{cached / imports:.2f}x")


def mlir_function(name: str, lines: Sequence[str], visibility: str = "") -> str:
    """Line n defines `%n+1`, and the last is the result."""
    heading = f"func.func {visibility} @{name}(%0: f64, %a: f64, %b: f64) -> f64 {{"
    return "\n".join([heading, *lines, f"return %{len(lines)} : f64\n}}\n"])


def steps(count: int) -> list[str]:
    return [f"%{n + 1} = arith.{('mulf', 'addf')[n % 2]} %{n}, %{'ab'[n % 2]} : f64" for n in range(count)]


def mlir_ops(count: int) -> str:
    return mlir_function("main", steps(count))


def mlir_functions(count: int) -> str:
    calls = [f"%{n + 1} = func.call @f{n}(%{n}, %a, %b) : (f64, f64, f64) -> f64" for n in range(count)]
    helpers = (mlir_function(f"f{n}", steps(4), "private") for n in range(count))
    return "".join(helpers) + mlir_function("main", calls)


def python_ops(count: int) -> str:
    return "def main(x, a, b):\n" + "    x = x * a + b\n" * (count // 2) + "    return x\n"


def python_functions(count: int) -> str:
    helpers = "".join(f"def f{n}(x, a, b):\n    return (x * a + b) * a + b\n" for n in range(count))
    calls = "".join(f"    x = f{n}(x, a, b)\n" for n in range(count))
    return f"{helpers}def main(x, a, b):\n{calls}    return x\n"


GROWTH: list[tuple[str, str, Callable[[int], str], str | None, Sequence[int]]] = [
    ("MLIR ops, no format", "big.mlir", mlir_ops, None, (1000, 10_000, 100_000)),
    ("MLIR ops, e5m10", "big.mlir", mlir_ops, "e5m10", (1000, 10_000, 100_000)),
    ("Python ops, e5m10", "big.py", python_ops, "e5m10", (1000, 10_000)),
    ("MLIR functions, e5m10", "big.mlir", mlir_functions, "e5m10", (100, 1000)),
    ("Python functions, e5m10", "big.py", python_functions, "e5m10", (100, 1000)),
]


def growth(folder: Path) -> None:
    timing.print_columns(
        "cold compile, beyond that of the smallest program", "count", "s", "ms each", "KB each"
    )
    for label, file, write, format, counts in GROWTH:

        def cost(count: int, file: str = file, write=write, format=format) -> Cost:
            (folder / file).write_text(write(count))
            return cost_of(COMPILE.format(file=file, format=format), folder, "off")

        least = min(cost(2) for _ in range(3))
        for count in counts:
            seconds, megabytes = (whole - part for whole, part in zip(cost(count), least, strict=True))
            each = f"{seconds / count * 1e3:.2f}", f"{megabytes / count * 1e3:.1f}"
            timing.print_cells(label, f"{count:,}", f"{seconds:.1f}", *each)


def long_runs(folder: Path) -> None:
    (folder / "dot.mlir").write_text(DOT_MLIR)
    timing.print_columns("peak memory, MB", "after few", "after many")
    for label, (script, few, many) in LONG_RUNS.items():
        # The first run fills the cache, so that the compiler's own peak hides nothing.
        _, *peaks = (cost_of(script.format(count), folder, "cache").megabytes for count in (few, few, many))
        timing.print_cells(f"{label}: {few:,} and {many:,}", *(f"{peak:.0f}" for peak in peaks))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        first_calls(Path(folder))
        long_runs(Path(folder))
        growth(Path(folder))
