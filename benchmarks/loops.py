"""Python loops of many shapes, in several formats, beside the same loops in native f64."""

from functools import partial

import timing
from kernels import KERNELS, Kernel

import xdsl_apfloat as ap

ROWS = """axpy normalize leaky_relu horner stencil periodic jacobi matmul whole_arrays
    dot largest_gap recursive_filter logistic""".split()  # noqa: SIM905
COLUMNS = {
    "no format": {},
    "e5m10": {"format": "e5m10"},
    "bf16 upward": {"format": "bf16", "rounding": "upward"},
    "e11m30": {"format": "e11m30"},
    "bf16 stochastic": {"format": "bf16", "rounding": "stochastic", "seed": 1},
}
CHECKED_LENGTH = 150


def outcome(kernel: Kernel, function) -> tuple[str, bytes]:
    arrays = kernel.arrays(kernel.size(CHECKED_LENGTH))
    return repr(function(*arrays)), arrays[-1].tobytes()


def main() -> None:
    timing.print_columns("Python loop, ratio to C", "C, ns", *COLUMNS)
    for name in ROWS:
        kernel = KERNELS[name]
        functions = [ap.jit(kernel.python, **options) for options in COLUMNS.values()]
        for function in functions:
            if outcome(kernel, function) != outcome(kernel, function.with_options(engine="interpreter")):
                raise SystemExit(f"the JIT and the interpreter disagree on {function}")
        arrays = kernel.arrays(size := kernel.size())
        native, *ours = timing.best_times(
            kernel.in_c(arrays), *(partial(each, *arrays) for each in functions)
        )
        ratios = (f"{seconds / native:.1f}x" for seconds in ours)
        timing.print_cells(name.replace("_", " "), timing.nanoseconds(native, size**kernel.loops), *ratios)
