"""The default error of the studies."""

import math

import gmpy2
import numpy as np
import pytest

from xdsl_apfloat.studies.accuracy import normwise_error, prepared

NAN, INFINITY = math.nan, math.inf


@pytest.mark.parametrize(
    ("found", "wanted", "error"),
    [
        ((3.0, np.array([[5.0]])), (3, np.array([[4.0]])), 0.2),
        ([[3.0], [5.0, 0]], [[3.0], [4.0, 0]], 0.2),
        (np.array([3e300, 5e300]), np.array([3e300, 4e300]), 0.2),
        (np.array([3, 5]) * 5e-324, np.array([3, 4]) * 5e-324, 0.2),
        (-1.7e308, 1.7e308, 2),
        (np.array([2**62 + 1]), np.array([2**62]), 2.0**-62),
        (1.0, gmpy2.mpfr("0x1.00000000000000000001p0", 100), 2.0**-80),
        ([1.0, 0.0], [gmpy2.mpfr("0x1.00000000000000000001p0", 100), 0], 2.0**-80),
        ([2.0**-1020], [gmpy2.mpfr("0x1.00000000000000000001p-1020", 100)], 2.0**-80),
        (
            [gmpy2.mpfr("0x1.00000000000000000003p0", 100)],
            [gmpy2.mpfr("0x1.00000000000000000001p0", 100)],
            2.0**-79,
        ),
        ([NAN, -INFINITY, 3.0], [NAN, -INFINITY, 4.0], 0.25),
        ((0.0, None, []), (0.0, None, []), 0),
    ],
)
def test_error(found, wanted, error):
    with gmpy2.context(precision=2, emax=3, trap_inexact=True):
        assert normwise_error(found, prepared(wanted)) == normwise_error(found, wanted)
        assert normwise_error(found, wanted) == (pytest.approx(error, rel=1e-12, abs=0), None)


@pytest.mark.parametrize(
    ("found", "wanted", "reason"),
    [
        ([1.0, NAN], [1.0, 2.0], "a result is NaN"),
        ([1.0, NAN], [1.0, gmpy2.mpfr(2)], "a result is NaN"),
        (INFINITY, gmpy2.mpfr("1e400"), "a result is infinite"),
        (1.0, INFINITY, "the reference is not"),
        (NAN, NAN, "no result is finite"),
        (1e-9, 0.0, "the reference is zero"),
        ([1.0], [1.0, 2.0], "another shape"),
        (None, 1.0, "another shape"),
        ([[1.0], 2.0], [1.0, 2.0], "another shape"),
    ],
)
def test_infinite_error(found, wanted, reason):
    error, given = normwise_error(found, wanted)
    assert normwise_error(found, prepared(wanted)) == (error, given)
    assert error == INFINITY
    assert reason in given
