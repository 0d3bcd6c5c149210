"""The Python package, installed from this checkout into a folder of its own."""

import os
import subprocess
import sys
import threading

import pytest
from documented import blocks
from test_c_library import HEAP

MODULE = b"""(module
  (func $double (param i32) (result i32) (local i32)
    (loop $next
      (local.set 1 (i32.add (local.get 1) (i32.const 2)))
      (br_if $next (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
    (local.get 1))
  (table (export "table") funcref (elem $double))
  (func (export "run") (param i32) (result i32)
    (call_indirect (param i32) (result i32) (local.get 0) (i32.const 0)))
  (func (export "never") (result f32) (f32.sqrt (f32.const -2))))"""


@pytest.fixture
def package(installed, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(installed)
    monkeypatch.setenv("UNGOTO_CACHE_DIR", str(tmp_path / "cache"))
    return __import__("ungoto")


def entries(folder):
    return sorted(path.name for path in folder.glob("cache/*/*"))


def test_a_component_is_loaded(package):
    text = b"""(component (core module $m (func (export "f") (param i32) (result i32) (local.get 0)))
      (core instance $i (instantiate $m))
      (func (export "code-of") (param "letter" char) (result u32) (canon lift (core func $i "f"))))"""
    for _ in "cold", "from the cache":
        assert package.load(text).instantiate().exports.code_of("A") == 65


def test_a_loaded_module_can_run_on_wasmtime(package):
    module = package.load(b'(module (func (export "one") (result i32) (i32.const 1)))', embed_wasm=True)
    instance = module.instantiate()
    assert (instance.engine, instance.exports.one()) == ("wasmtime", 1)


def test_a_closed_world_loses_unread_fields(package):
    module = (
        b"""(module (type (struct (field f32))) (global (export "g") anyref (struct.new 0 (f32.const 1))))"""
    )
    assert len(package.compile(module, "wasm", closed_world=True)) < len(package.compile(module, "wasm"))


def test_compile_gives_source_or_bytes(package):
    names = {"__name__": "module"}
    exec(package.compile(MODULE), names)
    assert names["instantiate"]().exports.run(21) == 42
    optimized = package.compile(MODULE, target="wasm", opt="z")
    assert optimized.startswith(b"\0asm") and package.load(optimized).instantiate().exports.run(4) == 8


def test_compile_optimizes_an_assembly(package, ungoto, root):
    stored = root / "tests/golden/cil-version1.uir"
    image = ungoto("compile", stored, "-o", "-", "--emit", "dll", "-O0").stdout
    expected = ungoto("compile", "-", "-o", "-", "--emit", "dll", stdin=image).stdout
    assert package.compile(image, target="assembly") == expected


def test_the_documented_example_runs(installed, tmp_path):
    library = b'(func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))'
    (tmp_path / "lib.wasm").write_bytes(b"(module %s)" % library)
    example = 'wasm_bytes = open("lib.wasm", "rb").read()\n' + blocks("docs/package.md", "python")[0]
    env = os.environ | {"PYTHONPATH": str(installed), "UNGOTO_CACHE_DIR": ""}
    subprocess.run([sys.executable, "-c", example], cwd=tmp_path, env=env, check=True)


def test_bad_input_and_bad_options(package, tmp_path):
    (tmp_path / "cut.wasm").write_bytes(package.compile(MODULE, "wasm")[:-5])
    for attempt in package.compile, package.load:
        with pytest.raises(package.CompileError, match=r"(?s)cut short.*cut\.wasm, offset"):
            attempt(tmp_path / "cut.wasm")
        with pytest.raises(ValueError, match="opt must be"):
            attempt(MODULE, opt="9")


def test_only_what_runs_is_compiled_and_cached(package, tmp_path):
    assert package.load(MODULE).instantiate().exports.run(21) == 42
    assert entries(tmp_path) == ["f0", "f1", "module"]


def test_a_warm_cache_needs_no_compiler(package, monkeypatch):
    package.load(MODULE).instantiate().exports.run(1)
    monkeypatch.delattr(package._native, "OnDemand")
    assert package.load(MODULE).instantiate().exports.run(5) == 10


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:-1] + b"?"])
def test_a_damaged_entry_is_rebuilt(package, tmp_path, damage):
    package.load(MODULE).instantiate().exports.run(1)
    damaged = {path: damage(path.read_bytes()) for path in tmp_path.glob("cache/*/*")}
    for path, data in damaged.items():
        path.write_bytes(data)
    assert package.load(MODULE).instantiate().exports.run(5) == 10
    assert all(path.read_bytes() != data for path, data in damaged.items())


def test_settings_have_entries_of_their_own(package):
    package.load(MODULE).instantiate().exports.run(1)
    module = package.load(MODULE, fuel=True)
    with pytest.raises(module.OutOfFuel):
        module.instantiate(fuel=1000).exports.run(0)


def test_python_s_own_optimization_has_entries_of_its_own(package, installed, tmp_path):
    script = f"import ungoto; ungoto.load({MODULE!r}).instantiate().exports.run(1)"
    for flags in (["-OO"], ["-O"], [], ["-O"]):
        env = os.environ | {"PYTHONPATH": str(installed)}
        subprocess.run([sys.executable, *flags, "-c", script], env=env, check=True)
    assert entries(tmp_path).count("module") == 3


def numbered(number):
    return b'(module (func (export "get") (result i32) (i32.const %d)))' % number


def cached_bytes(folder):
    return sum(path.stat().st_size for path in folder.glob("cache/*/*"))


def test_the_cache_drops_what_was_loaded_longest_ago(package, monkeypatch, tmp_path):
    monkeypatch.setenv("UNGOTO_CACHE_MIB", "2")
    foreign = tmp_path / "cache" / ("0" * 32) / "notes.txt"
    foreign.parent.mkdir(parents=True)
    foreign.write_text("not ours")

    package.load(MODULE).instantiate().exports.run(1)
    (favourite,) = tmp_path.glob("cache/*/f1")
    for number in range(150):
        assert package.load(numbered(number)).instantiate().exports.get() == number
        package.load(MODULE)
        assert cached_bytes(tmp_path) <= 2 << 20
    assert 2 < entries(tmp_path).count("module") < 150
    assert favourite.exists() and foreign.exists()


def test_processes_trim_one_cache_together(package, installed, tmp_path):
    script = """if True:
        import sys, ungoto
        for number in range(int(sys.argv[1]), 120, 2):
            text = b'(module (func (export "get") (result i32) (i32.const %d)))' % number
            assert ungoto.load(text).instantiate().exports.get() == number
    """
    env = os.environ | {"PYTHONPATH": str(installed), "UNGOTO_CACHE_MIB": "1"}
    processes = [subprocess.Popen([sys.executable, "-c", script, start], env=env) for start in "001"]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert 0 < cached_bytes(tmp_path) <= 1 << 20


def test_a_bound_that_is_no_number_is_an_error(package, monkeypatch):
    monkeypatch.setenv("UNGOTO_CACHE_MIB", "lots")
    with pytest.raises(ValueError, match="UNGOTO_CACHE_MIB"):
        package.load(MODULE)


def test_a_cache_that_cannot_be_written_is_no_error(package, tmp_path):
    (tmp_path / "file").touch()
    assert package.load(MODULE, cache=tmp_path / "file").instantiate().exports.run(2) == 4


def test_a_loaded_module_has_buffers(package):
    instance = package.load(HEAP.encode()).instantiate()
    with instance.buffer(b"abc") as address:
        assert instance.exports.memory.read(address, 5) == b"abcty"
    assert instance.exports.freed.value == address


def test_threads_share_a_module(package):
    module, results = package.load(MODULE), []
    threads = [
        threading.Thread(target=lambda: results.append(module.instantiate().exports.run(3))) for _ in range(8)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [6] * 8


def test_processes_share_the_cache_through_the_import_hook(package, installed, tmp_path):
    (tmp_path / "lib.wasm").write_bytes(package.compile(MODULE, "wasm"))
    script = (
        "import ungoto; ungoto.install_import_hook(); import lib; print(lib.instantiate().exports.run(21))"
    )
    options = {
        "cwd": tmp_path,
        "env": {**os.environ, "PYTHONPATH": str(installed)},
        "stdout": subprocess.PIPE,
    }
    processes = [subprocess.Popen([sys.executable, "-c", script], **options) for _ in range(4)]
    assert [process.communicate()[0] for process in processes] == [b"42\n"] * 4
    assert entries(tmp_path) == ["f0", "f1", "module"]


def test_the_command_comes_with_it(installed, root):
    command = [installed / "bin/ungoto", "run", root / "examples/hello.wat"]
    assert subprocess.check_output(command, env={**os.environ, "PYTHONPATH": str(installed)}).startswith(
        b"Hello"
    )
