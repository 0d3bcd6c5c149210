"""Where `--cffi` has no counterpart in the real cffi: its memory, its errors and its stubs."""

import array
import gc
import random
import subprocess
import sys
import threading

import pytest


def test_buffers_are_copied_in_and_back(generated):
    lib = generated.lib
    data, numbers = bytearray(4), array.array("i", [0, 0])
    lib.fill(memoryview(data)[1:], 3, 1)
    lib.divide(7, 2, numbers, memoryview(numbers)[1:])
    assert (data, [*numbers], lib.add3(1, third=3, second=2)) == (b"\0\1\2\3", [3, 1], 6)
    with pytest.raises(TypeError):
        lib.sum(data, 1)


KEEPERS = """
#include <string.h>
const char *kept; char copied[8]; long length;
__attribute__((noinline)) static const char *skip(const char *text, int count) { return text + count; }
void reads(const char *text, int count) { length = *skip(text, count); }
void copies(const char *text, int count) { memcpy(copied, text, count); length = strlen(text); }
void stores(const char *text, int count) { kept = count ? skip(text, count) : 0; }
void hides(const char *text, int count) { length = ~(long)text * count; }
const char *gives(const char *text, int count) { return (const char *)((long)text & -4) + count; }
"""


def test_bytes_are_held_only_where_c_may_keep_a_pointer(c_library, load):
    expected = {"reads": False, "copies": False, "stores": True, "hides": True, "gives": True}
    lib = load(c_library(KEEPERS, "kept", "copied", "length", *expected, flags=["-g", "-O2"]), "--cffi").lib
    for name, is_held in expected.items():
        text = name.encode()
        references = sys.getrefcount(text)
        getattr(lib, name)(text, 1)
        assert (sys.getrefcount(text) > references) == is_held, name


def test_memory_is_reused(generated):
    ffi, lib = generated.ffi, generated.lib

    def work(number):
        block = bytes([number % 255 + 1]) * 100_000
        lib.copy(ffi.new("char[]", 100_000), block, 1)
        lib.copy(bytearray(block), ffi.from_buffer(bytearray(block)), 1)
        lib.visit(ffi.callback("void(void *)", lambda handle: None), ffi.new_handle(block))
        return len(ffi.instance.exports.memory), len(ffi.instance._core.names["T0"])

    sizes = [work(number) for number in range(200)]
    assert sizes[-1] == sizes[50]


def test_memory_grows_under_a_buffer(generated):
    ffi = generated.ffi
    view = memoryview(ffi.buffer(ffi.new("char[]", b"kept")))
    assert len(ffi.new("char[]", len(ffi.instance.exports.memory))) > 0
    assert view == b"kept\0"
    with pytest.raises(MemoryError):
        ffi.new("char[]", 1 << 31)


def test_nothing_is_freed_in_the_middle_of_a_call(generated):
    ffi, lib = generated.ffi, generated.lib
    events, held = [], []

    @ffi.callback("void(void *)")
    def visitor(_):
        held.clear()
        gc.collect()
        events.append(("inside", gc.isenabled()))

    held.append(ffi.gc(ffi.new("int *"), lambda _: events.append("freed")))
    lib.visit(visitor, ffi.NULL)
    assert (events, gc.isenabled()) == ([("inside", True), "freed"], True)


def test_finalizers_and_threads_leave_the_heap_whole(generated):
    ffi, lib = generated.ffi, generated.lib
    before, wrong = lib.live_counters(), []

    class Cycle:
        def __init__(self):
            self.itself, self.counter = self, lib.counter_new()

        def __del__(self):
            lib.counter_free(self.counter)

    def work(seed):
        for count in random.Random(seed).choices(range(1, 30), k=150):
            Cycle()
            values = ffi.new("int[]", [seed] * count)
            if lib.sum(values, count) != seed * count:
                wrong.append(seed)

    thresholds = gc.get_threshold()
    gc.set_threshold(3)
    try:
        threads = [threading.Thread(target=work, args=(seed,)) for seed in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        gc.set_threshold(*thresholds)
    gc.collect()
    assert (wrong, lib.live_counters()) == ([], before)


def test_bad_pointers_are_errors(generated):
    ffi, lib = generated.ffi, generated.lib
    dead_callback = ffi.cast("binary", int(ffi.cast("int", ffi.callback("binary", max))))
    for use in (
        lambda: ffi.cast("int *", -4)[0],
        lambda: lib.sum(ffi.cast("int *", -4), 1),
        lambda: lib.fold(dead_callback, [1, 2], 2),
        lambda: ffi.cast("binary", 1 << 20)(1, 2),
    ):
        with pytest.raises(generated.Trap):
            use()
    with pytest.raises(RuntimeError, match="not a handle"):
        ffi.from_handle(ffi.cast("void *", 8))
    assert lib.pick(1) == ffi.addressof(lib, "multiply")
    assert lib.fold(lib.multiply, [2, 3], 2) == 6


def test_the_instance_is_made_at_the_first_use_or_as_asked(c_library, load):
    source = '#include <stdio.h>\nint first(void) { return getc(fopen("/in", "r")); }'
    mod = load(c_library(source, "first"), "--cffi")
    assert (mod.ffi.sizeof("long"), mod.lib.first.__doc__, mod.lib.EOF) == (4, "int first(void);", -1)
    mod.ffi.instantiate(wasi=mod.Wasi(files={"/in": b"A"}))
    assert mod.lib.first() == 65
    with pytest.raises(mod.ffi.error, match="already"):
        mod.ffi.instantiate()


LAYOUTS = """
struct __attribute__((packed)) tight { char a; int b; unsigned c : 3; unsigned d : 31; };
struct roomy { char a; _Alignas(64) char b; };
struct empty {};
__int128 shift(struct empty nothing, __int128 value, struct tight by, struct roomy *unused) {
    return value << by.d;
}
"""


def test_packed_aligned_and_empty_structs(c_library, load):
    mod = load(c_library(LAYOUTS, "shift"), "--cffi")
    ffi = mod.ffi
    assert [(ffi.sizeof(name), ffi.alignof(name)) for name in ("struct tight", "struct roomy")] == [
        (10, 1),
        (128, 64),
    ]
    roomy = ffi.new("struct roomy *")
    assert int(ffi.cast("int", roomy)) % 64 == 0
    assert mod.lib.shift([], -3, {"c": 7, "d": 100}, roomy) == -3 << 100


def test_each_function_has_its_own_units_struct(c_library, load, tmp_path):
    (tmp_path / "other.c").write_text("struct s { double x; char y; }; int other(struct s v) { return v.y; }")
    source = "struct s { char y; int x; }; int one(struct s v) { return v.y; }"
    lib = load(c_library(source, "one", "other", flags=["-g", tmp_path / "other.c"]), "--cffi").lib
    assert (lib.one({"y": b"a"}), lib.other({"y": b"b"})) == (97, 98)


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["-Wl,--export=malloc,--export=free"], b"`-g`"),
        (["-g", "-Wl,--export=malloc,--export=free,--strip-debug"], b"`-g`"),
        (["-gline-tables-only", "-Wl,--export=malloc,--export=free"], b"`-g`"),
        (["-g"], b"--export=malloc"),
    ],
)
def test_a_module_that_lacks_something_is_told_the_flags(clang, ungoto, tmp_path, flags, advice):
    wasm = clang("int id(int x) { return x; }", "-mexec-model=reactor", "-Wl,--export=id", *flags)
    assert advice in ungoto("compile", wasm, "-o", tmp_path / "out.py", "--cffi", status=1).stderr
    assert not (tmp_path / "out.py").exists()


def test_damaged_dwarf_is_an_error_or_gives_a_module(c_library, ungoto, tmp_path):
    whole = c_library(LAYOUTS, "shift", flags=["-g", "-fdebug-macro", "-O1"]).read_bytes()
    choose, errors = random.Random(1), 0
    for _ in range(30):
        damaged = bytearray(whole)
        start = whole.index(choose.choice([b".debug_info", b".debug_abbrev"])) + 14
        damaged[start + choose.randrange(150)] = choose.randrange(256)
        command = "compile", "-", "-o", "-", "--emit", "py", "-O0", "--cffi"
        ended = ungoto(*command, stdin=damaged, status=(0, 1))
        if ended.returncode:
            assert b"DWARF" in ended.stderr and b"internal" not in ended.stderr
            errors += 1
        else:
            exec(ended.stdout, {"__name__": "damaged"})
    assert errors > 5


def test_names_stay_data(c_library, ungoto, load, tmp_path):
    hostile = "'''\"\"\"\\\n)#"
    filler = "x" * len(hostile)
    source = f"struct {filler} {{ int {filler}; }}; enum {{ {filler} }};"
    source += f"int f(struct {filler} *{filler}, int in) {{ return in; }}"
    wasm = tmp_path / "hostile.wasm"
    wasm.write_bytes(c_library(source, "f").read_bytes().replace(filler.encode(), hostile.encode()))
    mod = load(wasm, "--cffi")
    assert (getattr(mod.lib, hostile), mod.lib.f([{hostile: 1}], 2)) == (0, 2)
    ungoto("compile", wasm, "-o", tmp_path / "hostile.py", "--cffi", "--stubs")
    compile((tmp_path / "hostile.pyi").read_text(), "hostile.pyi", "exec")


TYPED_USER = """
from typing_extensions import assert_type
from sample import ffi, lib

assert_type(lib.add3(1, second=2, third=lib.BLUE), int)
assert_type(lib.blend(1, 2.0), float)
assert_type(lib.is_even(lib.calls), bool)
ffi.string(lib.find(b"text", ffi.new("point *").x))
lib.fold(ffi.callback("binary", max), [1, 2], lib.wide_length("é"))
assert_type(ffi.buffer(ffi.new("char[2]"))[:], bytes)
lib.add3(1, 2, "3")  # type: ignore[arg-type]
lib.find("text", 1)  # type: ignore[arg-type]
lib.absent  # type: ignore[attr-defined]
"""


def test_stubs_name_and_type_the_parameters(sample_wasm, ungoto, tmp_path):
    ungoto("compile", sample_wasm("-O2"), "-o", tmp_path / "sample.py", "--cffi", "--stubs")
    (tmp_path / "user.py").write_text(TYPED_USER)
    command = [sys.executable, "-m", "mypy", "--strict", "user.py"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout
