"""What makes WebAssembly a small download: locals, handlers, objects, and never growing."""

import gzip
import random

import pytest
import wasmtime


@pytest.fixture
def optimized(ungoto, tmp_path):
    def compile_module(module, *flags):
        path = tmp_path / "in.wasm"
        path.write_bytes(wasmtime.wat2wasm(module) if isinstance(module, str) else module)
        return ungoto("compile", path, *flags, "-o", "-", "--emit", "wasm").stdout

    return compile_module


def call(module, name, *args):
    config = wasmtime.Config()
    config.wasm_gc = config.wasm_function_references = config.wasm_exceptions = True
    store = wasmtime.Store(wasmtime.Engine(config))
    return wasmtime.Instance(store, wasmtime.Module(store.engine, module), []).exports(store)[name](
        store, *args
    )


def gzipped(module):
    return len(gzip.compress(module))


def similar_functions(count):
    """Each keeps some values of its own alive around the same code."""
    chance = random.Random(1)
    shared = ""
    for step in range(40):
        one, other, result = chance.sample("abcde", 3)
        operation = chance.choice(["add", "xor", "mul", "rotl"])
        shared += f"(local.set ${result} (i32.{operation} (local.get ${one}) (local.get ${other})))"
        shared += f"(i32.store offset={4 * step} (local.get ${result}) (local.get ${result}))"

    functions = []
    for index in range(count):
        own = range(index % 7)
        loads = "".join(f"(local.set $own{each} (i32.load (i32.const {64 + 4 * each})))" for each in own)
        stores = "".join(f"(i32.store (local.get $own{each}) (local.get $own{each}))" for each in own)
        starts = "".join(
            f"(local.set ${name} (i32.load (i32.const {4 * at})))" for at, name in enumerate("abcde")
        )
        declared = "".join(f"(local ${name} i32)" for name in [*"abcde", *(f"own{each}" for each in own)])
        functions.append(
            f'(func (export "f{index}") (result i32) {declared} {loads} {stores} {starts} {shared} {stores}'
            f" (i32.const {index}))"
        )
    return f"(module (memory 1) {' '.join(functions)})"


def test_the_output_is_the_same_for_any_number_of_threads(optimized):
    # Locals are chosen in runs of 256 KiB, and this is more.
    module = wasmtime.wat2wasm(similar_functions(500))
    assert optimized(module, "-O2", "-j1") == optimized(module, "-O2", "-j4")


@pytest.mark.parametrize("level", ["-Os", "-Oz"])
@pytest.mark.parametrize("count", [1, 3, 14, 100])
def test_a_download_never_grows(optimized, level, count):
    module = wasmtime.wat2wasm(similar_functions(count))
    for _ in range(3):
        output = optimized(module, level)
        assert len(output) <= len(module) and gzipped(output) <= gzipped(module)
        module = output


def test_a_module_that_is_kept_still_loses_its_debugging_sections(optimized):
    smallest = optimized('(module (func (export "f") (result i32) (i32.const 1)))', "-Oz")
    with_dwarf = smallest + b"\x00\x0f\x0b.debug_infoabc"
    assert optimized(with_dwarf, "-Oz") == smallest


@pytest.mark.parametrize(
    ("region", "opening"),
    [
        ("(try_table (catch_all $caught) (call $risk))", b"\x1f\x7f"),
        ("try call $risk catch_all br $caught end ", b"\x06\x7f"),
    ],
)
def test_calls_with_one_handler_share_a_region_in_the_encoding_that_came(optimized, region, opening):
    output = optimized(f"""(module (import "env" "risk" (func $risk))
      (func (export "f") (result i32)
        (block $caught {region * 5} (return (i32.mul (i32.const 0x111) (i32.const 0x101))))
        (i32.const 0)))""")
    folded_product = b"\x41\x91\xa4\x04"
    assert output.count(opening) == 1 and folded_product in output


def test_an_object_that_does_not_escape_is_never_made(optimized):
    output = optimized("""(module (type $point (sub (struct (field (mut i32)) (field i32))))
      (func $first (param anyref) (result i32) (struct.get $point 0 (ref.cast (ref $point) (local.get 0))))
      (func (export "f") (param i32) (result i32) (local $point (ref $point))
        (local.set $point (struct.new $point (i32.const 0) (local.get 0)))
        (struct.set $point 0 (local.get $point) (i32.const 40))
        (i32.add (call $first (local.get $point)) (struct.get $point 1 (local.get $point)))))""")
    prefix_of_gc_instructions = b"\xfb"
    assert prefix_of_gc_instructions not in output and call(output, "f", 2) == 42


ALIKE_WITHOUT_THEIR_FIELDS = """(module (type $one (struct (field f64))) (type $other (struct (field i64)))
  (global $kept (export "kept") (mut anyref) (ref.null any))
  (func (export "make") (param i32) (result i32)
    (global.set $kept (if (result anyref) (local.get 0)
      (then (struct.new $one (f64.const 0x1.123456789abcdp0))) (else (struct.new $other (i64.const 1)))))
    (ref.test (ref $one) (global.get $kept))))"""
UNREAD_VALUE = b"\xcd\xab\x89\x67\x45\x23"


def test_only_a_closed_world_loses_fields_and_its_types_stay_distinct(optimized):
    assert UNREAD_VALUE in optimized(ALIKE_WITHOUT_THEIR_FIELDS)
    closed = optimized(ALIKE_WITHOUT_THEIR_FIELDS, "--closed-world")
    assert UNREAD_VALUE not in closed
    assert [call(closed, "make", choice) for choice in (0, 1)] == [0, 1]


def test_wasm_opt_takes_a_closed_world(ungoto, wat):
    output = ungoto("wasm-opt", wat(ALIKE_WITHOUT_THEIR_FIELDS), "-O2", "--closed-world", "-o", "-").stdout
    assert output.startswith(b"\0asm") and UNREAD_VALUE not in output
