"""The state of the process that compiling needs, whatever the caller's is."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from xdsl_apfloat.numerics.environment import in_default

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def compiling(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    return in_default(function)
