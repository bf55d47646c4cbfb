"""The `pydm` and `variant` dialects as text: round trips, verifiers, and hand-written IR that runs."""

import re
from io import StringIO

import numpy as np
import pytest
from xdsl.printer import Printer

import xdsl_apfloat as ap
from xdsl_apfloat.dialects.pydm import PyDM
from xdsl_apfloat.frontend.mlir import parse_mlir
from xdsl_apfloat.frontend.python.importer import import_file

each_engine = pytest.mark.parametrize("engine", ["jit", "interpreter"])

EVERYTHING = """
import math
import xdsl_apfloat as ap

@ap.jit(format="bf16")
def _helper(x, /, *rest, by=2):
    return -x * by

def everything(n: int):
    items = [0.5, None, (1, 2)]
    first, *rest = items
    del items[1:2]
    items[0] = _helper(first, by=n)
    items.append(math.floor(2.5))
    for item in rest:
        while not item:
            break
        else:
            continue
    try:
        with ap.precision("f16", flush=True):
            assert n != 1, "one \\"quoted\\""
            items[0] += 1 / n + 1 // n
    except (AssertionError, KeyError):
        return n.shape
    return items[0]
"""
BY_HAND = """
pydm.func @by_hand ["x", "y"] {
^body(%x: i64, %y: f64):
  %left = pydm.box %x : i64
  %right = pydm.box %y : f64
  %promoted, %same = pydm.promote %left, %right
  %code = pydm.type_code %promoted
  %wide = arith.extui %code : i32 to i64
  %float = pydm.unbox %promoted : f64
  %table = pydm.array "int8", dense<[5, 6]> : tensor<2xi8>
  %item = pydm.get_item %table[%left]
  %boxed_code = pydm.box %wide : i64
  %boxed_float = pydm.box %float : f64
  %results = pydm.make_tuple(%boxed_code, %boxed_float, %item)
  pydm.return %results
}"""


def printed(module, generic):
    Printer(stream := StringIO(), print_generic_format=generic).print_op(module)
    return stream.getvalue()


@pytest.mark.parametrize("generic", [False, True])
def test_every_op_round_trips(generic):
    modules = [import_file(EVERYTHING, "everything.py"), parse_mlir(BY_HAND)]
    assert {type(op) for module in modules for op in module.walk()} >= set(PyDM.operations)
    for module in modules:
        text = printed(module, generic)
        assert printed(parse_mlir(text), generic) == text


@each_engine
def test_printed_ir_runs_and_gives_statuses(engine):
    program = ap.compile(printed(import_file(EVERYTHING, "everything.py"), False), engine=engine)
    status, boxed = program["everything"](np.zeros(4096, np.int8), 4)
    assert (status, boxed >> 64, ap.Format("f64").decode(boxed % 2**64)) == (0, 10, -1.75)
    assert [program["everything"](np.zeros(4096, np.int8), n)[0] for n in (0, 1)] == [-11, -8]


@each_engine
def test_hand_written_pydm(engine):
    function = ap.compile(BY_HAND, engine=engine)["by_hand"]
    assert function(1, 0.5) == (0, 10, 1.0, 6)
    assert function(2, 0.5)[0] == -7


LISTS = """
func.func private @push(%list: !variant.list, %value: !variant.value) {
  %one = arith.constant 1 : i64
  %size = variant.list_size %list
  %longer = arith.addi %size, %one : i64
  %fits = variant.list_resize %list, %longer
  cf.assert %fits, "no room"
  variant.list_set %list[%size], %value
  return
}
func.func @pick(%count: i64, %index: i64) -> (i32, f64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %inner = variant.list_create
  %outer = variant.list_create
  %boxed = variant.box "list"(%inner : !variant.list)
  func.call @push(%outer, %boxed) : (!variant.list, !variant.value) -> ()
  variant.release %boxed : !variant.value
  scf.for %i = %zero to %count step %one : i64 {
    %float = arith.sitofp %i : i64 to f64
    %value = variant.box "float"(%float : f64)
    func.call @push(%inner, %value) : (!variant.list, !variant.value) -> ()
  }
  variant.release %inner : !variant.list
  %again = variant.list_get %outer[%zero]
  %list = variant.unbox %again : !variant.list
  %item = variant.list_get %list[%index]
  %code = variant.type_code %item
  %payload = variant.unbox %item : f64
  return %code, %payload : i32, f64
}"""


@each_engine
def test_hand_written_lists(engine):
    pick = ap.compile(LISTS, engine=engine)["pick"]
    assert pick(100, 77) == (10, 77.0)
    with pytest.raises(ap.ExecutionError, match="list index out of range"):
        pick(100, 100)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('%v = variant.box "float"(%n : i64)', 'the payload of "float" is f64'),
        ('%v = variant.box "str"', "unknown kind"),
        ('%v = variant.box "none"\n %f = variant.unbox %v : f32', "a payload is i1, i64, f64"),
        ('%v = pydm.constant "[1]"', "is not None, a bool, a number"),
        ('%v = pydm.constant "9223372036854775808"', "does not fit"),
        ('%v = pydm.binary "plus" %x, %x', "unknown operator"),
        ("%v = pydm.make_slice(%x)", "a start, a stop and a step"),
        ("pydm.break", "belongs in the body of a loop"),
        ("pydm.reraise %x", "the argument of a handler"),
        ('pydm.raise "Oops", ""', "unknown exception"),
        ('pydm.precision {format = "e5"} {}', "unknown format"),
        ("pydm.for %x {} else {}", "one block with 1 object argument"),
    ],
)
def test_verifiers(line, message):
    text = f'pydm.func @f ["n", "x"] {{\n^body(%n: i64, %x: !pydm.object):\n {line}\n}}'
    with pytest.raises(ap.CompileError, match=rf":[34]:2: error: .*{re.escape(message)}"):
        parse_mlir(text)
