"""`--key` signs a strong name again. Mono's `sn` and Roslyn's own signatures are the oracles."""

import shutil
import subprocess

import pytest
from runtimes import output


@pytest.fixture(scope="module")
def keys(mono, tmp_path_factory):
    """A folder with two pairs of keys, and the public half of one."""
    if not shutil.which("sn"):
        pytest.skip("there is no `sn`: install mono-devel")
    folder = tmp_path_factory.mktemp("keys")
    for bits in ("1024", "2048"):
        output("sn", "-k", bits, folder / f"{bits}.snk")
    output("sn", "-p", folder / "1024.snk", folder / "public.snk")
    return folder


@pytest.fixture(scope="module")
def signed(mono, keys, root):
    return mono.build(root / "tests/squares.cs", keys, f"-keyfile:{keys}/1024.snk")


def is_signed(path):
    return subprocess.run(["sn", "-vf", path], capture_output=True).returncode == 0


def test_only_a_key_keeps_the_signature_valid(mono, ungoto, keys, signed, tmp_path):
    out = tmp_path / signed.name
    assert b"warning: the strong name" in ungoto("compile", signed, "-o", out).stderr
    assert not is_signed(out)
    assert ungoto("compile", signed, "-o", out, "--key", keys / "1024.snk").stderr == b""
    assert is_signed(out) and out.read_bytes() != signed.read_bytes()
    assert mono.run(out) == mono.run(signed)


def test_a_delayed_signature_is_made(mono, optimize, keys, root, tmp_path):
    path = mono.build(root / "tests/squares.cs", tmp_path, f"-keyfile:{keys}/public.snk", "-delaysign")
    assert not is_signed(path)
    assert is_signed(optimize(path, "--key", keys / "1024.snk")[0])


def test_a_public_signature_has_nothing_to_lose(dotnet, ungoto, keys, root, tmp_path):
    path = dotnet.build(root / "tests/squares.cs", tmp_path, f"-keyfile:{keys}/public.snk", "-publicsign")
    assert ungoto("compile", path, "-o", path).stderr == b""


@pytest.mark.parametrize("platform", ["anycpu", "x64"])
def test_roslyn_signs_alike(dotnet, optimize, keys, root, platform, tmp_path):
    flags = [f"-keyfile:{keys}/2048.snk", f"-platform:{platform}", "-debug:embedded"]
    path = dotnet.build(root / "tests/squares.cs", tmp_path, *flags)
    assert optimize(path, "--key", keys / "2048.snk", "--opt-limit=0")[0].read_bytes() == path.read_bytes()
    assert is_signed(optimize(path, "--key", keys / "2048.snk")[0])


def test_a_wrong_key_is_refused(ungoto, keys, signed, squares_exe, tmp_path):
    pair = (keys / "1024.snk").read_bytes()
    (tmp_path / "cut.snk").write_bytes(pair[:200])
    (tmp_path / "damaged.snk").write_bytes(pair[:200] + bytes(8) + pair[208:])
    (tmp_path / "zeros.snk").write_bytes(pair[:16] + bytes(len(pair)))
    for assembly, key, status, cause in [
        (signed, keys / "2048.snk", 2, "has another key"),
        (squares_exe, keys / "1024.snk", 2, "has no strong name"),
        (signed, keys / "public.snk", 1, "not a private RSA key"),
        (signed, tmp_path / "cut.snk", 1, "the key is cut short"),
        (signed, tmp_path / "damaged.snk", 1, "the key is damaged"),
        (signed, tmp_path / "zeros.snk", 1, "the key is damaged"),
        (signed, tmp_path / "missing.snk", 1, "cannot read"),
    ]:
        ended = ungoto("compile", assembly, "-o", tmp_path / "out.exe", "--key", key, status=status)
        assert cause in ended.stderr.decode()
        assert not (tmp_path / "out.exe").exists()

    ended = ungoto("compile", signed, "-o", tmp_path / "out.uir", "--key", keys / "1024.snk", status=2)
    assert b"applies only when an assembly is written" in ended.stderr
