"""The studies' slower cases: their shared code in every rounding mode, and longer searches."""

import numpy as np
import pytest
from studies import test_adjustable
from studies.test_tune import X, Y, dot, shapes

import xdsl_apfloat as ap


@pytest.mark.parametrize("is_brief", [False, True])
@pytest.mark.parametrize("rounding", test_adjustable.ROUNDINGS, ids=str)
def test_each_op_agrees_with_the_oracle(rounding, is_brief):
    test_adjustable.test_each_op_agrees_with_the_oracle(*rounding, is_brief)


@pytest.mark.parametrize("is_brief", [False, True])
@pytest.mark.parametrize("options", [{}, test_adjustable.STOCHASTIC], ids=["nearest", "stochastic"])
def test_a_program_gives_the_specialized_bits(options, is_brief):
    test_adjustable.test_a_program_gives_the_specialized_bits(options, is_brief)


def test_the_variables_are_those_that_need_storage():
    arguments = np.array([[0.3, 1.7], [2.1, 0.9]]), [0.3, 0.41], 0.71
    tuned = ap.tune(shapes, *arguments, tolerance=0.05)
    assert tuned.sizes == {
        "grid": 4,
        "items": 2,
        "rate": 1,
        "copy": 2,
        "low": 1,
        "high": 1,
        "kept": 3,
        "fill.factor": 1,
    }
    assert tuned.formats.keys() == tuned.sizes.keys()
    assert tuned.error <= 0.05
    assert tuned.held_out_error is None


def test_stochastic_rounding_near_the_end_of_the_shared_formats():
    tuned = ap.tune(dot, X, Y, tolerance=1e-5, rounding="stochastic", seed=1)
    assert tuned.error == pytest.approx(abs(tuned.kernel(X, Y) / (X @ Y) - 1), rel=1e-6)
    assert tuned.error <= 1e-5
    assert tuned.bits < 601 * tuned.uniform.width
