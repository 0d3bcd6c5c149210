"""Version 1 of `.uir` and `.uirb` is still read for CIL. Both files are `squares.cs`, and never change."""

import shutil
import subprocess
from pathlib import Path

import pytest

GOLDEN = Path(__file__).parent / "golden"


@pytest.mark.parametrize(("form", "other"), [("uir", "uirb"), ("uirb", "uir")])
def test_a_golden_file_gives_the_other_and_runs(ungoto, tmp_path, form, other):
    path = GOLDEN / f"cil-version1.{form}"
    converted = ungoto("compile", path, "-O0", "-o-", "--emit", other).stdout
    assert converted == (GOLDEN / f"cil-version1.{other}").read_bytes()
    ungoto("compile", path, "-o", tmp_path / "squares.exe")
    if not shutil.which("mono"):
        pytest.skip("there is no Mono")
    assert subprocess.check_output(["mono", tmp_path / "squares.exe"]).split() == [b"0", b"zero", b"0"]
