import ast
import io
import struct
import sys
import threading
import zlib

import pytest

LIBRARY = """(module
  (memory (export "memory") 1 4)
  (table (export "table") 2 funcref)
  (global $counter (export "counter") (mut i32) (i32.const 7))
  (func (export "same") (param i32 i64 f32 externref) (result i32 i64 f32 externref)
    local.get 0 local.get 1 local.get 2 local.get 3)
  (func (export "load") (param i32) (result i32) (i32.load (local.get 0)))
  (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
  (func (export "bump") (global.set $counter (i32.add (global.get $counter) (i32.const 1))))
  (func (export "call") (param i32 i32) (result i32)
    (call_indirect (param i32) (result i32) (local.get 1) (local.get 0)))
  (func (export "store-then-divide") (param i32) (result i32)
    (i32.store (i32.const 0) (i32.const 99))
    (i32.div_s (i32.const 1) (local.get 0)))
  (func $depth (export "depth") (param i32) (result i32)
    (if (result i32) (local.get 0)
      (then (i32.add (call $depth (i32.sub (local.get 0) (i32.const 1))) (i32.const 1)))
      (else (i32.const 0)))))"""

IMPORTER = """(module
  (import "env" "host" (func $host (param i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 8) "text")
  (func (export "call") (param i32) (result i32) (i32.shr_u (call $host (local.get 0)) (i32.const 1))))"""


@pytest.fixture(scope="module")
def library(load_either):
    return load_either(LIBRARY)


@pytest.fixture(scope="module")
def importer(load_either):
    return load_either(IMPORTER)


@pytest.fixture
def exports(library):
    return library.instantiate().exports


def test_the_example_library_agrees_with_zlib(load_either, root):
    exports = load_either(root / "examples/crc32.wat").instantiate().exports
    exports.memory.write(0, b"some bytes")
    assert exports.crc32(0, 10) % 2**32 == zlib.crc32(b"some bytes")


@pytest.mark.skipif(sys.version_info < (3, 10), reason="it has no list of the standard library")
def test_only_the_standard_library_is_imported(ungoto, root):
    tree = ast.parse(ungoto("compile", root / "examples/hello.wat", "-o-", "--emit=py").stdout)
    names = {alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names}
    names |= {"." * node.level + node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert names and {name.split(".")[0] for name in names} <= sys.stdlib_module_names


def test_values_go_in_either_way_and_come_out_signed(exports):
    thing, tenth = object(), struct.unpack("f", struct.pack("f", 0.1))[0]
    assert exports.same(2**32 - 1, 2**63, 0.1, thing) == (-1, -(2**63), tenth, thing)
    assert exports["same"](-1, -2, 1, None) == (-1, -2, 1.0, None)
    assert exports.bump() is None
    assert exports.same.params == exports.same.results == ("i32", "i64", "f32", "externref")


def test_exports_can_be_listed(exports):
    assert list(exports)[:3] == ["memory", "table", "counter"]
    assert "load" in exports and "absent" not in exports
    with pytest.raises(KeyError):
        exports["absent"]
    assert not hasattr(exports, "absent")


def test_memory_is_read_written_and_viewed(exports):
    memory = exports.memory
    memory.write(16, b"abc")
    assert memory.read(16, 3) == memory.read_cstring(16) == b"abc"
    with memory.view(16, 3) as window:
        window[0] = ord("x")
    assert exports.load(16) == int.from_bytes(b"xbc", "little")


def test_memory_grows_from_either_side(exports):
    assert (exports.memory.grow(1), exports.grow(1), exports.grow(2)) == (1, 2, -1)
    assert (exports.memory.size, len(exports.memory)) == (3, 3 << 16)
    exports.memory.write((3 << 16) - 4, b"\x05\0\0\0")
    assert exports.load((3 << 16) - 4) == 5


def test_max_memory_stops_growth(library):
    exports = library.instantiate(max_memory=2 << 16).exports
    assert (exports.grow(2), exports.grow(1), exports.grow(1)) == (-1, 1, -1)


def test_globals_are_live_and_instances_share_nothing(library, exports):
    exports.counter.value = -5
    exports.bump()
    assert exports.counter.value == -4
    assert library.instantiate().exports.counter.value == 7


def test_a_table_takes_a_python_callable(library, exports):
    exports.table.set(1, lambda number: number * 2)
    assert exports.call(1, -21) == -42
    assert exports.table.get(0) is None
    assert (exports.table.grow(3), exports.table.size) == (2, 5)
    with pytest.raises(library.Trap, match="uninitialized element"):
        exports.call(4, 0)


def test_an_empty_element_is_named_by_its_number(load_either):
    module = load_either("""(module (table 2 funcref)
      (func (export "call") (param i32) (call_indirect (i32.eqz (local.get 0)))))""")
    with pytest.raises(module.Trap, match=r"uninitialized element 1$"):
        module.instantiate().exports.call(0)


def test_the_instance_lives_on_after_a_trap(library, exports):
    with pytest.raises(library.Trap, match=r"^integer divide by zero$"):
        exports["store-then-divide"](0)
    assert exports.load(0) == 99


def test_deep_calls_leave_the_recursion_limit_alone(library, exports):
    limit = sys.getrecursionlimit()
    assert exports.depth(5000) == 5000
    with pytest.raises(library.Trap, match="call stack exhausted"):
        exports.depth(-1)
    assert sys.getrecursionlimit() == limit


def test_each_instance_may_have_its_own_thread(library):
    limit, results = sys.getrecursionlimit(), []
    depth = 3000 if sys.implementation.name == "cpython" else 500

    def work():
        exports = library.instantiate().exports
        results.append(sum(exports.depth(depth) for _ in range(50)))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [50 * depth] * 4
    assert sys.getrecursionlimit() == limit


def test_a_host_function_gets_and_may_give_signed_values(importer):
    seen = []
    exports = importer.instantiate({"env": {"host": lambda number: seen.append(number) or -2}}).exports
    assert (exports.call(2**32 - 3), seen) == (2**31 - 1, [-3])


@pytest.mark.parametrize("error", [IndexError(), ZeroDivisionError(), struct.error(), OverflowError()])
def test_a_host_functions_exception_passes_through(importer, error):
    def host(number):
        raise error

    with pytest.raises(type(error)) as caught:
        importer.instantiate(imports={"env": {"host": host}}).exports.call(0)
    assert caught.value is error


def test_with_caller_gives_the_instance(importer):
    @importer.with_caller
    def host(caller, address):
        return 2 * len(caller.exports.memory.read_cstring(address))

    assert importer.instantiate(imports={"env": {"host": host}}).exports.call(8) == 4


def test_a_missing_import_fails_at_once_or_when_called(importer):
    with pytest.raises(importer.LinkError, match="host"):
        importer.instantiate()
    exports = importer.instantiate(missing_imports="trap").exports
    with pytest.raises(importer.Trap, match="host"):
        exports.call(0)


def test_another_instances_exports_can_be_imported(load_either, exports):
    user = load_either("""(module
      (import "lib" "memory" (memory 1))
      (import "lib" "load" (func $load (param i32) (result i32)))
      (func (export "run") (result i32)
        (i32.store (i32.const 4) (i32.const -9))
        (call $load (i32.const 4))))""")
    assert user.instantiate(imports={"lib": exports}).exports.run() == -9


def test_the_host_can_make_things_to_import(load_either):
    module = load_either("""(module
      (import "env" "memory" (memory 1))
      (import "env" "table" (table 1 funcref))
      (import "env" "base" (global $base (mut i32)))
      (func (export "run")
        (i32.store8 (global.get $base) (call_indirect (result i32) (i32.const 0)))
        (global.set $base (i32.const -1))))""")
    env = {
        "memory": module.Memory(1),
        "table": module.Table(1),
        "base": module.Global("i32", 3, mutable=True),
    }
    env["table"].set(0, lambda: 65)
    module.instantiate(imports={"env": env}).exports.run()
    assert (env["memory"].read(3, 1), env["base"].value) == (b"A", -1)
    with pytest.raises(module.LinkError, match="base"):
        module.instantiate(imports={"env": {**env, "base": module.Global("i32", 3)}})


def test_a_wasi_library_is_initialized_and_may_exit(load_either):
    module = load_either("""(module
      (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
      (memory (export "memory") 1)
      (global $status (mut i32) (i32.const 0))
      (func (export "_initialize") (global.set $status (i32.add (global.get $status) (i32.const 9))))
      (func (export "quit") (call $exit (global.get $status))))""")
    with pytest.raises(module.Exit) as caught:
        module.instantiate(wasi=module.Wasi()).exports.quit()
    assert caught.value.code == 9


def test_output_goes_to_sys_stdout_unless_a_stream_is_given(load_either, root, capsys):
    module, stream = load_either(root / "examples/hello.wat"), io.BytesIO()
    module.instantiate(wasi=module.Wasi(stdout=stream)).exports["_start"]()
    module.instantiate(wasi=module.Wasi()).exports["_start"]()
    assert stream.getvalue().decode() == capsys.readouterr().out == "Hello from WebAssembly!\n"


@pytest.mark.parametrize("flags", [["-O0"], ["-O2", "-g"]])
def test_names_are_data(load_either, flags):
    names = ["", "'", '"""', "\\", "\n)\nraise SystemExit#", "\r\0", "{0}%s", "\ufb01", "fi", "\u2028", "😀"]
    names += [
        "def",
        "None",
        "len",
        "Trap",
        "instantiate",
        "__class__",
        "__getitem__",
        "keys",
        "# coding: utf-7",
    ]
    quoted = ['"' + "".join(f"\\{byte:02x}" for byte in name.encode()) + '"' for name in names]
    imports = "".join(f"(import {name} {name} (func (result i32)))" for name in quoted)
    functions = "".join(
        f"(func (@name {name}) (export {name}) (result i32) (i32.add (call {n}) (i32.const 100)))"
        for n, name in enumerate(quoted)
    )
    given = {name: {name: lambda n=n: n} for n, name in enumerate(names)}
    exports = load_either(f"(module {imports} {functions})", *flags).instantiate(imports=given).exports
    assert [exports[name]() for name in names] == list(range(100, 100 + len(names)))
