"""What the studies refuse, and that they leave the caller's arguments alone."""

from functools import partial

import numpy as np
import pytest

import xdsl_apfloat as ap

DOUBLING = """
func.func @double(%x: memref<1x1xf64>) {
  %value = affine.load %x[0, 0] : memref<1x1xf64>
  %twice = arith.addf %value, %value : f64
  affine.store %twice, %x[0, 0] : memref<1x1xf64>
  return
}"""
VECTORS = """
func.func @twice(%x: vector<2xf32>) -> vector<2xf32> {
  %twice = arith.addf %x, %x : vector<2xf32>
  return %twice : vector<2xf32>
}"""

sweep = partial(ap.sweep, formats="f16", engine="interpreter")
tune = partial(ap.tune, tolerance=0.01, engine="interpreter")
explain = partial(ap.explain, format="f16", engine="interpreter")


def scale(x, rate=0.3):
    return x * rate


@pytest.mark.parametrize("study", [sweep, tune, explain])
def test_mistakes_that_any_study_names(study):
    with pytest.raises(TypeError, match="`rate` is not an option; give the arguments of scale by position"):
        study(scale, 1.1, rate=0.2)
    with pytest.raises(TypeError, match=r"pick a function, as in program\['double'\]"):
        study(ap.compile(DOUBLING, engine="interpreter"), np.ones((1, 1)))
    with pytest.raises(TypeError, match=r"a study takes a function from def, .*, not a partial"):
        study(partial(scale, rate=0.2), 1.1)
    for steps in (0, "9", float("nan"), 2**63):
        with pytest.raises(ValueError, match="steps must be"):
            study(scale, 1.1, steps=steps)


@pytest.mark.parametrize(
    ("study", "options", "message"),
    [
        (sweep, {"exponent_bits": "5-8"}, "bits are counted by an int"),
        (sweep, {"metric": "max"}, "the metric is a function"),
        (sweep, {"metric": lambda found, wanted: None}, "must give one number, not a NoneType"),
        (sweep, {"executor": 2}, "the executor is a concurrent.futures.Executor"),
        (tune, {"tolerance": "1e-3"}, "the tolerance must be"),
        (tune, {"metric": lambda found, wanted: found - wanted}, "would meet any tolerance"),
        (tune, {"inputs": [(2.1,), ()]}, "on input set 3 of 3"),
    ],
)
def test_mistakes_in_options(study, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        study(scale, 1.1, **options)


def test_a_type_that_cannot_hold_the_reference():
    with pytest.raises(ap.CompileError, match=r"the reference run needs e11m52 .* vector<2xf32> cannot hold"):
        sweep(ap.compile(VECTORS, engine="interpreter")["twice"], np.ones(2, np.float32))


class Tagged(np.ndarray):
    pass


@pytest.mark.parametrize("study", [sweep, explain])
def test_a_subclass_of_arrays_is_copied_too(study):
    x = np.ones((1, 1)).view(Tagged)
    study(ap.compile(DOUBLING, engine="interpreter")["double"], x)
    assert x.tolist() == [[1.0]]


def test_a_metric_may_work_in_place():
    def metric(found, wanted):
        wanted -= found
        return abs(wanted[0])

    rows = sweep(scale, np.ones(1), formats=["e5m1", "e5m2", "e5m3"], metric=metric)
    assert [row.error for row in rows] == [0.3 - 0.25, 0.3125 - 0.3, 0.3125 - 0.3]
