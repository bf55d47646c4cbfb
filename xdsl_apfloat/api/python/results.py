"""Results, from the values that stand for them."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from xdsl_apfloat.api.python.heap import Heap
from xdsl_apfloat.api.python.shadows import ShadowCopies, widened
from xdsl_apfloat.lowering.python.kinds import LIST, TUPLE, Array, Builtin, Known, Object, Plain, Record, Type


def can_return(type: Type) -> bool:
    if isinstance(type, Record):
        return type.kind in ("tuple", "range") and all(map(can_return, type.items))
    return (
        not isinstance(type, Known)
        or type.value is None
        or isinstance(type.value, str)
        or _dtype_of(type) is not None
    )


def _dtype_of(type: Known) -> np.dtype[Any] | None:
    path = type.value.path if isinstance(type.value, Builtin) else ""
    kind = getattr(np, path.removeprefix("numpy."), None) if path.startswith("numpy.") else None
    return np.dtype(kind) if kind in np.sctypeDict.values() else None


class Results:
    def __init__(
        self, parts: Iterator[Any], heap: Heap | None, arguments: Sequence[Any], shadows: ShadowCopies | None
    ) -> None:
        self._parts, self._heap, self._arguments, self._shadows = parts, heap, arguments, shadows
        self._copies: dict[int, NDArray[Any]] = {}

    def read(self, type: Type) -> Any:
        if isinstance(type, Record):
            items = [self.read(item) for item in type.items]
            return (
                range(items[0], items[0] + items[1] * items[2], items[1])
                if type.kind == "range"
                else tuple(items)
            )
        if isinstance(type, Known):
            return _dtype_of(type) if isinstance(type.value, Builtin) else type.value
        if isinstance(type, Array):
            return self._array(type)
        part = next(self._parts)
        if isinstance(type, Object) and self._heap:
            return self._heap.read(part >> 64, (part + 2**63) % 2**64 - 2**63)
        if isinstance(type, Plain) and type in (LIST, TUPLE) and self._heap:
            return self._heap.read(type.code, part)
        return part

    def _array(self, type: Array) -> NDArray[Any]:
        cells, owner, writable, offset, *layout = islice(self._parts, len(type.parts))
        if owner:
            # The heap ends with the call. One copy for each owner keeps views of one array together.
            if owner not in self._copies:
                self._copies[owner] = widened(cells, type) if type.shadow else cells.copy()
            cells = self._copies[owner]
        elif type.shadow and self._shadows:
            cells = self._shadows.original_of(cells)
        cells = cells.view(type.dtype)
        shape, strides = layout[: type.rank], [step * cells.itemsize for step in layout[type.rank :]]
        if 0 in shape:
            array = np.empty(shape, type.dtype)
        else:
            array = as_strided(cells[offset:], shape, strides, writeable=writable)
        # An argument that is handed back is the object that it was.
        same = (
            each for each in self._arguments if isinstance(each, np.ndarray) and _is_same_view(each, array)
        )
        return array if owner else next(same, array)


def _is_same_view(first: NDArray[Any], second: NDArray[Any]) -> bool:
    layouts = [
        (each.shape, each.dtype, each.size and (each.ctypes.data, each.strides)) for each in (first, second)
    ]
    return layouts[0] == layouts[1]
