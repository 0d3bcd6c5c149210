"""What the page of `ungoto explain` shows."""

import os
import re

import pytest
from explain_page import LOOP, click_result_of, column, open_function, texts, wait_for_function
from explain_page import browser as browser
from explain_page import explain as explain

SQUARES = """
(module
  (func (export "f") (param i32 i32) (result i32) (local i32)
    (local.set 2 (i32.mul (local.get 0) (local.get 0)))
    (i32.sub (i32.or (local.get 2) (i32.add (i32.const 1) (i32.const 2)))
             (i32.xor (local.get 2) (i32.and (local.get 1) (i32.const -1))))))
"""
FATES = """
(module
  (import "env" "log" (func $log (param i32)))
  (func $unused (call $log (i32.const 1)) (call $log (i32.const 2)))
  (func $once (param i32) (call $log (local.get 0)) (call $log (i32.mul (local.get 0) (local.get 0))))
  (func $twin (export "twin") (param i32) (call $log (i32.popcnt (local.get 0))))
  (func $copy (param i32) (call $log (i32.popcnt (local.get 0))))
  (func $main (export "main") (param i32) (call $once (local.get 0)) (call $copy (local.get 0))))
"""


def test_a_pass_shows_what_it_changed_and_saved(explain, wat):
    page = explain(wat(LOOP))
    page.locator("#filter").fill("su")
    assert texts(page, "#functions span") == ["sum"]
    page.locator("#functions button").click()
    page.wait_for_selector("#name:text('sum')")
    page.locator("#stages button", has_text="simplify").first.click()
    after = column(page, "After simplify")
    assert any("i32.add 20, 3" in line for line in texts(after, ".removed"))
    assert any(line.endswith("23") for line in texts(after, ".added"))
    assert "try_table" in column(page, "Input").text_content()
    assert "except " in column(page, "Output").text_content()

    page.locator("#show-costs").check()
    row = page.locator("#function-costs tr", has_text="simplify")
    _, runs, changes, milliseconds, saved, _ = texts(row, "td")
    assert int(runs) >= int(changes) >= 1 and float(milliseconds) > 0 and int(saved) >= 1


def test_the_graph_has_loops_and_try_edges(explain, wat):
    page = explain(wat(LOOP), "--function", "sum")
    assert texts(page, "#functions span") == ["sum"]
    for part in (".node.header", ".edge.backward", ".edge.success", ".edge.failure"):
        assert page.locator(part).count() == 1, part
    boxes = [box.bounding_box() for box in page.locator(".node rect").all()]
    assert f"{len(boxes)} blocks" in column(page, "After").text_content()
    for number, one in enumerate(boxes):
        assert all(abs(one["x"] - box["x"]) > 50 or abs(one["y"] - box["y"]) > 20 for box in boxes[:number])
    page.locator(".node.header").click()
    assert texts(column(page, "After"), ".chosen")[0] == page.locator(".node.header text").text_content()


@pytest.mark.parametrize(
    ("kind", "in_output"),
    [("py", None), ("wasm", ["i32.mul", "local.tee 0", "i32.or", "local.get 0", "i32.xor"])],
    ids=["py", "wasm"],
)
def test_a_click_shows_a_values_uses_in_every_column(explain, wat, kind, in_output):
    page = explain(wat(SQUARES), "--emit", kind)
    page.locator("#all").check()
    click_result_of(page, "i32.mul")
    assert texts(column(page, "Input"), ".chosen") == [
        "i32.mul",
        "local.set 2",
        "local.get 2",
        "i32.or",
        "local.get 2",
        "i32.xor",
    ]
    assert page.locator("#columns section").count() == page.locator("#stages button").count() + 2
    for section in page.locator("#columns section").all():
        assert section.locator(".chosen").count() >= 3
    chosen = texts(column(page, "Output"), ".chosen")
    assert chosen == (in_output or [re.fullmatch(r"v\d", chosen[0])[0]] * 3)


def test_the_output_column_is_what_compile_writes(explain, ungoto, root):
    source = root / "examples/crc32.wat"
    lines = texts(column(explain(source), "Output"), ".line")
    written = ungoto("compile", source, "-o-", "--emit=py").stdout.decode()
    assert len(lines) > 5 and "\n".join(lines) in "\n".join(map(str.strip, written.splitlines()))


def test_action_code_is_followed_from_its_source_to_python(explain, root):
    page = explain(root / "benches/modelverse/bench_queens.alc", "--function", "place")
    page.locator("#stages button", has_text="unbox").click()
    page.keyboard.press("ArrowLeft")
    assert "unbox" not in page.locator("#stages .current").text_content()
    click_result_of(page, "integer_lt")
    assert texts(column(page, "Input"), ".chosen") == ["while column < size:"]
    assert re.fullmatch(r"v\d+ (<|>=) v\d+", texts(column(page, "Output"), ".chosen")[0])


@pytest.mark.slow(quick_cases=1)
@pytest.mark.parametrize("form", ["uir", "uirb"])
@pytest.mark.parametrize("source", ["examples/crc32.wat", "benches/modelverse/bench_queens.alc"])
def test_stored_ir_is_explained(explain, ungoto, root, tmp_path, source, form):
    ungoto("compile", root / source, "--passes=", "-o", tmp_path / f"module.{form}")
    page = explain(tmp_path / f"module.{form}")
    assert page.locator(".removed").count() and "def " in column(page, "Output").text_content()


def test_names_from_the_input_stay_text(explain, tmp_path):
    name = "</script><img src=x onerror=alert(1)><!--{{index}}&amp;\u2028é"
    source = tmp_path / "<b>&{{style}}.wat"
    source.write_text(f'(module (func (export "{name}") (param i32) (result i32) (local.get 0)))', "utf-8")
    page = explain(source, "--function", name)
    assert page.locator("#name").text_content() == name
    assert page.locator("#title").text_content() == source.name
    assert page.locator("img, b").count() == 0


def test_a_long_function_is_made_only_as_far_as_it_is_seen(explain, wat):
    stores = "".join(
        f"(if (local.get 0) (then (i32.store (i32.const {4 * n}) (local.get 0))))" for n in range(3000)
    )
    page = explain(wat(f"(module (memory 1) (func (param i32) {stores}))"), "-O0")
    assert page.locator(".line").count() < 2000
    assert "too many to draw" in page.locator("#drawing").text_content()
    column(page, "Input").locator(".lines").evaluate("lines => lines.scrollTo(0, lines.scrollHeight)")
    page.wait_for_selector(".line:has-text('i32.const 11996')")


def test_an_unknown_function_is_bad_usage_with_suggestions(ungoto, wat, tmp_path):
    ended = ungoto("explain", wat(LOOP), "-o", tmp_path / "page.html", "--function", "SU", status=2)
    assert b'no function "SU"' in ended.stderr and b'"sum", "other"' in ended.stderr
    assert os.listdir(tmp_path) == []
    assert b'"name":"sum"' in ungoto("explain", wat(LOOP), "-o-", "--function", "2").stdout


def opcodes(page, title):
    return [re.sub(r"IL_\w+: ", "", line) for line in texts(column(page, title), ".chosen")]


def test_arguments_and_locals_are_marked_in_an_assembly(explain, squares_exe):
    page = explain(squares_exe, "--function", "Squares.Mix")
    page.locator(".ir .value", has_text="%1").first.click()
    assert opcodes(page, "Input") == opcodes(page, "Output") == [".argument 1: Int32", "ldarg 1", "xor"]

    # The square is used twice, so it waits somewhere: its stores, loads and copies are marked too.
    click_result_of(page, "= mul")
    marked = opcodes(page, "Output")
    assert [opcode for opcode in marked if not re.match("(ld|st)(arg|loc)|dup", opcode)] == [
        "mul",
        "or",
        "xor",
    ]
    assert len(marked) >= 5 and "ldarg 1" not in marked


def test_an_assembly_is_followed_from_its_input_to_its_output(explain, squares_exe):
    page = explain(squares_exe, "--function", "Squares.Mix")
    click_result_of(page, "= mul")
    assert opcodes(page, "Input")[0] == opcodes(page, "Output")[0] == "mul"
    assert column(page, "Output").locator(".line").count() < column(page, "Input").locator(".line").count()
    page = explain(squares_exe, "--function", "Squares.Main")
    assert "catch @DivideByZeroException" in column(page, "Input").text_content()


@pytest.mark.parametrize("kind", ["py", "wasm"])
def test_a_parameter_is_marked_in_input_and_output(explain, root, kind):
    page = explain(root / "examples/primes.wat", "--function", "print", "--emit", kind, "-O1")
    page.locator(".ir .value", has_text="%0").first.click()
    assert texts(column(page, "Input"), ".chosen") == ["i32"]
    assert column(page, "Output").locator(".line").first.locator(".chosen").count() == 1

    # In the loop, the same local holds a parameter of the loop's header.
    column(page, "Input").get_by_text("local.get 0").first.click()
    assert texts(column(page, "Input"), ".chosen") == ["local.get 0", "i32.rem_u", "local.get 0", "i32.div_u"]
    assert any(re.match(r"b\d+\(", line) for line in texts(column(page, "After"), ".found"))
    assert column(page, "Output").locator(".chosen").count() >= 2


@pytest.mark.parametrize("hint", ["", r'(@metadata.code.branch_hint "\01")'], ids=["plain", "traced"])
def test_marks_tell_equal_operations_apart(explain, wat, hint):
    source = f"""(module (memory 1) (func (export "f") (param i32 i32 i64 f64 externref) (result externref)
      (i64.store (i32.const 8) (local.get 2)) (f64.store (i32.const 16) (local.get 3))
      local.get 0 {hint} if (i32.store (i32.const 0) (i32.clz (local.get 0)))
      else (i32.store (i32.const 4) (i32.clz (i32.add (local.get 1) (i32.const 0)))) end
      (local.get 4)))"""
    page = explain(wat(source), "--emit=wasm")
    page.locator("#stages button").last.click()
    page.locator(".ir .value", has_text=re.compile("^%0$")).first.click()
    for title in ("Input", "Output"):
        marked = [text.split(" ;;")[0] for text in texts(column(page, title), ".chosen")]
        assert marked == ["i32", "local.get 0", "if", "local.get 0", "i32.clz"]
    column(page, "Output").get_by_text("i32.clz").last.click()
    [made] = [line for line in texts(column(page, "After"), ".found:not(.removed)") if "i32.clz" in line]
    assert made.endswith("i32.clz %1")
    lines = texts(column(page, "Input"), ".line")
    assert (
        lines[int(column(page, "Input").locator(".found").first.get_attribute("data-row")) - 1] == "i32.add"
    )


def test_select_says_why_it_shows_no_change(explain, wat):
    page = explain(wat(SQUARES))
    assert page.locator(".note").count() == 0
    page.locator("#stages button", has_text="select").click()
    assert "new numbers" in column(page, "After select").locator(".note").text_content()


def savings(page, table):
    rows = [texts(row, "td") for row in page.locator(f"#{table} tbody tr").all()]
    return {row[0]: int(row[4].replace("\N{MINUS SIGN}", "-").replace(",", "")) for row in rows}


def test_costs_credit_the_steps_on_the_whole_module(explain, wat):
    page = explain(wat(FATES), "--emit=wasm", "-Oz")
    saved = savings(page, "module-costs")
    assert saved["prune"] >= 3 and saved["merge-duplicates"] == 3 and saved["absorb"] >= 0
    summary = page.locator("#module-costs caption").text_content()
    before, after, bytes_before, bytes_after = map(int, re.findall(r" (\d+)", summary))
    assert before == 16 and saved["total"] == before - after > 0
    assert bytes_before == 47 > bytes_after > 0


def test_code_that_is_kept_as_it_came_has_saved_nothing(explain, wat):
    # The written function would need a local for what this one leaves on the stack.
    source = """(module (import "env" "get" (func $get (result i32))) (func (export "f") (result i32)
      call $get call $get if (param i32) (result i32) i32.clz else i32.ctz end i32.const 0 i32.add
      call $get if (param i32) (result i32) i32.clz else i32.ctz end))"""
    page = explain(wat(source), "--emit=wasm", "-Oz")
    assert "kept as it came" in column(page, "Output").text_content()
    saved = savings(page, "function-costs")
    assert saved["keep as it came"] < 0 and saved["total"] == 0


def test_a_function_that_is_gone_says_where_it_went(explain, wat):
    page = explain(wat(FATES), "--emit=wasm", "-Oz")
    assert texts(page, "#functions .gone span") == ["unused", "once", "copy"]
    for name, why in [
        ("unused", "prune removed it"),
        ("copy", "merged into twin"),
        ("once", "its only caller, main"),
    ]:
        open_function(page, name)
        assert why in page.locator("#notes").text_content()
        assert texts(page, "#columns h3") == ["Input"] and "call $log" in column(page, "Input").text_content()
    page.locator("#notes button").click()
    wait_for_function(page, "main")
    assert texts(page, "#notes p")[0] == "It has absorbed once"


def test_a_function_that_python_lacks_has_no_output(explain, ungoto, wat):
    source = wat(FATES)
    assert b"def once" not in ungoto("compile", source, "-o-", "--emit=py").stdout
    page = explain(source)
    open_function(page, "once")
    assert "inlined" in page.locator("#notes").text_content()
    assert "Output" not in texts(page, "#columns h3") and page.locator("#stages button").count()
    open_function(page, "copy")
    assert "merged into twin" in page.locator("#notes").text_content()
