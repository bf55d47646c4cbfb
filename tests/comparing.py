"""Runs a Python function compiled and in CPython, and compares what each does."""

import copy
import warnings

import numpy as np

import xdsl_apfloat as ap

ENGINES = ("jit", "interpreter")


def _comparable(value):
    if isinstance(value, list | tuple):
        return type(value)(map(_comparable, value))
    if isinstance(value, np.ndarray):
        return value.dtype.name, value.shape, value.tolist()
    return value.item() if isinstance(value, np.generic) else value


def _copy(value):
    """An array keeps its layout, and whether it is writable."""
    if not isinstance(value, np.ndarray) or value.base is None:
        twin = copy.deepcopy(value)
    else:
        base = value.base.copy("K")
        twin = np.ndarray(
            value.shape,
            value.dtype,
            base.ravel("K"),
            value.ctypes.data - value.base.ctypes.data,
            value.strides,
        )
    if isinstance(value, np.ndarray):
        twin.flags.writeable = value.flags.writeable
    return twin


def outcome(function, arguments):
    """The result or the exception's class, and the arguments afterwards, as text that tells -0 from 0."""
    arguments = [_copy(each) for each in arguments]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            result = _comparable(function(*arguments))
    except ap.CompileError:
        raise
    except Exception as error:
        result = [kind for kind in type(error).__mro__ if kind.__module__ == "builtins"][0]  # noqa: RUF015
        result = IndexError if isinstance(error, IndexError) else result
    return repr((result, _comparable(arguments)))


def assert_like_cpython(function, cases, engines=ENGINES):
    assert cases
    for engine in engines:
        compiled = ap.jit(function, engine=engine)
        for arguments in cases:
            assert outcome(compiled, arguments) == outcome(function, arguments), (engine, arguments)
