"""`ungoto run --engine interp`, and its operations against wasmtime's."""

import itertools
import math
import random
import struct
import subprocess

import pytest
from documented import blocks

INTERP = ["run", "--engine", "interp"]

ECHO = """(module
  (import "wasi_snapshot_preview1" "args_get" (func $args (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_get" (func $env (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "clock_time_get" (func $time (param i32 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory 1)
  (data (i32.const 0) "\\80\\01\\00\\00\\10\\00\\00\\00" "\\00\\01\\00\\00\\00\\01\\00\\00")
  (func (export "_start")
    (drop (call $args (i32.const 32) (i32.const 256)))
    (drop (call $env (i32.const 32) (i32.const 320)))
    (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 16)))
    (drop (call $write (i32.const 1) (i32.const 8) (i32.const 1) (i32.const 16)))
    (call $exit (call $write (i32.const 9) (i32.const 8) (i32.const 1) (i32.const 16))))
  (func (export "sample") (result i64 i64)
    (drop (call $random (i32.const 0) (i32.const 8)))
    (drop (call $time (i32.const 0) (i64.const 0) (i32.const 8)))
    (i64.load (i32.const 0)) (i64.load (i32.const 8))))"""


def test_wasi_gives_arguments_variables_streams_and_exit(ungoto, wat):
    path = wat(ECHO)
    printed = ungoto(*INTERP, path, "--env", "K=v", "--", "one", stdin=b"input", status=8).stdout
    assert printed.replace(b"\0", b" ").split() == [path.name.encode(), b"one", b"K=v", b"input"]


def test_wasi_gives_random_bytes_and_the_date(ungoto, wat):
    first, second = (ungoto(*INTERP, wat(ECHO), "--invoke", "sample").stdout.split() for _ in range(2))
    assert first[0] != second[0] and 10**18 < int(first[1]) < int(second[1])


@pytest.mark.parametrize("kind", ["uir", "uirb"])
def test_ir_runs_on_both_engines(ungoto, root, tmp_path, kind):
    source, stored = root / "examples/hello.wat", tmp_path / f"hello.{kind}"
    ungoto("compile", source, "-o", stored)
    ungoto("check", stored)
    assert ungoto(*INTERP, stored).stdout == ungoto("run", stored).stdout == ungoto("run", source).stdout


@pytest.mark.parametrize("kind", ["uir", "uirb"])
def test_action_code_runs_from_ir(ungoto, root, tmp_path, kind):
    source, stored = root / "tests/modelverse/programs/scalars.alc", tmp_path / f"scalars.{kind}"
    ungoto("compile", source, "-o", stored)
    assert ungoto("run", stored).stdout == ungoto("run", source).stdout
    assert b"only WebAssembly" in ungoto(*INTERP, stored, status=2).stderr


def test_custom_sections_keep_their_bytes_and_order_in_ir(ungoto, wat):
    source = wat(r'(module (@custom "producers" "\00") (@custom "#x" "b") (@custom "target_features" "\00"))')
    text = ungoto("compile", source, "-o", "-", "--emit", "uir").stdout
    written = ungoto("compile", "-", "-O0", "-o", "-", "--emit", "wasm", stdin=text).stdout
    assert written.endswith(b"\0\x0b\x09producers\0\0\x04\x02#xb\0\x11\x0ftarget_features\0")


def test_the_documented_function_runs(ungoto):
    text = blocks("docs/ir.md", "text")[0]
    assert ungoto(*INTERP, "-", "--invoke", "sum", 4, -1, stdin=text.encode()).stdout == b"9\n"


def test_traps_and_mistakes_have_their_statuses(ungoto, wat):
    path = wat('(module (func $f (export "f") (param i32) (call $f (local.get 0)) (call $f (i32.const 0))))')
    assert b"call stack exhausted" in ungoto(*INTERP, path, "--invoke", "f", 1, status=134).stderr
    assert b"takes (i32)" in ungoto(*INTERP, path, "--invoke", "f", "x", status=2).stderr
    assert b'can call: "f"' in ungoto(*INTERP, path, status=1).stderr
    assert b"directory" in ungoto(*INTERP, path, "--dir", ".", status=2).stderr
    assert (
        b'unknown import "a" "b"' in ungoto(*INTERP, wat('(module (import "a" "b" (func)))'), status=1).stderr
    )


def test_the_collector_keeps_what_is_reachable(ungoto, wat):
    path = wat("""(module
      (type $node (struct (field i32) (field (ref null $node))))
      (type $junk (array i64))
      (func (export "sum") (param $n i32) (result i32) (local $list (ref null $node)) (local $sum i32)
        (loop
          (drop (array.new_default $junk (i32.const 1000)))
          (local.set $list (struct.new $node (local.get $n) (local.get $list)))
          (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
        (loop
          (local.set $sum (i32.add (local.get $sum) (struct.get $node 0 (local.get $list))))
          (br_if 0 (i32.eqz (ref.is_null (local.tee $list (struct.get $node 1 (local.get $list)))))))
        (local.get $sum)))""")
    assert ungoto(*INTERP, path, "--invoke", "sum", 10000).stdout == b"50005000\n"


def test_each_listed_pass_can_be_named(ungoto, root):
    generic = ungoto("passes").stdout.decode().split("\n\n")[0]
    names = [line.split()[0] for line in generic.splitlines()[1:]]
    assert "cse" in names
    ungoto(*INTERP, root / "examples/hello.wat", "--verify-each", "--passes", ",".join(names))


SCALARS = ["i32", "i64", "f32", "f64"]
SHAPES = ["i8x16", "i16x8", "i32x4", "i64x2", "f32x4", "f64x2"]
STEMS = """
add sub mul div rem and andnot or xor not bitselect shl shr rotl rotr clz ctz popcnt eqz eq ne lt le gt
ge min max pmin pmax abs neg sqrt ceil floor trunc nearest copysign extend8 extend16 extend32 add_sat
sub_sat avgr q15mulr_sat swizzle splat any_true all_true bitmask
"""
CONVERSIONS = """
wrap extend trunc trunc_sat convert convert_low demote promote promote_low reinterpret narrow dot
extend_low extend_high extmul_low extmul_high extadd_pairwise
"""
FLOATS = [
    0.0,
    -0.0,
    0.5,
    -1.5,
    2.5,
    2.0**31,
    -(2.0**31),
    2.0**32,
    2.0**63,
    2.0**64,
    1e-40,
    math.inf,
    math.nan,
]


def operations(wasmtime, engine):
    """Each name and signature that wasmtime accepts."""
    stems = STEMS.split() + [
        f"{stem}_{source}" for stem in CONVERSIONS.split() for source in SCALARS + SHAPES
    ]
    signs = ["", "_s", "_u", "_zero", "_s_zero", "_u_zero"]
    lists = [[kind] * count for kind in [*SCALARS, "v128"] for count in (1, 2, 3)] + [["v128", "i32"]]
    for head, stem, sign in itertools.product([*SCALARS, *SHAPES, "v128"], stems, signs):
        name = f"{head}.{stem}{sign}"
        try:
            wasmtime.wat2wasm(f"(module (func {name}))")
        except wasmtime.WasmtimeError:
            continue
        for params, result in itertools.product(lists, ["i32", head if head in SCALARS else "v128"]):
            args = " ".join(f"local.get {index}" for index in range(len(params)))
            text = f"(module (func (param {' '.join(params)}) (result {result}) {args} {name}))"
            try:
                wasmtime.Module.validate(engine, wasmtime.wat2wasm(text))
            except wasmtime.WasmtimeError:
                continue
            yield name, params, result
            break


def constant(rng, kind):
    shape = rng.choice(SHAPES) if kind == "v128" else f"{kind}x1"
    bits, count = map(int, shape[1:].split("x"))
    edges = [0, 1, -1, bits, 1 << bits - 1, (1 << bits - 1) - 1, rng.getrandbits(bits), rng.getrandbits(bits)]
    pool = [*FLOATS, rng.uniform(-1e10, 1e10), rng.uniform(-9, 9)] if shape[0] == "f" else edges
    return f"({kind}.const {shape * (count > 1)} {' '.join(str(rng.choice(pool)) for _ in range(count))})"


def has_nan(name, halves):
    code = {"f32": "f", "f64": "d"}.get(name[:3])
    return code and any(math.isnan(lane) for (lane,) in struct.iter_unpack(code, struct.pack("qq", *halves)))


AS_BITS = {
    "i32": "i64.extend_i32_u i64.const 0",
    "i64": "i64.const 0",
    "f32": "i32.reinterpret_f32 i64.extend_i32_u i64.const 0",
    "f64": "i64.reinterpret_f64 i64.const 0",
    "v128": "local.tee 0 i64x2.extract_lane 0 local.get 0 i64x2.extract_lane 1",
}


def test_operations_and_their_folding_agree_with_wasmtime(root, tmp_path):
    wasmtime = pytest.importorskip("wasmtime")
    rng, store, names, functions = random.Random(1), wasmtime.Store(), [], []
    for (name, params, result), _ in itertools.product(operations(wasmtime, store.engine), range(16)):
        code = f"{' '.join(constant(rng, param) for param in params)} {name} {AS_BITS[result]}"
        functions.append(f'(func (export "{len(names)}") (result i64 i64) (local v128) {code})')
        names.append(name)
    assert len(set(names)) > 320
    script = ["(module\n" + "\n".join(functions) + ")"]
    exports = wasmtime.Instance(store, wasmtime.Module(store.engine, script[0]), []).exports(store)
    for index, name in enumerate(names):
        try:
            low, high = exports[str(index)](store)
        except wasmtime.Trap as trap:
            message = trap.message.split("wasm trap: ")[1].splitlines()[0]
            script.append(f'(assert_trap (invoke "{index}") "{message}")')
        else:
            # The bits of a NaN are an engine's to choose.
            if not has_nan(name, (low, high)):
                script.append(f'(assert_return (invoke "{index}") (i64.const {low}) (i64.const {high}))')
    (tmp_path / "operations.wast").write_text("\n".join(script))
    command = ["cargo", "xtask", "spec", "--engine", "interp", "-O0", "-O2", tmp_path / "operations.wast"]
    ended = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert ended.stdout.count(f"{len(script)} passed, 0 failed") == 2, ended.stdout + ended.stderr


def test_wasi_uses_the_memory_that_is_exported_for_it(ungoto, wat):
    source = wat(r"""(module
      (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
      (memory (export "scratch") 1) (memory (export "memory") 1)
      (data (memory 0) (i32.const 0) "\08\00\00\00\01\00\00\000")
      (data (memory 1) (i32.const 0) "\08\00\00\00\01\00\00\001")
      (func (export "_start")
        (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16)))))""")
    assert ungoto("run", "--engine", "interp", source).stdout == b"1"
