"""Calls, `scf`, `cf` and `affine`, against the same loops in Python."""

import itertools
import math
import random

import numpy as np
import pytest


@pytest.mark.parametrize("width", [8, 64, 128])
@pytest.mark.parametrize("step", ["%step", "%one", "%seven"])
def test_for_is_a_range_that_never_wraps(build, width, step):
    text = f"""func.func @f(%start: T, %stop: T, %step: T) -> (T, T) {{
      %zero = arith.constant 0 : T
      %one = arith.constant 1 : T
      %seven = arith.constant 7 : T
      %r:2 = scf.for %i = %start to %stop step {step} iter_args(%count = %zero, %sum = %zero) -> (T, T) : T {{
        %more = arith.addi %count, %one : T
        %next = arith.addi %sum, %i : T
        scf.yield %more, %next : T, T
      }}
      return %r#0, %r#1 : T, T
    }}"""
    f, top = build(text.replace("T", f"i{width}"))["f"], 2 ** (width - 1)
    cases = [(0, 10, 3), (-9, 9, 2), (5, 5, 0), (5, -5, -1), (top - 20, top - 1, 9), (-top, 30 - top, 100)]
    for start, stop, dynamic in cases + [(-top, top - 1, top - 1)] * (step == "%step"):
        steps = range(start, stop, {"%one": 1, "%seven": 7}.get(step, max(dynamic, 1)))
        assert [each % (2 * top) for each in f(start, stop, dynamic)] == [len(steps), sum(steps) % (2 * top)]


def test_carried_values_are_assigned_at_once(build):
    f = build("""func.func @f(%n: index, %x: i32, %y: i32, %z: i32) -> (i32, i32, i32) {
      %r:3 = affine.for %i = 0 to %n iter_args(%a = %x, %b = %y, %c = %z) -> (i32, i32, i32) {
        affine.yield %b, %c, %a : i32, i32, i32
      }
      return %r#0, %r#1, %r#2 : i32, i32, i32
    }""")["f"]
    assert [f(n, 1, 2, 3) for n in range(4)] == [(1, 2, 3), (2, 3, 1), (3, 1, 2), (1, 2, 3)]


def test_if_in_while(build):
    f = build("""func.func @collatz(%start: i64) -> i32 {
      %zero = arith.constant 0 : i32
      %tick = arith.constant 1 : i32
      %one = arith.constant 1 : i64
      %three = arith.constant 3 : i64
      %r:3 = scf.while (%n = %start, %steps = %zero) : (i64, i32) -> (i1, i64, i32) {
        %goes = arith.cmpi ne, %n, %one : i64
        %odd = arith.trunci %n : i64 to i1
        scf.condition(%goes) %odd, %n, %steps : i1, i64, i32
      } do {
      ^body(%odd: i1, %n: i64, %steps: i32):
        %next = scf.if %odd -> (i64) {
          %triple = arith.muli %n, %three : i64
          %up = arith.addi %triple, %one : i64
          scf.yield %up : i64
        } else {
          %down = arith.shrui %n, %one : i64
          scf.yield %down : i64
        }
        scf.if %odd {
        }
        %more = arith.addi %steps, %tick : i32
        scf.yield %next, %more : i64, i32
      }
      return %r#2 : i32
    }""")["collatz"]
    assert [f(n) for n in (1, 6, 27)] == [0, 8, 111]


def test_switches(build):
    program = build("""func.func @structured(%i: index) -> i32 {
      %r = scf.index_switch %i -> i32
      case 2 {
        %a = arith.constant 20 : i32
        scf.yield %a : i32
      }
      case -5 {
        %b = arith.constant 50 : i32
        scf.yield %b : i32
      }
      default {
        %c = arith.constant 7 : i32
        scf.yield %c : i32
      }
      return %r : i32
    }
    func.func @branching(%i: i8, %x: i32, %y: i32) -> i32 {
      %r = scf.execute_region -> i32 {
        cf.switch %i : i8, [
          default: ^same(%x : i32),
          -1: ^difference(%x, %y : i32, i32),
          3: ^difference(%y, %x : i32, i32),
          4: ^same(%y : i32)
        ]
      ^same(%v: i32):
        scf.yield %v : i32
      ^difference(%a: i32, %b: i32):
        %d = arith.subi %a, %b : i32
        scf.yield %d : i32
      }
      return %r : i32
    }""")
    assert [program["structured"](i) for i in (2, -5, 0, 5)] == [20, 50, 7, 7]
    assert [program["branching"](i, 10, 3) for i in (0, -1, 3, 4)] == [10, 7, -7, 3]


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs_of_blocks(build, seed):
    """They are irreducible, have dead blocks, and come in any order."""
    rng = random.Random(seed)
    targets = [(rng.randrange(8), rng.randrange(8)) for _ in range(9)]
    blocks = [
        f"""^b{i}(%x{i}: i32, %fuel{i}: i32):
          %k{i} = arith.constant {2 * i + 3} : i32
          %p{i} = arith.muli %x{i}, %k{i} : i32
          %y{i} = arith.addi %p{i}, %fuel{i} : i32
          %less{i} = arith.subi %fuel{i}, %one : i32
          %spent{i} = arith.cmpi eq, %fuel{i}, %one : i32
          cf.cond_br %spent{i}, ^end{i}, ^on{i}
        |^end{i}:
          return %y{i} : i32
        |^on{i}:
          %low{i} = arith.cmpi slt, %y{i}, %one : i32
          cf.cond_br %low{i}, ^b{a}(%y{i}, %less{i} : i32, i32), ^b{b}(%p{i}, %less{i} : i32, i32)
        """
        for i, (a, b) in enumerate(targets)
    ]
    parts = "|".join(blocks).split("|")
    rng.shuffle(parts)
    f = build(f"""func.func @f(%x: i32, %fuel: i32) -> i32 {{
      %one = arith.constant 1 : i32
      cf.br ^b0(%x, %fuel : i32, i32)
      {"".join(parts)}
    }}""")["f"]
    for start in (rng.getrandbits(32) for _ in range(10)):
        block, x = 0, start
        for fuel in range(30, 0, -1):
            product = x * (2 * block + 3) % 2**32
            y = (product + fuel) % 2**32
            block, x = (targets[block][0], y) if y == 0 or y >= 2**31 else (targets[block][1], product)
        assert f(start, 30) % 2**32 == y


def test_parallel_reduces_in_row_major_order(build):
    f = build("""func.func @f(%m: memref<4x6xf32>, %start: f32) -> f32 {
      %0 = arith.constant 0 : index
      %1 = arith.constant 1 : index
      %2 = arith.constant 2 : index
      %4 = arith.constant 4 : index
      %6 = arith.constant 6 : index
      %r = "scf.parallel"(%0, %1, %4, %6, %1, %2, %start) <{operandSegmentSizes = array<i32: 2, 2, 2, 1>}> ({
      ^body(%i: index, %j: index):
        %x = memref.load %m[%i, %j] : memref<4x6xf32>
        scf.reduce(%x : f32) {
        ^combine(%a: f32, %b: f32):
          %s = arith.subf %a, %b : f32
          scf.reduce.return %s : f32
        }
      }) : (index, index, index, index, index, index, f32) -> f32
      return %r : f32
    }""")["f"]
    values, total = np.random.default_rng(0).standard_normal((4, 6), np.float32), np.float32(3)
    for value in values[:, 1::2].flat:
        total -= value
    assert f(values, 3.0) == total


def test_affine_division_rounds_down(build):
    expressions = [f"(d0 * 2 - s0) {op} {n}" for op in ("floordiv", "ceildiv", "mod") for n in (1, 4, 7)]
    lines = [
        f"%r{i} = affine.apply affine_map<(d0)[s0] -> ({each})>(%d)[%s]" for i, each in enumerate(expressions)
    ]
    types, names = ", ".join(["index"] * 9), ", ".join(f"%r{i}" for i in range(9))
    f = build(
        "\n".join(
            [f"func.func @f(%d: index, %s: index) -> ({types}) {{", *lines, f"return {names} : {types}}}"]
        )
    )
    for d, s in itertools.product(range(-8, 9), (0, 1)):
        x, divisors = 2 * d - s, (1, 4, 7)
        wanted = [x // n for n in divisors] + [math.ceil(x / n) for n in divisors] + [x % n for n in divisors]
        assert list(f["f"](d, s)) == wanted


def test_affine_bounds_and_conditions(build):
    f = build("""func.func @f(%a: index, %b: index, %marks: memref<20xindex>) {
      affine.for %i = max affine_map<(d0) -> (d0, -3)>(%a)
          to min affine_map<()[s0] -> (s0 + 1, 15)>()[%b] step 2 {
        %r = "affine.if"(%i, %b) <{condition = affine_set<(d0)[s0] : (d0 mod 3 == 0, s0 - d0 - 2 >= 0)>}> ({
          %m = "affine.min"(%i, %a) <{map = affine_map<(d0, d1) -> (d0, d1 + 4)>}> : (index, index) -> index
          affine.yield %m : index
        }, {
          affine.yield %b : index
        }) : (index, index) -> index
        affine.store %r, %marks[%i + 3] : memref<20xindex>
      }
      return
    }""")["f"]
    for a, b in itertools.product((-7, 0, 1, 20), (-9, 7, 12, 99)):
        marks, wanted = np.full(20, -50), [-50] * 20
        for i in range(max(a, -3), min(b + 1, 15), 2):
            wanted[i + 3] = min(i, a + 4) if i % 3 == 0 and b - i >= 2 else b
        f(a, b, marks)
        assert marks.tolist() == wanted


def test_affine_parallel(build):
    f = build("""func.func @f(%m: memref<4x6xf64>, %n: index) -> (f64, f64) {
      %r:2 = "affine.parallel"(%n) <{
        lowerBoundsMap = affine_map<() -> (0, 1)>, lowerBoundsGroups = dense<1> : tensor<2xi32>,
        upperBoundsMap = affine_map<()[s0] -> (s0, 4, 6)>, upperBoundsGroups = dense<[2, 1]> : tensor<2xi32>,
        steps = [1, 2], reductions = ["addf", "maximumf"]
      }> ({
      ^body(%i: index, %j: index):
        %x = affine.load %m[%i, %j] : memref<4x6xf64>
        affine.yield %x, %x : f64, f64
      }) : (index) -> (f64, f64)
      return %r#0, %r#1 : f64, f64
    }""")["f"]
    values = -np.arange(24.0).reshape(4, 6)
    for n in (0, 2, 9):
        assert f(values, n) == (values[:n, 1::2].sum(), values[:n, 1::2].max(initial=-math.inf))


@pytest.mark.parametrize(
    ("type", "kinds", "terms"),
    [
        ("i8", "addi andi maxs maxu mins minu muli ori xori", [-128, -1, 0, 127]),
        ("f32", "addf maximumf maxnumf minimumf minnumf mulf", [-math.inf, 0.5, math.inf]),
    ],
)
def test_reductions_start_from_their_identity(build, type, kinds, terms):
    count = len(kinds.split())
    xs, types = ", ".join(["%x"] * count), ", ".join([type] * count)
    f = build(f"""func.func @f(%x: {type}) -> ({types}) {{
      %r:{count} = "affine.parallel"() <{{
        lowerBoundsMap = affine_map<() -> (0)>, lowerBoundsGroups = dense<1> : tensor<1xi32>,
        upperBoundsMap = affine_map<() -> (1)>, upperBoundsGroups = dense<1> : tensor<1xi32>,
        steps = [1], reductions = ["{'", "'.join(kinds.split())}"]
      }}> ({{
      ^body(%i: index):
        affine.yield {xs} : {types}
      }}) : () -> ({types})
      return {", ".join(f"%r#{i}" for i in range(count))} : {types}
    }}""")["f"]
    for term in terms:
        assert f(term) == (term,) * count


RECURSIVE = """
func.func @even(%n: i64) -> (i1, i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %done = arith.cmpi eq, %n, %zero : i64
  cf.cond_br %done, ^end, ^deeper
^end:
  return %done, %zero : i1, i64
^deeper:
  %less = arith.subi %n, %one : i64
  %r:2 = func.call @odd(%less) : (i64) -> (i1, i64)
  %sum = arith.addi %r#1, %n : i64
  return %r#0, %sum : i1, i64
}
func.func @odd(%n: i64) -> (i1, i64) {
  %true = arith.constant true
  %r:2 = func.call @even(%n) : (i64) -> (i1, i64)
  %not = arith.xori %r#0, %true : i1
  return %not, %r#1 : i1, i64
}"""


def test_recursion_goes_deeper_than_python(build):
    program = build(RECURSIVE)
    for n in (0, 1, 6, 20_001):
        assert program["even"](n) == (n % 2 == 0, sum(range(n + 1)))
        assert program["odd"](n) == (n % 2 == 1, sum(range(n + 1)))


def test_deep_nesting(build):
    """Regions of each kind, past CPython's 20 nested blocks, with a recursive call inside."""
    text = """%call:2 = func.call @even(%x0) : (i64) -> (i1, i64)
      %r0 = arith.addi %x0, %call#1 : i64"""
    for i in range(1, 61):
        inner, x, below = f"%r{i - 1}", f"%x{i}", f"%x{i - 1}"
        text = [
            f"""%r{i} = scf.for %i{i} = %zero to %one step %one iter_args({below} = {x}) -> (i64) : i64 {{
              {text} scf.yield {inner} : i64 }}""",
            f"""%r{i} = scf.while ({below} = {x}) : (i64) -> i64 {{
              {text} scf.condition(%false) {inner} : i64
            }} do {{ ^b(%again{i}: i64): scf.yield %again{i} : i64 }}""",
            f"""%r{i} = scf.execute_region -> i64 {{ cf.cond_br %false, ^skip, ^run({x} : i64)
              ^skip: scf.yield %zero : i64 ^run({below}: i64): {text} scf.yield {inner} : i64 }}""",
            f"""%r{i} = scf.if %false -> (i64) {{ scf.yield %zero : i64 }} else {{
              {below} = arith.addi {x}, %one : i64 {text} scf.yield {inner} : i64 }}""",
        ][i % 4]
    f = build(f"""{RECURSIVE} func.func @f(%x60: i64, %one: i64, %false: i1) -> i64 {{
      %zero = arith.constant 0 : i64
      {text}
      return %r60 : i64
    }}""")["f"]
    assert f(5, 1, False) == 20 + sum(range(21))
    assert f(5, 1, True) == 0


def test_any_symbol_name(build):
    names = [
        "malloc",
        "calloc",
        "free",
        "memmove",
        "fma",
        "main",
        "llvm.fma.f64",
        "support.free",
        "entry.main",
    ]
    names += ['a "b"', "größe", "a\\b", "%20", " ", "def", "a\nb"]
    escaped = [
        "".join(f"\\{byte:02X}" if byte < 35 or byte == 92 else chr(byte) for byte in map(ord, n))
        for n in names
    ]
    program = build(
        "".join(
            f"""func.func @"{name}"(%x: f64, %n: index) -> f64 {{
              %m = memref.alloc(%n) : memref<?xf64>
              %k = arith.constant {i}.0 : f64
              %r = math.fma %x, %x, %k : f64
              memref.dealloc %m : memref<?xf64>
              return %r : f64
            }}"""
            for i, name in enumerate(escaped)
        )
    )
    assert [program[name](3.0, 4) for name in names] == [9.0 + i for i in range(len(names))]


@pytest.mark.parametrize(
    "types", [["f64"], ["f64", "f64", "i64"], ["i128"], ["i256", "f64", "i1"], ["i32"] * 3]
)
def test_cold_calls_keep_results_and_live_values(build, types):
    """A cold function saves every register, but has to leave those alone that hold its results."""
    listed, names = ", ".join(types), ", ".join(f"%x{i}" for i in range(len(types)))
    parameters = ", ".join(f"%x{i}: {type}" for i, type in enumerate(types))
    doubled = "\n".join(f"%y{i} = arith.add{type[0]} %x{i}, %x{i} : {type}" for i, type in enumerate(types))
    results = names.replace("x", "y")
    f = build(f"""func.func private @twice({parameters}) -> ({listed}) attributes {{rtl.cold}} {{
      {doubled}
      return {results} : {listed}
    }}
    func.func @f({parameters}) -> ({listed}, {listed}) {{
      {results} = func.call @twice({names}) : ({listed}) -> ({listed})
      return {results}, {names} : {listed}, {listed}
    }}""")["f"]
    values = [
        {"f64": 1.5 + i, "i1": False, "i32": 7 + i, "i64": 9}.get(type, 3**70) for i, type in enumerate(types)
    ]
    assert list(f(*values)) == [value + value for value in values] + values
