"""The file is laid out again: it shrinks and grows, and all that it holds beside code is still found."""

import re
import struct

import pytest
from pe import CERTIFICATES, CLI, Pe

SOURCE = """using System; using System.IO; using System.Reflection;
class Laid {
    static readonly long[] Table = { 1L << 40, 2, 3, 5, 7, 11, 13 };
    FILLER
    static void Main() {
        var resource = new StreamReader(typeof(Laid).Assembly.GetManifestResourceStream("note.txt"));
        Console.Write(resource.ReadToEnd() + string.Join(",", Table));
        Console.Write(MethodBase.GetCurrentMethod().MetadataToken);
        Console.Write(100);
    }
}
"""
# Enough that goes for the later sections to move in memory.
FILLER = "".join(
    f"static int F{index}(int n) {{ {'n = (n | 0) * 1; ' * 300} return n + {index}; }}\n"
    for index in range(9)
)


@pytest.fixture(scope="module", params=["mcs anycpu", "mcs x64", "csc anycpu", "csc x64"])
def built(request, tmp_path_factory):
    """A runtime, and an assembly for it."""
    compiler, platform = request.param.split()
    runtime = request.getfixturevalue("mono" if compiler == "mcs" else "dotnet")
    if request.param == "csc x64" and "-x64" not in runtime.call("--info"):
        pytest.skip("this .NET does not run x64 assemblies")
    folder = tmp_path_factory.mktemp("laid")
    (folder / "note.txt").write_text("a note")
    (folder / "Laid.cs").write_text(SOURCE.replace("FILLER", FILLER))
    flags = [f"-platform:{platform}", f"-resource:{folder}/note.txt,note.txt"]
    return runtime, runtime.build(folder / "Laid.cs", folder, *flags)


def assert_same_content(old, new):
    assert new.imported_by_stub() == old.imported_by_stub()
    assert new.win32_resources() == old.win32_resources() != []
    data = struct.pack("<3q", 1 << 40, 2, 3)
    assert new.memory.index(data) % 8 == old.memory.index(data) % 8


@pytest.mark.slow(quick_cases=1)
def test_what_is_saved_leaves_the_file(optimize, built):
    runtime, path = built
    out, stats = optimize(path, "-Os")
    old, new = Pe(path.read_bytes()), Pe(out.read_bytes())
    assert stats["file bytes"].startswith(f"{len(old.file)} -> {len(new.file)} ")
    assert len(new.memory) < len(old.memory)
    assert_same_content(old, new)
    assert runtime.run(out) == runtime.run(path)


def test_an_edit_may_grow_the_file(ungoto, built, tmp_path):
    runtime, path = built
    text = ungoto("compile", path, "-o", "-", "--emit", "uir").stdout.decode()
    edited = re.sub(r".*Write 100\n", lambda call: call[0].replace("Write 100", "Write 77777") * 4000, text)
    out = tmp_path / path.name
    ungoto("compile", "-", "-o", out, "-Os", stdin=edited.encode())
    old, new = Pe(path.read_bytes()), Pe(out.read_bytes())
    assert len(new.memory) > len(old.memory)
    assert_same_content(old, new)
    assert runtime.run(out) == runtime.run(path).removesuffix("100") + "77777" * 4000


def with_directory(image, index, address, size):
    changed = bytearray(image)
    struct.pack_into("<II", changed, Pe(image).directories + 8 * index, address, size)
    return bytes(changed)


def test_certificates_go_and_other_trailing_bytes_stay(ungoto, squares_exe):
    image = squares_exe.read_bytes()
    signed = with_directory(image, CERTIFICATES, len(image) + 8, 16) + b"trailing" + bytes(16)
    ended = ungoto("compile", "-", "-o", "-", "--emit", "dll", stdin=signed)
    assert b"warning: the Authenticode signature was removed" in ended.stderr
    assert (Pe(ended.stdout).directory(CERTIFICATES), Pe(ended.stdout).overlay) == ((0, 0), b"trailing")


def test_a_file_that_can_not_be_laid_out_again_is_refused(ungoto, squares_exe):
    image = squares_exe.read_bytes()
    header, header_size = Pe(image).directory(CLI)
    exports, imported_addresses = 0, 12
    for index, cause in [
        (exports, b"a directory for native code"),
        (imported_addresses, b"overlaps its code"),
    ]:
        odd = with_directory(image, index, header + header_size + 1, 8)
        ended = ungoto("compile", "-", "-o", "-", "--emit", "dll", stdin=odd, status=1)
        assert cause in ended.stderr and not ended.stdout
        assert ungoto("compile", "-", "-o", "-", "--emit", "dll", "--opt-limit=0", stdin=odd).stdout == odd
