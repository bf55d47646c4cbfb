"""Results worked out by hand: where other tools go wrong, and where no oracle can write the numbers out."""

import pytest

from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.numerics.operations import OPERATIONS, Signature
from xdsl_apfloat.numerics.rounding import Mode, Rounding

HUGE = 2**58


def compute(description, *literals):
    """`description` is an op, a format, and keywords as in the IR. A cast starts from a very wide format."""
    op, name, *keywords = description.split()
    format = Format(name)
    source = Format("e60m200") if op == "cast" else format
    mode = next((Mode(word) for word in keywords if word in list(Mode)), Mode.TO_NEAREST_EVEN)
    rounding = Rounding(mode, "flush" in keywords, "saturate" in keywords)
    signature = Signature(OPERATIONS[op], (source,) * len(literals), format, rounding)
    return format.literal(signature.evaluate(*map(source.encode, literals)))


@pytest.mark.parametrize(
    ("description", "operands", "result"),
    [
        ("cast bf16", [1 + 2**-8 + 2**-40], 1.0078125),
        ("mul e11m30", [1324655819 / 2**30, 1389994211 / 2**30], 1714810655 / 2**30),
        ("add bf16 upward", [1, 2**-133], 1.0078125),
        ("add f16 downward", [1, -1], -0.0),
        ("cast e4m3", [15 / 1024], 1 / 64),
        ("mul e4m5", [31 / 2048, 5 / 2048], 0.0),
        ("add e11m30", [2**-1052, 2**-1052], 2**-1051),
        ("cast f16", [65520], "inf"),
        ("cast f16 toward_zero", [70000], 65504.0),
        ("cast f16 to_odd", [70000], 65504.0),
        ("cast f16 saturate", ["-inf"], -65504.0),
        ("cast e4m3fn", [464], 448.0),
        ("cast e4m3fn", [465], "nan"),
        ("cast e4m3fn saturate", [465], 448.0),
        ("cast e4m3fn toward_zero", ["inf"], "nan"),
        ("cast e2m1fn", ["-inf"], -6.0),
        ("cast e2m1fn", ["nan"], 0.0),
        ("cast e4m3fnuz", [-1e-9], 0.0),
        ("fma e4m3", [1.125, 1.125, -1.25], 2**-6),
        ("cast e4m3 flush", [15 / 1024], 1 / 64),
        ("cast e4m3 flush", [-14 / 1024], -0.0),
        ("add e1m2 flush", [0.5, 0.5], 1.0),
        ("copysign f16", [-2, "nan"], 2.0),
    ],
)
def test_known_results(description, operands, result):
    assert compute(description, *operands) == str(result)


@pytest.mark.parametrize(
    ("description", "operands", "result"),
    [
        ("add e60m4", [f"0x1p{HUGE}", f"0x1p-{HUGE}"], f"0x1p+{HUGE}"),
        ("add e60m4 upward", [f"0x1p{HUGE}", f"0x1p-{HUGE}"], f"0x1.1p+{HUGE}"),
        ("sub e60m4 toward_zero", [f"0x1p{HUGE}", "1"], f"0x1.fp+{HUGE - 1}"),
        ("add e60m4", [f"0x1p-{HUGE}", "0"], f"0x1p-{HUGE}"),
        ("mul e60m4", [f"0x1.8p{HUGE}", f"0x1p-{HUGE}"], "1.5"),
        ("mul e60m4", [f"0x1p{HUGE}", f"0x1p{HUGE}"], "inf"),
        ("div e60m4", ["1", f"0x3p{HUGE}"], f"0x1.5p-{HUGE + 2}"),
        ("sqrt e60m4", [f"0x9p{HUGE}"], f"0x1.8p+{HUGE // 2 + 1}"),
        ("fma e60m4 downward", [f"0x1p-{HUGE}", f"-0x1p-{HUGE}", "1"], "0.96875"),
        # 2^k is 2 modulo 7 when k is 1 modulo 3, and 2 modulo 3 when k is odd.
        ("fmod e60m4", [f"0x1p{HUGE}", "7"], "2.0"),
        ("remainder e60m4", [f"0x1p{HUGE + 1}", "3"], "-1.0"),
        ("remainder e60m4", [f"0x1p-{HUGE}", f"0x1p{HUGE}"], f"0x1p-{HUGE}"),
        ("round_to_integral e60m4 upward", [f"0x1p-{HUGE}"], "1.0"),
        ("round_to_integral e60m4", [f"0x1p{HUGE}"], f"0x1p+{HUGE}"),
        ("cast f16 upward", [f"0x1p-{HUGE}"], repr(2**-24)),
        ("cast f16 downward", [f"0x1p{HUGE}"], "65504.0"),
    ],
)
def test_sixty_exponent_bits(description, operands, result):
    assert compute(description, *operands) == result


def test_a_huge_number_clamps_to_an_integer():
    format = Format("e60m4")
    signature = Signature(OPERATIONS["cast_to_int"], (format,), 8, parameter="signed")
    assert [signature.evaluate(format.encode(f"{sign}0x1p{HUGE}")) for sign in "+-"] == [127, 128]
