"""The operator `@`."""

import numpy as np
from comparing import assert_like_cpython

import xdsl_apfloat as ap

SQUARE, WIDE = np.arange(9.0).reshape(3, 3), np.arange(6).reshape(2, 3)


def product(a, b):
    return a @ b


def update(a, b):
    a @= b
    return a.T @ a, np.matmul(a, a.T)


def test_shapes_and_failures_are_those_of_numpy():
    cases = [(WIDE, SQUARE), (SQUARE, WIDE.T), (SQUARE, WIDE), (SQUARE[0], SQUARE), (SQUARE[0], SQUARE[1])]
    assert_like_cpython(product, [*cases, (SQUARE, 2.0), (1, 2), (SQUARE[:, :0], SQUARE[:0])], ["jit"])


def test_in_place():
    assert_like_cpython(update, [(SQUARE, SQUARE), (SQUARE, WIDE.T), (WIDE, SQUARE)], ["jit"])


def test_each_sum_starts_from_zero_and_rounds_from_left_to_right():
    a, b = np.random.default_rng(0).standard_normal((2, 8, 8)).astype(np.float16)
    expected = np.zeros((8, 8), np.float16)
    for k in range(8):
        expected += np.outer(a[:, k], b[k])
    assert np.array_equal(ap.jit(product, format="f16")(a.astype(float), b.astype(float)), expected)
