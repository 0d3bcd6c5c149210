"""The file around the code: what stays, what is refused, and the assembly as IR."""

import random
import re
import struct
import subprocess

import pytest
from runtimes import PROGRAMS, sizes


class Headers:
    """Offsets into a PE32 file."""

    def __init__(self, image):
        self.image = image
        self.optional = self.word(0x3C) + 24
        self.cli = self.offset(self.word(self.optional + 96 + 14 * 8))
        self.metadata = self.offset(self.word(self.cli + 8))

    def word(self, offset):
        return struct.unpack_from("<I", self.image, offset)[0]

    def offset(self, address):
        """Within the first section."""
        return address - self.word(self.optional + 224 + 12) + self.word(self.optional + 224 + 20)


@pytest.fixture(scope="module")
def image(root):
    """An assembly that needs no compiler."""
    text = (root / "tests/golden/cil-version1.uir").read_text()
    return bytes.fromhex("".join(re.findall(r"^ *image (\w+)$", text, re.MULTILINE)))


@pytest.fixture(scope="module")
def hazards(mono, tmp_path_factory):
    return mono.build(
        next(path for path in PROGRAMS if path.stem == "Hazards"), tmp_path_factory.mktemp("hazards")
    )


@pytest.fixture
def attempt(ungoto, tmp_path):
    """Compiles bytes, and gives the messages. An error must leave no output."""

    def run(data, *flags, status=0):
        (tmp_path / "in.dll").write_bytes(data)
        ended = ungoto("compile", tmp_path / "in.dll", "-o", tmp_path / "out.dll", *flags, status=status)
        assert (tmp_path / "out.dll").exists() == (status == 0)
        return ended.stderr.decode()

    return run


def patched(image, offset, data):
    return image[:offset] + data + image[offset + len(data) :]


def test_no_method_grows_where_size_counts(mono, optimize, hazards):
    out, stats = optimize(hazards, "-Os")
    assert out.stat().st_size <= hazards.stat().st_size
    before, after = mono.code_sizes(hazards), mono.code_sizes(out)
    assert all(one[1] >= other[1] for one, other in zip(before, after, strict=True))
    assert sizes(stats) == [sum(size for _, size in found) for found in (before, after)]


def test_any_number_of_threads_gives_the_same_bytes(optimize, hazards):
    assert len({optimize(hazards, f"-j{jobs}")[0].read_bytes() for jobs in (1, 2, 7)}) == 1


def test_stats_count_each_method_once(mono, optimize, tmp_path):
    (tmp_path / "Kept.cs").write_text("""using System.Runtime.CompilerServices;
        class Kept {
            [MethodImpl(MethodImplOptions.NoOptimization)] static int Slow(int n) { int m = n; return m; }
            static int Plain(int n) { int m = n; return m; }
            static void Main() {}
        }""")
    stats = optimize(mono.build(tmp_path / "Kept.cs", tmp_path))[1]
    assert (stats["methods"], stats["rewritten"], stats["kept, is marked NoOptimization"]) == ("4", "1", "1")
    assert stats["kept, would be no smaller"] == "2"


def test_a_method_that_can_not_be_handled_keeps_its_bytes(mono, attempt, tmp_path):
    (tmp_path / "Jump.cs").write_text("class Jump { static void Other() {} static void Main() { Other(); } }")
    image = mono.build(tmp_path / "Jump.cs", tmp_path).read_bytes()
    call = b"\x28\x02\x00\x00\x06\x2a"
    image = image.replace(call, b"\x27" + call[1:])
    assert "kept, unsupported: `jmp`: 1" in attempt(image, "--stats")
    assert (tmp_path / "out.dll").read_bytes() == image


def test_native_code_is_refused(attempt, image):
    cli = Headers(image).cli
    assert "mixed-mode" in attempt(patched(image, cli + 16, b"\0"), status=1)
    assert "ReadyToRun" in attempt(patched(image, cli + 64, b"\1"), status=1)
    directory = Headers(image).optional + 96 + 14 * 8
    assert "not a .NET assembly" in attempt(patched(image, directory, bytes(8)), status=1)


def test_the_sdk_s_own_images_are_refused(dotnet, attempt):
    assert "ReadyToRun" in attempt(dotnet.compiler.read_bytes(), status=1)


def test_a_checksum_is_brought_up_to_date(attempt, image, tmp_path):
    field = Headers(image).optional + 64
    attempt(patched(image, field, b"\1"))
    out = (tmp_path / "out.dll").read_bytes()
    words = struct.unpack(f"<{len(out) // 2}H", patched(out, field, bytes(4)))
    assert Headers(out).word(field) == (sum(words) - 1) % 0xFFFF + 1 + len(out)


def test_a_truncated_assembly_is_an_error(attempt, image):
    for length in [1, 2, 63, *range(64, len(image), 97), len(image) - 1]:
        assert re.match(r"error: .+\n --> .*in\.dll, offset 0x", attempt(image[:length], status=1)), length


def test_damage_is_named_with_its_offset(attempt, image):
    headers = Headers(image)
    code = image.index(b"\x2a", headers.cli + 72)
    for offset, data, cause in [(headers.metadata, b"X", "BSJB"), (code, b"\xa6", "opcode 0xa6")]:
        message = attempt(patched(image, offset, data), status=1)
        assert cause in message
        assert f"offset {offset:#x}" in message


def test_damage_in_the_image_of_stored_ir_is_an_error(ungoto, root, image):
    text = (root / "tests/golden/cil-version1.uir").read_text()
    damaged = patched(image, image.index(b"\x2a", Headers(image).cli + 72), b"\xa6")
    text = re.sub(r"(^ *image \w+\n)+", f"image {damaged.hex()}\n", text, flags=re.MULTILINE)
    assert b"of the image: the opcode 0xa6" in ungoto("check", "-", stdin=text.encode(), status=1).stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("%x = alloca-argument type=f64 %0", "does not have the variable's type"),
        ("%x = alloca-argument type=u8 %0", "does not have its method's signature"),
        ("%x = as type=any %0", "nothing else does"),
        ("%x = capture type=object undefined any", "what a guard catches"),
        ("%x = eqz f64[0x0]", "takes an `i32`"),
    ],
)
def test_ill_typed_ir_is_an_error(ungoto, root, line, cause):
    text = (root / "tests/golden/cil-version1.uir").read_text()
    edited = re.sub(
        r"^func .*\(%0: i32.*\n", lambda start: f"{start[0]}    {line}\n", text, flags=re.MULTILINE
    )
    assert cause.encode() in ungoto("check", "-", stdin=edited.encode(), status=1).stderr


def test_random_damage_is_refused_or_compiled(executable, image, tmp_path):
    rng, statuses = random.Random(1), set()
    for _ in range(200):
        data = patched(image, rng.randrange(Headers(image).cli, 1400), rng.randbytes(rng.choice([1, 1, 4])))
        command = [executable, "compile", "-", "-o", "-", "--emit", "dll", "--verify-each"]
        ended = subprocess.run(command, input=data, capture_output=True, timeout=60)
        statuses.add(ended.returncode)
        assert ended.returncode == 0 or (b", offset 0x" in ended.stderr and not ended.stdout), ended.stderr
    assert statuses == {0, 1}


def test_other_pairs_are_not_offered(ungoto, root, image, tmp_path):
    (tmp_path / "in.dll").write_bytes(image)
    for source, name in [(tmp_path / "in.dll", "out.py"), (root / "examples/hello.wat", "out.dll")]:
        assert b"does not compile to" in ungoto("compile", source, "-o", tmp_path / name, status=2).stderr


@pytest.mark.parametrize("form", ["uir", "uirb"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_through_the_ir(mono, ungoto, hazards, tmp_path, form, level):
    stored, out = tmp_path / f"hazards.{form}", tmp_path / "hazards.exe"
    ungoto("compile", hazards, "-o", stored, level, "-g")
    assert ungoto("compile", stored, "-o", "-", "--emit", form, "-O0", "-g").stdout == stored.read_bytes()
    ungoto("compile", stored, "-o", out, "--verify-each")
    assert mono.run(out) == mono.run(hazards)
    assert mono.unverifiable(out) <= mono.unverifiable(hazards)


def test_an_edit_of_the_ir_takes_effect(mono, ungoto, tmp_path):
    (tmp_path / "Edit.cs").write_text("class Edit { static void Main() { System.Console.Write(100); } }")
    text = ungoto("compile", mono.build(tmp_path / "Edit.cs", tmp_path), "-o", "-", "--emit", "uir").stdout
    ungoto("compile", "-", "-o", tmp_path / "out.exe", stdin=text.replace(b"Write 100", b"Write 77"))
    assert mono.run(tmp_path / "out.exe") == "77"


def test_an_edit_is_not_lost_in_a_shared_body_that_is_kept(dotnet, ungoto, tmp_path):
    (tmp_path / "Shared.cs").write_text("""using System.Runtime.CompilerServices;
        class Shared {
            [MethodImpl(MethodImplOptions.NoOptimization)] static int Kept() => 100;
            [MethodImpl(MethodImplOptions.NoInlining)] static int Edited() => 100;
            static void Main() { System.Console.Write(Kept() + Edited()); }
        }""")
    path = dotnet.build(tmp_path / "Shared.cs", tmp_path, "-optimize+")
    text = ungoto("compile", path, "-o", "-", "--emit", "uir").stdout
    ungoto("compile", "-", "-o", path, "-Os", stdin=text.replace(b"return 100", b"return 77"))
    assert dotnet.run(path) == "177"


def test_deep_and_long_methods(mono, optimize, tmp_path):
    nested = "try { " * 70 + "n++;" + " } finally { n += 2; }" * 70
    cases = "".join(f"case {index * 3}: n += {index}; break; " for index in range(3000))
    items = ", ".join(f'n > {index} ? "a" : "b"' for index in range(3000))
    (tmp_path / "Large.cs").write_text(f"""class Large {{
        static int Nested(int n) {{ {nested} return n; }}
        static int Cases(int n) {{ switch (n) {{ {cases} }} return n; }}
        static string Items(int n) {{ return string.Concat(new[] {{ {items} }}); }}
        static void Main() {{ System.Console.Write(Nested(1) + " " + Cases(300) + Items(7)); }}
    }}""")
    path = mono.build(tmp_path / "Large.cs", tmp_path)
    out, stats = optimize(path)
    assert stats["kept, unsupported: exception clauses nested over 64 deep"] == "1"
    assert stats["through SSA and back"].split()[0] == "4"
    assert mono.run(out) == mono.run(path)


@pytest.mark.slow
def test_a_method_past_the_limit_on_ssa_form_keeps_its_bytes(mono, optimize, tmp_path):
    # Each of the switch's branches would carry every variable.
    count = 3300
    names = [f"v{index}" for index in range(count)]
    cases = "".join(f"case {index}: {name} = n; break; " for index, name in enumerate(names))
    (tmp_path / "Wide.cs").write_text(f"""class Wide {{
        static int Pick(int n) {{
            int {", ".join(f"{name} = 0" for name in names)};
            switch (n) {{ {cases} }}
            {"".join(f"n += {name}; " for name in names)}
            return n;
        }}
        static void Main() {{ System.Console.Write(Pick(21)); }}
    }}""")
    path = mono.build(tmp_path / "Wide.cs", tmp_path)
    out, stats = optimize(path)
    assert stats["kept, unsupported: over 10,000,000 values passed in SSA form"] == "1"
    assert mono.listing(out, "Wide::Pick") == mono.listing(path, "Wide::Pick")
