"""f32 and f64 ops against MPFR, and floats that are only moved against their own bits."""

import itertools
import math
import operator
import random

import gmpy2
import numpy as np
import pytest

DTYPES = {32: np.float32, 64: np.float64}


def ordered(choose, x, y):
    return choose(x, y, key=lambda value: (value, not gmpy2.is_signed(value)))


def propagating(choose):
    return lambda x, y: gmpy2.nan() if x != x or y != y else ordered(choose, x, y)


def skipping(choose):
    return lambda x, y: y if x != x else x if y != y else ordered(choose, x, y)


ORACLES = {
    "arith.addf": (2, operator.add),
    "arith.subf": (2, operator.sub),
    "arith.mulf": (2, operator.mul),
    "arith.divf": (2, operator.truediv),
    "arith.negf": (1, operator.neg),
    "arith.minimumf": (2, propagating(min)),
    "arith.maximumf": (2, propagating(max)),
    "arith.minnumf": (2, skipping(min)),
    "arith.maxnumf": (2, skipping(max)),
    "math.absf": (1, abs),
    "math.ceil": (1, gmpy2.rint_ceil),
    "math.floor": (1, gmpy2.rint_floor),
    "math.trunc": (1, gmpy2.rint_trunc),
    "math.round": (1, gmpy2.rint_round),
    "math.roundeven": (1, gmpy2.rint),
    "math.copysign": (2, lambda x, y: gmpy2.set_sign(x, y == y and gmpy2.is_signed(y))),
    "math.sqrt": (1, gmpy2.sqrt),
    "math.fma": (3, gmpy2.fma),
}


def operands(width):
    dtype, rng = DTYPES[width], np.random.default_rng(width)
    info = np.finfo(dtype)
    edges = [0, 0.5, 1.5, 2.5, np.nextafter(dtype(0.5), 0), info.max, info.smallest_subnormal, math.inf]
    edges += [2.0 ** (info.nmant - 1) + 0.5, 2.0**info.nmant + 1]
    edges = [*edges, *(-float(edge) for edge in edges), math.nan]
    grid = [(x, y, rng.choice(edges)) for x, y in itertools.product(edges, repeat=2)]
    near = rng.standard_normal((150, 3)).astype(dtype) * 4
    near[:75, 2] = -near[:75, 0] * near[:75, 1]  # Only a fused product leaves anything of these.
    anything = rng.integers(0, 2 ** (width - 1) - 2 ** (width - 8), (150, 3), f"u{width // 8}").view(dtype)
    return np.concatenate([np.array(grid, dtype), near, anything]).T.copy()


def elementwise(name, line, type, result=None):
    """In a loop, so that the vector forms of the op run as well as the scalar one."""
    return f"""func.func @"{name}"(%in: memref<3x?x{type}>, %out: memref<?x{result or type}>, %n: index) {{
      affine.for %i = 0 to %n {{
        %x0 = affine.load %in[0, %i] : memref<3x?x{type}>
        %x1 = affine.load %in[1, %i] : memref<3x?x{type}>
        %x2 = affine.load %in[2, %i] : memref<3x?x{type}>
        %r = {line} : {type}
        affine.store %r, %out[%i] : memref<?x{result or type}>
      }}
      return
    }}"""


@pytest.mark.parametrize("width", DTYPES)
def test_arithmetic(build, width):
    lines = {op: f"{op} {', '.join(f'%x{i}' for i in range(arity))}" for op, (arity, _) in ORACLES.items()}
    program = build("".join(elementwise(op, line, f"f{width}") for op, line in lines.items()))
    table = operands(width)
    for op, (arity, oracle) in ORACLES.items():
        with gmpy2.ieee(width):
            wanted = [repr(float(oracle(*map(gmpy2.mpfr, row)))) for row in table[:arity].T.tolist()]
        out = np.zeros_like(table[0])
        program[op](table, out, len(out))
        assert list(map(repr, out.tolist())) == wanted, op
        for i in range(0, len(out), 3):
            program[op](table[:, i : i + 1].copy(), out, 1)
            assert repr(out[0].item()) == wanted[i], (op, table[:, i])


def test_comparisons(build):
    relations = ["eq", "gt", "ge", "lt", "le", "ne"]
    names = ["false", "true", "ord", "uno", *(kind + relation for kind in "ou" for relation in relations)]
    text = "\n".join(f"%{name} = arith.cmpf {name}, %x, %y : f64" for name in names)
    types = ", ".join(["i1"] * len(names))
    returned = ", ".join(f"%{name}" for name in names)
    f = build(f"func.func @f(%x: f64, %y: f64) -> ({types}) {{\n{text}\nreturn {returned} : {types}\n}}")["f"]
    for x, y in itertools.product([-1.0, -0.0, 0.0, math.inf, math.nan], repeat=2):
        unordered = math.isnan(x) or math.isnan(y)
        holds = [getattr(operator, relation)(x, y) for relation in relations]
        wanted = [False, True, not unordered, unordered]
        wanted += [each and not unordered for each in holds] + [each or unordered for each in holds]
        assert list(f(x, y)) == wanted, (x, y)


def test_fastmath_flags_change_nothing(build):
    f = build("""func.func @f(%x: f64, %y: f64) -> (f64, f64) {
      %p = arith.mulf %x, %x fastmath<fast> : f64
      %d = arith.subf %p, %y fastmath<fast> : f64
      %z = arith.subf %x, %x fastmath<fast> : f64
      return %d, %z : f64, f64
    }""")["f"]
    assert f(0.1, 0.1 * 0.1) == (0.0, 0.0)
    assert math.isnan(f(math.inf, 0.0)[1])


@pytest.mark.parametrize("bits", [1, 32, 64, 65, 128, 1100])
@pytest.mark.parametrize("width", DTYPES)
def test_integer_conversions(build, width, bits):
    text = "".join(
        f"func.func @{op}(%x: {a}) -> {b} {{\n%r = arith.{op} %x : {a} to {b}\nreturn %r : {b}\n}}\n"
        for ops, a, b in [
            ("sitofp uitofp", f"i{bits}", f"f{width}"),
            ("fptosi fptoui", f"f{width}", f"i{bits}"),
        ]
        for op in ops.split()
    )
    program, rng, precision = build(text), random.Random(bits), np.finfo(DTYPES[width]).nmant + 1
    values = [0, 1, 2**bits - 1, 2 ** (bits - 1)]
    for _ in range(150):
        # At a tie, or one away from it.
        values.append(((rng.getrandbits(precision + 1) | 1) << rng.randrange(bits)) + rng.randint(-1, 1))
    for value in (each % 2**bits for each in values):
        as_signed = value - (value >> (bits - 1) << bits)
        with gmpy2.ieee(width):
            wanted = float(gmpy2.mpfr(value)), float(gmpy2.mpfr(as_signed))
        assert (program["uitofp"](value), program["sitofp"](value)) == wanted, value
        for op, lowest in (("fptoui", 0), ("fptosi", -(2 ** (bits - 1)))):
            for x in (*wanted, 0.0, 1e-30, -0.75, 12345.625, -2.5):
                if lowest <= x < lowest + 2**bits:
                    assert program[op](x) % 2**bits == math.trunc(x) % 2**bits, (op, x)
            assert isinstance(program[op](math.nan), int)


def test_casts_between_floats(build):
    f = build("""func.func @f(%x: f64) -> f64 {
      %s = arith.truncf %x : f64 to f32
      %d = arith.extf %s : f32 to f64
      return %d : f64
    }""")["f"]
    for x in [0.1, -0.0, 1e-45, 7e-46, 3.4028235677973362e38, 3.4028235677973366e38, -1e300, math.nan]:
        with np.errstate(over="ignore"):
            assert repr(f(x)) == repr(float(np.float32(x)))


@pytest.mark.parametrize("attribute", ["", "attributes {rtl.cold}"], ids=["plain", "cold"])
@pytest.mark.parametrize(
    ("type", "width", "codes"),
    [
        ("f32", 32, [0x7F800001, 0xFFA12345, 0x7FC00001, 0x80000000, 1]),
        ("f64", 64, [0x7FF0000000000001, 0xFFF8000000001234]),
        ("f16", 16, [0x7C01, 0xFE34]),
        ("tf32", 19, [0x7FC01]),
        ("f4E2M1FN", 4, [9]),
        ("f128", 128, [0x7FFF << 112 | 1]),
    ],
)
def test_moves_keep_every_bit(build, type, width, codes, attribute):
    text = f"""
    func.func private @spread(%x: F, %y: F) -> (F, F, F, F) {attribute} {{
      return %x, %y, %x, %y : F, F, F, F
    }}
    func.func @f(%bits: I, %yes: i1) -> (I, I) {{
      %x = arith.bitcast %bits : I to F
      %zero = llvm.mlir.undef : F
      %chosen = arith.select %yes, %x, %zero : F
      %cell = memref.alloc() : memref<F>
      memref.store %chosen, %cell[] : memref<F>
      %loaded = memref.load %cell[] : memref<F>
      %r:4 = func.call @spread(%loaded, %x) : (F, F) -> (F, F, F, F)
      cf.br ^end(%r#2 : F)
    ^end(%y: F):
      %third = arith.bitcast %y : F to I
      %fourth = arith.bitcast %r#3 : F to I
      return %third, %fourth : I, I
    }}"""
    f = build(text.replace("I", f"i{width}").replace("F", type))["f"]
    for code in codes:
        assert [each % 2**width for each in f(code, True) + f(code, False)] == [code, code, 0, code]


def test_constants(build):
    f = build("""func.func @f() -> (f64, f64, f32, f32, f16, f8E4M3FN, i32) {
      %0 = arith.constant -0.0 : f64
      %1 = arith.constant 0xFFF0000000000000 : f64
      %2 = arith.constant 0.1 : f32
      %3 = arith.constant 0x7FC00000 : f32
      %4 = arith.constant 0.1 : f16
      %5 = arith.constant -448.0 : f8E4M3FN
      %signalling = arith.constant 0xFF800001 : f32
      %6 = arith.bitcast %signalling : f32 to i32
      return %0, %1, %2, %3, %4, %5, %6 : f64, f64, f32, f32, f16, f8E4M3FN, i32
    }""")["f"]
    tenths = float(np.float32(0.1)), float(np.float16(0.1))
    assert repr(f()) == repr((-0.0, -math.inf, tenths[0], math.nan, tenths[1], -448.0, 0xFF800001 - 2**32))
