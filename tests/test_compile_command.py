import os
import stat
import subprocess

import pytest
import wasmtime

ADD = '(module (func $sum (export "add") (param i32 i32) (result i32) local.get 0 local.get 1 i32.add))'
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def error_of(ended):
    assert ended.stdout == b""
    assert ended.stderr.startswith(b"error:"), ended.stderr
    assert b"panicked" not in ended.stderr and b"internal error" not in ended.stderr
    return ended.stderr.decode()


def test_the_input_kind_comes_from_the_content(ungoto, wat, tmp_path):
    expected = ungoto("compile", wat(ADD), "-o", "-", "--emit", "py").stdout
    binary = bytes(wasmtime.wat2wasm(ADD))
    for name, data in (
        ("binary.wat", binary),
        ("text.wasm", ADD.encode()),
        ("marked", ADD.encode("utf-8-sig")),
    ):
        (tmp_path / name).write_bytes(data)
        ungoto("compile", tmp_path / name, "-o", tmp_path / "out.py")
        assert (tmp_path / "out.py").read_bytes() == expected
    assert ungoto("compile", "-", "-o", "-", "--emit", "py", stdin=binary).stdout == expected


@pytest.mark.parametrize(
    "flags", ["-O0", "-O1", "-O3", "-O4", "-Os", "-Oz", "-O", "-O0 -O2", "--verify-each"]
)
def test_every_level_compiles(load, flags):
    assert load(ADD, *flags.split()).instantiate().exports.add(2, 3) == 5


def test_a_bare_level_does_not_swallow_the_input(ungoto, wat):
    bare, small = (ungoto("compile", level, wat(ADD), "-o-", "--emit=py").stdout for level in ("-O", "-Os"))
    assert bare == small


def test_names_are_kept_on_request(ungoto, wat):
    source = wat(ADD.replace("$sum", "$rare_name"))
    assert b"rare_name" in ungoto("compile", source, "-o-", "--emit=py", "-g").stdout


def test_only_timings_are_printed_off_a_terminal(ungoto, wat, tmp_path):
    assert ungoto("compile", wat(ADD), "-o", tmp_path / "out.py").stderr == b""
    assert b"ms  total" in ungoto("compile", wat(ADD), "-o", tmp_path / "out.py", "--timings").stderr


def test_the_output_is_the_same_for_any_number_of_threads(ungoto, wat):
    functions = "".join(
        f'(func (export "f{n}") (param f64) (result f64) (local.get 0)'
        + f"(f64.min (f64.const {n}.5)) (f64.store (i32.const {n}) (call {n // 2} (local.get 0)))" * (n % 17)
        + ")"
        for n in range(300)
    )
    source = wat(f"(module (memory 1) {functions})")
    assert len({ungoto("compile", source, "-o-", "--emit=py", "-j", n).stdout for n in (1, 2, 3, 16)}) == 1


def test_check_prints_nothing_for_a_good_module(ungoto, wat):
    ended = ungoto("check", wat(ADD))
    assert (ended.stdout, ended.stderr) == (b"", b"")


def test_every_truncation_is_an_error_with_an_offset_or_a_valid_module(ungoto, tmp_path):
    binary = bytes(wasmtime.wat2wasm(ADD.replace("$sum", "")))
    source, output = tmp_path / "cut.wasm", tmp_path / "out.py"
    for size in range(len(binary)):
        source.write_bytes(binary[:size])
        try:
            wasmtime.Module.validate(wasmtime.Engine(), binary[:size] or b"\0")
        except wasmtime.WasmtimeError:
            assert "cut.wasm, offset 0x" in error_of(ungoto("compile", source, "-o", output, status=1))
            assert os.listdir(tmp_path) == ["cut.wasm"]
        else:
            ungoto("check", source)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("(module (func (result i32) (i64.const 1)))", "type mismatch"),
        ("(module\n  (func i32.nothing))", ".wat:2:9"),
        ("(component (type (stream u8)))", "streams"),
        ("", "empty"),
    ],
)
def test_bad_input_leaves_the_old_output(ungoto, wat, tmp_path, text, words):
    output = tmp_path / "out.py"
    output.write_text("old")
    assert words in error_of(ungoto("compile", wat(text), "-o", output, status=1))
    assert words in error_of(ungoto("check", wat(text), status=1))
    assert os.listdir(tmp_path) == ["out.py"] and output.read_text() == "old"


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ([], "--output"),
        (["-o", "out.txt"], "(.py)"),
        (["-o", "-"], "--emit"),
        (["-o", "out.py", "-O7"], "-Oz"),
        (["-o", "out.py", "-j0"], "--jobs"),
        (["-o", "out.py", "--passes", "no-such-pass"], "no-such-pass"),
    ],
)
def test_bad_usage_has_status_2(ungoto, wat, tmp_path, args, words):
    assert words in error_of(ungoto("compile", wat(ADD), *args, status=2, cwd=tmp_path))
    assert os.listdir(tmp_path) == []


def test_files_that_cannot_be_read_or_written_are_named(ungoto, wat, tmp_path):
    (tmp_path / "folder.py").mkdir()
    assert "cannot read `absent.wasm`" in error_of(ungoto("check", "absent.wasm", status=1, cwd=tmp_path))
    for target in "absent/out.py", "folder.py":
        assert f"cannot write `{target}`" in error_of(
            ungoto("compile", wat(ADD), "-o", target, status=1, cwd=tmp_path)
        )


@pytest.mark.parametrize("kind", ["wasm", "uir", "uirb"])
def test_an_output_may_replace_an_input_of_its_kind(ungoto, wat, tmp_path, kind):
    path = tmp_path / f"module.{kind}"
    ungoto("compile", wat(ADD.replace("i32.add", "i32.add i32.const 0 i32.add")), "-o", path, "-O0")
    size = path.stat().st_size
    ungoto("compile", path, "-o", path)
    assert path.stat().st_size < size
    assert ungoto("run", path, "--invoke", "add", 2, 3).stdout == b"5\n"


@posix_only
@pytest.mark.parametrize(
    "command",
    [
        "explain in.wat -o in.wat",
        "explain in.wat -o ./folder/../in.wat",
        "explain in.wat -o symbolic",
        "explain symbolic -o in.wat",
        "explain in.wat -o hard",
        "explain - -o in.wat",
        "explain in.wasm -o in.wasm --emit wasm",
        "compile in.wat -o in.wat --emit py",
        "compile in.wat -o in.wat --emit wasm",
        "compile in.wasm -o in.wasm --emit uir",
        "compile in.uir -o in.uir --emit uirb",
        "compile in.wat -o link.py --stubs",
        "compile in.wat -o stubs.py --stubs",
        "compile main.alc -o main.alc --emit py",
        "compile main.alc -o part.alh --emit py",
        "explain main.alc -o part.alh",
        "wasm-opt in.wat -o in.wat",
    ],
)
def test_an_output_never_replaces_an_input_of_another_kind(ungoto, executable, tmp_path, command):
    (tmp_path / "folder").mkdir()
    (tmp_path / "in.wat").write_text(ADD)
    (tmp_path / "main.alc").write_text('include "part.alh"\nVoid function main():\n\toutput(one)\n')
    (tmp_path / "part.alh").write_text("Integer one = 1\n")
    for name in ("in.wasm", "in.uir"):
        ungoto("compile", "in.wat", "-o", name, cwd=tmp_path)
    for name in ("symbolic", "link.py", "stubs.pyi"):
        (tmp_path / name).symlink_to("in.wat")
    os.link(tmp_path / "in.wat", tmp_path / "hard")

    def contents():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}

    before = contents()
    with open(tmp_path / "in.wat") as stdin:
        ended = subprocess.run([executable, *command.split()], cwd=tmp_path, stdin=stdin, capture_output=True)
    assert "would replace the input" in error_of(ended)
    assert (ended.returncode, contents()) == (2, before)


@posix_only
def test_a_link_stays_a_link_and_its_target_keeps_its_mode(ungoto, wat, tmp_path):
    target, link = tmp_path / "target.py", tmp_path / "link.py"
    target.touch()
    target.chmod(0o750)
    link.symlink_to("target.py")
    ungoto("compile", wat(ADD), "-o", link)
    assert link.is_symlink() and "def instantiate(" in target.read_text()
    assert stat.S_IMODE(target.stat().st_mode) == 0o750


@posix_only
def test_a_named_pipe_is_written_in_place(ungoto, wat, tmp_path):
    pipe = tmp_path / "pipe.py"
    os.mkfifo(pipe)
    with subprocess.Popen(["cat", pipe], stdout=subprocess.PIPE) as reader:
        try:
            ungoto("compile", wat(ADD), "-o", pipe)
            assert b"def instantiate(" in reader.communicate(timeout=30)[0]
        finally:
            reader.kill()
    assert pipe.is_fifo()
