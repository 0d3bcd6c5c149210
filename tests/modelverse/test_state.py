"""The state file."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from engines import MAIN_ENGINES, on_main_engines, run_program, write_program

GOLDEN = Path(__file__).parent / "golden"
COUNTER = GOLDEN / "counter.alc"
UNCHANGING_OUTPUT = ['"100000000000000000000inf\\u00e9\\n"', "true", "false", '"step"']


@pytest.fixture
def state(tmp_path):
    return Path(shutil.copy(GOLDEN / "version1.state", tmp_path / "state"))


def test_every_engine_goes_on_from_the_last(ungoto, state):
    for runs, engine in enumerate([*MAIN_ENGINES, "graph"], 2):
        output, _ = run_program(ungoto, COUNTER, engine, "--state", state, "--gc-stress")
        assert output == [str(runs), *UNCHANGING_OUTPUT]


@on_main_engines
def test_a_first_run_writes_the_golden_file(ungoto, tmp_path, engine):
    run_program(ungoto, COUNTER, engine, "--state", tmp_path / "state")
    assert (tmp_path / "state").read_bytes() == (GOLDEN / "version1.state").read_bytes()
    assert os.listdir(tmp_path) == ["state"]


@on_main_engines
def test_a_function_that_the_program_lacks_is_kept_but_cannot_be_called(ungoto, state, engine):
    path = write_program(state.parent, 'Void function main():\n\tread_root()["step"](1)\n')
    _, errors = run_program(ungoto, path, engine, "--state", state, status=134)
    assert errors == ['error: program.alc:2: in main: this program has no function "successor"']
    assert state.read_bytes() == (GOLDEN / "version1.state").read_bytes()


DAMAGES = {
    "empty": lambda _: b"",
    "cut": lambda content: content[:-9],
    "changed": lambda content: content.replace(b'["integer", 1]', b'["integer", 2]'),
    "newer": lambda content: content.replace(b"state 1", b"state 2"),
    "no graph": lambda _: b"ungoto-modelverse-state 1 00000000\n",
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_file_is_refused_and_left_as_it_is(ungoto, state, damage):
    state.write_bytes(damaged := DAMAGES[damage](state.read_bytes()))
    output, [error] = run_program(ungoto, COUNTER, "O2", "--state", state, status=1)
    assert (output, state.read_bytes()) == ([], damaged)
    assert error.startswith("error: the state file")


@pytest.mark.skipif(os.name != "posix", reason="there is no SIGKILL")
@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_process_that_is_killed_while_saving_leaves_the_old_state(ungoto, state, step):
    ungoto("compile", COUNTER, "-o", program := state.with_name("counter.py"))
    dying = (
        f"import os, runpy; os.{step} = lambda *_: os.kill(os.getpid(), 9); "
        f"runpy.run_path({str(program)!r}, run_name='__main__')"
    )
    ended = subprocess.run([sys.executable, "-c", dying, "--state", state], capture_output=True)
    assert ended.returncode == -signal.SIGKILL
    assert run_program(ungoto, COUNTER, "O2", "--state", state)[0][0] == "2"
    assert sorted(os.listdir(state.parent)) == ["counter.py", "state"]


@on_main_engines
def test_saving_now_without_a_file_does_nothing(ungoto, tmp_path, engine):
    path = write_program(tmp_path, "Void function main():\n\tsave_state()\n\toutput(1)\n")
    assert run_program(ungoto, path, engine) == (["1"], [])
    assert os.listdir(tmp_path) == [path.name]


def test_a_failure_to_save_now_ends_the_task(ungoto, state):
    path = write_program(state.parent, "Void function main():\n\tsave_state()\n\toutput(1)\n")
    state.chmod(0o444)
    output, errors = run_program(ungoto, path, "O2", "--state", state, status=1)
    assert output == []
    assert errors[0].startswith("error: program.alc:2: in main: the state file was left as it is")
