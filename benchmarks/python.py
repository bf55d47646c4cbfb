"""Python loops beside native C, and dynamically typed list code beside CPython."""

from functools import partial

import mlir
import timing

import xdsl_apfloat as ap

NATIVE = (
    mlir.NATIVE
    + """
void logistic(const double *x, const double *y, double *restrict out, long n) {
  double value = 0.4;
  for (long i = 0; i < n; i++) value = 3.6 * value * (1 - value);
  out[0] = value;
}"""
)


def axpy(x, y, out, n):
    for i in range(n):
        out[i] = 0.75 * x[i] + y[i]


def matmul(x, y, out, n):
    for i in range(n):
        for k in range(n):
            for j in range(n):
                out[i, j] += x[i, k] * y[k, j]


def dot(x, y, out, n):
    total = 0.0
    for i in range(n):
        total += x[i] * y[i]
    out[0] = total


def logistic(x, y, out, n):
    value = 0.4
    for _ in range(n):
        value = 3.6 * value * (1 - value)
    out[0] = value


def mixed_sum(n):
    items = [None if i % 7 == 0 else i if i % 3 else i / 4 for i in range(n)]
    total = 0
    for item in items:
        if item:
            total += item
    return total


def short_lived_lists(n):
    kept = [0, 0.5]
    for i in range(n):
        kept = [kept[1], kept[0] + i % 2]
    return kept


def insertion_sort(n):
    items = [i * 7919 % 1000 + (0.5 if i % 2 else 0) for i in range(n)]
    for i in range(1, n):
        item, j = items[i], i
        while j > 0 and items[j - 1] > item:
            items[j] = items[j - 1]
            j -= 1
        items[j] = item
    return items[n // 2]


def nested_table(n):
    rows = [[1] * n for _ in range(n)]
    for i in range(1, n):
        for j in range(1, n):
            rows[i][j] = (rows[i - 1][j] + rows[i][j - 1]) % 1009
    return rows[-1][-1]


def doubled(items):
    return [2 * item for item in items]


ARRAY_ROWS = [(axpy, None), (axpy, "e5m10"), (matmul, "e5m10"), (dot, "e5m10"), (logistic, "e5m10")]
# The function, its argument, and the number of steps that it takes.
LIST_ROWS = [
    (mixed_sum, 200_000, 200_000),
    (short_lived_lists, 200_000, 200_000),
    (insertion_sort, 1000, 1000**2 // 4),
    (nested_table, 400, 400**2),
    (doubled, [i / 3 for i in range(200_000)], 200_000),
]


def main() -> None:
    native = timing.compile_c(NATIVE)
    timing.print_header("Python kernel, per element or multiply-add")
    for kernel, format in ARRAY_ROWS:
        name, compiled = kernel.__name__, ap.jit(kernel, format=format)
        mlir.check(name, {name: compiled}, {name: compiled.with_options(engine="interpreter")})
        arguments = mlir.arguments_for(name, mlir.SIDE if kernel is matmul else mlir.LENGTH)
        calls = partial(compiled, *arguments), partial(native[name], *timing.c_arguments(arguments))
        count = mlir.SIDE**3 if kernel is matmul else mlir.LENGTH
        timing.print_row(f"{name} {format or 'with no format'}", *timing.best_times(*calls), count)
    timing.print_header("Lists of mixed types, per step", "CPython")
    for function, argument, steps in LIST_ROWS:
        compiled = ap.jit(function)
        if compiled(argument) != function(argument):
            raise SystemExit(f"{function.__name__} disagrees with CPython")
        times = timing.best_times(partial(compiled, argument), partial(function, argument))
        timing.print_row(function.__name__.replace("_", " "), *times, steps)
