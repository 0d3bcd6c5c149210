"""Version 1 of `.uir` and `.uirb` is still read. Both files are `counter.alc` at `-O2`, and never change."""

from pathlib import Path

import pytest

GOLDEN = Path(__file__).parent / "golden"


@pytest.mark.parametrize(("form", "other"), [("uir", "uirb"), ("uirb", "uir")])
def test_a_golden_file_runs_and_gives_the_other(ungoto, form, other):
    path = GOLDEN / f"version1.{form}"
    assert ungoto("run", path).stdout == ungoto("run", GOLDEN / "counter.alc", "--engine", "graph").stdout
    converted = ungoto("compile", path, "-O0", "-o-", "--emit", other).stdout
    assert converted == (GOLDEN / f"version1.{other}").read_bytes()
