"""The names of formats: ours, MLIR's, NumPy's, ml_dtypes' and IEEE 754's."""

import re
from enum import Enum
from functools import lru_cache

MAX_EXPONENT_BITS = 60
MAX_MANTISSA_BITS = 511
MAX_BIAS = 2**60


class Kind(Enum):
    """Which codes of a format are not numbers."""

    IEEE = "the top exponent holds infinities and NaNs"
    FN = "all ones is NaN"
    FNUZ = "the code of -0 is NaN"
    FINITE = "every code is a number"


ALIASES = {
    "e5m10": ("f16", "float16", "binary16", "half"),
    "e8m7": ("bf16", "bfloat16"),
    "e8m10": ("tf32",),
    "e8m23": ("f32", "float32", "binary32", "single"),
    "e11m52": ("f64", "float64", "binary64", "double"),
    "e15m112": ("f128", "binary128"),
    "e16m143": ("binary160",),
    "e17m174": ("binary192",),
    "e18m205": ("binary224",),
    "e19m236": ("binary256",),
}
_SPELLED_OUT = {alias: name for name, aliases in ALIASES.items() for alias in aliases}

_SCALE_ONLY = "it is a scale factor, with no sign, zero or fraction"
_PLATFORM_DEPENDENT = "NumPy means the platform's long double by it; write f128 for IEEE binary128"
_REFUSED = {
    "f80": "x87's format stores its leading bit; e15m63 has the same values",
    "f8e8m0fnu": _SCALE_ONLY,
    "float8_e8m0fnu": _SCALE_ONLY,
    "float128": _PLATFORM_DEPENDENT,
    "longdouble": _PLATFORM_DEPENDENT,
}

# MLIR and ml_dtypes put the width in front: f8E4M3FN, float8_e4m3fn.
_PATTERN = re.compile(
    r"(?:f(?P<mlir_width>\d)|float(?P<numpy_width>\d)_)?"
    r"e(?P<exponent>\d{1,30})m(?P<mantissa>\d{1,30})(?:b(?P<bias>-?\d{1,30}))?(?P<suffix>fn|fnuz)?",
    re.ASCII,
)


def default_bias(exponent_bits: int, kind: Kind) -> int:
    if exponent_bits == 0:
        return 0
    return (1 << (exponent_bits - 1)) - (kind is not Kind.FNUZ)


@lru_cache(maxsize=1024)
def parse_name(name: str) -> tuple[int, int, int, Kind]:
    """The exponent bits, mantissa bits, bias and kind that a name stands for."""
    word = name.strip().lower()
    if word in _REFUSED:
        raise ValueError(f"format {name!r} is not supported: {_REFUSED[word]}")
    match = _PATTERN.fullmatch(_SPELLED_OUT.get(word, word))
    if match is None:
        raise ValueError(
            f"unknown format {name!r}; write e<E>m<M>[b<bias>][fn|fnuz], as in e5m10 or e4m3fn, "
            "or a name that `apfloat formats` lists"
        )
    exponent_bits, mantissa_bits = int(match["exponent"]), int(match["mantissa"])
    width = 1 + exponent_bits + mantissa_bits
    stated_width = int(match["mlir_width"] or match["numpy_width"] or width)
    problems = {
        f"it may have at most {MAX_EXPONENT_BITS} exponent bits": exponent_bits > MAX_EXPONENT_BITS,
        f"it must have 1 to {MAX_MANTISSA_BITS} mantissa bits": not 1 <= mantissa_bits <= MAX_MANTISSA_BITS,
        "its bias must be within ±2^60": abs(int(match["bias"] or 0)) > MAX_BIAS,
        "a format without exponent bits takes no suffix": exponent_bits == 0 and match["suffix"],
        f"its fields make {width} bits, not {stated_width}": stated_width != width,
    }
    for problem, found in problems.items():
        if found:
            raise ValueError(f"format {name!r} is not supported: {problem}")
    if exponent_bits == 0 or (match["suffix"] == "fn" and width < 8):
        kind = Kind.FINITE
    else:
        kind = {"fn": Kind.FN, "fnuz": Kind.FNUZ, None: Kind.IEEE}[match["suffix"]]
    bias = int(match["bias"]) if match["bias"] else default_bias(exponent_bits, kind)
    return exponent_bits, mantissa_bits, bias, kind


def canonical_name(exponent_bits: int, mantissa_bits: int, bias: int, kind: Kind) -> str:
    stated_bias = "" if bias == default_bias(exponent_bits, kind) else f"b{bias}"
    suffix = {Kind.IEEE: "", Kind.FNUZ: "fnuz"}.get(kind, "fn" if exponent_bits else "")
    return f"e{exponent_bits}m{mantissa_bits}{stated_bias}{suffix}"
