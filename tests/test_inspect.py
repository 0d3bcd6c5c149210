"""`ungoto inspect`, and what a `LinkError` tells."""

import json
import subprocess
import sys

import pytest

NEEDY = r"""(module
  (import "wasi_snapshot_preview1" "fd_close" (func (param i32) (result i32)))
  (import "env" "emscripten_resize_heap" (func (param i32) (result i32)))
  (import "env" "log" (func (param i32 f64)))
  (import "other" "log" (func (result i64 i32)))
  (import "env" "class\0a\1b\22" (func))
  (import "host" "memory" (memory 1 2))
  (import "host" "table" (table 3 funcref))
  (import "host" "base" (global i32))
  (import "host" "count" (global (mut f64)))
  (import "host" "thrown" (tag (param i32)))
  (func $small (export "small") (param i32) (result i32) (i32.extend8_s (local.get 0)))
  (func $large (drop (v128.const i64x2 0 0))))"""

MINIFIED = """(module (import "a" "a" (func)) (import "a" "b" (func))
  (memory (export "c") 1) (func (export "d")))"""


def report(ungoto, path):
    return json.loads(ungoto("inspect", path, "--json").stdout)


def test_the_report_on_a_module(ungoto, wat):
    found = report(ungoto, wat(NEEDY))
    assert (found["kind"], found["toolchain"], found["minified"]) == ("module", "Emscripten", False)
    assert {"simd", "sign-extension", "exceptions"} < set(found["features"]) and "gc" not in found["features"]
    assert [function["name"] for function in found["largest_functions"]] == ["large", "small"]
    assert found["exports"] == [{"name": "small", "kind": "function", "type": "(i32) -> (i32)"}]
    assert [each["provider"] for each in found["imports"]] == ["WASI", "Emscripten"] + [None] * 8
    assert "code" in [section["name"] for section in found["sections"]]

    text = ungoto("inspect", wat(NEEDY)).stdout.decode()
    assert text.count("MISSING") == 8 and "\x1b" not in text and "1 to 2 pages" in text


def test_the_skeleton_links_and_is_typed(ungoto, wat, load, tmp_path):
    (tmp_path / "host.py").write_bytes(ungoto("inspect", wat(NEEDY), "--skeleton").stdout)
    subprocess.run([sys.executable, "-m", "mypy", "--strict", "host.py"], cwd=tmp_path, check=True)
    host, mod = {}, load(NEEDY)
    exec((tmp_path / "host.py").read_text(), host)
    assert mod.instantiate(host["make_imports"](mod)).exports.small(255) == -1
    with pytest.raises(NotImplementedError, match=r"other\.log"):
        host["log_2"]()


def test_a_link_error_lists_all_that_is_wrong(load):
    mod = load(NEEDY)
    with pytest.raises(mod.LinkError) as raised:
        mod.instantiate({"host": {"memory": mod.Memory(1, 2), "table": 1}})
    first, *lines, advice = str(raised.value).splitlines()
    assert (first, len(lines)) == ("7 imports are missing or wrong:", 7)
    assert "incompatible import type for 'host' 'table'" in lines[3]
    assert "Emscripten" in advice and "--skeleton" in advice


@pytest.mark.parametrize(
    ("module", "word"),
    [
        (MINIFIED, "minified"),
        ('(module (import "env" "_embind_register_void" (func (param i32 i32))))', "Embind"),
        ('(module (@custom "dylink.0" (before first) "") (import "env" "f" (func)))', "side module"),
        ('(module (import "wbg" "__wbindgen_throw" (func (param i32 i32))))', "JavaScript"),
    ],
)
def test_what_is_not_supported_is_named(ungoto, wat, module, word):
    assert word in ungoto("inspect", wat(module)).stdout.decode()
    assert word in ungoto("run", wat(module), status=1).stderr.decode()


def test_the_report_on_an_assembly(ungoto, squares_exe):
    found = report(ungoto, squares_exe)
    assert found["kind"] == "assembly" and "Main" in str(found["largest_functions"])
    assert ("mscorlib", "System.Console") in [(each["module"], each["name"]) for each in found["imports"]]
    assert ".text" in [section["name"] for section in found["sections"]]
    ungoto("inspect", squares_exe, "--skeleton", status=2)


def test_bad_input_is_an_error(ungoto):
    assert b"offset" in ungoto("inspect", "-", stdin=b"\0asm\1\0\0\0\1\x7f", status=1).stderr
