"""What leaves an export puts the C stack pointer back, and no other global."""

import shutil
import subprocess

import pytest
from runtime_guest import STACK_TOP, make

LIBRARY = """
void host(char *) __attribute__((import_module("env"), import_name("host")));
__attribute__((export_name("work"))) int work(int size) { DECLARATION; host(bytes); return bytes[0]; }
"""


def fail(*_):
    raise KeyError


@pytest.mark.skipif(not shutil.which("clang"), reason="there is no clang")
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "declaration", ["char bytes[1000]", "char bytes[size]", "_Alignas(256) char bytes[9]"]
)
def test_a_stripped_library_leaks_no_frame(load_either, tmp_path, level, declaration):
    command = ["clang", "--target=wasm32", "-nostdlib", "-Wl,--no-entry,--strip-all", level, "-xc", "-"]
    source = LIBRARY.replace("DECLARATION", declaration).encode()
    subprocess.run([*command, "-o", tmp_path / "library.wasm"], input=source, check=True)
    frames = []
    exports = make(load_either(tmp_path / "library.wasm"), lambda frame: fail(frames.append(frame))).exports
    for _ in range(3):
        with pytest.raises(KeyError):
            exports.work(100)
    assert len(set(frames)) == 1


def test_a_nested_call_goes_back_to_where_its_host_called(guest):
    def host(number):
        if number:
            with pytest.raises(KeyError):
                exports.framed(0)
            tops.append(exports.top())
        fail()

    exports, tops = make(guest, host).exports, []
    with pytest.raises(KeyError):
        exports.framed(1)
    assert [*tops, exports.top()] == [STACK_TOP - 32, STACK_TOP]


def test_the_stacks_of_linked_instances_go_back_too(guest, load_either):
    library = make(guest, fail).exports
    user = load_either("""(module (import "lib" "framed" (func $framed (param i32) (result i32)))
      (func (export "run") (result i32) (call $framed (i32.const 1))))""")
    other = make(guest).exports
    other.table.set(0, library.framed)
    for call in user.instantiate({"lib": library}).exports.run, lambda: other.deep_by_tails(1):
        with pytest.raises(KeyError):
            call()
        assert library.top() == STACK_TOP


def test_an_imported_pointer_is_known_by_its_name(load_either):
    module = load_either("""(module (import "env" "__stack_pointer" (global $top (mut i32))) (memory 1)
      (func (export "run") (global.set $top (i32.const 8)) unreachable))""")
    pointer = module.Global("i32", 1024, mutable=True)
    with pytest.raises(module.Trap):
        module.instantiate({"env": {"__stack_pointer": pointer}}).exports.run()
    assert pointer.value == 1024


LOWER = "(global.set $g (local.tee $at (i32.sub (global.get $g) (i32.const {}))))"
USE = "(i32.store (local.get $at) (i32.const 1))"
OTHER_GLOBALS = {
    "bump allocator": (LOWER.format(16) + USE + "(call $host)", 1008),
    "budget": (
        LOWER.format(16) + "(call $host) (global.set $g (i32.add (local.get $at) (i32.const 16)))",
        1008,
    ),
    "stack of words": (
        LOWER.format(4) + USE + "(call $host) (global.set $g (i32.add (local.get $at) (i32.const 4)))",
        1020,
    ),
}


@pytest.mark.parametrize("name", OTHER_GLOBALS)
def test_other_globals_stay_as_the_program_left_them(load_either, name):
    code, expected = OTHER_GLOBALS[name]
    module = load_either(f"""(module (import "env" "host" (func $host)) (memory 1)
      (global $g (export "g") (mut i32) (i32.const 1024)) (func (export "run") (local $at i32) {code}))""")
    exports = make(module, fail).exports
    with pytest.raises(KeyError):
        exports.run()
    assert exports.g.value == expected
