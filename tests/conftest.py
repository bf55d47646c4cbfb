"""Fixtures that run the commands in this process, which spares each test the import of xDSL."""

import io
from typing import NamedTuple

import pytest

from xdsl_apfloat.tools import apfloat as apfloat_tool
from xdsl_apfloat.tools import apfloat_opt as apfloat_opt_tool


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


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
