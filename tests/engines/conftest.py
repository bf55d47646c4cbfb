from functools import partial

import pytest

import xdsl_apfloat as ap


@pytest.fixture(params=["jit", "interpreter"])
def build(request):
    """`ap.compile` for each engine."""
    return partial(ap.compile, engine=request.param)


@pytest.fixture(params=[{"checked": True}, {"engine": "interpreter"}], ids=["checked", "interpreter"])
def build_checked(request):
    """`ap.compile` for each way that checks bounds."""
    return partial(ap.compile, **request.param)


@pytest.fixture(
    params=[{}, {"checked": True}, {"engine": "interpreter"}], ids=["jit", "checked", "interpreter"]
)
def build_all(request):
    return partial(ap.compile, **request.param)
