"""Output files that appear whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from xdsl_apfloat.tools.command import Command


@contextmanager
def writing(name: str, command: Command) -> Iterator[BinaryIO]:
    """A stream whose bytes become the file `name`, if the block ends without an exception."""
    path = Path(name)
    try:
        # A device or a pipe cannot be replaced, and /dev/stdout may lead to a file that the shell has open.
        if (path.exists() and not path.is_file()) or path.parent in (Path("/dev"), Path("/dev/fd")):
            with path.open("ab") as stream:
                yield stream
        else:
            with _replacing(Path(os.path.realpath(path))) as stream:
                yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise command.mistake(f"cannot write {name}: {error.strerror}", name) from None


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    draft = path.with_name(f".apfloat-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as stream:
            yield stream
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
