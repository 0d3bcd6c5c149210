"""Generated code gives the same results where `ctypes` is missing or forbidden."""

import subprocess
import sys

import pytest

MODULE = """(module (memory 1)
  (func (export "run") (param $p i32) (result i64)
    (drop (memory.grow (i32.const 1)))
    (i32.store offset=3 (local.get $p) (i32.const -2))
    (i64.load offset=1 (local.get $p))))"""

USE = """
import module
run = module.instantiate().exports.run
assert run(70001) == 0xFFFFFFFE0000
try:
    run(-1)
except module.Trap as trap:
    print(trap)
"""

HOOK = """
def refuse(event, arguments):
    if event.startswith("ctypes."):
        raise RuntimeError(event)
sys.addaudithook(refuse)
"""


@pytest.mark.parametrize("loading", ["--eager", "--lazy"])
@pytest.mark.parametrize("prelude", ["", "sys.modules['ctypes'] = None", HOOK])
def test_unaligned_access_and_bounds(ungoto, wat, tmp_path, prelude, loading):
    ungoto("compile", wat(MODULE), "-o", tmp_path / "module.py", loading)
    printed = subprocess.check_output(
        [sys.executable, "-c", f"import sys\n{prelude}{USE}"], cwd=tmp_path, text=True
    )
    assert printed == "out of bounds memory access\n"
