"""What a program costs, and how it deals with its input, its output and the command line."""

import subprocess
import sys
from pathlib import Path

import pytest
from engines import ENGINES, on_main_engines, run_program, statistics, write_program

SUMMING = """\
Integer calls = 0
Float function sum(limit : Integer):
	Float total = 0
	while limit > 0:
		total = total + limit * limit % 7
		calls = calls + 1
		limit = limit - 1
	return total!
Void function main():
	output(sum(input()))
"""
# The identity of the sum can be seen, so it must be a node in the end.
STORING = SUMMING.replace("output(sum(input()))", "read_root()[0] = sum(input())")
# The limit comes out of the store, and is read in every turn.
LOADING = """\
Void function main():
	read_root()["limit"] = input()
	Integer limit = read_root()["limit"]
	Integer n = 0
	while n < limit:
		n = n + 1
"""
# Edited code could name any global, so they are all in the store.
OPEN = SUMMING.replace("output(sum(input()))", "sum(input())\n\treport()") + (
    "Void mutable function report():\n\toutput(calls)\n"
)
TAIL_CALLS = """\
Boolean function even(n : Integer):
	if n == 0:
		return True!
	return odd(n - 1)!
Boolean function odd(n : Integer):
	if n == 0:
		return False!
	return even(n - 1)!
Void function main():
	output(even(input()))
"""


def measure(ungoto, path, engine, number):
    return statistics(run_program(ungoto, path, engine, "--stats", stdin=b"%d" % number)[1])


@pytest.mark.slow(quick_cases=2)
@pytest.mark.parametrize("engine", ["O1", "O2"])
@pytest.mark.parametrize("source", [SUMMING, STORING, LOADING], ids=["output", "stored", "loaded"])
def test_a_scalar_loop_sends_no_requests(ungoto, tmp_path, engine, source):
    few, many = (measure(ungoto, write_program(tmp_path, source), engine, turns) for turns in (1, 100_000))
    assert (many["requests"], many["direct_accesses"]) == (few["requests"], few["direct_accesses"])
    assert many["nops"] == (100 if engine == "O1" else 0)
    assert many["task_seconds"] > 0


@pytest.mark.parametrize("engine", ["O1", "O2"])
def test_a_loop_over_globals_sends_no_requests_beside_a_mutable_function(ungoto, tmp_path, engine):
    path = write_program(tmp_path, OPEN)
    few, many = (measure(ungoto, path, engine, turns) for turns in (1, 100_000))
    assert (many["requests"], many["direct_accesses"]) == (few["requests"], few["direct_accesses"])
    assert run_program(ungoto, path, engine, stdin=b"1234") == (["1234"], [])


@pytest.mark.parametrize("engine", ["graph", "baseline", "O0"])
def test_the_protocol_batches_requests_and_collects(ungoto, tmp_path, engine):
    counts = measure(
        ungoto, write_program(tmp_path, SUMMING), engine, 20_000 if engine == "baseline" else 2_000
    )
    assert counts["batches"] < counts["requests"]
    assert counts["nops"] > 2_000
    assert counts["collections"] > 0


@pytest.mark.slow
@pytest.mark.parametrize(("engine", "depth"), [("O1", 1_100_000), ("O2", 10_000_000)])
def test_tail_calls_take_no_frames(ungoto, tmp_path, engine, depth):
    # Each depth is past the limit on frames.
    assert run_program(ungoto, write_program(tmp_path, TAIL_CALLS), engine, stdin=b"%d" % depth) == (
        ["true"],
        [],
    )


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["baseline", "O1", "O2"])
def test_plain_recursion_goes_deep(ungoto, engine):
    path = Path(__file__).parent / "programs/depth.alc"
    assert run_program(ungoto, path, engine, stdin=b"100000\n100000\n5") == (["5000050000", "100005"], [])


@on_main_engines
def test_tracing_reports_each_statement_and_test(ungoto, tmp_path, engine):
    _, trace = run_program(ungoto, write_program(tmp_path, SUMMING), engine, "--trace", stdin=b"1")
    lines = [(1, "<globals>"), (10, "main"), *((line, "sum") for line in (3, 4, 5, 6, 7, 4, 8))]
    assert trace == [f"TRACE: program.alc:{line} ({function})" for line, function in lines]


@on_main_engines
def test_input_is_echoed_to_its_end(ungoto, tmp_path, engine):
    path = write_program(tmp_path, "Void function main():\n\twhile True:\n\t\toutput(input())\n")
    long = "9" * 5000
    stdin = f'\ufeff1\r\n\n  1e2 \n-0\n"é\\u2028"\nfalse\n{long}'.encode()
    expected = ["1", "100.0", "0", '"\\u00e9\\u2028"', "false", long]
    assert run_program(ungoto, path, engine, stdin=stdin) == (expected, [])


@on_main_engines
def test_a_task_that_waits_for_input_blocks_no_other(executable, tmp_path, engine):
    source = (
        "Void function count(limit : Integer):\n\twhile limit > 0:\n\t\tlimit = limit - 1\n"
        '\toutput("counted")\n\twhile True:\n\t\tlimit = 0\n'
        "Void function main():\n\ttask_start(count, 3000)\n\texit(input())\n"
    )
    command = [executable, "run", write_program(tmp_path, source), *ENGINES[engine]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline().strip() == b'"counted"'
            process.communicate(b"7\n", timeout=60)
        finally:
            process.kill()
    assert process.returncode == 7


def test_a_compiled_file_stands_alone(ungoto, tmp_path):
    ungoto("compile", write_program(tmp_path, SUMMING), "-o", tmp_path / "sum.py")
    command = [sys.executable, "-I", "-W", "error", tmp_path / "sum.py", "--stats"]
    ended = subprocess.run(command, input=b"3", capture_output=True, check=True)
    assert ended.stdout.strip() == b"7.0"
    assert b"task_seconds: " in ended.stderr


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["graph", "O0", "O2"])
def test_long_chains_need_no_deep_stack(ungoto, tmp_path, engine):
    count = 3000
    arms = "".join(f"\telif n == {arm}:\n\t\toutput({arm})\n" for arm in range(1, count))
    calls = "".join(
        f"Integer function f{at}(n : Integer):\n\treturn 1 + f{at + 1}(n)!\n" for at in range(count)
    )
    source = (
        f"{calls}Integer function f{count}(n : Integer):\n\treturn n!\n"
        f"Void function main():\n\tInteger n = input()\n\tif n == 0:\n\t\toutput(0)\n{arms}"
        f"\toutput({' + '.join(['n'] * count)})\n\toutput(f0(n))\n"
    )
    output, _ = run_program(ungoto, write_program(tmp_path, source), engine, stdin=b"2999")
    assert output == ["2999", str(2999 * count), str(2999 + count)]


def test_flags_must_fit_the_input(ungoto, tmp_path, wat):
    assert b"--gc-stress" in ungoto("run", wat("(module)"), "--gc-stress", status=2).stderr
    assert b"--invoke" in ungoto("run", write_program(tmp_path, SUMMING), "--invoke", "sum", status=2).stderr


def test_flags_that_need_source_are_refused_for_ir(ungoto, tmp_path):
    ungoto("compile", write_program(tmp_path, SUMMING), "-o", stored := tmp_path / "sum.uir")
    assert b"without tracing" in ungoto("run", stored, "--trace", status=2).stderr
    assert b"has no IR" in ungoto("run", stored, "--engine", "graph", status=2).stderr
