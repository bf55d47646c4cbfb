"""Memory, for the runtime library's heap."""

from xdsl_apfloat.language.scalars import Unsigned, only_when_compiled


class Words:
    """A `memref<?xi64>`. Nothing checks an index."""

    size: Unsigned

    def __getitem__(self, index: Unsigned | int) -> Unsigned:
        only_when_compiled()

    def __setitem__(self, index: Unsigned | int, value: Unsigned | int) -> None:
        only_when_compiled()
