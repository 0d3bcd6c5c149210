"""`ungoto explain`, and its page in headless Chromium."""

import os
import re
import shutil

import pytest

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = "gpu quic background-networking component-update sync"

LOOP = """
(module
  (import "env" "risky" (func $risky (param i32)))
  (tag $oops)
  (func $other (export "other") (result i32) (i32.const 1))
  (func $sum (export "sum") (param $left i32) (result i32) (local $total i32) (local $square i32)
    (block $caught
      (loop $again
        (local.set $square (i32.mul (local.get $left) (local.get $left)))
        (try_table (catch $oops $caught) (call $risky (local.get $square)))
        (local.set $total (i32.xor (local.get $total) (local.get $square)))
        (br_if $again (local.tee $left (i32.sub (local.get $left) (i32.add (i32.const 20) (i32.const 3)))))))
    (local.get $total)))
"""
SQUARES = """
(module
  (func (export "f") (param i32 i32) (result i32) (local i32)
    (local.set 2 (i32.mul (local.get 0) (local.get 0)))
    (i32.sub (i32.or (local.get 2) (i32.add (i32.const 1) (i32.const 2)))
             (i32.xor (local.get 2) (i32.and (local.get 1) (i32.const -1))))))
"""


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("there is no Chromium; put it on PATH, or name it in CHROMIUM")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{part}" for part in QUIET.split())]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def explain(browser, ungoto, tmp_path):
    """Opens the page for a file. It must raise no error, and load nothing."""
    page, problems = browser.new_page(viewport={"width": 1600, "height": 900}), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))

    def show(source, *flags):
        ungoto("explain", source, "-o", tmp_path / "page.html", *flags)
        page.goto((tmp_path / "page.html").as_uri())
        page.wait_for_selector(".line")
        return page

    yield show
    page.close()
    assert problems == []


def column(page, title):
    return page.locator("#columns section", has=page.locator("h3", has_text=title)).first


def texts(locator, selector):
    return [text.strip() for text in locator.locator(selector).all_text_contents()]


def click_result_of(page, operation):
    page.locator(".ir .line", has_text=operation).first.locator(".value").first.click()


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
    ("kind", "in_output"), [("py", None), ("wasm", ["i32.mul", "i32.or", "i32.xor"])], ids=["py", "wasm"]
)
def test_a_click_shows_a_values_uses_in_every_column(explain, wat, kind, in_output):
    page = explain(wat(SQUARES), "--emit", kind)
    page.locator("#all").check()
    click_result_of(page, "i32.mul")
    assert texts(column(page, "Input"), ".chosen") == ["i32.mul", "i32.or", "i32.xor"]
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


def test_an_assembly_is_followed_from_its_input_to_its_output(explain, squares_exe):
    page = explain(squares_exe, "--function", "Squares.Mix")
    click_result_of(page, "= mul")
    assert texts(column(page, "Input"), ".chosen")[0].endswith(": mul")
    assert texts(column(page, "Output"), ".chosen")[0].endswith(": mul")
    assert column(page, "Output").locator(".line").count() < column(page, "Input").locator(".line").count()
    page = explain(squares_exe, "--function", "Squares.Main")
    assert "catch @DivideByZeroException" in column(page, "Input").text_content()
