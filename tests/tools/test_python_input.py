"""Both commands on Python files."""

import json

import numpy as np
import pytest

SOURCE = '''"""Größe."""
import math
import numpy as np
from xdsl_apfloat import jit

RATE = 1 / 8
LOUD = print("this file was run")

def _scale(x):
    return x * RATE

@jit(format="e4m3")
def third(x: float):
    return x / 3

def update(items, array, at=0):
    items.append(math.inf)
    array[at] = _scale(items[0])
    return len(items), array
'''


@pytest.fixture
def file(tmp_path):
    def write(text=SOURCE):
        (tmp_path / "my kernel.py").write_bytes(text.encode())
        return tmp_path / "my kernel.py"

    np.save(tmp_path / "zeros.npy", np.zeros(2))
    return write


@pytest.mark.parametrize("text", [SOURCE, "\ufeff" + SOURCE.replace("\n", "\r\n")], ids=["clean", "windows"])
def test_a_format_comes_from_the_decorator_or_the_command(text, file, apfloat, apfloat_opt):
    assert apfloat("run", file(text), "third", "-1") == (0, "-0.34375\n", "")
    assert apfloat("run", file(text), "third", "1", "--format", "f16").out == "0.333251953125\n"
    wide = apfloat("run", file(text), "third", "1.0", "--format", "f128", "--mode", "mem")
    assert wide.out.startswith("0." + "3" * 33)
    assert 'pydm.func @third ["x"] precision {format = "e4m3"}' in apfloat_opt(file(text)).out


def test_prints_results_and_changed_arguments(file, apfloat, tmp_path):
    words = "run", file(), "update", "[4, None]", tmp_path / "zeros.npy"
    assert apfloat(*words).out == "3\n[0.5, 0.0]\nargument1 = [4, None, inf]\nargument2 = [0.5, 0.0]\n"
    changed = {"argument1": [4, None, "inf"], "argument2": [0.0, 0.5]}
    assert json.loads(apfloat(*words, "1", "--json").out) == {"results": [3, [0.0, 0.5]], "changed": changed}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["update", "[1]", "[]", "5"], "my kernel.py:18:5: error: IndexError: list index out of range"),
        (["third"], "error: cannot call third: missing a required argument: 'x'"),
        (["third", "x"], "error: argument 1: expected a Python literal"),
        (["third", "2**70"], "does not fit the 64 bits"),
        (["fourth"], "there is no function 'fourth'; the file has _scale, third, update"),
    ],
)
def test_mistakes_in_a_call(words, message, file, apfloat):
    status, _, error = apfloat("run", file(), *words)
    assert status == 1
    assert message in error


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def f(x):\n    break\n", ":2:5: error: 'break' outside loop"),
        ("def f(x):\n    return 'ü' and {x: 1}\n", ":2:20: error: a dict cannot be compiled"),
        ("N = int(input())\ndef f(x):\n    return N\n", ":3:12: error: `N`, from line 1, is unknown"),
        ("T = [1]\nT.append(2)\ndef f(x):\n    return T\n", ":4:12: error: `T`, from line 2, is unknown"),
        (
            "import functools\n@functools.cache\ndef f(x):\n    return x\n",
            "its decorator `functools.cache` would",
        ),
        ("import random\ndef f(x):\n    return random.random()\n", ":3:12: error: `random.random` cannot be"),
    ],
)
def test_mistakes_in_a_file(text, message, file, apfloat, apfloat_opt):
    for status, _, error in (
        apfloat("run", file(text), "f", "1"),
        apfloat_opt(file(text), "-p", "apfloat-lower"),
    ):
        assert status == 1
        assert message in error
