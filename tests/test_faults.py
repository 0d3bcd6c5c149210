"""Each fault of the surroundings gives a message, and leaves no partial file."""

import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

resource = pytest.importorskip("resource", reason="needs POSIX")

NOBODY = 65534
SPINS = """
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\\08\\00\\00\\00\\03\\00\\00\\00up\\n")
  (func (export "_start")
    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16)))
    (loop (br 0))))
"""
ECHOES = 'include "primitives.alh"\nVoid function main():\n\twhile True:\n\t\toutput(input())\n'


@pytest.fixture
def hello(root):
    return root / "examples/hello.wat"


@pytest.fixture
def scratch(tmp_path):
    """The environment of a process whose temporary files go in `tmp_path`."""
    return os.environ | {"TMPDIR": str(tmp_path)}


def no_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


def start(*command, **options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(command, **pipes | options)


def interrupt(process, number=signal.SIGINT):
    process.send_signal(number)
    process.wait(timeout=60)
    assert process.stderr.read() == b"error: interrupted\n"
    return process.returncode


@pytest.mark.parametrize("command", ["compile", "explain"])
def test_a_write_that_runs_out_of_room_leaves_the_old_file(ungoto, hello, tmp_path, command):
    output = tmp_path / "out.py"
    output.write_text("old")
    ended = ungoto(command, hello, "-o", output, status=1, preexec_fn=no_room)
    assert ended.stderr.startswith(f"error: cannot write `{output}`: File too large".encode())
    assert os.listdir(tmp_path) == ["out.py"] and output.read_text() == "old"


def test_run_without_room_leaves_nothing(ungoto, hello, tmp_path, scratch):
    assert ungoto("run", hello, status=1, preexec_fn=no_room, env=scratch).stderr.startswith(
        b"error: cannot write"
    )
    assert os.listdir(tmp_path) == []


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_disk_is_named_as_such(ungoto, hello):
    stderr = ungoto("compile", hello, "-o", "/dev/full", "--emit=py", status=1).stderr
    assert stderr.startswith(b"error: cannot write `/dev/full`: No space left on device\n  = help: make room")


def test_a_read_only_file_stays(ungoto, hello, tmp_path):
    output = tmp_path / "out.py"
    output.write_text("old")
    output.chmod(0o444)
    assert b"out.py`: it is read-only" in ungoto("compile", hello, "-o", output, status=1).stderr
    assert os.listdir(tmp_path) == ["out.py"] and output.read_text() == "old"


def test_a_read_only_state_file_stays(ungoto, root, tmp_path):
    golden = root / "tests/modelverse/golden"
    state = Path(shutil.copy(golden / "version1.state", tmp_path))
    state.chmod(0o444)
    assert b"it is read-only" in ungoto("run", golden / "counter.alc", "--state", state, status=1).stderr
    assert os.listdir(tmp_path) == [state.name] and state.read_bytes() == (golden / state.name).read_bytes()


def test_a_read_only_folder_stays_empty(executable, hello):
    # Nothing is read-only to root, and another user can't reach `tmp_path` or, maybe, the checkout.
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copy(executable, folder)
        os.chmod(folder, 0o555)
        user = NOBODY if os.geteuid() == 0 else None
        process = start(copy, "compile", "-", "-o", f"{folder}/out.py", user=user)
        stderr = process.communicate(hello.read_bytes())[1]
        assert process.returncode == 1 and b"Permission denied\n  = help: the file and its folder" in stderr
        assert os.listdir(folder) == [os.path.basename(copy)]


@pytest.mark.parametrize(
    "words",
    [
        "compile examples/hello.wat -o- --emit=py",
        "explain examples/hello.wat -o-",
        "run examples/crc32.wat --invoke crc32 0 0",
        "run examples/crc32.wat --engine interp --invoke crc32 0 0",
        "run tests/modelverse/programs/scalars.alc",
        "passes",
        "man",
        "completions bash",
    ],
)
def test_a_closed_pipe_is_a_failed_write(executable, root, words):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(executable, *words.split(), stdout=writer, cwd=root)
    os.close(writer)
    stderr = process.communicate()[1]
    assert process.returncode == 1 and stderr.startswith(b"error:") and b"Broken pipe" in stderr
    assert b"Traceback" not in stderr


def start_reading(executable, tmp_path, **options):
    """A compilation that has begun to read its input, and the stream that gives it."""
    os.mkfifo(tmp_path / "in.wat")
    process = start(executable, "compile", "in.wat", "-o", "out.py", cwd=tmp_path, **options)
    return process, open(tmp_path / "in.wat", "wb")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_compilation_says_so_and_dies_of_the_signal(executable, tmp_path, number):
    process, source = start_reading(
        executable, tmp_path, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    )
    with source:
        assert interrupt(process, number) == -number
    assert os.listdir(tmp_path) == ["in.wat"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what is ignored")
def test_a_background_job_goes_on_ignoring_ctrl_c(executable, tmp_path):
    process, source = start_reading(executable, tmp_path, preexec_fn=lambda: signal.signal(2, signal.SIG_IGN))
    with source:
        process.send_signal(signal.SIGINT)
        source.write(b"(module)")
    assert process.wait(timeout=60) == 0 and (tmp_path / "out.py").exists()


def test_ctrl_c_while_the_file_is_written_leaves_no_draft(executable, wat, tmp_path):
    source = wat(f'(module (memory 200) (data (i32.const 0) "{"x" * 12_000_000}"))')
    process = start(executable, "compile", source, "-o", tmp_path / "out.wasm", "-O0", preexec_fn=heed_ctrl_c)
    while not os.listdir(tmp_path) and process.poll() is None:
        pass
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    # The signal may have come too late to stop it.
    assert [(path.name, path.stat().st_size > 12_000_000) for path in tmp_path.iterdir()] in (
        [],
        [("out.wasm", True)],
    )


def heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize("is_compiled_first", [False, True])
@pytest.mark.parametrize(
    ("name", "text"), [("spins.wat", SPINS), ("echoes.alc", ECHOES)], ids=["wasm", "action"]
)
def test_ctrl_c_ends_a_running_program(ungoto, executable, tmp_path, scratch, name, text, is_compiled_first):
    (tmp_path / name).write_text(text)
    ungoto("compile", name, "-o", "program.py", cwd=tmp_path)
    command = [sys.executable, "program.py"] if is_compiled_first else [executable, "run", name]
    process = start(*command, cwd=tmp_path, env=scratch, preexec_fn=heed_ctrl_c, bufsize=0)
    process.stdin.write(b"1\n")
    assert select.select([process.stdout], [], [], 60)[0]
    assert interrupt(process) in (130, -signal.SIGINT)
    assert sorted(os.listdir(tmp_path)) == sorted([name, "program.py"])


def test_a_missing_python_is_named_with_the_remedy(ungoto, hello, tmp_path, scratch):
    stderr = ungoto("run", hello, status=1, env=scratch | {"PATH": str(tmp_path)}).stderr.decode()
    assert stderr.startswith("error: cannot run `python3`") and "--python EXE" in stderr
    assert os.listdir(tmp_path) == []
