"""What `ap.explain` counts and blames."""

import math
import random
from fractions import Fraction

import gmpy2
import numpy as np
import pytest

import xdsl_apfloat as ap


def by_offset(report, function):
    return {line.line - function.__code__.co_firstlineno: line for line in report.lines}


def four_ops(x, y, out):
    for i in range(len(x)):
        out[0, i] = x[i] + y[i]
        out[1, i] = x[i] - y[i]
        out[2, i] = x[i] * y[i]
        out[3, i] = np.sqrt(x[i])


def events_by_mpfr(operation, *operands):
    """Overflow, underflow and a NaN made, in binary16."""
    if any(map(math.isnan, operands)):
        return 0, 0, 0
    operands = list(map(gmpy2.mpfr, operands))
    unbounded = getattr(gmpy2.context(precision=11), operation)(*operands)
    exact = getattr(gmpy2.context(precision=200), operation)(*operands)
    if not gmpy2.is_finite(exact):
        return 0, 0, int(gmpy2.is_nan(exact))
    is_tiny = abs(unbounded) < 2**-14
    return int(abs(unbounded) > 65504), int(is_tiny and float(exact) * 2**24 % 1 != 0), 0


def test_range_events_agree_with_mpfr():
    edges = [0, 1, 0x3FF, 0x400, 0x401, 0x3BFF, 0x3C00, 0x3C01, 0x4C00, 0x7BFF, 0x7C00, 0x7E00]
    codes = [*edges, *(code | 0x8000 for code in edges), *random.Random(0).sample(range(1 << 16), 30)]
    x, y = (each.ravel() for each in np.meshgrid(*[np.array(codes, np.uint16).view(np.float16)] * 2))
    x, y = x.astype(float), y.astype(float)
    lines = by_offset(ap.explain(four_ops, x, y, np.zeros((4, len(x))), format="f16"), four_ops)
    for offset, operation in enumerate(["add", "sub", "mul", "sqrt"], 2):
        cases = zip(x.tolist()) if operation == "sqrt" else zip(x.tolist(), y.tolist(), strict=True)
        expected = np.sum([events_by_mpfr(operation, *case) for case in cases], axis=0).tolist()
        line = lines[offset]
        assert [line.overflows, line.underflows, line.nans] == expected, operation
        assert line.count == len(x)


def events(x, big):
    tenth = x / 10
    stuck = big + tenth
    huge = big * big
    twice = huge + huge
    nothing = huge - twice
    passed_on = nothing * x
    near = tenth - 0.0999755859375
    exact = x - 0.9990234375
    return stuck, passed_on, exact, near > 0


@pytest.mark.parametrize("engine", ["jit", "interpreter"])
def test_an_event_counts_where_it_starts(engine):
    report = ap.explain(events, 1.0, 2048.0, format="e5m10", engine=engine)
    names = ("overflows", "underflows", "absorbed", "cancellations", "nans", "flipped")
    found = {
        (offset, name): getattr(line, name)
        for offset, line in by_offset(report, events).items()
        for name in names
        if getattr(line, name)
    }
    expected = [(2, "absorbed"), (3, "overflows"), (5, "nans"), (7, "cancellations"), (9, "flipped")]
    assert found == dict.fromkeys(expected, 1)
    assert repr(report.result) == repr(ap.jit(events, format="e5m10")(1.0, 2048.0))


def third(x):
    return x / 3


def by_many_ways(x, cells):
    cells[1] = third(x)
    items = [None, cells[1:].copy()[0]]
    for _ in range(3):
        items.append(items[-1])
    value = items[-1] if x > 0 else x
    difference = value - 0.328125
    return difference * 2


@pytest.mark.parametrize(("format", "mode"), [("e5m10", "op"), ("e5m10", "mem"), ("e8m23", "op")])
def test_shadows_pass_through_calls_arrays_and_lists(format, mode):
    cells = np.zeros(2)
    report = ap.explain(by_many_ways, 1.0, cells, format=format, mode=mode)
    exact, computed = Fraction(1, 3) - Fraction(0.328125), Fraction(ap.round(1 / 3, format) - 0.328125)
    error = float(abs(computed - exact) / max(computed, exact))
    lines = by_offset(report, by_many_ways)
    assert report.lines[0] is lines[6]
    assert (lines[6].local_error, lines[7].error) == pytest.approx((error, error), rel=1e-6)
    assert lines[7].local_error < 2.0 ** -ap.Format(format).precision
    assert not cells.any()


def small_difference(x):
    bigger = x + 1
    return math.sqrt(bigger) - math.sqrt(x)


def test_finds_the_errors_of_double():
    report = ap.explain(small_difference, 1e12, format="f64")
    with gmpy2.context(precision=300):
        exact = gmpy2.sqrt(10**12 + 1) - 10**6
        error = float(abs(report.result - exact) / max(report.result, exact))
    assert report.result == small_difference(1e12)
    assert (report.lines[0].cancellations, report.lines[0].error) == (1, pytest.approx(error))


def underflow_in_memory(x):
    squares = x * x
    return squares + 1


def test_a_loss_is_not_blamed_again_when_the_value_is_loaded():
    first, second = ap.explain(underflow_in_memory, np.array([2.0**-14]), format="e5m10").lines
    assert (first.local_error, first.underflows, second.underflows) == (1, 1, 0)
    assert second.local_error < 2**-11


def shift(source, target):
    for i in range(len(source)):
        target[i] = source[i] + 1
    return target[-1]


def test_copies_overlap_as_the_arguments_do():
    cells = np.zeros(6)
    assert ap.explain(shift, cells[:-1], cells[1:], format="e5m10").result == 5
    assert not cells.any()


MODULE = """\
func.func private @third(%x: f64) -> f64 {
  %three = arith.constant 3.0 : f64
  %third = arith.divf %x, %three : f64
  return %third : f64
}
func.func @kernel(%x: f64, %cell: memref<1xf64>) -> f64 {
  %third = func.call @third(%x) : (f64) -> f64
  affine.store %third, %cell[0] : memref<1xf64>
  %back = affine.load %cell[0] : memref<1xf64>
  %near = arith.constant 0.3330078125 : f64
  %difference = arith.subf %back, %near : f64
  return %difference : f64
}
"""


@pytest.mark.parametrize("mode", ["op", "mem"])
def test_mlir(mode):
    report = ap.explain(ap.compile(MODULE, format="e5m10", mode=mode)["kernel"], 1.0, np.zeros(1))
    assert [(line.line, line.count, line.cancellations) for line in report.lines] == [(11, 1, 1), (3, 1, 0)]
    assert report.lines[0].local_error == pytest.approx(0.25)
    assert "arith.subf %back" in str(report)


def test_a_format_is_needed():
    with pytest.raises(ValueError, match="name the format"):
        ap.explain(third, 1.0)


def test_the_kernel_raises_as_it_does_unwatched():
    with pytest.raises(IndexError):
        ap.explain(shift, np.zeros(3), np.zeros(2), format="e5m10")


SQUARING = """\
!m = !apfloat.matrix<2x2xe5m10>
func.func @square(%cells: memref<4xf16>) {
  %start = arith.constant 0 : index
  %a = apfloat.matrix_load %cells[%start] : memref<4xf16> -> !m
  %square = apfloat.mul %a, %a : !m
  apfloat.matrix_store %square, %cells[%start] : !m, memref<4xf16>
  return
}
"""


def test_matrix_ops_count_for_each_element():
    cells = np.array([1, 2, 3, 300], np.float16)
    (line,) = ap.explain(ap.compile(SQUARING)["square"], cells, format="e5m10").lines
    assert (line.line, line.count, line.overflows) == (5, 4, 1)


def count_up(step):
    time = 0.0
    while time < 50_000:
        time += step
    return time


def test_a_run_that_does_not_end_is_explained_so_far():
    report = ap.explain(count_up, 1.0, format="f16", steps=5000)
    assert (report.result, report.stopped.endswith("has not ended after 5,000 steps")) == (None, True)
    assert report.stopped in str(report)
    assert sum(line.absorbed for line in report.lines) == 5000 - 2048


def test_a_long_run_is_counted_once():
    report = ap.explain(count_up, 0.25, format="e8m20")
    assert (report.result, report.stopped) == (50_000, None)
    assert sorted(line.count for line in report.lines) == [200_000, 200_001]
