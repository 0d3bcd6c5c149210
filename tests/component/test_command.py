"""WASI 0.2, under a Rust command."""

import io
import subprocess
from pathlib import Path

import pytest

EXPECTED = """["é"] Ok("value") "input"
lo, wor 10
["b.txt"]
Ok(())
Err(NotFound)
Err(PermissionDenied)
Err(PermissionDenied)
true
"""


@pytest.fixture(scope="module")
def command(rust_target, tmp_path_factory):
    path = tmp_path_factory.mktemp("command") / "command.wasm"
    build = ["rustc", "--edition=2021", "-Copt-level=s", "-Cstrip=debuginfo", *rust_target, "-o", path]
    subprocess.run([*build, Path(__file__).parent / "command.rs"], check=True)
    return path


def test_run(ungoto, command, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "secret").touch()
    grants = "--dir", f"{tmp_path / 'data'}::/data", "--env", "NAME=value"
    assert ungoto("run", command, *grants, "é", stdin=b"input", status=1).stdout.decode() == EXPECTED
    assert (tmp_path / "data/b.txt").read_text() == "hello, wor"


def printed_by(module, **grants):
    output = io.StringIO()
    wasi = module.Wasi(["command"], stdout=output, **grants)
    with pytest.raises(module.Exit):
        module.instantiate(wasi=wasi).exports.run.run()
    return output.getvalue().splitlines(), wasi


def test_files_in_memory_and_read_only_directories(load, command, tmp_path):
    module = load(command)
    lines, wasi = printed_by(module, files={"/data/old": b""})
    assert lines[3] == "Ok(())" and wasi.files["/data/b.txt"] == b"hello, wor"
    lines, _ = printed_by(module, read_only_dirs={"/data": tmp_path})
    assert lines[1] == "Err(PermissionDenied)" and not list(tmp_path.iterdir())
