"""What the studies ask of a compile, beyond one format for everything."""

from collections.abc import Container
from dataclasses import dataclass

from xdsl_apfloat.numerics.formats import Format

_FIRST_BIAS = 101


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

    def lacking(self, prefix: str, variables: Container[str]) -> str | None:
        """A complaint, if the plan gives a format to what is no variable of the function with that prefix."""
        for name, _ in self.formats:
            own = name.removeprefix(prefix)
            if name.startswith(prefix) and "." not in own and own not in variables:
                return f"{prefix[:-1] or self.entry} has no variable `{own}`; tune it again"
        return None


def stand_in(slot: int) -> Format:
    """A format that nobody would choose. It marks the ops whose real format comes at run time.

    f32 holds the first 360, so that truncation accepts them wherever it would accept a real one.
    """
    return Format(f"e3m{9 + slot % 12}b{_FIRST_BIAS + slot // 12}")


def is_stand_in(format: Format) -> bool:
    return format.exponent_bits == 3 and 9 <= format.mantissa_bits <= 20 and format.bias >= _FIRST_BIAS
