"""Buffers, type stubs, names in tracebacks, and the steps of docs/c-library.md."""

import array
import cProfile
import os
import re
import shutil
import subprocess
import sys
import traceback
from pathlib import Path

import pytest
from documented import blocks

HEAP = """(module
  (memory 1) (export "memory" (memory 0)) (data (i32.const 16) "dirty")
  (global $freed (export "freed") (mut i32) (i32.const 0))
  (func (export "malloc") (export "other_malloc") (param i32) (result i32)
    (select (i32.const 16) (i32.const 0) (i32.lt_u (i32.sub (local.get 0) (i32.const 1)) (i32.const 100))))
  (func (export "free") (param i32) (global.set $freed (local.get 0))))"""


@pytest.mark.parametrize(
    ("content", "expected"),
    [(b"abc", b"abcty"), (3, b"\0\0\0ty"), (b"", b"dirty"), (array.array("H", [0x4141] * 2), b"AAAAy")],
)
def test_a_buffer_is_filled_and_then_freed(load, content, expected):
    instance = load(HEAP).instantiate()
    with instance.buffer(content) as address:
        assert (instance.exports.memory.read(address, 5), instance.exports.freed.value) == (expected, 0)
    assert instance.exports.freed.value == address


def test_a_buffer_is_freed_after_an_exception(load):
    instance = load(HEAP).instantiate()
    with pytest.raises(KeyError), instance.buffer(1, malloc="other_malloc"):
        raise KeyError
    assert instance.exports.freed.value == 16


def test_a_buffer_says_what_is_wrong(load):
    mod = load(HEAP)
    instance = mod.instantiate()
    for content, names, error, message in [
        (101, {}, MemoryError, "101 bytes"),
        (1 << 40, {}, MemoryError, "could not allocate"),
        (-1, {}, ValueError, "-1 bytes"),
        ("text", {}, TypeError, "encode"),
        (1, {"malloc": "absent"}, mod.LinkError, "--export=absent"),
        (1, {"free": "freed"}, mod.LinkError, "'freed'"),
    ]:
        with pytest.raises(error, match=message), instance.buffer(content, **names):
            pass
    assert instance.exports.freed.value == 0


ODD_NAMES = ["class", "int", "Memory", "overload", "keys", "_Export0", "__len__", "1", "", r"a\22]\0a\\ é"]
TYPED = f"""(module
  (memory (export "memory") 1) (table (export "table") 1 funcref) (tag (export "tag"))
  (global (export "__heap_base") f32 (f32.const 1))
  (func (export "mix") (param i32 f64) (result i64 f32) unreachable)
  (func {" ".join(f'(export "{name}")' for name in ODD_NAMES)} (result i32) unreachable))"""

# With --strict, an `ignore` that hides no error is an error.
TYPED_USER = r"""
from typing_extensions import assert_type
import empty, typed

instance = typed.instantiate(wasi=typed.Wasi(args=["a"]))
exports = instance.exports
with instance.buffer(b"a") as address:
    assert_type(exports.mix(address, 2.0), tuple[int, float])
assert_type(exports.memory, typed.Memory)
assert_type(exports.__heap_base.value, float)
assert_type(exports.int(), int)
assert_type(exports["class"](), int)
assert_type(exports['a"]\n\\ \xe9'](), int)
exports.mix(1.5, 2.0)  # type: ignore[arg-type]
empty.instantiate().exports.mix  # type: ignore[attr-defined]
"""


def test_stubs_type_the_exports_and_match_the_runtime(ungoto, tmp_path):
    for name, text in ("typed", TYPED), ("empty", "(module)"):
        ungoto("compile", "-", "-o", tmp_path / f"{name}.py", "--stubs", stdin=text.encode())
    (tmp_path / "user.py").write_text(TYPED_USER)
    # The stubs leave out what only the runtime uses: two constructors.
    (tmp_path / "allowed").write_text("empty\\.(Exports|Function)\\.__init__\n")
    stubtest = ["mypy.stubtest", "empty", "--allowlist", "allowed", "--ignore-disjoint-bases", "--concise"]
    for command in ["mypy", "--strict", "user.py"], stubtest:
        ended = subprocess.run([sys.executable, "-m", *command], cwd=tmp_path, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stdout + ended.stderr


@pytest.mark.parametrize(
    ("source", "output"), [("a.wat", "a.wasm"), ("a.wat", "-"), ("a.wat", "a.pyi"), ("a.alc", "a.py")]
)
def test_stubs_need_webassembly_and_a_python_file(ungoto, tmp_path, source, output):
    (tmp_path / source).write_text("(module)" if source == "a.wat" else "")
    emit = [] if output == "a.wasm" else ["--emit", "py"]
    assert (
        b"stubs" in ungoto("compile", source, "-o", output, *emit, "--stubs", status=2, cwd=tmp_path).stderr
    )
    assert os.listdir(tmp_path) == [source]


@pytest.mark.parametrize("flag", ["--eager", "--lazy"])
@pytest.mark.parametrize(
    ("symbol", "shown"),
    [
        ("plain_c", "plain_c"),
        ("_ZN8geometry4areaEd", "geometry_area"),
        ("_ZNSt6vectorIiSaIiEE9push_backERKi", "std_vector_push_back"),
        ("geometry::Box<int, Pair<a, b>>::area(double)", "geometry_Box_area"),
        ("_ZN4core3fmt5write17h0123456789abcdefE", "core_fmt_write"),
        ("core::fmt::write::h0123456789abcdef", "core_fmt_write"),
        ("_RNvNtCs1234_7mycrate3foo3bar", "mycrate_foo_bar"),
        ("<a::List<T> as b::Show>::fmt", "a_List_as_b_Show_fmt"),
        ("outermost::" + "long_module_name::" * 4 + "run", "long_module_name_long_module_name_run"),
        ("_Znot mangled'''\\0a", "Znot_mangled"),
        pytest.param("_Z1f" + "P" * 100_000 + "i", "Z1f" + "P" * 44, id="deep"),
    ],
)
def test_tracebacks_and_profiles_show_demangled_names(load, flag, symbol, shown):
    mod = load(f'(module (func (@name "{symbol}") (export "run") unreachable))', flag)
    profile = cProfile.Profile()
    with pytest.raises(mod.Trap) as raised:
        profile.runcall(mod.instantiate().exports.run)
    assert f"f0_{shown}" in [frame.name for frame in traceback.extract_tb(raised.tb)]
    assert f"f0_{shown}" in [getattr(entry.code, "co_name", None) for entry in profile.getstats()]


@pytest.mark.usefixtures("clang")
def test_the_page_leads_to_a_wheel_that_works(root, executable, tmp_path):
    page = (root / "docs/c-library.md").read_text()
    folder = shutil.copytree(root / "examples/c-library", tmp_path / "example")

    def joined(language):
        return "".join(blocks("docs/c-library.md", language))

    assert joined("python") in (folder / "wordscan/__init__.py").read_text()
    assert joined("c") in (folder / "words.c").read_text()
    path = [str(Path(executable).parent), str(Path(sys.executable).parent), os.environ["PATH"]]
    # pip reads the 0 as "no isolation", and so builds with the flit_core that is installed.
    offline = {"PATH": os.pathsep.join(path), "PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_INDEX": "1"}
    subprocess.run(["sh", "-ec", joined("sh")], cwd=folder, env=os.environ | offline, check=True)

    wheel = folder / re.search(r"dist/\S+\.whl", page)[0]
    shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    assert (tmp_path / "site/wordscan/_words.pyi").is_file()
    (tmp_path / "session.txt").write_text(joined("pycon"))
    doctest = [sys.executable, "-S", "-m", "doctest", "-v", "../session.txt"]
    assert b"2 passed" in subprocess.check_output(doctest, cwd=tmp_path / "site")
