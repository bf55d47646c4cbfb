"""What a host's process needs in order to compile, and what compiling does to it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def runs():
    """They differ in their hash seeds, the order of their inputs, and their gmpy2 contexts."""
    script = Path(__file__).with_name("compile_everything.py")
    finished = [
        subprocess.run(
            [sys.executable, script, order],
            env=os.environ | {"PYTHONHASHSEED": seed},
            capture_output=True,
            text=True,
        )
        for order, seed in (("forwards", "1"), ("backwards", "2"))
    ]
    assert [each.returncode for each in finished] == [0, 0], [each.stderr for each in finished]
    return [json.loads(each.stdout) for each in finished]


def test_output_is_the_same_from_run_to_run_without_numpy_and_llvmlite(runs):
    assert runs[0]["outputs"] == runs[1]["outputs"]
    assert len(set(runs[0]["outputs"].values())) == 7


def test_xdsl_and_the_process_are_left_as_they_were(runs):
    assert [run["changed"] for run in runs] == [[], []]
