"""A run-time error names its function, line and cause, alike on every engine."""

import pytest
from engines import ENGINES, on_main_engines, run_program, write_program

PRELUDE = """\
Element function same(value : Element):
	return value!
Integer function ratio(a : Integer, b : Integer):
	return a / b!
Element function through(f : Element, value : Element):
	return f(value)!
Integer function endless(n : Integer):
	if n > 0:
		return n!
Integer early = 0
Integer late
"""
FIRST_LINE = PRELUDE.count("\n") + 2

# The body of `main`; the line, from that body's first or in the prelude; the cause.
CASES = [
    ("ratio(1, early)", "4: in ratio", "division by zero"),
    ("output(1.5 / early)", 0, "division by zero"),
    ("through(integer_neg, 1.0)", "6: in through", "expected an Integer, found a Float"),
    ("through(ratio, 1)", "6: in through", 'the function "ratio" takes 2 arguments, not 1'),
    ("through(3, 1)", "6: in through", "expected a function, found an Integer"),
    ("through(create_node(), 1)", "6: in through", "expected a function, found a node"),
    ("endless(0)", "7: in endless", "the function ended without returning"),
    ("output(late)", 0, 'the variable "late" has no value'),
    ("Integer n\nif early > 0:\n\tn = 1\noutput(n)", 3, 'the variable "n" has no value'),
    ("if same(1):\n\toutput(1)", 0, "expected a Boolean, found an Integer"),
    ("Integer a = 1 / early\nInteger b = 2 % early\noutput(b + a)", 0, "division by zero"),
    ("Integer a = ratio(4, 2)\noutput(a +\n\tsame(True))", 1, "expected an Integer, found a Boolean"),
    ("if 1 / (early + 1) > 1:\n\treturn!\nelif 1 / early > 1:\n\treturn!\noutput(0)", 2, "division by zero"),
    ("output(False and 1 / early > 0)", 0, "division by zero"),
    ('output(create_node()["a\\n"])', 0, 'there is no entry with the key "a\\n"'),
    ('output(string_split("a,b", ",")[-1])', 0, "there is no entry with the key -1"),
    ("Element l = create_node()\nl[1] = 0\nlist_append(l, 0)", 2, "there already is an entry with the key 1"),
    ("Element l = create_node()\nl[1e999 - 1e999] = 0", 1, "NaN cannot be a key"),
    ("read_root()[1e999 - 1e999] = ratio(1, early)", "4: in ratio", "division by zero"),
    ("list_delete(create_node(), 0)", 0, "the index 0 is out of range: the length is 0"),
    ("set_pop(dict_keys(create_node()))", 0, "the set is empty"),
    ("dict_len(1)", 0, "expected a container, found an Integer"),
    ('output(same["body"])', 0, "expected a container, found a function"),
    ("read_nr_out(same)", 0, "expected a node or an edge, found a function"),
    ("read_edge_src(create_node())", 0, "expected an edge, found a node"),
    ('string_get("ab", -1)', 0, "the index -1 is out of range: the length is 2"),
    ('cast_s2i("1_0")', 0, '"1_0" is not an Integer'),
    ('cast_s2f("nan")', 0, '"nan" is not a number'),
    (f"cast_i2f(1{'0' * 5000})", 0, "the Integer is too large for a Float"),
    ("output(1e999)", 0, "the Float inf is not finite"),
    ("output(create_node())", 0, "expected a scalar, found a node"),
    ("task_start(ratio, 1)", 0, 'the function "ratio" takes 2 arguments, not 1'),
    ("input()", 0, 'the input "null" is not a JSON number, string or Boolean'),
]


@pytest.mark.slow(quick_cases=34)
@on_main_engines
@pytest.mark.parametrize(("body", "line", "cause"), CASES, ids=[case[0][:30] for case in CASES])
def test_an_error_has_its_place_and_cause(ungoto, tmp_path, engine, body, line, cause):
    source = PRELUDE + "Void function main():\n" + "".join(f"\t{part}\n" for part in body.split("\n"))
    place = f"{FIRST_LINE + line}: in main" if isinstance(line, int) else line
    outcome = run_program(ungoto, write_program(tmp_path, source), engine, stdin=b"\nnull\n", status=134)
    assert outcome == ([], [f"error: program.alc:{place}: {cause}"])


@on_main_engines
def test_an_initializer_fails_in_the_file_that_holds_it(ungoto, tmp_path, engine):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/globals.alh").write_text('include "../program.alc"\nInteger first = second\n')
    source = 'include "parts/globals.alh"\nInteger second = 2\nVoid function main():\n\toutput(1)\n'
    assert run_program(ungoto, write_program(tmp_path, source), engine, status=134) == (
        [],
        ['error: parts/globals.alh:2: in <globals>: the variable "second" has no value'],
    )


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["O1", "O2"])
def test_endless_recursion_is_an_error(ungoto, tmp_path, engine):
    source = "Integer function down(n : Integer):\n\treturn 1 + down(n)!\nVoid function main():\n\tdown(0)\n"
    _, errors = run_program(ungoto, write_program(tmp_path, source), engine, status=134)
    assert errors == ["error: program.alc:2: in down: the recursion is deeper than 1000000 frames"]


def errors_of(ungoto, folder, source, engine, stdin):
    write_program(folder, source)
    ended = ungoto("run", "program.alc", *ENGINES[engine], cwd=folder, stdin=stdin, status=134)
    return ended.stderr.decode().splitlines()


# Calls through the store can't be inlined. No call is a tail call.
RECURSIVE = """\
Integer function down(n : Integer):
	if n == 0:
		return 1 / n!
	return 1 + read_root()["next"](n - 1)!
Integer function across(n : Integer):
	return 1 + read_root()["down"](n)!
Void function main():
	read_root()["down"] = down
	read_root()["next"] = NEXT
	output(read_root()["down"](input()))
"""


@pytest.mark.slow(quick_cases=2)
@on_main_engines
@pytest.mark.parametrize("depth", [3, 25_000])
def test_an_error_shows_its_calls(ungoto, tmp_path, engine, depth):
    # The greater depth is past the point where ordinary functions go on as generators.
    assert errors_of(ungoto, tmp_path, RECURSIVE.replace("NEXT", "down"), engine, b"%d" % depth) == [
        "error: program.alc:3: in down: division by zero",
        f"  called from program.alc:4: in down ({depth} times)",
        "  called from program.alc:10: in main",
    ]


@on_main_engines
def test_a_long_list_of_calls_keeps_its_ends(ungoto, tmp_path, engine):
    errors = errors_of(ungoto, tmp_path, RECURSIVE.replace("NEXT", "across"), engine, b"50")
    across, down = "  called from program.alc:6: in across", "  called from program.alc:4: in down"
    assert errors[1:] == [
        *[across, down] * 5,
        "  called from 81 more places",
        *[down, across] * 4,
        down,
        "  called from program.alc:10: in main",
    ]


@on_main_engines
def test_calls_are_shown_through_a_mutable_function(ungoto, tmp_path, engine):
    source = RECURSIVE.replace("NEXT", "across").replace("function across", "mutable function across")
    assert errors_of(ungoto, tmp_path, source, engine, b"1")[1:] == [
        "  called from program.alc:6: in across",
        "  called from program.alc:4: in down",
        "  called from program.alc:10: in main",
    ]


def test_a_compile_error_shows_its_place(ungoto, tmp_path):
    path = write_program(tmp_path, 'Void function main():\n\tInteger n = "text"\n')
    _, errors = run_program(ungoto, path, "O2", status=1)
    assert errors[:2] == ["error: expected `Integer`, found `String`", " --> program.alc:2:14"]
    assert errors[-1] == "  |              ^^^^^^"
