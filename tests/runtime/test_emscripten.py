"""The imports that Emscripten's JavaScript would give. `tests/emcc` has programs of the real compiler."""

import asyncio
import struct

import pytest

NEW_NAMES = "emscripten_stack_get_current", "_emscripten_stack_restore"
HALVE, JUMP, OLD_JUMP, RECURSE, CALL_HOST, NULL = range(6)


def module(stack_names=NEW_NAMES, table_export='(export "__indirect_function_table")'):
    return f"""(module
  (import "env" "invoke_ii" (func $invoke (param i32 i32) (result i32)))
  (import "env" "_emscripten_throw_longjmp" (func $throw))
  (import "env" "emscripten_longjmp" (func $longjmp (param i32 i32)))
  (import "env" "setTempRet0" (func $set_temporary (param i32)))
  (import "env" "getTempRet0" (func $get_temporary (result i32)))
  (import "host" "call" (func $host (param i32) (result i32)))
  (global $sp (mut i32) (i32.const 1024))
  (global $threw (mut i32) (i32.const 0))
  (global $value (mut i32) (i32.const 0))
  (table {table_export} 6 funcref)
  (elem (i32.const 0) $halve $jump $old_jump $recurse $host)
  (func (export "{stack_names[0]}") (result i32) (global.get $sp))
  (func (export "{stack_names[1]}") (param i32) (global.set $sp (local.get 0)))
  (func $set_threw (export "setThrew") (param i32 i32)
    (if (i32.eqz (global.get $threw))
      (then (global.set $threw (local.get 0)) (global.set $value (local.get 1)))))
  (func $halve (param i32) (result i32) (i32.div_s (local.get 0) (i32.const 2)))
  (func $jump (export "jump") (param i32) (result i32)
    (global.set $sp (i32.const 512))
    (call $set_threw (i32.const 64) (local.get 0)) (call $throw) unreachable)
  (func $old_jump (param i32) (result i32)
    (global.set $sp (i32.const 512))
    (call $longjmp (i32.const 64) (local.get 0)) unreachable)
  (func $recurse (param i32) (result i32) (call $invoke (i32.const {RECURSE}) (local.get 0)))
  (func (export "try") (param i32 i32) (result i32 i32 i32 i32)
    (global.set $threw (i32.const 0)) (global.set $value (i32.const 0))
    (call $set_temporary (call $invoke (local.get 0) (local.get 1)))
    (call $get_temporary) (global.get $threw) (global.get $value) (global.get $sp)))"""


def instantiate(mod, host=abs, **env):
    return mod.instantiate({"host": {"call": host}, "env": env})


@pytest.mark.parametrize("flags", [["-O0"], ["-O3"], ["--lazy", "--fuel"]])
@pytest.mark.parametrize("stack_names", [NEW_NAMES, ("stackSave", "stackRestore")])
def test_a_jump_lands_in_invoke_with_the_stack_restored(load_either, flags, stack_names):
    attempt = instantiate(load_either(module(stack_names), *flags)).exports["try"]
    assert attempt(HALVE, -8) == (-4, 0, 0, 1024)
    assert attempt(JUMP, 7) == (0, 64, 7, 1024)
    assert attempt(OLD_JUMP, 7) == (0, 64, 7, 1024)
    assert attempt(OLD_JUMP, 0) == (0, 64, 1, 1024)


def test_traps_pass_through_invoke(load_either):
    mod = load_either(module())
    exports = instantiate(mod).exports
    for pointer, message in (
        (NULL, "uninitialized element"),
        (99, "undefined element"),
        (RECURSE, "exhausted"),
    ):
        with pytest.raises(mod.Trap, match=message):
            exports["try"](pointer, 0)
    with pytest.raises(mod.Trap, match="without a matching setjmp"):
        exports.jump(1)


def test_a_jump_crosses_the_host_but_lands_only_in_its_own_instance(load_either):
    mod = load_either(module())
    first = instantiate(mod, lambda value: second.exports["try"](CALL_HOST, value)[0])
    second = instantiate(mod, lambda value: first.exports.jump(value))
    assert first.exports["try"](CALL_HOST, 5) == (0, 64, 5, 1024)


def test_a_resumable_call_awaits_and_jumps_inside_invoke(load):
    async def double(value):
        await asyncio.sleep(0)
        return 2 * value

    instance = instantiate(load(module(), "--resumable"), double)
    assert asyncio.run(instance.call_async("try", CALL_HOST, 4)) == (8, 0, 0, 1024)
    assert asyncio.run(instance.call_async("try", JUMP, 7)) == (0, 64, 7, 1024)


def test_a_given_import_is_preferred(load_either):
    instance = instantiate(load_either(module()), invoke_ii=lambda pointer, value: 42)
    assert instance.exports["try"](JUMP, 7) == (42, 0, 0, 1024)


def test_invoke_does_not_reach_into_a_private_table(load_either):
    mod = load_either(module(table_export=""))
    with pytest.raises(mod.LinkError, match="invoke_ii"):
        instantiate(mod)


PROGRAM = r"""(module
  (import "env" "memory" (memory 1 40))
  (import "env" "emscripten_resize_heap" (func $resize (param i32) (result i32)))
  (import "env" "__assert_fail" (func $assert (param i32 i32 i32 i32)))
  (import "env" "__syscall_openat" (func $open (param i32 i32 i32 i32) (result i32)))
  (import "env" "_gmtime_js" (func $gmtime (param i32 i32 i32)))
  (import "wasi_snapshot_preview1" "fd_seek" (func $seek (param i32 i32 i32 i32 i32) (result i32)))
  (export "memory" (memory 0)) (export "resize" (func $resize)) (export "assert" (func $assert))
  (export "open" (func $open)) (export "gmtime" (func $gmtime)) (export "seek" (func $seek))
  (global $constructed (export "constructed") (mut i32) (i32.const 0))
  (func (export "__wasm_call_ctors")
    (global.set $constructed (i32.add (global.get $constructed) (i32.const 1))))
  (func (export "_emscripten_stack_alloc") (param i32) (result i32) (i32.const 4096))
  (func (export "__main_argc_argv") (param i32 i32) (result i32)
    (i32.add (local.get 0) (i32.load8_u (i32.load offset=4 (local.get 1))))))"""


def test_constructors_run_once_and_main_is_the_start(load_either):
    mod = load_either(PROGRAM)
    exports = mod.instantiate(wasi=mod.Wasi(args=["program", "A"])).exports
    exports["__wasm_call_ctors"]()
    with pytest.raises(mod.Exit) as raised:
        exports._start()
    assert (exports.constructed.value, raised.value.code) == (1, 67)


def test_memory_assertions_and_halves_of_an_i64(load_either):
    mod = load_either(PROGRAM)
    exports = mod.instantiate(max_memory=3 << 16).exports
    assert [exports.resize(size) for size in (1 << 16, (2 << 16) + 1, 4 << 16)] == [1, 1, 0]
    assert exports.memory.size == 3
    exports.memory.write(8, b"x > 0\0a.c\0f\0")
    with pytest.raises(mod.Trap, match=r"x > 0, at a\.c:7, in f"):
        exports["assert"](8, 14, 7, 18)
    # 2106-02-07 06:28:17
    exports.gmtime(1, 1, 64)
    assert struct.unpack("<6i", exports.memory.read(64, 24)) == (17, 28, 6, 7, 1, 206)


def test_paths_stay_in_the_sandbox(load_either, tmp_path):
    (tmp_path / "granted").mkdir()
    (tmp_path / "granted/file").write_text("inside")
    (tmp_path / "secret").write_text("outside")
    (tmp_path / "granted/out").symlink_to("..")
    mod = load_either(PROGRAM)
    exports = mod.instantiate(wasi=mod.Wasi(read_only_dirs={"/a/b": tmp_path / "granted"})).exports

    def try_open(path, flags=0):
        exports.memory.write(8, path.encode() + b"\0")
        return min(exports.open(-100, 8, flags, 0), 0)

    allowed = "/a/b/file", "a/../a/b/./file", "/a", "/dev/null", "/../a/b/"
    assert [try_open(path) for path in allowed] == [0] * 5
    missing = "/a/b/../secret", "/a/b/out/../secret", str(tmp_path / "secret"), "/a/b/no/../file", ""
    assert [try_open(path) for path in missing] == [-44] * 5
    assert [try_open("/a/b/out/secret"), try_open("/a/b/file", 1), try_open("/new", 0o101)] == [-63] * 3
