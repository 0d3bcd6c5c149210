"""A portable PDB is rewritten, so that traces keep their lines. Any other is detached, with the reason."""

import os
import random
import shutil
from pathlib import Path

import pytest
import random_traces
from pe import Pe
from runtimes import output

SOURCES = Path(__file__).parent / "symbols"
# Eight random methods for each.
SEEDS = int(os.environ.get("CIL_SEEDS", "3"))
CODE_VIEW, EMBEDDED = 2, 17
BUILDS = {
    "release": ["-optimize+", "-debug:portable"],
    "debug": ["-debug:portable", "-embed"],
    "embedded": ["-optimize+", "-debug:embedded"],
}


@pytest.fixture(scope="module")
def random_cases(tmp_path_factory):
    path = tmp_path_factory.mktemp("cases") / "Random.cs"
    path.write_text(random_traces.cases(0, 8 * SEEDS))
    return path


@pytest.fixture(scope="module")
def builds(dotnet, random_cases, tmp_path_factory):
    return {
        name: dotnet.build(SOURCES / "Traces.cs", tmp_path_factory.mktemp(name), random_cases, *flags)
        for name, flags in BUILDS.items()
    }


@pytest.fixture
def release(builds, tmp_path):
    """A copy that may be changed."""
    shutil.copy(builds["release"].with_suffix(".pdb"), tmp_path)
    return Path(shutil.copy(builds["release"], tmp_path))


@pytest.fixture(scope="module")
def dump(dotnet, tmp_path_factory):
    program = dotnet.build(SOURCES / "Dump.cs", tmp_path_factory.mktemp("dump"))
    return lambda assembly: dotnet.run(program, assembly)


@pytest.fixture(scope="module")
def trace(dotnet):
    """Runs on the JIT's first tier alone. The second moves code between lines, whatever the PDB says."""
    return lambda assembly: dotnet.run(assembly, DOTNET_TC_CallCounting="0")


def assert_lines_are_kept(before, after):
    """Wherever the runtime showed the right line for the input, it does for the output."""
    before, after = ([line.split() for line in text.splitlines()] for text in (before, after))
    assert [row[:2] for row in after] == [row[:2] for row in before]
    right = [(old, new) for old, new in zip(before, after) if old[1] == old[2]]
    assert len(right) > 0.8 * len(before)
    assert [(old, new) for old, new in right if old != new] == []


def has_no_lines(text):
    return {tuple(line.split()[2:]) for line in text.splitlines()} == {("0", "none")}


@pytest.mark.slow
@pytest.mark.parametrize("build", BUILDS)
def test_lines_on_dotnet(trace, optimize, builds, dump, build, tmp_path):
    path = builds[build]
    before = trace(path)
    for level in ("-O2", "-Os"):
        out, stats = optimize(path, level, into=tmp_path / level)
        assert int(stats["rewritten"]) > 4 * SEEDS
        assert_lines_are_kept(before, trace(out))
        assert out.with_suffix(".pdb").exists() == (build != "embedded")
    assert dump(out) == dump(path)
    assert out.stat().st_size <= path.stat().st_size


@pytest.mark.slow(quick_cases=1)
@pytest.mark.parametrize("build", ["debug", "release"])
def test_lines_on_mono(mono, dotnet, optimize, random_cases, build, tmp_path):
    references = [f"-r:{mono.libraries}/{name}.dll" for name in ("mscorlib", "System.Core")]
    compiler = (dotnet.host, dotnet.compiler, *references)
    path = mono.build(SOURCES / "Traces.cs", tmp_path, random_cases, *BUILDS[build], compiler=compiler)
    out, _ = optimize(path)
    for engine in ("--interpreter", "-O=-branch"):
        assert_lines_are_kept(*(output("mono", "--debug", engine, it) for it in (path, out)))


def test_the_pdb_follows_the_name_of_the_output(ungoto, trace, release, tmp_path):
    before = trace(release)
    (tmp_path / "out").mkdir()
    assert ungoto("compile", release, "-o", tmp_path / "out/New.dll").stderr == b""
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"New.dll", "New.pdb"}
    assert_lines_are_kept(before, trace(tmp_path / "out/New.dll"))


def test_in_place_and_twice(ungoto, trace, release):
    before = trace(release)
    for level in ("-O0", "-O2"):
        assert ungoto("compile", release, "-o", release, level).stderr == b""
    assert_lines_are_kept(before, trace(release))


def test_any_number_of_threads_gives_the_same_files(optimize, release):
    outputs = (optimize(release, f"-j{jobs}")[0] for jobs in (1, 5))
    assert len({(out.read_bytes(), out.with_suffix(".pdb").read_bytes()) for out in outputs}) == 1


def test_the_pdb_of_an_unchanged_assembly_is_copied(optimize, release):
    out, _ = optimize(release, "--opt-limit=0")
    assert out.with_suffix(".pdb").read_bytes() == release.with_suffix(".pdb").read_bytes()


def test_a_pdb_of_the_f_sharp_compiler_is_kept(ungoto, dotnet):
    path = dotnet.compiler.parents[2] / "FSharp/FSharp.Build.dll"
    ended = ungoto("compile", path, "-o", "-", "--emit", "dll", "--opt-limit=200")
    assert b"PDB" not in ended.stderr
    assert Pe(ended.stdout).debug_entries()[EMBEDDED] != Pe(path.read_bytes()).debug_entries()[EMBEDDED]


def test_ir_keeps_lines_only_with_positions(ungoto, trace, builds, tmp_path):
    path, out = builds["embedded"], tmp_path / "Traces.dll"
    ungoto("compile", "-", "-o", out, stdin=ungoto("compile", path, "-o", "-", "--emit", "uirb", "-g").stdout)
    assert_lines_are_kept(trace(path), trace(out))
    ungoto("compile", "-", "-o", out, stdin=ungoto("compile", path, "-o", "-", "--emit", "uirb").stdout)
    assert has_no_lines("\n".join(line for line in trace(out).splitlines() if line.startswith("Moved")))


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("missing", "`Traces.pdb` was not at hand"),
        ("stale", "it is that of another build"),
        ("cut", "it is damaged: "),
        ("windows", "it is not a portable one"),
    ],
)
def test_a_pdb_that_can_not_be_used_is_detached(ungoto, builds, release, fault, reason, tmp_path):
    pdb = release.with_suffix(".pdb")
    if fault == "missing":
        pdb.unlink()
    elif fault == "stale":
        shutil.copy(builds["debug"].with_suffix(".pdb"), pdb)
    elif fault == "cut":
        pdb.write_bytes(pdb.read_bytes()[:300])
    else:
        release.write_bytes(release.read_bytes().replace(b"\x00\x01MP\x02\0\0\0", b"\0\0\0\0\x02\0\0\0"))

    out = tmp_path / "Out.dll"
    warning = ungoto("compile", release, "-o", out).stderr.decode()
    assert warning.startswith("warning: the PDB was detached") and reason in warning
    assert CODE_VIEW not in Pe(out.read_bytes()).debug_entries()
    assert not out.with_suffix(".pdb").exists()


def test_a_damaged_embedded_pdb_is_detached(ungoto, builds):
    image = builds["embedded"].read_bytes().replace(b"MPDB", b"MPDX")
    ended = ungoto("compile", "-", "-o", "-", "--emit", "dll", stdin=image)
    assert b"it can't be decompressed" in ended.stderr
    assert EMBEDDED not in Pe(ended.stdout).debug_entries()


def test_the_pdb_of_the_input_is_not_replaced_by_that_of_another_file(ungoto, release):
    old = release.with_suffix(".pdb").read_bytes()
    assert b"is not replaced" in ungoto("compile", release, "-o", release.with_suffix(".exe")).stderr
    assert release.with_suffix(".pdb").read_bytes() == old


def test_neither_file_is_replaced_if_one_can_not_be(ungoto, release):
    old = release.with_suffix(".pdb").read_bytes()
    release.chmod(0o444)
    assert b"it is read-only" in ungoto("compile", release, "-o", release, status=1).stderr
    assert release.with_suffix(".pdb").read_bytes() == old
    assert not list(release.parent.glob(".ungoto-*"))


@pytest.mark.slow
def test_damage_to_a_pdb_never_stops_the_work(ungoto, dotnet, root, tmp_path):
    path = dotnet.build(root / "tests/squares.cs", tmp_path, "-debug:portable")
    sound = path.with_suffix(".pdb").read_bytes()
    rng = random.Random(0)
    warnings = set()
    for _ in range(40 * SEEDS):
        damaged = bytearray(sound)
        # The headers and the tables are first, and the lines are last.
        for _ in range(2):
            damaged[rng.randrange(-400, 500)] = rng.choice([0, 1, 0x7F, 0xC0, 0xFF, rng.randrange(256)])
        path.with_suffix(".pdb").write_bytes(damaged)
        warnings.add(ungoto("compile", path, "-o", tmp_path / "out.dll", "-O0").stderr)
    assert b"" in warnings and any(b"it is damaged" in warning for warning in warnings)
