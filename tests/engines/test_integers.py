"""Integer ops at many widths, against Python's integers."""

import math
import operator
import random
from fractions import Fraction

import pytest

WIDTHS = [1, 2, 13, 32, 64, 65, 128, 200]


def signed(value, width):
    return (value + 2 ** (width - 1)) % 2**width - 2 ** (width - 1)


def truncated(a, b):
    return math.trunc(Fraction(a, b))


SIGNED = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.minsi": min,
    "arith.maxsi": max,
    "arith.divsi": truncated,
    "arith.remsi": lambda a, b: a - truncated(a, b) * b,
    "arith.floordivsi": operator.floordiv,
    "arith.ceildivsi": lambda a, b: math.ceil(Fraction(a, b)),
}
UNSIGNED = {
    "arith.minui": min,
    "arith.maxui": max,
    "arith.divui": operator.floordiv,
    "arith.remui": operator.mod,
    "arith.ceildivui": lambda a, b: math.ceil(Fraction(a, b)),
}
PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]


def pairs(width, count=150):
    rng, top = random.Random(width), 2**width
    edges = {each % top for each in (0, 1, 2, -1, -2, top // 2, top // 2 - 1, top // 2 + 1, 2**32, 2**64 - 1)}

    def pick():
        size = rng.randint(1, width)
        magnitude = rng.choice([rng.getrandbits(size), rng.getrandbits(size), 2**size - 1, 2 ** (size - 1)])
        return magnitude * rng.choice([1, 1, -1]) % top

    return [(a, b) for a in sorted(edges) for b in sorted(edges)] + [(pick(), pick()) for _ in range(count)]


def function(width, lines, results, name="f"):
    """`results` maps each name to its type, and T stands for the integer type."""
    types = ", ".join(results.values())
    text = "\n".join([f"func.func @{name}(%a: T, %b: T) -> ({types}) {{", *lines])
    return f"{text}\nreturn {', '.join(results)} : {types}\n}}\n".replace("T", f"i{width}")


def each_op(width, ops, left="%a", right="%b", prelude="", name="f"):
    lines = [prelude, *(f"%r{i} = {op} {left}, {right} : T" for i, op in enumerate(ops))]
    return function(width, lines, {f"%r{i}": "T" for i in range(len(ops))}, name)


def expected(op, a, b, width):
    result = UNSIGNED[op](a, b) if op in UNSIGNED else SIGNED[op](signed(a, width), signed(b, width))
    return result % 2**width


@pytest.mark.parametrize("width", WIDTHS)
def test_binary_ops(build, width):
    ops = [*SIGNED, *UNSIGNED]
    f = build(each_op(width, ops))["f"]
    for a, b in pairs(width):
        if b:
            got = dict(zip(ops, (result % 2**width for result in f(a, b)), strict=True))
            assert got == {op: expected(op, a, b, width) for op in ops}, (a, b)


@pytest.mark.parametrize("width", [8, 128])
def test_division_by_constants(build, width):
    ops = [op for op in (*SIGNED, *UNSIGNED) if "div" in op or "rem" in op]
    divisors = [1, -1, 8, -8, 7, -(2 ** (width - 1))]
    text = "".join(
        each_op(width, ops, right="%k", prelude=f"%k = arith.constant {divisor} : T", name=f"f{i}")
        for i, divisor in enumerate(divisors)
    )
    for divisor, f in zip(divisors, build(text).values(), strict=True):
        for a, _ in pairs(width, 30):
            wanted = [expected(op, a, divisor % 2**width, width) for op in ops]
            assert [result % 2**width for result in f(a, 0)] == wanted, (a, divisor)


@pytest.mark.parametrize("width", [65, 128, 1100])
def test_wide_division_near_exact_multiples(build, width):
    f, rng = build(each_op(width, ["arith.divui", "arith.remui"]))["f"], random.Random(width)
    for a, b in pairs(width, 1000):
        if b:
            near = (a // b * b + rng.randint(-1, 1)) % 2**width
            assert tuple(result % 2**width for result in f(near, b)) == divmod(near, b)


@pytest.mark.parametrize("width", WIDTHS)
def test_comparisons_and_counts(build, width):
    lines = [f"%{name} = arith.cmpi {name}, %a, %b : T" for name in PREDICATES]
    lines += [f"%{name} = math.{name} %a : T" for name in ("ctlz", "cttz", "ctpop", "absi")]
    lines += ["%sum, %carry = arith.addui_extended %a, %b : T, i1"]
    lines += [f"%low{sign}, %high{sign} = arith.mul{sign}i_extended %a, %b : T" for sign in "us"]
    names = ["ctlz", "cttz", "ctpop", "absi", "sum", "lowu", "highu", "lows", "highs"]
    results = {f"%{name}": "i1" for name in [*PREDICATES, "carry"]} | {f"%{name}": "T" for name in names}
    f = build(function(width, lines, results))["f"]
    for a, b in pairs(width):
        sides, digits = {"s": (signed(a, width), signed(b, width))}, f"{a:0{width}b}"
        wanted = [getattr(operator, name[-2:])(*sides.get(name[0], (a, b))) for name in PREDICATES]
        wanted += [a + b >= 2**width, width - len(digits.lstrip("0")), width - len(digits.rstrip("0"))]
        wanted += [digits.count("1"), abs(signed(a, width)), a + b]
        for product in (a * b, math.prod(sides["s"])):
            wanted += [product, product >> width]
        assert [each % 2**width for each in f(a, b)] == [each % 2**width for each in wanted], (a, b)


@pytest.mark.parametrize("width", [*WIDTHS, 2200])
def test_shifts(build, width):
    f = build(each_op(width, ["arith.shli", "arith.shrui", "arith.shrsi"]))["f"]
    for a, b in pairs(width, 50):
        amount = b % width
        wanted = [a << amount, a >> amount, signed(a, width) >> amount]
        assert [each % 2**width for each in f(a, amount)] == [each % 2**width for each in wanted]


@pytest.mark.parametrize("width", [8, 64, 300])
def test_a_shift_out_of_range_gives_some_value(build, width):
    """Poison would let LLVM drop the mask, or the whole function."""
    lines = ["%far = arith.constant -1 : T", "%zero = arith.constant 0 : T"]
    for name, amount in (("%x", "%b"), ("%y", "%far")):
        lines += [f"{name}0 = arith.shli %a, {amount} : T", f"{name}1 = arith.andi {name}0, %a : T"]
        lines += [f"{name} = arith.cmpi ule, {name}1, %a : T"]
    assert build(function(width, lines, {"%x": "i1", "%y": "i1"}))["f"](5, -1) == (True, True)


@pytest.mark.parametrize("width", [1, 8, 70])
def test_powers(build, width):
    f = build(each_op(width, ["math.ipowi"]))["f"]
    for a, b in pairs(width, 50):
        base, exponent = signed(a, width), signed(b, width)
        if exponent >= 0:
            assert f(a, b) % 2**width == pow(base, exponent, 2**width)
        elif base:
            assert f(a, b) % 2**width == (pow(base, -exponent, 2**width) if abs(base) == 1 else 0)


def test_casts(build):
    f = build("""func.func @f(%a: i13, %w: i100) -> (i100, i100, index, index, i13, i1, i100) {
      %0 = arith.extsi %a : i13 to i100
      %1 = arith.extui %a : i13 to i100
      %2 = arith.index_cast %a : i13 to index
      %3 = arith.index_cast %w : i100 to index
      %4 = arith.index_cast %3 : index to i13
      %5 = arith.trunci %w : i100 to i1
      %6 = arith.index_cast %3 : index to i100
      return %0, %1, %2, %3, %4, %5, %6 : i100, i100, index, index, i13, i1, i100
    }""")["f"]
    assert f(-5, 2**80 + 2**64 - 3) == (-5, 2**13 - 5, -5, -3, -3, True, -3)


@pytest.mark.parametrize("value", [2**64 - 1, 2**64, 2**127, -1, -(2**64), 3**9000 - 1], ids=range(6))
def test_wide_constants(build, value):
    width = 200 if abs(value) < 2**199 else 15000
    lines = [f"%k = arith.constant {value:#x} : T", "%r = arith.xori %a, %k : T"]
    assert build(function(width, lines, {"%r": "T"}))["f"](1, 0) == value ^ 1
