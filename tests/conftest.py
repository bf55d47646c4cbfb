"""A temporary compile cache, and the commands run in this process, which spares each test the imports."""

import gc
import io
import os
from typing import NamedTuple

import pytest

from xdsl_apfloat.tools import apfloat as apfloat_tool
from xdsl_apfloat.tools import apfloat_opt as apfloat_opt_tool


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def pytest_collection_finish():
    """What is loaded by now stays, so the cycle collector need not walk it again and again."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    """One compile cache for a run, which its workers share."""
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "APFLOAT_CACHE", str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")
        )
        yield


@pytest.fixture
def monkeypatch(monkeypatch, tmp_path_factory):
    """A test that patches may change the compiler, which the cache cannot see, so it gets one of its own."""
    monkeypatch.setenv("APFLOAT_CACHE", str(tmp_path_factory.mktemp("cache")))
    return monkeypatch


def _runner(main, capsys, monkeypatch):
    def run(*arguments, stdin=""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def apfloat(capsys, monkeypatch):
    return _runner(apfloat_tool.main, capsys, monkeypatch)


@pytest.fixture
def apfloat_opt(capsys, monkeypatch):
    return _runner(apfloat_opt_tool.main, capsys, monkeypatch)
