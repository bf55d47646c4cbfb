"""The compile cache: one file for each result, named by a hash of all that the result depends on.

Whatever goes wrong here costs a recompile and nothing else. Files appear by renaming, so there are no locks.
"""

import hashlib
import io
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import gmpy2
import llvmlite
import numpy as np
import platformdirs
import xdsl
from xdsl.ir import IRNode

from xdsl_apfloat.errors import CompileWarning, recording_warnings, warn
from xdsl_apfloat.numerics.formats import Format

VARIABLE = "APFLOAT_CACHE"
MAX_BYTES = 256 << 20

# Each subfolder has its share of the limit, so that a store lists only a part of the cache.
_SUBFOLDERS = 16
_DISK_BLOCK = 4096
_OUR_FILES = re.compile(r"[0-9a-f]{64}\.(entry|\w+\.partial)")
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_PACKAGE = Path(__file__).parents[1]

_Result = TypeVar("_Result")


def folder() -> Path | None:
    """None where the cache is off."""
    if setting := os.environ.get(VARIABLE):
        return None if setting == "off" else Path(setting)
    # A container's user may have no home. Some versions of platformdirs then raise, and some leave the `~`.
    with suppress(RuntimeError):
        if (default := platformdirs.user_cache_path("xdsl-apfloat")).is_absolute():
            return default
    return None


def cached(inputs: object, make: Callable[[], _Result]) -> _Result:
    """What `make` gives, and the warnings that it issues. With the compiler, `inputs` determine both."""
    if (path := _path_for(inputs)) is None:
        return make()
    if entry := _read(path):
        for warning in entry[1]:
            warn(warning.message, warning.position)
        return cast(_Result, entry[0])
    with recording_warnings() as issued:
        result = make()
    # Modules load on first use, so after an edit or an upgrade this process is neither old nor new.
    if _source_stamps() == _STAMPS_AT_IMPORT and (payload := _pickled((result, issued), _EntryPickler)):
        with suppress(OSError):
            _write(path, _checksum(path, payload) + payload)
    return result


class _EntryPickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if IRNode in type(value).__mro__:  # isinstance is slow for abstract classes.
            raise pickle.PicklingError("an op would bring its whole module along")
        return NotImplemented


class _KeyPickler(_EntryPickler):
    """Writes equal values alike, in every process."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        # Its memo would tell one object from two that are equal.
        self.fast = True

    def persistent_id(self, value: object) -> object:
        # A set has no fixed order, and a format remembers what it has been asked.
        if type(value) is frozenset:
            return tuple(sorted(map(repr, value)))
        return str(value) if type(value) is Format else None


def _pickled(value: object, pickler: Callable[[io.BytesIO], pickle.Pickler]) -> bytes | None:
    try:
        pickler(stream := io.BytesIO()).dump(value)
    except (pickle.PicklingError, AttributeError, RecursionError, TypeError, ValueError):
        return None
    return stream.getvalue()


def _source_stamps() -> list[tuple[str, int, int]]:
    """The path, time and size of each file of the compiler and the runtime library."""
    with suppress(OSError):
        walk = os.walk(_PACKAGE)
        paths = sorted(f"{top}/{name}" for top, _, names in walk for name in names if name.endswith(".py"))
        return [(path, (status := os.stat(path)).st_mtime_ns, status.st_size) for path in paths]
    return []


_STAMPS_AT_IMPORT = _source_stamps()


@cache
def _compiler() -> bytes:
    """A hash of our source, and of the versions of all that it runs on."""
    versions = sys.version, xdsl.__version__, llvmlite.__version__, np.__version__, gmpy2.mpfr_version()
    digest = hashlib.sha256(" ".join(map(str, (*versions, gmpy2.version()))).encode())
    for path, _, size in _STAMPS_AT_IMPORT:
        with open(path, "rb") as file:
            # Positions in the runtime library hold its path.
            digest.update(os.fsencode(f"{path} {size} ") + file.read())
    return digest.digest()


def _path_for(inputs: object) -> Path | None:
    # Compiled Python keeps the recursion limit that it was made with.
    if (
        _STAMPS_AT_IMPORT
        and (root := folder())
        and (data := _pickled((inputs, sys.getrecursionlimit()), _KeyPickler))
    ):
        with suppress(OSError):
            key = hashlib.sha256(_compiler() + data)
            return root / f"{key.digest()[0] % _SUBFOLDERS:x}" / f"{key.hexdigest()}.entry"
    return None


def _checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + payload).digest()


def _read(path: Path) -> tuple[object, list[CompileWarning]] | None:
    try:
        with path.open("rb") as file:
            # An entry is code that we run, so one that another user has put there is ignored.
            if os.fstat(file.fileno()).st_uid not in (os.geteuid(), 0):
                return None
            checksum, payload = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    if checksum != _checksum(path, payload):
        return None
    with suppress(OSError):
        os.utime(path)
    return cast(tuple[object, list[CompileWarning]], pickle.loads(payload))


def _write(path: Path, contents: bytes) -> None:
    if (room := MAX_BYTES // _SUBFOLDERS - _on_disk(len(contents))) < 0:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, partial = tempfile.mkstemp(".partial", f"{path.stem}.", path.parent)
    try:
        with open(descriptor, "wb") as file:
            _evict(path.parent, room)
            file.write(contents)
        os.replace(partial, path)
    finally:
        Path(partial).unlink(missing_ok=True)


def _on_disk(size: int) -> int:
    return -(-size // _DISK_BLOCK) * _DISK_BLOCK


def _evict(subfolder: Path, room: int) -> None:
    """Keeps the files that were used last. The user may have named a folder that has others in it."""
    files = []
    for name in filter(_OUR_FILES.fullmatch, os.listdir(subfolder)):
        with suppress(FileNotFoundError):
            status = os.stat(path := f"{subfolder}/{name}")
            files.append((status.st_mtime_ns, status.st_size, path))
    for _, size, path in sorted(files, reverse=True):
        if (room := room - _on_disk(size)) < 0:
            with suppress(OSError):
                os.unlink(path)
