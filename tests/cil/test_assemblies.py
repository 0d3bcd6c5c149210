"""Optimized programs print what they did, and stay verifiable. Mono and .NET are the oracles."""

import os
import subprocess

import pytest
import random_csharp
from runtimes import PROGRAMS, sizes

LEVELS = ["-O0", "-O1", "-O2", "-Oz"]
# More, as in `CIL_SEEDS=200`, make a longer suite.
SEEDS = range(int(os.environ.get("CIL_SEEDS", "3")))


def compare_on_mono(mono, optimize, path, levels, engines=None):
    engines = engines or [mono.run]
    expected, unverifiable = [run(path) for run in engines], mono.unverifiable(path)
    assert all(expected)
    for level in levels:
        out, stats = optimize(path, level)
        assert [run(out) for run in engines] == expected, level
        assert mono.unverifiable(out) <= unverifiable, level
        assert int(stats["rewritten"]) > 0 or level == "-O0"


def compare_on_dotnet(dotnet, optimize, source, folder):
    """Gives the sizes of the debug build, at `-Os`."""
    for flag, options in [("-optimize+", ["--reference", dotnet.references]), ("-debug:portable", ["-Os"])]:
        path = dotnet.build(source, folder, flag)
        out, stats = optimize(path, *options)
        assert dotnet.run(out) == dotnet.run(path), flag
    return sizes(stats)


@pytest.fixture
def random_source(seed, tmp_path):
    (tmp_path / "random.cs").write_text(random_csharp.program(seed))
    return tmp_path / "random.cs"


@pytest.mark.slow(quick_cases=2)
@pytest.mark.parametrize("source", PROGRAMS, ids=lambda path: path.stem)
def test_programs_on_mono(mono, optimize, source, tmp_path):
    compare_on_mono(mono, optimize, mono.build(source, tmp_path), LEVELS)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs_on_mono(mono, optimize, random_source, tmp_path):
    path = mono.build(random_source, tmp_path)
    compare_on_mono(mono, optimize, path, ["-O0"])
    compare_on_mono(mono, optimize, path, ["-O2", "-Os"], [mono.run, mono.interpret])


@pytest.mark.slow(quick_cases=1)
@pytest.mark.parametrize(
    "source", [it for it in PROGRAMS if it.stem != "Libraries"], ids=lambda path: path.stem
)
def test_programs_on_dotnet(dotnet, optimize, source, tmp_path):
    before, after = compare_on_dotnet(dotnet, optimize, source, tmp_path)
    assert after < before


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS[::3])
def test_random_programs_on_dotnet(dotnet, optimize, random_source, tmp_path):
    before, after = compare_on_dotnet(dotnet, optimize, random_source, tmp_path)
    assert after < 0.9 * before


def test_roslyn_output_stays_verifiable(mono, dotnet, optimize, tmp_path):
    source = next(path for path in PROGRAMS if path.stem == "Hazards")
    path = mono.build(source, tmp_path, "-optimize+", compiler=dotnet.compiler_for(mono))
    compare_on_mono(mono, optimize, path, ["-O2"])


def test_shared_programs(mono, optimize, shared, tmp_path):
    for source in sorted((shared / "cil").glob("*.cs")):
        compare_on_mono(mono, optimize, mono.build(source, tmp_path), LEVELS)


def test_shared_programs_on_dotnet(dotnet, optimize, shared, tmp_path):
    found = [
        compare_on_dotnet(dotnet, optimize, path, tmp_path) for path in sorted((shared / "cil").glob("*.cs"))
    ]
    before, after = map(sum, zip(*found, strict=True))
    assert after <= 0.85 * before


@pytest.fixture(scope="module")
def optimized_mono(mono, optimize, tmp_path_factory):
    """A folder with Mono's compiler and two of its libraries, optimized."""
    folder = tmp_path_factory.mktemp("mono")
    for name in ("mcs.exe", "System.Xml.dll", "System.Core.dll"):
        out, stats = optimize(mono.libraries / name, into=folder)
        assert int(stats["through SSA and back"].split()[0]) >= 0.95 * int(stats["methods"])
        assert mono.unverifiable(out) <= mono.unverifiable(mono.libraries / name)
    return folder


def test_a_release_build_shrinks(mono, optimize, tmp_path):
    path = mono.libraries / "System.Core.dll"
    out, stats = optimize(path, "-Os", into=tmp_path)
    assert sizes(stats)[1] < 0.95 * sizes(stats)[0]
    assert out.stat().st_size < path.stat().st_size


@pytest.mark.slow
def test_the_optimized_compiler_compiles(mono, optimized_mono, root, tmp_path):
    compiler = ("mono", optimized_mono / "mcs.exe")
    for source in [*PROGRAMS, *(root.parent / "shared/cil").glob("*.cs")]:
        expected = mono.run(mono.build(source, tmp_path))
        assert mono.run(mono.build(source, tmp_path, compiler=compiler)) == expected


def test_the_optimized_libraries_serve(mono, optimized_mono, tmp_path):
    path = mono.build(next(path for path in PROGRAMS if path.stem == "Libraries"), tmp_path)
    env = os.environ | {"MONO_PATH": str(optimized_mono)}
    ended = subprocess.run(["mono", path], capture_output=True, text=True, env=env, check=True)
    assert ended.stdout == mono.run(path)
    assert ended.stderr.split() == [
        str(optimized_mono / name) for name in ("System.Xml.dll", "System.Core.dll")
    ]


@pytest.fixture(scope="module")
def passes(mono, optimize, tmp_path_factory):
    source = next(path for path in PROGRAMS if path.stem == "Passes")
    return optimize(mono.build(source, tmp_path_factory.mktemp("passes"), "-debug"), "-Os")[0]


@pytest.mark.parametrize(
    ("method", "opcodes"),
    [
        ("Registers", "ldarg.0 ldc.i4.1 add ret"),
        ("Fields", "ldarg.0 ret"),
        ("Boxes", "ldarg.0 ret"),
        ("Inlined", "ldarg.0 ldfld ret"),
        ("Checked", "ldarg.0 callvirt ret"),
        ("Unchecked", "ldarg.0 ldfld ldc.i4.7 add ret"),
    ],
)
def test_what_the_passes_leave(mono, passes, method, opcodes):
    assert mono.listing(passes, f"Passes::{method}") == opcodes.split()


def test_switches_become_bit_tests_and_tables(mono, passes):
    assert "shl" in mono.listing(passes, "Passes::Vowel")
    assert "switch" in mono.listing(passes, "Passes::Table")
