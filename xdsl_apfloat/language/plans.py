"""What the studies ask of a compile, beyond one format for everything."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Plan:
    entry: str
    """The function whose variables go by their bare names. Another's are `function.name`."""
    formats: tuple[tuple[str, str], ...] = ()
    """Variables and arrays by name, each with a format of its own."""
    is_reference: bool = False
    """Whether `precision` scopes lose their formats, so that the whole run has one."""
    measures: bool = False
    """Whether the code reports how many floats each variable holds."""
