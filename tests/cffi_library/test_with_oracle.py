"""What `--cffi` has in common with the real cffi."""

import array
import gc
import hashlib
import io
import threading
from pathlib import Path

import pytest


@pytest.fixture
def ffi(either):
    return either.ffi


@pytest.fixture
def lib(either):
    return either.lib


def test_numbers(ffi, lib):
    assert (lib.add3(1, -2, True), lib.negate(1), lib.largest()) == (0, 2**32 - 1, 2**64 - 1)
    assert lib.widen(-128, 65535, -(2**62)) == 65407 - 2**62
    assert lib.blend(0.1, 1) == 1.10000000149011612
    assert float(lib.halve(-3.25)) == -1.625
    assert lib.rotate(1 + 2j) == -2 + 1j
    assert (lib.is_even(4), lib.next_letter(b"\xfe"), lib.wide_length("é😀")) == (True, b"\xff", 2)
    assert lib.is_even(3) is False
    assert lib.add3(ffi.cast("short", 65535), 0, 0) == -1
    assert lib.is_constructed() == 1


def test_constants_and_variables(ffi, lib, native):
    assert (lib.RED, lib.GREEN, lib.next_color(lib.GREEN), lib.LOW, lib.HIGH) == (0, 5, 6, -3, 1 << 20)
    macros = [name for name in dir(native.lib) if name.startswith("M_")]
    assert len(macros) == 13
    assert [getattr(lib, name) for name in macros] == [getattr(native.lib, name) for name in macros]
    assert set(dir(native.lib)) <= set(dir(lib))
    assert not [name for name in dir(lib) if name.startswith("NOT_")]

    lib.calls = 10
    lib.add3(0, 0, 0)
    assert (lib.calls, ffi.addressof(lib, "calls")[0], lib.limit, lib.origin.y) == (11, 11, 99, 4)
    assert (list(lib.squares), ffi.string(lib.greeting)) == ([0, 1, 4, 9], b"hello")


EXPRESSIONS = Path(__file__).with_name("expressions.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_an_expression_gives_or_raises_the_same(generated, native, expression):
    def outcome(module):
        try:
            return eval(expression, {"ffi": module.ffi, "lib": module.lib})
        except module.ffi.error:
            return "ffi.error"
        except Exception as error:
            return type(error)

    assert outcome(generated) == outcome(native)


def test_structs_by_value(ffi, lib):
    start = ffi.new("point *", [1, 2])
    moved = lib.move(start[0], 10)
    assert (moved.x, moved.y, start.x, lib.move({"y": 1}, 1).y) == (11, -8, 1, 0)
    assert (lib.twice([1.25]).only, lib.bump([[[-5]]]).inner.deep[0]) == (2.5, -6)
    mixed = lib.make_mixed(7)
    assert (mixed.tag, mixed.weight, list(mixed.codes), mixed.at.y) == (b"m", 3.5, [1, -2, 3], -7)
    mixed.at, mixed.codes[2] = moved, 100
    assert lib.weigh(mixed) == ord("m") + 3.5 + 100 - 8 - 1
    assert (lib.from_real(1).whole, lib.from_real(-2).bytes[3]) == (0x3F800000, 0xC0)


def test_bit_fields_and_open_arrays(ffi, lib):
    flags = ffi.new("struct flags *")
    lib.set_flags(flags)
    assert (flags.ready, flags.delta, flags.wide, flags.huge, flags.last) == (
        1,
        -16,
        0xABCDE,
        0xF012345678,
        1,
    )
    flags.delta, flags.huge = 15, 1
    assert lib.sum_flags(flags) == 1 + 15 + 0xABCDE + 1 + 1
    assert lib.sum_text(ffi.new("struct text *", [3, b"\1\2\3"])) == 6


def test_pointers(ffi, lib):
    name, nodes = ffi.new("char[]", b"four"), ffi.new("node[2]")
    nodes[0], nodes[1] = [nodes + 1, name, 10], [ffi.NULL, name + 2, 20]
    assert (lib.sum_list(nodes), nodes[0].next.value, nodes[0].next - nodes) == (36, 20, 1)
    assert ffi.addressof(nodes, 1) == nodes[0].next > nodes
    results = ffi.new("point *")
    lib.divide(-7, 2, ffi.addressof(results, "x"), ffi.addressof(results[0], "y"))
    assert (results.x, results.y, lib.sum([1, 2, 3], 3)) == (-3, -1, 6)
    name[1:3] = b"ai"
    ffi.memmove(name, name + 1, 4)
    assert ffi.string(name) == b"air"


def test_variadic_calls(ffi, lib):
    out = ffi.new("char[99]")
    more = (
        ffi.cast("char", 65),
        ffi.cast("double", 1.5),
        ffi.new("char[]", b"s"),
        ffi.cast("int64_t", -(2**40)),
    )
    lib.format(out, 99, b"%c %.1f %s %lld %d", *more, ffi.cast("short", -2))
    assert ffi.string(out) == b"A 1.5 s -1099511627776 -2"
    group = lib.move([0, 10], 0), lib.twice([0.25]), ffi.cast("int", 100)
    assert lib.total(2, *group, *group) == 221


def test_a_pointer_into_bytes_is_good_while_they_live(ffi, lib):
    text = b"key=" + b"v" * 40
    value = lib.find(text, ord("="))
    lib.remember(text)
    for number in range(200):
        lib.find(b"%044d" % number, 0)
    assert (ffi.string(value), lib.recall(0, b"\0")) == (b"=" + b"v" * 40, b"k")


def test_from_buffer_follows_both_sides(ffi, lib):
    data = bytearray(b"abcdef")
    with ffi.from_buffer(data) as cdata:
        lib.remember(cdata)
        data[0] = ord("X")
        assert (lib.recall(0, b"Y"), data[:1]) == (b"X", b"Y")
        cdata[1], data[2] = b"Z", ord("W")
        assert (data, cdata[2], len(cdata)) == (b"YZWdef", b"W", 6)
        lib.copy(cdata + 3, ffi.from_buffer(data), 3)
    data += b"!"
    assert data == b"YZWYZW!"
    assert lib.sum(ffi.from_buffer("int[]", array.array("i", [1, -5])), 2) == -4


def test_a_buffer_follows_both_sides(ffi, lib):
    cdata = ffi.new("unsigned char[4]")
    buffer = ffi.buffer(cdata)
    lib.fill(cdata, 4, 97)
    assert (buffer[:], buffer[-1], bytes(buffer), len(buffer)) == (b"abcd", b"d", b"abcd", 4)
    cdata[0], buffer[1:3] = 65, b"BC"
    assert hashlib.md5(buffer).digest() == hashlib.md5(b"ABCd").digest()
    io.BytesIO(b"xy").readinto(ffi.buffer(cdata + 2, 2))
    memoryview(buffer)[0] = 48
    assert (ffi.string(cdata), buffer == b"0Bxy") == (b"0Bxy", True)


def test_function_pointers_and_callbacks(ffi, lib):
    @ffi.callback("int(int, int)")
    def subtract(left, right):
        return lib.add3(left, -right, 0)

    assert (lib.fold(subtract, [1, 2, 3], 3), subtract(5, 6), lib.pick(0)(-4, 3)) == (-4, -1, -4)
    assert lib.pick(1)(6, 7) == ffi.addressof(lib, "multiply")(6, 7) == 42
    operations = ffi.new("struct operations *", [subtract])
    assert (lib.operate(operations, 1, 9), operations.apply == subtract) == (-8, True)
    operations.apply = ffi.addressof(lib, "multiply")
    assert lib.operate(operations, 2, 9) == 18

    change = ffi.callback(
        "point(point, boxed, int64_t)", lambda at, box, far: [at.y, int(far * box.only) >> 30]
    )
    twisted = lib.twist(change, [1, 2])
    assert (twisted.x, twisted.y) == (2, -512)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_callback_that_raises_gives_its_error_value(ffi, lib):
    seen = []

    def recover(kind, error, traceback):
        return seen.append(kind) or 8

    for options, expected in ({}, 0), ({"error": -1}, -1), ({"onerror": recover}, 8):
        assert lib.fold(ffi.callback("binary", lambda a, b: a // b, **options), [1, 0], 2) == expected
    assert seen == [ZeroDivisionError]


def test_a_finalizer_in_a_cycle_can_still_use_what_it_owns(ffi, lib):
    seen = []

    class Owner:
        def __init__(self, values):
            self.values = values
            self.handle = ffi.new_handle(self)
            self.visitor = ffi.callback("void(void *)", self.visit)

        def visit(self, handle):
            seen.append(ffi.from_handle(handle) is self)

        def __del__(self):
            lib.visit(self.visitor, self.handle)
            ffi.new("int[]", [0, 0, 0])
            seen.append(lib.sum(self.values, 3))

    Owner(ffi.new("int[]", [1, 2, 3]))
    gc.collect()
    assert seen == [True, 6]


def test_destructors(ffi, lib):
    before = lib.live_counters()
    collected, released, kept = [ffi.gc(lib.counter_new(), lib.counter_free) for _ in range(3)]
    assert (lib.counter_step(collected), lib.live_counters() - before) == (1, 3)
    ffi.release(released)
    ffi.release(released)
    ffi.gc(kept, None)
    del collected, released, kept
    gc.collect()
    assert lib.live_counters() - before == 1


def test_an_allocator_and_init_once(ffi):
    freed = []
    new = ffi.new_allocator(
        lambda size: ffi.new("char[]", b"x" * size), lambda given: freed.append(len(given))
    )
    with new("short[]", [1, 2]) as values:
        assert list(values) == [1, 2]
    assert (freed, ffi.init_once(lambda: 1, "tag"), ffi.init_once(lambda: 2, "tag")) == ([5], 1, 1)


def test_each_thread_has_its_errno(ffi, lib):
    ffi.errno = 7
    assert (lib.swap_errno(9), ffi.errno) == (7, 9)
    other = threading.Thread(target=lib.swap_errno, args=(11,))
    other.start()
    other.join()
    assert ffi.errno == 9
