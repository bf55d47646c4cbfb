"""Runs each file under filecheck/ through lit."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent / "filecheck"


@pytest.mark.parametrize(
    "path",
    sorted([*ROOT.rglob("*.mlir"), *ROOT.glob("*/*.py")]),
    ids=lambda path: str(path.relative_to(ROOT)),
)
def test_file(path):
    lit = Path(sys.executable).parent / "lit"
    done = subprocess.run([lit, "--verbose", "--show-unsupported", path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    if "UNSUPPORTED:" in done.stdout:
        pytest.skip("a feature that it REQUIRES is missing")
