"""Ctrl-C ends each command, and its workers, in the midst of compiled code."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

ENDLESS = """def spin(x):
    while x < 5.0:
        x = 1.0 - x
    return x
"""
# It tells the test when the compiled code is about to run.
ANNOUNCING = """import sys
from xdsl_apfloat.api.program import Function
from xdsl_apfloat.tools.apfloat import main
call = Function.__call__
Function.__call__ = lambda *arguments: print("running", flush=True) or call(*arguments)
sys.exit(main())
"""


@pytest.mark.parametrize(
    "options", ["run", "run --engine=interpreter", "explain --format=f16", "sweep", "tune --tolerance=0.1"]
)
def test_ctrl_c_ends_a_command(tmp_path, options):
    (tmp_path / "spin.py").write_text(ENDLESS)
    with subprocess.Popen(
        [sys.executable, "-c", ANNOUNCING, *options.split(), tmp_path / "spin.py", "spin", "0.0"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        # A job in the background inherits a signal that is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline() == b"running\n"
            time.sleep(0.2)
            os.killpg(process.pid, signal.SIGINT)
            assert process.communicate(timeout=10)[1] == b""
            assert process.returncode in (-signal.SIGINT, 128 + signal.SIGINT)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
