"""What a host's process needs in order to compile, and what compiling does to it."""

import json
import os
import subprocess
import sys
from pathlib import Path


def check_two_runs(*options):
    """They differ in their hash seeds, the order of their inputs, and their gmpy2 contexts."""
    runs = []
    for order, seed in (("forwards", "1"), ("backwards", "2")):
        words = [sys.executable, Path(__file__).with_name("compile_everything.py"), order, *options]
        runs.append(json.loads(subprocess.check_output(words, env=os.environ | {"PYTHONHASHSEED": seed})))
    assert runs[0]["outputs"] == runs[1]["outputs"]
    assert len(set(runs[0]["outputs"].values())) == 4
    assert [run["changed"] for run in runs] == [[], []]


def test_compiling_needs_no_numpy_or_llvmlite_repeats_itself_and_changes_nothing():
    check_two_runs()
