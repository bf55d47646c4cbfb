"""The floating-point unit's mode, on which Python's floats and compiled code both depend.

Loading a library that was built with `-ffast-math` may make a process flush subnormal numbers.
"""

import struct
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

# From their bits, since the mode may be wrong already, and as variables, which Python does not fold.
_SUBNORMAL, _ONE, _QUARTER_UNIT, _THREE_QUARTERS = struct.unpack(
    ">4d", bytes.fromhex("0000000000000001 3ff0000000000000 3c90000000000000 3ca8000000000000")
)


def is_default() -> bool:
    """Whether this thread rounds to nearest and keeps subnormal numbers."""
    return bool(_ONE + _THREE_QUARTERS > _ONE + _QUARTER_UNIT and _SUBNORMAL + _SUBNORMAL > 0.0)


def call_in_default(
    function: Callable[_Parameters, _Result], /, *arguments: _Parameters.args, **keywords: _Parameters.kwargs
) -> _Result:
    """Switches this thread to the default mode for the call, and back."""
    import ctypes

    process, saved = ctypes.CDLL(None), (ctypes.c_uint64 * 64)()
    # FE_DFL_ENV is a variable on macOS, and -1 in glibc and musl.
    default = getattr(process, "_FE_DFL_ENV", ctypes.c_void_p(-1))
    if hasattr(process, "fegetenv") and process.fegetenv(saved) == 0:
        try:
            if process.fesetenv(default) == 0 and is_default():
                return function(*arguments, **keywords)
        finally:
            process.fesetenv(saved)
    raise FloatingPointError(
        "this thread flushes subnormal numbers or does not round to nearest, and that cannot be undone here; "
        "a library built with -ffast-math may have set it"
    )


def in_default(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """A decorator. Where every nanosecond counts, test `is_default` in line."""

    @wraps(function)
    def guarded(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
        if is_default():
            return function(*arguments, **keywords)
        return call_in_default(function, *arguments, **keywords)

    return guarded
