"""The state outlasts signals, a closed pipe and other processes."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys

import pytest
from engines import ENGINES, on_main_engines, run_program, write_program

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

# Each body follows this, and never ends by itself. The line on standard error says that it has begun.
START = """\
Integer function spin(n : Integer):
	while n > 0:
		n = n % 7 + 1
	return n!
Integer function dive(n : Integer):
	if n == 0:
		log("begun")
		return spin(1)!
	return 1 + dive(n - 1)!
Void function main():
	Element rows = create_node()
	read_root()["rows"] = rows
	list_append(rows, 0)
"""
BODIES = {
    "waits": 'log("begun")\ninput()',
    "spins": 'log("begun")\noutput(spin(1))',
    "is deep": "output(dive(25000))",
    "has tasks": 'task_start(spin, 1)\nlog("begun")\ninput()',
    "writes": 'log("begun")\nwhile True:\n\toutput(1)',
}
# The rows always count down to 0.
SHIFTING = """\
while list_len(rows) < 6:
	list_insert(rows, list_len(rows), 0)
while list_len(rows) > 4:
	list_delete(rows, 0)
log("begun")
while True:
	list_insert(rows, 4, 0)
	list_delete(rows, 0)"""
READER = """\
Void function main():
	Element rows = read_root()["rows"]
	Integer index = 0
	while index < read_nr_out(rows):
		output(rows[index])
		index = index + 1
"""


def write_main(folder, body):
    return write_program(folder, START + "".join(f"\t{line}\n" for line in body.split("\n")))


def heed_signals():
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture
def start(executable, tmp_path):
    """Runs a body on the file `state` until it has begun."""

    @contextlib.contextmanager
    def running(body, *flags, prepare=heed_signals):
        command = [executable, "run", write_main(tmp_path, body), "--state", tmp_path / "state", *flags]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen(command, **pipes, preexec_fn=prepare) as process:
            try:
                assert process.stderr.readline() == b"begun\n"
                yield process
            finally:
                process.kill()

    return running


@pytest.fixture
def saved_rows(ungoto, tmp_path):
    def read():
        path = write_program(tmp_path, READER, "reader.alc")
        rows, _ = run_program(ungoto, path, "O2", "--state", tmp_path / "state")
        assert [path.name for path in tmp_path.glob("state*")] == ["state"]
        return [int(row) for row in rows]

    return read


def stop(process, number):
    """Leaves the input open, since its end would end the program too."""
    process.send_signal(number)
    process.stdout.read()
    assert process.stderr.read() == b"error: interrupted\n"
    assert process.wait() in (128 + number, -number)


@pytest.mark.slow(quick_cases=3)
@on_main_engines
@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_saves(start, saved_rows, engine, body, name):
    with start(BODIES[body], *ENGINES[engine]) as process:
        stop(process, getattr(signal, name))
    assert saved_rows() == [0]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pypy3"), reason="there is no PyPy")
@pytest.mark.parametrize("body", BODIES)
def test_a_signal_saves_on_pypy(start, saved_rows, body):
    with start(BODIES[body], "--python", "pypy3") as process:
        stop(process, signal.SIGHUP)
    assert saved_rows() == [0]


def test_an_ignored_signal_stays_ignored(start):
    def ignore():
        signal.signal(signal.SIGINT, signal.SIG_IGN)

    with start('log("begun")\noutput(input())', prepare=ignore) as process:
        process.send_signal(signal.SIGINT)
        assert process.communicate(b"5\n") == (b"5\n", b"")
    assert process.returncode == 0


# Signals the program at its nth write of an entry after it has begun, for each n in a process of its own.
SIGNALLING = """
import os, signal, sys
import program

def run(countdown):
    def write_entry(*arguments):
        nonlocal countdown
        write(*arguments)
        countdown -= bool(begun)
        if countdown == 0:
            signal.raise_signal(signal.SIGTERM)

    begun, write = [], program.write_entry
    program.write_entry = program.STORE_REQUESTS["CD"] = write_entry
    sys.stderr.write = begun.append
    os._exit(program.main([f"--state={countdown}.state"]))

for countdown in range(1, 40):
    if os.fork() == 0:
        run(countdown)
    assert os.waitstatus_to_exitcode(os.wait()[1]) == -signal.SIGTERM
"""


@pytest.mark.slow
@on_main_engines
def test_a_primitive_is_never_saved_half_done(ungoto, tmp_path, engine):
    ungoto("compile", write_main(tmp_path, SHIFTING), "-o", tmp_path / "program.py", *ENGINES[engine])
    subprocess.run([sys.executable, "-c", SIGNALLING], cwd=tmp_path, check=True, timeout=300)

    reader = write_program(tmp_path, READER, "reader.alc")
    distinct = {path.read_bytes(): path for path in tmp_path.glob("*.state")}
    found = {"".join(run_program(ungoto, reader, "O2", "--state", path)[0]) for path in distinct.values()}
    assert found == {"3210", "43210"}


def test_a_closed_pipe_loses_no_state(start, saved_rows):
    with start(BODIES["writes"]) as process:
        process.stdout.close()
        assert process.wait() == 1
    assert saved_rows() == [0]


@pytest.mark.slow(quick_cases=1)
@on_main_engines
def test_what_was_saved_outlasts_a_kill(start, saved_rows, engine):
    body = 'list_append(rows, 1)\nsave_state()\nlist_append(rows, 2)\nlog("begun")\ninput()'
    with start(body, *ENGINES[engine]) as process:
        process.kill()
    assert saved_rows() == [0, 1]


@pytest.mark.slow(quick_cases=1)
@pytest.mark.parametrize("name", ["state", "link"])
@pytest.mark.parametrize("prelude", ["", "save_state()\n"], ids=["new", "replaced"])
def test_a_second_process_is_refused(ungoto, start, saved_rows, tmp_path, name, prelude):
    (tmp_path / "link").symlink_to("state")
    other = write_program(tmp_path, "Void function main():\n\toutput(1)\n", "other.alc")
    with start(prelude + 'log("begun")\nlist_append(rows, input())') as process:
        # The first refusal must leave the lock in place.
        for _ in range(2):
            output, [error] = run_program(ungoto, other, "O2", "--state", name, status=1)
            assert output == [] and error.endswith("another process is using it")
        process.communicate(b"7\n")
    assert saved_rows() == [0, 7]
