"""Positions, and the messages for text that cannot be read."""

import random
import re

import pytest

from xdsl_apfloat.errors import CompileError, position_of
from xdsl_apfloat.frontend.mlir import parse_mlir, read_mlir

LOOP = """func.func @f(%m: memref<4xf64>, %c: i1) {
  affine.for %i = 0 to 4 {
    %x = affine.load %m[%i] : memref<4xf64> loc("kernel.c":7:3)
\tscf.if %c {
      %y = "arith.negf"(%x) : (f64) -> f64 loc(unknown)
    }
  }
  return
}
"""


def positions(module):
    return [(op.name, str(position_of(op.location))) for op in module.walk()]


def refusal(text):
    with pytest.raises(CompileError) as caught:
        parse_mlir(text, "k.mlir")
    return caught.value


def test_every_op_has_a_position():
    assert positions(parse_mlir(LOOP, "k.mlir")) == [
        ("builtin.module", "k.mlir:1:1"),
        ("func.func", "k.mlir:1:1"),
        ("affine.for", "k.mlir:2:3"),
        ("affine.load", "kernel.c:7:3"),
        ("scf.if", "k.mlir:4:2"),
        ("arith.negf", "k.mlir:5:7"),
        ("scf.yield", "k.mlir:4:2"),
        ("affine.yield", "k.mlir:2:3"),
        ("func.return", "k.mlir:8:3"),
    ]


@pytest.mark.parametrize("text", ["", " \n", "// nothing here", "\N{BYTE ORDER MARK}"])
def test_nothing_is_an_empty_module(text):
    assert not parse_mlir(text).body.block.ops


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_a_file_from_another_system_reads_like_a_clean_one(tmp_path, ending):
    text, path = "// größe\n" + LOOP, tmp_path / "my kernel.mlir"
    path.write_bytes(text.replace("\n", ending).encode("utf-8-sig"))
    assert positions(read_mlir(path)) == positions(parse_mlir(text, str(path)))


def test_files_that_cannot_be_read(tmp_path):
    path = tmp_path / "k.mlir"
    with pytest.raises(CompileError, match=r"cannot read .*k\.mlir: No such file"):
        read_mlir(path)
    path.write_bytes("\n// größe".encode("latin-1"))
    with pytest.raises(CompileError, match=r"k\.mlir:2:6: error: this is not UTF-8"):
        read_mlir(path)


def test_a_message_quotes_its_line():
    assert str(refusal("\n%a = arith.constant 1 : i8 $\n")).splitlines() == [
        "k.mlir:2:28: error: unexpected character: $",
        "%a = arith.constant 1 : i8 $",
        "                           ^",
    ]


@pytest.mark.parametrize(
    ("line", "column", "message"),
    [
        ("%y = arith.mulf %x %x : f64", 20, "expected ','"),
        ("%y = arith.mulf %x, %x", 23, "expected ':'"),
        ("%y = arith.mulf %x, %z : f64", 21, "%z is not defined"),
        ("%x = arith.mulf %x, %x : f64", 1, "%x is already defined"),
        (
            "%y = arith.mulff %x, %x : f64",
            6,
            "unknown op `arith.mulff`; the nearest known op is `arith.mulf`",
        ),
        ("%y = stablehlo.add %x, %x : f64", 6, "unknown op `stablehlo.add`"),
        ("%y = arith.addi %x, %x : f64", 1, "cannot take f64"),
        ("%y = arith.negf %x : !nothing.real", 35, "unknown type or attribute `nothing.real`"),
        ("%y = arith.negf %x : !h", 24, "`!h` is not defined above its use"),
        ("%y = arith.negf %x : f64 loc(#loc3)", 35, "`#loc3` is not defined"),
        ("%y = arith.constant 1e-3 : f64", 22, "needs a point"),
        ("%y = arith.constant 300 : i8", 1, "out of range"),
        ("%y = arith.cmpf less, %x, %x : f64", 17, "unknown predicate `less`"),
        ("%y = affine.load %m[%n * %n] : memref<4xf64>", 24, "not affine"),
        ("%y = affine.load %m[1 mod 0] : memref<4xf64>", 1, "by zero"),
        ("memref.dma_start %m[%n]", 1, "reads `memref.dma_start` only in generic form"),
        ("cf.br ^1", 1, "name format"),
        ("\N{NO-BREAK SPACE}return", 1, "U+00A0 (no-break space)"),
        ("%y = \x1b[1marith.negf %x : f64", 6, "coloured terminal output"),
        ("42", 1, "expected an op, a block label or `}`"),
    ],
)
def test_mistakes_in_an_op(line, column, message):
    error = refusal(
        f"func.func @f(%x: f64, %i: i32, %n: index, %m: memref<4xf64>) {{\n{line}\n\n  return\n}}"
    )
    assert message in error.message
    assert error.position == ("k.mlir", 2, column)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("func.func @f() {\n  return\n\n", 2, "expected an op, a block label or `}`"),
        ("func.func @f() {\n  return\n}\n}", 4, "expected an op, or an alias"),
        ("\n#a = 300 : i8\nfunc.func private @f()", 2, "out of range"),
        ('\n"' + "never closed " * 20, 2, "not closed"),
        ("func.func @f() {\n  cf.br ^a\n^a:\n  cf.br ^a\n^a:\n  return\n}", 1, "malformed"),
        ("\n{-# external_resources: {}", 2, "after the resources"),
        ("\n" + "module {" * 1000, 2, "nested too deeply"),
        ("\n#a = " + "[" * 1000, 2, "nested too deeply"),
    ],
    ids=range(8),
)
def test_mistakes_in_the_structure(text, line, message):
    error = refusal(text)
    assert message in error.message
    assert error.position.line == line


def test_a_missing_block_is_shown_where_it_is_used():
    assert "k.mlir:2:9: note: " in str(refusal("func.func @f() {\n  cf.br ^nowhere\n}"))


def test_symbols_beside_dimensions_print_as_they_were_read():
    load = '"affine.load"(%m, %i, %j) <{map = affine_map<(d0)[s0] -> (d0, s0 + 1)>}>'
    text = f"""func.func @f(%m: memref<4x4xf32>, %i: index, %j: index) {{
      %x = {load} : (memref<4x4xf32>, index, index) -> f32
      return
    }}"""
    assert "affine.load %m[%i, %j + 1]" in str(parse_mlir(text))


def test_damaged_text_gives_a_module_or_a_located_error():
    rng, tokens = random.Random(1), re.findall(r"[%@]?[\w.]+|\s+|.", LOOP)
    refusals = []
    for _ in range(500):
        damaged = tokens.copy()
        for _ in range(rng.randint(1, 2)):
            damaged[rng.randrange(len(tokens))] = rng.choice(["", rng.choice(tokens)])
        try:
            str(parse_mlir("".join(damaged)))
        except CompileError as error:
            refusals.append(error)
    assert 250 < len(refusals) < 500
    assert all(error.position for error in refusals)


def test_escaped_text_reads_as_text():
    text = r"""func.func @"gr\C3\B6\C3\9Fe"(%c: i1) {
      cf.assert %c, "zu gro\C3\9F" {raw = "\FF"} loc("src/zo\C3\AB/k.c":7:3)
      return
    }"""
    module = parse_mlir(text)
    _, function, check, _ = module.walk()
    assert (function.sym_name.data, check.msg.data, position_of(check).file) == (
        "größe",
        "zu groß",
        "src/zoë/k.c",
    )
    assert check.attributes["raw"].data == b"\xff"
    assert parse_mlir(str(module)).is_structurally_equivalent(module)
