"""Dynamically typed list code, beside CPython."""

from functools import partial

import timing

import xdsl_apfloat as ap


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


# The function, its argument, and the number of steps that it takes.
ROWS = [
    (mixed_sum, 200_000, 200_000),
    (short_lived_lists, 200_000, 200_000),
    (insertion_sort, 1000, 1000**2 // 4),
    (nested_table, 400, 400**2),
    (doubled, [i / 3 for i in range(200_000)], 200_000),
]


def main() -> None:
    timing.print_header("Lists of mixed types, per step", "CPython")
    for function, argument, steps in ROWS:
        compiled = ap.jit(function)
        if compiled(argument) != function(argument):
            raise SystemExit(f"{function.__name__} disagrees with CPython")
        times = timing.best_times(partial(compiled, argument), partial(function, argument))
        timing.print_row(function.__name__.replace("_", " "), *times, steps)
