"""Reads a source file of any language."""

from pathlib import Path

from xdsl_apfloat.errors import CompileError, Position

_MAX_FILE_SIZE = 1 << 30


def read_source(path: Path) -> str:
    try:
        if path.stat().st_size > _MAX_FILE_SIZE:
            raise CompileError(f"cannot read {path}: a source file may have at most 1 GiB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CompileError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise undecodable(error, str(path)) from None


def undecodable(error: UnicodeDecodeError, name: str) -> CompileError:
    lines = bytes(error.object[: error.start]).split(b"\n")
    position = Position(name, len(lines), len(lines[-1]) + 1)
    refusal = CompileError("this is not UTF-8 text; give it as text, saved as UTF-8", position)
    refusal.sources[name] = ""
    return refusal
