"""WebAssembly to WebAssembly: what is removed and what is kept, and the command line of wasm-opt."""

import os
import shutil
import subprocess
import sys

import pytest
import wasmtime

PROGRAM = """(module
  (import "env" "unused" (func))
  (@custom "kept" "some bytes")
  (@custom "producers" "\\00")
  (@custom ".debug_info" "offsets")
  (global $never_read (mut i32) (i32.const 0))
  (func $dead_function (result i32) (i32.const 123456))
  (func $answer (export "answer") (result i32)
    (global.set $never_read (i32.const 1))
    (i32.mul (i32.const 6) (i32.const 7))))"""


@pytest.fixture
def program(tmp_path):
    path = tmp_path / "in.wasm"
    path.write_bytes(wasmtime.wat2wasm(PROGRAM))
    return path


def answer_of(path):
    store = wasmtime.Store()
    return wasmtime.Instance(store, wasmtime.Module.from_file(store.engine, str(path)), []).exports(store)[
        "answer"
    ](store)


def xtask(root, *args):
    ended = subprocess.run(["cargo", "xtask", *args], cwd=root, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def test_what_is_unused_goes_and_custom_sections_stay(ungoto, program, tmp_path):
    ended = ungoto("compile", program, "-o", tmp_path / "out.wasm")
    output = (tmp_path / "out.wasm").read_bytes()
    assert answer_of(tmp_path / "out.wasm") == 42
    assert b"some bytes" in output and b"producers" in output
    assert b"unused" not in output and b"name" not in output and b".debug_info" not in output
    assert ended.stderr.startswith(b"warning: dropped DWARF")


def test_names_follow_their_functions(ungoto, program):
    output = ungoto("wasm-opt", program, "-O2", "-g", "--strip-dwarf", "-o", "-").stdout
    assert b"\x01\x00\x06answer" in output.partition(b"\x04name")[2] and b"dead_function" not in output


def test_twins_merge_also_when_recursive(ungoto, wat):
    twin = """(func ${0} (export "{0}") (param i32) (result i32)
      (if (result i32) (local.get 0) (then (call ${0} (i32.shr_u (local.get 0) (i32.const 1))))
        (else (i32.const 0x1234567))))"""
    source = wat(f"(module {twin.format('a')} {twin.format('b')})")
    assert ungoto("compile", source, "-o", "-", "--emit", "wasm").stdout.count(b"\xe7\x8a\x8d\x09") == 1


def test_the_build_id_goes_with_the_code_that_it_named(ungoto, wat):
    source = wat('(module (@custom "build_id" "\\04abcd") (func (export "f") (nop)))')
    ended = ungoto("compile", source, "-o", "-", "--emit", "wasm")
    assert b"build_id" not in ended.stdout and b"dropped the build ID" in ended.stderr


@pytest.mark.parametrize("level", "0123sz")
def test_a_legacy_handler_stays_one(ungoto, wat, tmp_path, level):
    source = wat("""(module (import "env" "risk" (func $risk)) (tag $failed (param i32))
      (func $quietly (param i64) try call $risk catch_all end)
      (func $code (result i32) try (result i32) call $risk i32.const 0 catch $failed end)
      (func (export "one") (param i64) (call $quietly (i64.mul (local.get 0) (i64.const 0x123456789abcdef))))
      (func (export "two") (loop (call $quietly (i64.const 0x123456789abcdef)) (br_if 0 (call $code))))
      (func (export "three") (result i32) (call $code)))""")
    output = ungoto("compile", source, f"-O{level}", "-o", "-", "--emit", "wasm").stdout
    # wasmtime has only the newer handlers, so it stops at each function that has an older one.
    with pytest.raises(wasmtime.WasmtimeError, match="legacy"):
        wasmtime.Module.validate(wasmtime.Engine(), output)
    try_table_with_one_catch_all_ref = b"\x1f\x40\x01\x03"
    assert try_table_with_one_catch_all_ref not in output


def test_a_relocatable_object_is_refused(ungoto, wat, tmp_path):
    ended = ungoto(
        "compile", wat('(module (@custom "linking" "\\02"))'), "-o", tmp_path / "out.wasm", status=1
    )
    assert b"relocatable" in ended.stderr and not (tmp_path / "out.wasm").exists()


def test_a_reference_to_a_function_needs_no_newer_feature(ungoto, wat):
    source = wat("""(module (table (export "t") 2 funcref) (func $f) (elem declare func $f)
      (func (export "set") (local funcref)
        (table.set (i32.const 0) (local.tee 0 (ref.func $f)))
        (table.set (i32.const 1) (local.get 0))
        (table.set (i32.const 0) (ref.func $f))
        (table.set (i32.const 1) (ref.func $f))
        (drop (i32.add (i32.const 100000) (i32.const 100000)))))""")
    config = wasmtime.Config()
    config.wasm_gc = config.wasm_function_references = config.wasm_exceptions = False
    wasmtime.Module.validate(
        wasmtime.Engine(config), ungoto("compile", source, "-o", "-", "--emit", "wasm").stdout
    )


def test_clang_uses_it_as_wasm_opt(executable, ungoto, tmp_path):
    (tmp_path / "hello.c").write_text('#include <stdio.h>\nint main(void) { printf("%d\\n", 42); }')
    build = ["clang", "--target=wasm32-wasi", "-O2", "hello.c", "-o"]
    if not shutil.which("clang") or subprocess.run([*build, "plain.wasm"], cwd=tmp_path).returncode:
        pytest.skip("there is no clang with wasi-libc")
    os.symlink(executable, tmp_path / "wasm-opt")
    path = {**os.environ, "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    assert (
        b"dropped DWARF"
        in subprocess.run([*build, "small.wasm"], cwd=tmp_path, env=path, capture_output=True).stderr
    )
    assert ungoto("run", tmp_path / "small.wasm").stdout == b"42\n"


def test_our_scripts_pass_on_wasmtime_at_each_level(root):
    levels = [f"-O{level}" for level in "0123sz"]
    names = "whole_module", "facts_under_tests", "handlers", "inlined_handlers", "trap_order"
    scripts = [root / f"tests/wast/{name}.wast" for name in names]
    printed = xtask(
        root, "spec", "--engine", "wasmtime", "--python", sys.executable, "--verify-each", *levels, *scripts
    )
    assert printed.count(" 0 failed, 0 skipped") == len(levels)


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--to-python"]])
def test_random_modules_keep_their_behaviour(root, flags):
    assert " 0 failed" in xtask(root, "smith", "120", *flags)


@pytest.mark.slow
def test_random_modules_are_unwound_and_rewound_anywhere(root):
    assert " 0 failed" in xtask(root, "smith", "60", "--asyncify")


def test_the_modules_of_binaryen_keep_their_behaviour(script):
    if not shutil.which("wasm-opt"):
        pytest.skip("there is no Binaryen")
    ended = script("binaryen.py", "7")
    assert ended.returncode == 0 and " 0 failed" in ended.stdout, ended.stdout + ended.stderr


@pytest.mark.slow
def test_the_programs_of_csmith_keep_their_behaviour(script):
    if not (shutil.which("csmith") and shutil.which("clang")):
        pytest.skip("there is no csmith with clang")
    ended = script("csmith.py", "2", "--seed", "1")
    assert ended.returncode == 0 and " 0 failed" in ended.stdout, ended.stdout + ended.stderr


def test_the_benchmark_of_starting_runs(script, root):
    ended = script("bench_start.py", root / "examples/hello.wat", "--repeats", "1")
    assert ended.returncode == 0 and "--embed-wasm" in ended.stdout, ended.stderr


def test_the_benchmark_runs_on_its_own_inputs(script):
    ended = script("bench_wasm.py", "--repeats", "1", "--seconds", "0.01")
    assert ended.returncode == 0 and "primes ungoto" in ended.stdout, ended.stderr
