"""The command line of wasm-opt."""

import itertools
import math
import os
import random
import shlex
import subprocess

import pytest
import wasmtime

PROGRAM = """(module
  (import "env" "log_message" (func $log (param i32)))
  (import "other" "kept_name" (global $base i32))
  (@custom "producers" "\\00")
  (@custom "target_features" "\\02+\\08sign-ext+\\0fmutable-globals")
  (@custom ".debug_info" "offsets")
  (func $helper (param $wide i32) (result i32) (i32.extend8_s (local.get $wide)))
  (func $answer (export "the_answer") (result i32)
    (call $log (global.get $base))
    (call $helper (i32.add (global.get $base) (i32.const 0x12A)))))"""
ZEROS = "\\00" * 99


@pytest.fixture
def program(tmp_path):
    path = tmp_path / "in.wasm"
    path.write_bytes(wasmtime.wat2wasm(PROGRAM))
    return path


@pytest.fixture
def opt(ungoto):
    return lambda *args: ungoto("wasm-opt", *args, "-o", "-").stdout


def instantiate(module, *imports):
    store = wasmtime.Store()
    given = [make(store) for make in imports]
    return store, wasmtime.Instance(store, wasmtime.Module(store.engine, module), given).exports(store)


def answer_of(module):
    def log(store):
        return wasmtime.Func(store, wasmtime.FuncType([wasmtime.ValType.i32()], []), lambda _: None)

    def base(store):
        return wasmtime.Global(store, wasmtime.GlobalType(wasmtime.ValType.i32(), False), 0)

    store, exports = instantiate(module, log, base)
    return exports.by_index[0](store)


@pytest.mark.parametrize(
    "line",
    [
        "{in} -o {out} -O --enable-reference-types --enable-memory64 --enable-exception-handling",
        "--output={out} -O4 {in} --enable-reference-types",
        "-Oz --enable-bulk-memory --enable-nontrapping-float-to-int {in} -o {in}",
        "--closed-world -tnh --type-unfinalizing -Os --type-ssa --gufa -Os --no-inline=x* {in} -o {out}",
        "--asyncify -Oz -g --strip-dwarf {in} --output {out}",
    ],
)
def test_the_command_lines_of_build_tools(executable, program, tmp_path, line):
    os.symlink(executable, tmp_path / "wasm-opt")
    paths = {"in": program, "out": tmp_path / "out.wasm"}
    subprocess.run([tmp_path / "wasm-opt", *(word.format_map(paths) for word in line.split())], check=True)
    assert answer_of(paths["out" if "{out}" in line else "in"].read_bytes()) == 42


def test_the_command_lines_that_people_type(shared, clang, opt, tmp_path):
    source = """#include <stdio.h>
    int main(int n, char **a) { printf("%d %d", (signed char) (n + 200), (int) (n * 3e10)); }"""
    built = clang(source, "-O1", "-msign-ext", "-mnontrapping-fptoint", "-mbulk-memory")

    def printed(module):
        store, wasi = wasmtime.Store(), wasmtime.WasiConfig()
        wasi.stdout_file = tmp_path / "out"
        store.set_wasi(wasi)
        linker = wasmtime.Linker(store.engine)
        linker.define_wasi()
        linker.instantiate(store, wasmtime.Module(store.engine, module)).exports(store)["_start"](store)
        return (tmp_path / "out").read_bytes()

    expected = printed(built.read_bytes())
    for line in (shared / "published/command-lines.txt").read_text().splitlines():
        assert printed(opt(built, *shlex.split(line))) == expected != b"", line


@pytest.mark.parametrize(
    "flag", ["--safe-heap", "--enable-nothing", "--metrics", "--pass-arg=no-such-key", "--dce=1"]
)
def test_what_is_not_built_is_an_error(ungoto, program, tmp_path, flag):
    ended = ungoto("wasm-opt", program, flag, "-o", tmp_path / "out.wasm", status=2)
    assert flag.split("=")[0].encode() in ended.stderr and not (tmp_path / "out.wasm").exists()


def test_tools_can_read_the_version(ungoto):
    assert ungoto("wasm-opt", "--version").stdout.split()[2].isdigit()


@pytest.mark.parametrize("flags", [[], ["-O0"], ["-all", "--fast-math", "-g"]])
def test_with_no_level_and_no_pass_nothing_changes(opt, program, flags):
    assert opt(program, *flags) == program.read_bytes()


@pytest.mark.parametrize(
    ("flag", "gone"),
    [
        ("--strip-producers", {b"producers"}),
        ("--strip-dwarf", {b".debug_info"}),
        ("--strip-debug", {b".debug_info", b"wide"}),
        ("--strip-target-features", {b"sign-ext"}),
    ],
)
def test_stripping_only_strips(opt, program, flag, gone):
    output = opt(program, flag)
    assert {
        part for part in (b"producers", b".debug_info", b"wide", b"sign-ext") if part not in output
    } == gone
    assert opt(program, "--strip-debug", "--strip-producers", "--strip-target-features") in output


def test_a_pass_that_only_optimizes_does_some_work(opt, wat):
    source = wat('(func (export "f") (drop (i32.const 123456)))')
    assert b"123456" in opt(source, "-S") and b"123456" not in opt(source, "-S", "--vacuum")


def test_a_forbidden_feature_is_lowered_or_an_error(ungoto, opt, program, wat):
    output = opt(program, "--mvp-features", "--enable-mutable-globals", "--strip-dwarf")
    assert answer_of(output) == 42 and b"sign-ext" not in output and b"mutable-globals" in output
    assert b"extend8_s" not in opt(program, "-S", "--signext-lowering", "--enable-sign-ext", "-O2")

    vectors = wat('(func (export "f") (result v128) (v128.const i64x2 1 2))')
    assert b"--enable-simd" in ungoto("wasm-opt", vectors, "-mvp", "-O2", "-o", "-", status=1).stderr


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except wasmtime.Trap as trap:
        return trap.trap_code


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_lowered_numbers_are_exact(opt, wat, level):
    conversions = {
        f"{to}.trunc_sat_{of}_{sign}": of for to in ("i32", "i64") for of in ("f32", "f64") for sign in "su"
    }
    extensions = {
        f"i{bits}.extend{low}_s": f"i{bits}" for bits in (32, 64) for low in (8, 16, 32) if low < bits
    }
    operations = conversions | extensions
    text = "".join(
        f'(func (export "{name}") (param {of}) (result {name[:3]}) ({name} (local.get 0)))'
        for name, of in operations.items()
    )
    lowered = opt(wat(text), level, "--mvp-features")
    (store, before), (other, after) = instantiate(f"(module {text})"), instantiate(lowered)

    near = [
        sign * (2.0**power + step)
        for sign in (1, -1)
        for power in (0, 31, 32, 63, 64)
        for step in (-2048, -128, -1, -0.5, 0, 0.5, 1)
    ]
    for name in operations:
        values = (
            [*near, math.nan, math.inf, -math.inf]
            if name in conversions
            else [0, 127, 128, 0x8000, 0x7FFF8080, -129]
        )
        assert [after[name](other, value) for value in values] == [
            before[name](store, value) for value in values
        ]


@pytest.mark.parametrize("index", ["i32", "i64"])
def test_lowered_copies_and_fills_are_exact(opt, wat, index):
    text = f"""(module (memory (export "memory") {index} 1)
      (func (export "copy") (param {index} {index} {index})
        (memory.copy (local.get 0) (local.get 1) (local.get 2)))
      (func (export "fill") (param {index} i32 {index})
        (memory.fill (local.get 0) (local.get 1) (local.get 2))))"""
    flags = wat(text), "--llvm-memory-copy-fill-lowering", "-O2"
    assert b"memory.copy " not in opt(*flags, "-S").replace(b"$memory.copy", b"")
    numbers = [0, 1, 7, 8, 19, 65_529, 65_536, 65_537, -1]

    def history(module):
        store, exports = instantiate(module)
        events = []
        for name, *arguments in itertools.product(["copy", "fill"], numbers, numbers, numbers):
            exports["memory"].write(store, contents, 0)
            events.append(
                (outcome(exports[name], store, *arguments), hash(bytes(exports["memory"].read(store))))
            )
        return events

    contents = random.Random(1).randbytes(1 << 16)
    assert history(opt(*flags)) == history(text)


def test_minified_names_are_printed(ungoto, program, tmp_path):
    def names(flag):
        printed = ungoto("wasm-opt", program, flag, "-o", tmp_path / "out.wasm").stdout.decode()
        module = wasmtime.Module.from_file(wasmtime.Engine(), str(tmp_path / "out.wasm"))
        return printed, [f"{each.module}.{each.name}" for each in module.imports], module.exports[0].name

    assert names("--minify-imports") == ("log_message => a\n", ["env.a", "other.kept_name"], "the_answer")
    assert names("--minify-imports-and-exports")[1:] == (["env.a", "other.kept_name"], "b")
    assert names("--minify-imports-and-exports-and-modules") == (
        "log_message => a\nkept_name => b\nthe_answer => c\n",
        ["a.a", "a.b"],
        "c",
    )


def test_the_function_map_is_of_the_output(ungoto, program, tmp_path):
    assert ungoto("wasm-opt", program, "--print-function-map").stdout == b"0:log\n1:helper\n2:answer\n"
    ungoto(
        "wasm-opt",
        program,
        "-O2",
        "--converge",
        f"--symbolmap={tmp_path / 'map'}",
        "-o",
        tmp_path / "out.wasm",
    )
    assert (tmp_path / "map").read_text() == "0:log\n1:answer\n"


def test_no_inline(opt, program):
    assert b"call $helper" not in opt(program, "-S", "-O3", "--no-inline=other*")
    assert b"call $helper" in opt(program, "-S", "-O3", "--no-inline=hel*", "--converge")


def test_post_emscripten_removes_the_javascript(opt, wat):
    source = wat("""(module (memory (export "memory") 1) (data (i32.const 1024) "text alert(1) more")
      (global (export "__start_em_asm") i32 (i32.const 1029))
      (global (export "__stop_em_asm") i32 (i32.const 1037)))""")
    store, exports = instantiate(opt(source, "--post-emscripten"))
    assert (
        list(exports) == ["memory"]
        and exports["memory"].read(store, 1024, 1042) == b"text \0\0\0\0\0\0\0\0 more"
    )
    assert b"alert(1)" in opt(source, "--post-emscripten", "-pa", "post-emscripten-side-module")


def test_permissions_are_used_only_when_given(opt, wat):
    source = wat(f"""(module (import "env" "memory" (memory 1)) (data (i32.const 0) "a{ZEROS}b")
      (func (export "f") (param i32) (result i32)
        (if (i32.eqz (local.get 0)) (then unreachable))
        (i32.load (i32.add (local.get 0) (i32.const 8)))))""")
    for flag, trace in [("-tnh", b"unreachable"), ("-lmu", b"i32.add"), ("-uim", b"\\00\\00")]:
        assert trace in opt(source, "-S", "-O2") and trace not in opt(source, "-S", "-O2", flag)


def test_intrinsics_become_calls(opt, wat):
    source = wat("""(module (import "binaryen-intrinsics" "call.without.effects"
        (func $call (param i32 funcref) (result i32)))
      (elem declare func $twice) (func $twice (param i32) (result i32) (i32.shl (local.get 0) (i32.const 1)))
      (func (export "f") (result i32) (call $call (i32.const 21) (ref.func $twice))))""")
    store, exports = instantiate(opt(source, "--intrinsic-lowering"))
    assert exports["f"](store) == 42


def test_legacy_exceptions_are_translated(opt, wat, load, tmp_path):
    source = wat("""(module (tag $tag (param i32 i32))
      (func (export "f") (result i32)
        try (result i32) try (throw $tag (i32.const 40) (i32.const 2)) catch_all rethrow 0 end i32.const 0
        catch $tag i32.add end))""")
    text = opt(source, "--emit-exnref", "-S").decode()
    assert "try_table" in text and "rethrow" not in text
    assert load(text).instantiate().exports.f() == 42


def test_compile_writes_text(ungoto, program, tmp_path):
    ungoto("compile", program, "-o", tmp_path / "out.wat")
    assert answer_of((tmp_path / "out.wat").read_text()) == 42
