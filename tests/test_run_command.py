import os
import subprocess
import sys

import pytest

VALUES = """(module
  (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
  (func (export "same") (param i64 f32 f64) (result i64 f32 f64) local.get 0 local.get 1 local.get 2)
  (func (export "div") (param i32) (result i32) (i32.div_u (i32.const 1) (local.get 0)))
  (func (export "null") (result externref) (ref.null extern))
  (func (export "nothing"))
  (func $deep (export "deep") (call $deep)))"""

# Prints its arguments, its variables, its first directory and some input. Exits with the errno of the
# last write, plus 3.
ECHO = """(module
  (import "wasi_snapshot_preview1" "args_sizes_get" (func $args_sizes (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "args_get" (func $args (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_sizes_get" (func $env_sizes (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_get" (func $env (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_prestat_get" (func $dir_size (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_prestat_dir_name" (func $dir (param i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\\00\\10\\00\\00")
  (func $print (param $fd i32) (result i32)
    (call $write (local.get $fd) (i32.const 0) (i32.const 1) (i32.const 8))
    (i32.store (i32.const 4) (i32.const 0)))
  (func (export "_start")
    (drop (call $args_sizes (i32.const 8) (i32.const 4)))
    (drop (call $args (i32.const 16) (i32.const 4096)))
    (drop (call $print (i32.const 1)))
    (drop (call $env_sizes (i32.const 8) (i32.const 4)))
    (drop (call $env (i32.const 16) (i32.const 4096)))
    (drop (call $print (i32.const 1)))
    (drop (call $dir_size (i32.const 3) (i32.const 0)))
    (i32.store (i32.const 0) (i32.const 4096))
    (drop (call $dir (i32.const 3) (i32.const 4096) (i32.const 4096)))
    (drop (call $print (i32.const 2)))
    (i32.store (i32.const 4) (i32.const 100))
    (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 4)))
    (call $exit (i32.add (call $print (i32.const 1)) (i32.const 3)))))"""


def test_the_example_runs_and_leaves_nothing_behind(ungoto, root, tmp_path):
    ended = ungoto("run", root / "examples/hello.wat", env={**os.environ, "TMPDIR": str(tmp_path)})
    assert (ended.stdout, ended.stderr) == (b"Hello from WebAssembly!\n", b"")
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    ("args", "printed"),
    [
        ("add -- 1 2", "3"),
        ("add 1 -2", "-1"),
        ("add -- 0x7fffffff 4294967295", "2147483646"),
        ("same -- -9223372036854775808 0.1 1e21", "-9223372036854775808 0.1 1000000000000000000000"),
        ("same -- 0 -0 1", "0 -0 1"),
        ("same -- 0 nan -inf", "0 NaN -inf"),
        ("null", "<null externref>"),
        ("nothing", ""),
    ],
)
def test_invoke_prints_results_as_wasmtime_does(ungoto, wat, args, printed):
    assert ungoto("run", wat(VALUES), "--invoke", *args.split()).stdout.decode().split() == printed.split()


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        ("--invoke div 0", 134, "integer divide by zero"),
        ("--invoke deep", 134, "call stack exhausted"),
        ("--invoke add 1", 2, "takes (i32, i32)"),
        ("--invoke add 1 4294967296", 2, "'4294967296' is not a value of type i32"),
        ("--invoke absent", 1, "'add'"),
        ("", 1, "'_start'"),
        ("--python ./absent", 1, "--python"),
        ("--dir absent::/data", 1, "`absent`"),
    ],
)
def test_failures_have_a_status_and_a_cause(ungoto, wat, tmp_path, args, status, words):
    stderr = ungoto("run", wat(VALUES), *args.split(), status=status, cwd=tmp_path).stderr.decode()
    assert stderr.startswith("error:") and words in stderr


def test_a_missing_import_is_named(ungoto, wat):
    stderr = ungoto("run", wat('(module (import "env" "shout" (func)))'), status=1).stderr
    assert stderr.startswith(b"error:") and b"shout" in stderr


def test_a_program_gets_only_what_it_is_given(ungoto, wat, tmp_path):
    source = wat(ECHO)
    flags = ["--env", "A=b=c", "--env", "PASSED", "--env", "UNSET", "--dir", f"{tmp_path}::/data"]
    env = {**os.environ, "PASSED": "on", "KEPT": "back"}
    ended = ungoto("run", source, *flags, "--", "-O", "é", "", stdin=b"\xffin", env=env, status=3)
    assert ended.stdout == f"{source.name}\0-O\0é\0\0A=b=c\0PASSED=on\0".encode() + b"\xffin"
    assert ended.stderr == b"/data"


@pytest.mark.parametrize("engine", ["compiled", "interp"])
@pytest.mark.parametrize(
    ("typed", "received"),
    [
        ("in.c -O2", "in.c -O2"),
        ("in.c -O --help --env A=b -g", "in.c -O --help --env A=b -g"),
        ("-O in.c --no-such-flag", "in.c --no-such-flag"),
        ("-1 -O0", "-1 -O0"),
        ("in.c -- -O2 -- rest", "in.c -O2 -- rest"),
        ("-O1 -- -O2 -- rest", "-O2 -- rest"),
        ("in.c --", "in.c"),
    ],
)
def test_all_after_a_program_s_first_argument_is_its_own(ungoto, wat, engine, typed, received):
    source = wat(ECHO)
    ended = ungoto("run", source, "--engine", engine, *typed.split(), status=3)
    assert ended.stdout.decode().split("\0") == [source.name, *received.split(), ""]


@pytest.fixture
def echo_script(ungoto, wat, tmp_path):
    ungoto("compile", wat(ECHO), "-o", tmp_path / "echo.py")
    return [sys.executable, "-I", "-S", str(tmp_path / "echo.py")]


def test_a_generated_module_is_a_command_whose_streams_stay_in_order(echo_script, tmp_path):
    env = {**os.environ, "UNGOTO_DIRS": f"{tmp_path}::/first,{tmp_path}"}
    ended = subprocess.run(
        [*echo_script, "x"], input=b"in", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=env
    )
    assert ended.returncode == 3 and ended.stdout.endswith(b"\0x\0/firstin")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes")
def test_a_closed_pipe_is_the_programs_to_handle(echo_script):
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run(echo_script, input=b"in", stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    epipe = 64
    assert (ended.returncode, ended.stderr) == (epipe + 3, b"")
