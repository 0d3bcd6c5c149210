"""A lazy module keeps its functions' byte code beside its own."""

import os
import subprocess
import sys

import pytest

MODULE = """(module (memory 1)
  (func (export "one") (result i32) (i32.add (i32.load (i32.const 1)) (i32.const {})))
  (func (export "two") (result i32) (i32.const 2)))"""

# Prints the results, and how many functions were compiled.
USE = """
import module
compiled = []
module.compile = lambda *args, **options: compiled.append(1) or compile(*args, **options)
exports = module.instantiate().exports
print(*[exports[name]() for name in sys.argv[1:]], len(compiled))
"""


@pytest.fixture
def write(ungoto, wat, tmp_path):
    return lambda number: ungoto(
        "compile", wat(MODULE.format(number)), "-o", tmp_path / "module.py", "--lazy"
    )


@pytest.fixture
def start(write, tmp_path):
    write(1)

    def run(*names, prelude="", **variables):
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        command = [sys.executable, "-c", f"import sys\n{prelude}{USE}", *names]
        return subprocess.check_output(command, cwd=tmp_path, env={**env, **variables}, text=True).strip()

    return run


def kept_in(folder):
    return list(folder.rglob("module.*functions"))


def test_a_later_start_compiles_only_what_is_new(start):
    assert [start("one"), start("one", "two"), start("two", "one")] == ["1 1", "1 2 1", "2 1 0"]


def test_a_python_without_ctypes_has_its_own(start):
    prelude = "sys.modules['ctypes'] = None"
    start("one")
    start("one", prelude=prelude)
    assert [start("one"), start("one", prelude=prelude)] == ["1 0", "1 0"]


def test_a_stale_function_is_never_run(start, write):
    start("one")
    write(1000)
    assert [start("one"), start("one")] == ["1000 1", "1000 0"]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-3], lambda data: data[:-9] + b"\x7f" + data[-8:], bytes.lower]
)
def test_a_damaged_file_is_never_run_and_mends(start, tmp_path, damage):
    start("one", "two")
    (path,) = kept_in(tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    assert start("one", "two") in ("1 2 1", "1 2 2")
    start("one", "two")
    assert start("one", "two") == "1 2 0"


def test_pythons_own_settings_say_where_and_whether_to_write(start, tmp_path):
    start("one", PYTHONDONTWRITEBYTECODE="1")
    assert not kept_in(tmp_path)
    start("one", PYTHONPYCACHEPREFIX=str(tmp_path / "elsewhere"))
    assert kept_in(tmp_path) == kept_in(tmp_path / "elsewhere") != []


def test_a_folder_that_cannot_be_written_is_no_error(start, tmp_path):
    (tmp_path / "__pycache__").write_text("no folder")
    assert [start("one"), start("one")] == ["1 1", "1 1"]
