"""Mutable and built functions, compiled at run time through the Python package."""

import os
import subprocess
import sys

import pytest
from editing_programs import editing_program
from engines import statistics, without_calls, write_program
from random_programs import INPUT
from test_programs import OWN_PROGRAMS, SHARED_PROGRAMS

HELPERS = """
Element function action(kind : String, key : String, operand : Element):
	Element node = create_action(kind)
	node[key] = operand
	return node!
Element function constant(value : Element):
	return action("constant", "node", value)!
Element function variable(name : Element):
	return action("access", "var", action("resolve", "var", name))!
Element function build(body : Element):
	Element built = create_node()
	built["name"] = "built"
	built["params"] = create_node()
	built["body"] = body
	return built!
"""


@pytest.fixture
def run(executable, installed):
    """Gives the status, both outputs, and the counts of `--stats`."""

    def run_with_package(path, *flags, stdin=b"", site=installed):
        command = [executable, "run", path, "--python", sys.executable, "--stats", *flags]
        environment = {**os.environ, "PYTHONPATH": str(site)}
        ended = subprocess.run(command, input=stdin, capture_output=True, timeout=300, env=environment)
        errors, _, counts = ended.stderr.decode().rpartition("requests: ")
        assert ended.returncode in (0, 134), ended.stderr.decode()
        outcome = ended.returncode, ended.stdout.decode().splitlines(), without_calls(errors)
        return outcome, statistics(f"requests: {counts}".splitlines())

    return run_with_package


@pytest.fixture
def agree(run, tmp_path):
    """Runs a program on the interpreter and with an eager JIT, and gives what the second gave."""

    def compare(source, *flags, stdin=b"", after=1):
        path = write_program(tmp_path, source + HELPERS)
        expected, _ = run(path, "--engine", "graph", *flags, stdin=stdin)
        outcome, counts = run(path, *flags, "--", f"--jit-after={after}", stdin=stdin)
        assert outcome == expected
        return outcome, counts

    return compare


SUM = """
Integer mutable function step(n : Integer):
	return n * 2!
Void mutable function main():
	Integer total = 0
	Integer n = 0
	while n < 1000:
		total = total + step(n)
		n = n + 1
	output(total)
"""


def test_what_is_hot_is_compiled_and_a_running_loop_enters_its_code(agree):
    outcome, counts = agree(SUM, after=50)
    assert outcome == (0, ["999000"], [])
    assert counts["compilations"] == 2 and counts["requests"] < 10_000


@pytest.mark.parametrize("native", [None, "KERNEL = 'another'", "raise ImportError"])
def test_without_a_matching_package_all_is_interpreted(run, tmp_path, native):
    (tmp_path / "ungoto").mkdir()
    (tmp_path / "ungoto/__init__.py").touch()
    if native:
        (tmp_path / "ungoto/_native.py").write_text(native)
    outcome, counts = run(write_program(tmp_path, SUM), site=tmp_path)
    assert outcome == (0, ["999000"], []) and "compilations" not in counts


def test_it_can_be_turned_off(run, tmp_path):
    assert "compilations" not in run(write_program(tmp_path, SUM), "--", "--jit-after=0")[1]


def test_an_edit_takes_effect_within_the_statement_that_makes_it(agree):
    outcome, counts = agree("""
Integer function retune(wanted : Boolean):
	if wanted:
		sum["body"]["value"]["params"]["next_param"]["value"]["node"] = 500
	return 1!
Integer mutable function sum(wanted : Boolean):
	return retune(wanted) + 2!
Void function main():
	output(sum(False))
	output(sum(True))
""")
    assert outcome[1] == ["3", "501"] and counts["resumptions"] == 1


def test_edited_code_sees_a_local_whose_block_has_ended(agree):
    outcome, counts = agree("""
Void function reveal(wanted : Boolean):
	if wanted:
		Element name = hide["body"]["then"]["var"]
		hide["body"]["next"]["next"]["value"] = variable(name)
Void mutable function hide(wanted : Boolean):
	if True:
		Integer secret = 6 * 7
	reveal(wanted)
	output("hidden")
Void function main():
	hide(False)
	hide(False)
	hide(True)
""")
    assert outcome[1] == ['"hidden"', '"hidden"', "42"] and counts["resumptions"] == 1


def test_a_rebound_global_is_seen_by_compiled_callers(agree):
    outcome, counts = agree(
        SUM.replace("\t\tn = n + 1", "\t\tn = n + 1\n\t\tif n == 500:\n\t\t\tstep = integer_neg")
    )
    assert outcome[1] == ["-125250"] and counts["compilations"] >= 2


def test_constants_keep_their_identity(agree):
    outcome, counts = agree("""
Void function check(value : Element):
	Element built = build(action("return", "value", constant(value)))
	built()
	output(element_eq(built(), value))
Void function main():
	check(1 + 2)
	check(1e308 * 10.0 - 1e308 * 10.0)
	check(input())
	check(create_node())
	check(main)
	check(dict_read)
	check(create_edge(1, 2))
""", stdin=b'"\\ud800"\n')  # fmt: skip
    assert outcome[1] == ["true"] * 7 and counts["compilations"] == 7


def test_another_task_can_edit_a_loop_that_calls_nothing(agree):
    outcome, counts = agree("""
Void mutable function spin(unused : Element):
	while True:
		read_root()["turns"] = 1
	output("released")
Void function main():
	task_start(spin, 0)
	Integer n = 0
	while n < 5000 or not dict_in(read_root(), "turns"):
		n = n + 1
	spin["body"]["cond"]["node"] = False
""")
    assert outcome[1] == ['"released"'] and counts["resumptions"] == 1


def test_a_function_that_keeps_editing_itself_is_seldom_compiled(agree):
    outcome, counts = agree("""
Integer mutable function count():
	count["body"]["next"]["value"]["node"] = count["body"]["next"]["value"]["node"] + 1
	return 0!
Void function main():
	while count() < 1000:
		continue!
	output(count())
""")
    assert outcome[1] == ["1001"] and 5 < counts["compilations"] < 12


@pytest.mark.parametrize(
    "body",
    [
        'action("return", "value", variable("nowhere"))',
        'action("assign", "var", action("resolve", "var", "nowhere"))\n\tbody["value"] = constant(1)',
        'action("assign", "var", action("resolve", "var", "main"))\n\tbody["value"] = constant(1)',
        'action("output", "value", constant(1))',
        'action("return", "value", create_action("while"))',
        'action("break", "while", create_action("while"))',
        'action("return", "value", divide["body"]["value"])',
    ],
)
def test_an_error_in_a_built_function_is_charged_to_its_caller(agree, body):
    outcome, _ = agree(f"""
Void function attempt(built : Element):
	built()
Integer mutable function divide():
	return 1 / 0!
Void function main():
	Element body = {body}
	Element built = build(body)
	task_start(attempt, built)
	task_start(attempt, built)
""")
    assert [error.partition("program.alc")[2][:16] for error in outcome[2]] == [":3: in attempt: "] * 2


def test_recursion_is_deep_and_tail_calls_take_no_frames(run, tmp_path):
    source = """
Integer mutable function depth(n : Integer):
	if n == 0:
		return 0!
	return 1 + depth(n - 1)!
Integer mutable function down(n : Integer):
	if n == 0:
		return 0!
	return down(n - 1)!
Void function main():
	output(depth(100000) + down(1100000))
"""
    assert run(write_program(tmp_path, source))[0] == (0, ["100000"], [])


@pytest.mark.parametrize("path", OWN_PROGRAMS + SHARED_PROGRAMS, ids=lambda path: path.stem)
def test_a_program_gives_its_output_when_its_functions_are_mutable(run, tmp_path, path):
    source = path.read_text(encoding="utf-8").replace("mutable function", "function")
    mutable = write_program(tmp_path, source.replace(" function ", " mutable function "), path.name)
    stdin = path.with_suffix(".in").read_bytes() if path.with_suffix(".in").exists() else b""
    outcome, _ = run(mutable, "--", "--jit-after=1", stdin=stdin)
    if path.with_suffix(".err").exists():
        assert outcome == run(mutable, "--engine", "graph", stdin=stdin)[0]
    else:
        assert outcome == (0, path.with_suffix(".out").read_text(encoding="utf-8").splitlines(), [])


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_PROGRAMS", "30"))))
def test_it_agrees_with_the_interpreter_on_a_random_program(run, tmp_path, seed):
    path = tmp_path / "random.alc"
    path.write_text(editing_program(seed), encoding="utf-8")
    flags = ["--trace"] if seed % 3 == 0 else []
    outcome, _ = run(path, *flags, "--", f"--jit-after={1 + seed % 2}", stdin=INPUT)
    assert outcome == run(path, "--engine", "graph", *flags, stdin=INPUT)[0]
