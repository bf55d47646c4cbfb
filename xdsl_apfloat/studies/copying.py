"""Copies of a call's arguments that relate to one another as the originals do."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

_ALIGNMENT = 64


def copies_of(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """Lists keep their aliases, and arrays their strides, their overlaps and whether they are writable."""
    arrays = sorted((each for each in _arrays_in(arguments, set()) if each.size), key=byte_bounds)
    groups: list[list[NDArray[Any]]] = []
    for array in arrays:
        if groups and byte_bounds(array)[0] < max(byte_bounds(each)[1] for each in groups[-1]):
            groups[-1].append(array)
        else:
            groups.append([array])
    twins = {}
    for group in groups:
        start, end = (
            byte_bounds(group[0])[0] // _ALIGNMENT * _ALIGNMENT,
            max(byte_bounds(each)[1] for each in group),
        )
        memory = np.empty(end - start, np.uint8)
        for array in group:
            twin = np.ndarray(array.shape, array.dtype, memory, array.ctypes.data - start, array.strides)
            twin[...] = array
            twin.flags.writeable = array.flags.writeable
            twins[id(array)] = twin
    return copy.deepcopy(arguments, twins)


def _arrays_in(value: Any, seen: set[int]) -> Iterator[NDArray[Any]]:
    if isinstance(value, np.ndarray | list | tuple) and id(value) not in seen:
        seen.add(id(value))
        if not isinstance(value, np.ndarray):
            for item in value:
                yield from _arrays_in(item, seen)
        elif type(value) is np.ndarray and not value.dtype.hasobject:
            yield value
