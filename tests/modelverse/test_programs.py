"""Whole programs give the same on every engine."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from engines import ENGINES, MAIN_ENGINES, on_main_engines, run_program, without_calls
from random_programs import INPUT, random_program

HERE = Path(__file__).parent
OWN_PROGRAMS = sorted((HERE / "programs").glob("*.alc"))
SHARED_PROGRAMS = sorted((HERE.parents[2] / "shared/modelverse").glob("*.alc"))


def skip_if_long(path):
    if path.stem.startswith("bench_") and "LONG_PROGRAMS" not in os.environ:
        pytest.skip("LONG_PROGRAMS is not set")


def check(ungoto, path, engine, *flags):
    stdin, expected, errors = (
        sibling.read_bytes() if (sibling := path.with_suffix(suffix)).exists() else b""
        for suffix in (".in", ".out", ".err")
    )
    outcome = run_program(ungoto, path, engine, *flags, stdin=stdin, status=134 if errors else 0)
    assert outcome == (expected.decode().splitlines(), errors.decode().splitlines())


@pytest.mark.slow(quick_cases=48)
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("path", OWN_PROGRAMS + SHARED_PROGRAMS, ids=lambda path: path.stem)
def test_a_program_gives_its_output(ungoto, path, engine):
    if engine != "O2":
        skip_if_long(path)
    check(ungoto, path, engine)


@pytest.mark.slow(quick_cases=5)
@on_main_engines
@pytest.mark.parametrize("path", OWN_PROGRAMS + SHARED_PROGRAMS, ids=lambda path: path.stem)
def test_a_program_roots_what_it_uses(ungoto, path, engine):
    skip_if_long(path)
    check(ungoto, path, engine, "--gc-stress")


@pytest.mark.slow(quick_cases=5)
@pytest.mark.parametrize(
    ("stored", "before", "after"),
    [
        ("module.uir", "-O2", "O0"),
        ("module.uirb", "-O2", "O2"),
        ("module.uir", "-O0", "O2"),
        ("module.uirb", "--passes=", "O2"),
        ("module.uir", "--baseline", "O1"),
        ("module.uir", "--passes=fuse,params,globals,refine-checks", "O2"),
        ("module.uir", "--passes=fuse,simplify,params,unbox,sink,key-lists", "O2"),
        ("module.uir", "--passes=simplify,hoist-checks,sink,reads,hoist-reads,narrow-reads", "O2"),
    ],
)
@pytest.mark.parametrize("path", OWN_PROGRAMS, ids=lambda path: path.stem)
def test_a_program_survives_being_stored_as_ir(ungoto, tmp_path, path, stored, before, after):
    ungoto("compile", path.name, "-o", tmp_path / stored, before, cwd=path.parent)
    for suffix in (".in", ".out", ".err"):
        if path.with_suffix(suffix).exists():
            shutil.copy(path.with_suffix(suffix), (tmp_path / stored).with_suffix(suffix))
    check(ungoto, tmp_path / stored, after)


@pytest.mark.skipif(not shutil.which("pypy3"), reason="there is no PyPy")
@pytest.mark.parametrize("path", OWN_PROGRAMS, ids=lambda path: path.stem)
def test_a_program_runs_on_pypy(ungoto, path):
    check(ungoto, path, "O2", "--python", "pypy3")


@pytest.mark.slow(quick_cases=2)
@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_PROGRAMS", "30"))))
def test_engines_agree_on_a_random_program(executable, tmp_path, seed):
    path = tmp_path / "random.alc"
    path.write_text(random_program(seed), encoding="utf-8")
    flags = ["--trace"] if seed % 5 == 0 else []
    outcomes = {}
    for engine in [*MAIN_ENGINES, "O3"]:
        stress = ["--gc-stress"] if engine in ("baseline", "O1") else []
        command = [executable, "run", path, *ENGINES[engine], *flags, *stress]
        ended = subprocess.run(command, input=INPUT, capture_output=True, timeout=300)
        assert ended.returncode in (0, 134), ended.stderr
        outcomes[engine] = (ended.returncode, ended.stdout, without_calls(ended.stderr.decode()))
        assert outcomes[engine] == outcomes["graph"], engine
