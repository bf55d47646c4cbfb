"""`apfloat sweep` and `apfloat tune`."""

import json
import re

import pytest

TOTAL = "def total(x):\n    result = 0.0\n    for value in x:\n        result += value\n    return result\n"
CORE = '(FPCore (x) :name "gap" :pre (<= 1 x 100) (let ([root (sqrt x)]) (- (sqrt (+ x 0.1)) root)))'
ONES = str([1.0] * 100).replace(" ", "")


@pytest.fixture
def file(tmp_path):
    (tmp_path / "my kernel.py").write_text(TOTAL)
    return tmp_path / "my kernel.py"


def test_sweep(apfloat, file, tmp_path):
    words = ["--formats", "e3m9,bf16", "-E", "8", "-M", "3-5", "--csv", "--plot", tmp_path / "map.svg"]
    outcome = apfloat("sweep", file, "total", ONES, *words)
    assert outcome.out.splitlines()[1:] == [
        "e3m9,13,3,9,inf,a result is infinite",
        "e8m7,16,8,7,0.0,",
        "e8m3,12,8,3,0.84,",
        "e8m4,13,8,4,0.68,",
        "e8m5,14,8,5,0.36,",
    ]
    assert "<svg" in (tmp_path / "map.svg").read_text()
    upward = apfloat("sweep", file, "total", ONES, "--format", "e3m9", "--rounding", "toward_zero", "--json")
    assert json.loads(upward.out)["rows"][0]["error"] == pytest.approx(1 - (16 - 2**-6) / 100)


def test_tune_a_core_and_run_it_again(apfloat, tmp_path):
    (core := tmp_path / "gap.fpcore").write_text(CORE)
    outcome = apfloat(
        "tune", core, "gap", "--tolerance", "1e-3", "--samples", "6", "--save", tmp_path / "gap.json"
    )
    assert (outcome.status, outcome.err) == (0, "")
    assert re.search(r"^root +e\d+m\d+", outcome.out, re.MULTILINE)
    assert "held out" in outcome.out
    found = float(apfloat("run", core, "gap", "9", "--tuning", tmp_path / "gap.json").out)
    assert 1e-9 < abs(found / (9.1**0.5 - 3) - 1) < 0.05


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["sweep", ONES, "--formats", "bf16,e5"], "e5"),
        (["sweep", ONES, "-E", "9-2"], "expected counts"),
        (["sweep", ONES, "-E", "70"], "exponent"),
        (["sweep", ONES, "--plot", "map.xyz"], "name the picture"),
        (["sweep", ONES, "--steps", "0"], "steps must be"),
        (["sweep", ONES, "1"], "cannot call total"),
        (["tune", ONES], "--tolerance"),
        (["tune", ONES, "--tolerance", "nan"], "the tolerance must be"),
        (["tune", "[0.1,1e300,-1e300]", "--tolerance", "1e-3", "--inputs", "[1,"], "argument 1"),
        (["run", ONES, "--tuning", "missing.json"], "missing.json"),
        (["run", ONES, "--tuning", "any.json", "--flush"], "leave out --flush"),
        (["explain", ONES], "name the format"),
        (["explain", ONES, "--format", "f16", "--steps", "0"], "steps must be"),
    ],
)
def test_mistakes(apfloat, file, words, message):
    outcome = apfloat(words[0], file, "total", *words[1:])
    assert outcome.status == 1
    assert re.match(r".*:\d+:\d+: error: ", outcome.err)
    assert message in outcome.err.splitlines()[0]
