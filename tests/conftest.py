"""Which cases run, a temporary compile cache, and the commands run in this process, without the imports."""

import gc
import io
import itertools
import os
import random
from typing import NamedTuple

import pytest

from xdsl_apfloat.tools import apfloat as apfloat_tool
from xdsl_apfloat.tools import apfloat_opt as apfloat_opt_tool


def pytest_addoption(parser):
    parser.addoption("--all-cases", action="store_true", help="run every case of the tests marked `halved`")


def pytest_collection_modifyitems(config, items):
    """The seed chooses the half."""
    halved = sorted(
        (item for item in items if item.get_closest_marker("halved")), key=lambda item: item.nodeid
    )
    left_out = set()
    for name, group in itertools.groupby(halved, lambda item: item.originalname):
        cases = list(group)
        random.Random(f"{os.environ.get('APFLOAT_TEST_SEED', 0)} {name}").shuffle(cases)
        left_out.update(() if config.getoption("--all-cases") else cases[1::2])
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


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
