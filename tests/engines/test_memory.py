"""Memrefs, against NumPy's views."""

import ctypes
import gc
import os
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import xdsl_apfloat as ap

ANY = "memref<?x?xi32, strided<[?, ?], offset: ?>>"


def copy(source, destination, source_type, destination_type=None):
    return (
        f'"memref.copy"({source}, {destination}) : ({source_type}, {destination_type or source_type}) -> ()'
    )


def test_subviews_of_views(build_all):
    row = "memref<?xi32, strided<[?], offset: ?>>"
    f = build_all(f"""func.func @f(%m: {ANY}, %o: index, %n: index, %s: index, %j: index) -> ({ANY}, {row}) {{
      %a = memref.subview %m[%o, 1] [%n, %j] [%s, 1] : {ANY} to {ANY}
      %b = memref.subview %m[%o, %j] [%n, 1] [%s, 1] : {ANY} to {row}
      return %a, %b : {ANY}, {row}
    }}""")["f"]
    whole = np.arange(200, dtype=np.int32).reshape(10, 20)
    for array in (whole, whole.T, whole[::-1, 1::2], np.broadcast_to(whole[0], (10, 20))):
        for offset, count, step in [(0, 10, 1), (1, 3, 4), (9, 4, -2), (3, 0, 1)]:
            block, column = f(array, offset, count, step, 5)
            assert np.array_equal(block, array[offset::step][:count, 1:6])
            assert np.array_equal(column, array[offset::step][:count, 5])
            assert np.shares_memory(column, array) == (count > 0)


def test_reshaping(build_all):
    spaced, flat = "memref<?x?xi32, strided<[?, 2], offset: ?>>", "memref<?xi32, strided<[?], offset: ?>>"
    program = build_all(f"""func.func @plain(%m: memref<?x3x4xi32>) -> (memref<?x4xi32>, memref<?x2x2xi32>) {{
      %zero = arith.constant 0 : index
      %a = memref.collapse_shape %m [[0, 1], [2]] : memref<?x3x4xi32> into memref<?x4xi32>
      %n = memref.dim %a, %zero : memref<?x4xi32>
      %b = memref.expand_shape %a [[0], [1, 2]] output_shape [%n, 2, 2]
        : memref<?x4xi32> into memref<?x2x2xi32>
      return %a, %b : memref<?x4xi32>, memref<?x2x2xi32>
    }}
    func.func @collapse(%m: {ANY}) -> {flat} {{
      %a = memref.collapse_shape %m [[0, 1]] : {ANY} into {flat}
      return %a : {flat}
    }}
    func.func @expand(%m: {flat}, %a: index, %b: index) -> {spaced} {{
      %r = memref.expand_shape %m [[0, 1]] output_shape [%a, %b] : {flat} into {spaced}
      return %r : {spaced}
    }}""")
    values = np.arange(24, dtype=np.int32)
    collapsed, expanded = program["plain"](values.reshape(2, 3, 4))
    assert np.array_equal(collapsed, values.reshape(6, 4))
    assert np.array_equal(expanded, values.reshape(6, 2, 2))
    for array in (
        values.reshape(4, 6)[:, ::2],
        values.reshape(4, 6)[:, 2:3],
        values.reshape(4, 6)[1:2, ::-1],
    ):
        assert np.array_equal(program["collapse"](array), array.ravel())
    assert np.array_equal(program["expand"](values[1::2], 3, 4), values[1::2].reshape(3, 4))
    with pytest.raises(ap.ExecutionError, match="not contiguous"):
        program["collapse"](values.reshape(4, 6)[:, :2])
    with pytest.raises(ap.ExecutionError, match="size of 12 to 15"):
        program["expand"](values[1::2], 3, 5)
    with pytest.raises(ap.ExecutionError, match="stride of dimension 1 is 1, but the result type says 2"):
        program["expand"](values, 4, 6)


def test_metadata_gives_real_addresses(build_all):
    indices = ", ".join(["index"] * 8)
    f = build_all(f"""func.func @f(%m: {ANY}, %d: index) -> ({indices}) {{
      %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %m
        : {ANY} -> memref<i32>, index, index, index, index, index
      %address = "memref.extract_aligned_pointer_as_index"(%base) : (memref<i32>) -> index
      %rank = "memref.rank"(%m) : ({ANY}) -> index
      %size = memref.dim %m, %d : {ANY}
      return %address, %offset, %sizes#0, %sizes#1, %strides#0, %strides#1, %rank, %size : {indices}
    }}""")["f"]
    array = np.zeros((10, 20), np.int32)[8:1:-2, 3::5]
    address, offset, *rest = f(array, 1)
    assert address + 4 * offset == array.ctypes.data
    assert rest == [4, 4, -40, 5, 2, 4]


@pytest.mark.parametrize("width", [16, 24, 128, 1000, 2048])
def test_views_of_one_buffer_alias(build_all, width):
    size = max(8, 1 << (width - 1).bit_length()) // 8
    text = """func.func @f(%x: T, %n: index, %shift: index, %cell: index) -> (memref<?xi8>, T) {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %bytes = memref.alloc(%n) : memref<?xi8>
      %a = memref.view %bytes[%shift][] : memref<?xi8> to memref<3xT>
      %further = arith.addi %shift, %cell : index
      %b = memref.view %bytes[%further][] : memref<?xi8> to memref<2xT>
      %c = memref.reinterpret_cast %a to offset: [2], sizes: [2], strides: [-1]
        : memref<3xT> to memref<2xT, strided<[-1], offset: 2>>
      memref.store %x, %c[%one] : memref<2xT, strided<[-1], offset: 2>>
      %y = memref.load %b[%zero] : memref<2xT>
      return %bytes, %y : memref<?xi8>, T
    }"""
    value = random.Random(width).getrandbits(width) | 1 << (width - 1)
    raw, loaded = build_all(text.replace("T", f"i{width}"))["f"](value, 3 * size + 5, 5, size)
    assert loaded == value - 2**width
    assert raw.tobytes() == bytes(5 + size) + value.to_bytes(size, "little") + bytes(size)


def test_arguments_may_alias(build):
    f = build("""func.func @f(%from: memref<?xf64>, %to: memref<?xf64>, %n: index) {
      affine.for %i = 0 to %n {
        %x = affine.load %from[%i] : memref<?xf64>
        %y = arith.addf %x, %x : f64
        affine.store %y, %to[%i] : memref<?xf64>
      }
      return
    }""")["f"]
    values = np.ones(301)
    f(values[:-1], values[1:], 300)
    assert values.tolist() == [2.0**i for i in range(301)]


def test_copies(build_all):
    plain = "memref<?x?xi32>"
    program = build_all(f"""
    func.func @strided(%a: {ANY}, %b: {plain}) {{ {copy("%a", "%b", ANY, plain)} return }}
    func.func @plain(%a: {plain}, %b: {plain}) {{ {copy("%a", "%b", plain)} return }}""")
    source, out = np.arange(24, dtype=np.int32).reshape(4, 6), np.zeros((3, 4), np.int32)
    program["strided"](source.T[::-2], out)
    assert np.array_equal(out, source.T[::-2])
    before = source.copy()
    program["plain"](source[:3], source[1:])
    assert np.array_equal(source[1:], before[:3])
    with pytest.raises(ap.ExecutionError, match="size of 4 to a size of 3 in dimension 0"):
        program["plain"](source, out)


def test_codes_are_canonical_when_loaded_but_copied_raw(build):
    array = "memref<3x!apfloat.float<e5m4>>"
    f = build(f"""func.func @f(%in: {array}, %moved: {array}, %copied: {array}) {{
      affine.for %i = 0 to 3 {{
        %x = affine.load %in[%i] : {array}
        affine.store %x, %moved[%i] : {array}
      }}
      {copy("%in", "%copied", array)}
      return
    }}""")["f"]
    codes, moved, copied = np.array([0x3F1, 0xFC05, 0x2F0], np.uint16), *np.zeros((2, 3), np.uint16)
    f(codes, moved, copied)
    assert moved.tolist() == [0x1F8, 0x005, 0x2F0]
    assert np.array_equal(copied, codes)


def variable(name, type, initial, constant=False):
    value = initial and f"= dense<{initial}> : tensor<{type}>"
    return f""""memref.global"() <{{sym_name = "{name}", sym_visibility = "private", type = memref<{type}>,
      initial_value {value} {", constant" * constant}}}> : () -> ()
    func.func @get_{name}() -> memref<{type}> {{
      %m = memref.get_global @{name} : memref<{type}>
      return %m : memref<{type}>
    }}"""


def test_globals(build_all):
    text = variable("table", "2x2xf32", "[[1.5, -0.0], [3.0, 4.0]]", constant=True)
    text += variable("odd", "3xi13", "[-1, 5, 4095]") + variable("flags", "2xi1", "[true, false]")
    text += variable("half", "2xf16", "2.5") + variable("tensor", "2xtf32", "[1.0, -2.0]")
    text += variable("counter", "i64", "")
    text += """func.func @next() -> i64 {
      %m = func.call @get_counter() : () -> memref<i64>
      %one = arith.constant 1 : i64
      %old = memref.load %m[] : memref<i64>
      %new = arith.addi %old, %one : i64
      memref.store %new, %m[] : memref<i64>
      return %new : i64
    }"""
    program = build_all(text)
    assert [program["next"]() for _ in range(3)] == [1, 2, 3]
    assert build_all(text)["next"]() == 1
    arrays = {
        name: program[f"get_{name}"]() for name in ("table", "odd", "flags", "half", "tensor", "counter")
    }
    del program
    gc.collect()
    assert repr([each.tolist() for each in arrays.values()]) == repr(
        [[[1.5, -0.0], [3.0, 4.0]], [8191, 5, 4095], [True, False], [2.5, 2.5], [127 << 10, 384 << 10], 3]
    )
    assert [name for name, each in arrays.items() if not each.flags.writeable] == ["table"]


def test_an_alloca_that_a_loop_carries_is_not_reused(build_all):
    f = build_all("""func.func @fibonacci(%n: index) -> i64 {
      %one = arith.constant 1 : i64
      %first = memref.alloca() : memref<i64>
      %second = memref.alloca() : memref<i64>
      memref.store %one, %second[] : memref<i64>
      %r:2 = affine.for %i = 0 to %n iter_args(%a = %first, %b = %second) -> (memref<i64>, memref<i64>) {
        %c = memref.alloca() : memref<i64>
        %x = memref.load %a[] : memref<i64>
        %y = memref.load %b[] : memref<i64>
        %z = arith.addi %x, %y : i64
        memref.store %z, %c[] : memref<i64>
        affine.yield %b, %c : memref<i64>, memref<i64>
      }
      %result = memref.load %r#0[] : memref<i64>
      return %result : i64
    }""")["fibonacci"]
    assert f(50) == 12586269025


def test_large_and_aligned_allocations(build_all):
    f = build_all("""func.func @f(%i: index, %j: index, %x: f64) -> (f64, index, index) {
      %large = memref.alloca() : memref<4000000xf64>
      memref.store %x, %large[%i] : memref<4000000xf64>
      %y = memref.load %large[%j] : memref<4000000xf64>
      %small = memref.alloca() {alignment = 256} : memref<3xi8>
      %page = memref.alloc() {alignment = 4096} : memref<3xi8>
      %same = "memref.assume_alignment"(%page) <{alignment = 4096 : i32}> : (memref<3xi8>) -> memref<3xi8>
      %a = "memref.extract_aligned_pointer_as_index"(%small) : (memref<3xi8>) -> index
      %b = "memref.extract_aligned_pointer_as_index"(%same) : (memref<3xi8>) -> index
      return %y, %a, %b : f64, index, index
    }""")["f"]
    value, small, page = f(3999999, 3999999, 2.5)
    assert (value, small % 256, page % 4096, f(0, 3999999, 2.5)[0]) == (2.5, 0, 0, 0.0)


def address_space():
    with open("/proc/self/statm") as status:
        return int(status.read().split()[0]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.skipif(not os.path.exists("/proc/self/statm"), reason="needs /proc")
def test_nothing_leaks(build):
    """Each block is 64 MB, and is never touched: a leak shows at once as address space."""
    program = build("""
    func.func private @ignore(%m: memref<?xi8>) -> index attributes {rtl.cold} {
      %address = "memref.extract_aligned_pointer_as_index"(%m) : (memref<?xi8>) -> index
      return %address : index
    }
    func.func @f(%n: index, %ok: i1) -> memref<?xi8> {
      %forgotten = memref.alloc(%n) : memref<?xi8>
      %kept = memref.alloc(%n) : memref<?xi8>
      %scoped = memref.alloca(%n) : memref<?xi8>
      cf.assert %ok, "stop"
      return %kept : memref<?xi8>
    }
    func.func @g(%n: index) {
      %true = arith.constant true
      %m = func.call @f(%n, %true) : (index, i1) -> memref<?xi8>
      return
    }
    func.func @loop(%n: index, %addresses: memref<40x3xindex>) {
      affine.for %i = 0 to 40 {
        %a = memref.alloca(%n) : memref<?xi8>
        %b = memref.alloc(%n) : memref<?xi8>
        %x = func.call @ignore(%a) : (memref<?xi8>) -> index
        %y = func.call @ignore(%b) : (memref<?xi8>) -> index
        %z = memref.alloca_scope -> (index) {
          %c = memref.alloca(%n) : memref<?xi8>
          %address = func.call @ignore(%c) : (memref<?xi8>) -> index
          memref.alloca_scope.return %address : index
        }
        affine.store %x, %addresses[%i, 0] : memref<40x3xindex>
        affine.store %y, %addresses[%i, 1] : memref<40x3xindex>
        affine.store %z, %addresses[%i, 2] : memref<40x3xindex>
        memref.dealloc %b : memref<?xi8>
      }
      return
    }""")
    size, addresses, before = 64 << 20, np.zeros((40, 3), np.int64), address_space()
    for _ in range(10):
        assert program["f"](size, True)[-1] == 0
        program["g"](size)
        with pytest.raises(ap.ExecutionError, match="stop"):
            program["f"](size, False)
    program["loop"](size, addresses)
    assert address_space() - before < 2 * size
    assert len(set(addresses.flat)) < 20


def test_a_returned_allocation_outlives_everything_else(build):
    program = build("""func.func @f(%x: i64) -> (memref<9xi64>, memref<9xi64>) {
      %m = memref.alloc() : memref<9xi64>
      affine.for %i = 0 to 9 { affine.store %x, %m[%i] : memref<9xi64> }
      return %m, %m : memref<9xi64>, memref<9xi64>
    }""")
    first, second = program["f"](7)
    first[0], tail = 1, second[:2]
    others = [program["f"](i) for i in range(50)]
    del program, first, second, others
    gc.collect()
    ctypes.create_string_buffer(b"x" * 150)
    assert tail.tolist() == [1, 7]


ATOMIC_KINDS = {
    "i16": {1: -3, 2: 0, 3: 5, 6: 5, 7: -8, 10: -8, 11: 5, 13: -40, 14: -3, 15: -3},
    "f32": {0: -3, 3: 5, 4: 5, 5: 5, 8: -8, 9: -8, 12: -40},
}


@pytest.mark.parametrize(("type", "dtype"), [("i16", np.int16), ("f32", np.float32)])
def test_atomic_kinds(build, type, dtype):
    kinds, array = ATOMIC_KINDS[type], f"memref<16x{type}>"
    lines = "".join(
        f"""%i{kind} = arith.constant {kind} : index
        %old{kind} = "memref.atomic_rmw"(%x, %m, %i{kind}) <{{kind = {kind}}}>
          : ({type}, {array}, index) -> {type}
        """
        for kind in kinds
    )
    f = build(f"func.func @f(%m: {array}, %x: {type}) -> {type} {{ {lines} return %old3 : {type} }}")["f"]
    cells = np.full(16, -8, dtype)
    assert f(cells, 5) == -8
    assert cells.tolist() == [kinds.get(kind, -8) for kind in range(16)]


def test_threads_compile_and_call_at_once(build):
    text = """func.func @f(%m: memref<f64>, %n: index) {
      %one = arith.constant 1.0 : f64
      affine.for %i = 0 to %n {
        %old = "memref.atomic_rmw"(%one, %m) <{kind = 0}> : (f64, memref<f64>) -> f64
      }
      return
    }"""
    shared, total, count = (
        build(text)["f"],
        np.zeros(()),
        500_000 if build.keywords["engine"] == "jit" else 3000,
    )
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: (build(text)["f"] if i % 2 else shared)(total, count), range(8)))
    assert total == 8 * count
