"""`ap.precision`."""

from contextlib import AbstractContextManager, nullcontext

from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.numerics.rounding import Mode


def precision(
    format: str | Format | None = None,
    rounding: str | None = None,
    flush: bool | None = None,
    saturate: bool | None = None,
) -> AbstractContextManager[None]:
    """In compiled code, gives the float ops in a `with` block, and in what it calls, another format.

    Options that are not named are inherited. In CPython it only checks its arguments.
    """
    if format is not None:
        Format(format)
    if rounding is not None:
        Mode(rounding)
    return nullcontext()
