"""What the runtime library may name: its decorators, types and intrinsics. See docs/runtime-library.md."""

from xdsl_apfloat.language.functions import Static, cold, fallback, outlined, runtime, shared
from xdsl_apfloat.language.intrinsics import (
    bits_of,
    ceiling,
    float_of,
    floor,
    fused_multiply_add,
    leading_zeros,
    nearest_even,
    single_of,
    truncate,
)
from xdsl_apfloat.language.memory import Words
from xdsl_apfloat.language.scalars import Signed, Single, Unsigned
from xdsl_apfloat.language.tables import Table

__all__ = [
    "Signed",
    "Single",
    "Static",
    "Table",
    "Unsigned",
    "Words",
    "bits_of",
    "ceiling",
    "cold",
    "fallback",
    "float_of",
    "floor",
    "fused_multiply_add",
    "leading_zeros",
    "nearest_even",
    "outlined",
    "runtime",
    "shared",
    "single_of",
    "truncate",
]
