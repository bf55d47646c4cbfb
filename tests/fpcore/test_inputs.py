"""Inputs from `:example` and `:pre`."""

import math

import numpy as np
import pytest

import xdsl_apfloat as ap


@pytest.fixture
def core(tmp_path):
    def compile(arguments, properties, format=None):
        (file := tmp_path / "core.fpcore").write_text(f"(FPCore ({arguments}) {properties} 0)")
        return ap.compile(file, format)[1]

    return compile


@pytest.mark.parametrize(
    ("precondition", "low", "high"),
    [
        ("TRUE", -10, 10),
        ("(<= 1/2 x (* 2 PI))", 0.5, 2 * math.pi),
        ("(and (> 900 x) (and (>= x 800) (< 0 x)))", 800, 900),
        ("(< 50 y x 60)", 50, 60),
        ("(> x 0)", 0, 10),
        ("(<= x -1000)", -2000, -1000),
        ("(let ([y 3]) (< 20 x 30))", 20, 30),
        ("(let ([x 25]) (< 20 x 30))", -10, 10),
        ("(< (* x x) 4)", -2, 2),
        ("(< -1e308 x 1e999)", -1e308, 0),
    ],
)
def test_samples_fill_the_range(core, precondition, low, high):
    samples = [x for x, _ in core("x y", f":pre {precondition}").sample_arguments(100)]
    margin = (high - low) / 4
    assert low <= min(samples) < low + margin
    assert high - margin < max(samples) <= high


def test_samples_are_seeded_and_in_the_precision_of_the_core(core):
    properties = ":precision binary16 :pre (and (< 1 x 1.002) (<= 100 n 200))"
    sets = core("x (! :precision integer n)", properties).sample_arguments(20, seed=3)
    assert {x for x, _ in sets} == {1 + 2**-10, 1 + 2**-9}
    assert all(type(n) is int for _, n in sets)
    assert len(set(map(tuple, sets))) == len(sets) > 15
    narrower = core("x (! :precision integer n)", properties, "e4m3")
    assert sets == narrower.sample_arguments(20, seed=3) != narrower.sample_arguments(20, seed=4)


def test_the_example_comes_first_and_holds_what_has_no_range(core):
    function = core("x y steps", ":precision binary32 :example ([steps 1000] [x (/ 1 3)]) :pre (< 0 x y 1)")
    first, *rest = function.sample_arguments(5)
    assert first[0] == float(np.float32(1 / 3)) < first[1]
    assert len(rest) == 4
    assert all(first[0] != x < y and steps == 1000 for x, y, steps in rest)
    assert core("x", ":example ([x 0.1])").sample_arguments(5) == [[0.1]]


def test_tensors_agree_in_their_dimensions(core):
    for a, b in core("(a n 2) (b n)", ":pre (<= 3 n 5)").sample_arguments(10):
        assert np.shape(a) == (len(b), 2)
        assert 3 <= len(b) <= 5
    ((a, b),) = core("(a n) (b n)", ":example ([a (array 1 2)])").sample_arguments()
    assert (a, len(b)) == ([1, 2], 2)


@pytest.mark.parametrize(
    ("arguments", "properties", "message"),
    [
        ("x", ":pre (< 2 x 1)", "1:18: error: no sampled input meets this"),
        ("x", ":pre (+ x 1)", "1:18: error: expected a boolean"),
        ("x", ":pre (< 0 y)", "1:23: error: `y` is not defined"),
        ("x", ":example ([y 1])", "1:24: error: the core has no such argument"),
        ("x", ":example ([x TRUE])", "1:26: error: expected a number"),
        ("x", ":example (x 1)", "1:23: error: expected .NAME VALUE."),
        ("x", ":example ([x (ref (array 1) 1)])", "1:26: error: cannot make inputs"),
        ("(x 2000 2000)", "", "1:11: error: at most 1,048,576 elements"),
    ],
)
def test_refusals(core, arguments, properties, message):
    with pytest.raises(ap.CompileError, match=message):
        core(arguments, properties).sample_arguments()
