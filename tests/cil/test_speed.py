"""What the passes for speed remove, and what references allow."""

import os
import re
import shutil
from pathlib import Path

import pytest
import random_csharp
from runtimes import PROGRAMS, output

LIBRARY = """
public sealed class Meter {
    public int Total;
    public int Read() { return VERSION; }
    internal int Hidden = 5;
    public int Secret() { return Hidden + Total; }
}
public static class Texts { public static string Greet<T>(T name) { return "hello " + name; } }
"""
USER = """
static class User {
    static int Read(Meter meter) { return meter.Read(); }
    static int Secret(Meter meter) { return meter.Secret(); }
    static int Local(int n) { return new Meter { Total = n }.Secret(); }
    static string Greet() { return Texts.Greet(7); }
    static void Main() {
        System.Console.WriteLine(Read(new Meter()) + " " + Secret(new Meter()) + Local(2) + Greet());
    }
}
"""


def hot_calls(mono, path, method):
    """The names of what a method calls or makes, but for `Enumerable`'s operators that report a failure."""
    before = output("monodis", path).split(f"// end of method {method}\n")[0]
    code = re.sub(r".*Enumerable::.*\n.*pop *\n.*ldnull *\n.*throw", "", before.rsplit(".method", 1)[1])
    return re.findall(r"IL_\w+: +(?:call|callvirt|newobj) .*?::'?([\w.]+)", code) + re.findall(
        r" (box) ", code
    )


@pytest.fixture(scope="module", params=["mcs", "roslyn"])
def speed(request, mono, optimize, tmp_path_factory):
    source = next(path for path in PROGRAMS if path.stem == "Speed")
    compiler = ("mcs",) if request.param == "mcs" else request.getfixturevalue("dotnet").compiler_for(mono)
    return optimize(mono.build(source, tmp_path_factory.mktemp("speed"), "-optimize+", compiler=compiler))[0]


@pytest.mark.parametrize(
    "method", ["Structs", "Floats", "Objects", "Boxes", "Unboxed", "Closures", "InTry", "Recursive"]
)
def test_no_call_and_no_allocation_is_left(mono, speed, method):
    assert hot_calls(mono, speed, f"Speed::{method}") == []


def test_queries_become_loops(mono, speed):
    for method in ("Query", "OverList"):
        assert not {"Where", "Select", "Count", "Sum", "Invoke", "MoveNext"} & set(
            hot_calls(mono, speed, f"Speed::{method}")
        )


def test_a_caught_throw_becomes_a_jump(mono, speed):
    assert "throw" not in mono.listing(speed, "Speed::Caught")


def test_newer_features_keep_their_meaning(dotnet, optimize, tmp_path):
    path = dotnet.build(Path(__file__).with_name("Modern.cs"), tmp_path, "-optimize+")
    expected = dotnet.run(path)
    for flags in (["-O2"], ["-O3", "--reference", dotnet.references]):
        assert dotnet.run(optimize(path, *flags)[0]) == expected


@pytest.mark.slow
def test_random_programs_give_each_pass_work(mono, ungoto, root, tmp_path):
    (tmp_path / "random.cs").write_text(random_csharp.program(0))
    path = mono.build(tmp_path / "random.cs", tmp_path, "-optimize+")
    documented = re.findall(r"^\| `([a-z-]+)` \|", (root / "docs/cil-speed.md").read_text(), re.MULTILINE)
    assert len(documented) > 10

    page = ungoto("explain", path, "-o", "-").stdout.decode()
    busy = re.findall(r'"changes":[1-9][^{}]*"step":"([a-z-]+)"', page)
    assert set(documented) - set(busy) == set()


def test_the_number_of_threads_changes_no_byte(mono, optimize, tmp_path):
    path = mono.build(next(path for path in PROGRAMS if path.stem == "Speed"), tmp_path)
    outputs = {optimize(path, "-j", jobs, "--reference", mono.libraries)[0].read_bytes() for jobs in "138"}
    assert len(outputs) == 1


@pytest.fixture
def user(mono, tmp_path):
    build_library(tmp_path, 1)
    (tmp_path / "User.cs").write_text(USER)
    return mono.build(tmp_path / "User.cs", tmp_path, f"-r:{tmp_path / 'Library.dll'}")


def build_library(folder, version):
    (folder / "Library.cs").write_text(LIBRARY.replace("VERSION", str(version)))
    output("mcs", "-target:library", folder / "Library.cs")


def test_a_reference_may_still_be_replaced(mono, optimize, user):
    out, _ = optimize(user, "--reference", user.parent, "--reference", mono.libraries)
    build_library(out.parent, 2)
    assert mono.run(out) == "2 57hello 7\n"


def test_what_ships_with_it_is_inlined_as_far_as_access_allows(mono, optimize, user):
    out, _ = optimize(user, "--ships-with", user.parent / "Library.dll", "--reference", mono.libraries)
    shutil.copy(user.parent / "Library.dll", out.parent)
    assert mono.run(out) == mono.run(user)
    assert not mono.unverifiable(out)
    left = {name: hot_calls(mono, out, f"User::{name}") for name in ("Read", "Secret", "Local", "Greet")}
    assert left == {"Read": [], "Secret": ["Secret"], "Local": [], "Greet": ["Concat", "box"]}


def test_a_bad_reference_is_named(ungoto, user, tmp_path):
    out = tmp_path / "out.exe"
    (tmp_path / "Library.dll").write_bytes(b"MZ" + bytes(100))
    for path, cause in [("missing.dll", b"can't be read"), ("Library.dll", b"error")]:
        ended = ungoto("compile", user, "-o", out, "--reference", tmp_path / path, status=1)
        assert path.encode() in ended.stderr
        assert cause in ended.stderr
        assert not out.exists()


@pytest.mark.parametrize("level", ["-O2", "-Os"])
def test_an_edited_callee_is_not_inlined_from_the_image(mono, ungoto, tmp_path, level):
    source = tmp_path / "Edited.cs"
    source.write_text(
        "class C { static int Get() { return 100; } static void Main() { System.Console.Write(Get()); } }"
    )
    ungoto("compile", mono.build(source, tmp_path), "-O0", "-o", tmp_path / "Edited.uir")
    edited = (tmp_path / "Edited.uir").read_text().replace("return 100", "return 77")
    ungoto("compile", "-", "-o", tmp_path / "out.exe", level, stdin=edited.encode())
    assert mono.run(tmp_path / "out.exe") == "77"


@pytest.mark.skipif("FLAME" not in os.environ, reason="FLAME does not name a checkout of Flame")
def test_flames_programs(mono, optimize, tmp_path):
    gone = {
        "linq-select": {"Select", "MoveNext"},
        "linq-toarray": {"Select"},
        "linq-where": {"Where", "MoveNext"},
        "lambda": {"Apply", "Invoke", ".ctor"},
        "scalarrepl": {"AddByVal", ".ctor", "get_X"},
        "partial-scalarrepl": {"Escape"},
    }
    sources = sorted(Path(os.environ["FLAME"], "tool-tests/ILOpt").glob("*.cs"))
    for source in sources:
        path = mono.build(source, tmp_path, "-optimize+")
        out, _ = optimize(path)
        assert mono.unverifiable(out) <= mono.unverifiable(path)
        for arguments in re.findall(r"^//! run(.*)", source.read_text(), re.MULTILINE):
            arguments = arguments.strip().removeprefix(":").split(":")[0].split()
            assert output("mono", out, *arguments) == output("mono", path, *arguments), source.name

    for name, calls in gone.items():
        owner = "IntroToLINQ" if name.startswith("linq") else "Program"
        method = "Accumulate" if name.startswith("partial") else "Main"
        assert not calls & set(hot_calls(mono, tmp_path / f"out/{name}.exe", f"{owner}::{method}")), name
    recursive = hot_calls(mono, tmp_path / "out/factorial-recursive.exe", "Program::FactorialRecursive")
    assert set(recursive) == {"WriteLine"}
