"""Moving about in the page of `ungoto explain`: the address, the keys, the panes and the graph."""

import pytest
from explain_page import LOOP, click_result_of, column, open_function, texts, wait_for_function
from explain_page import browser as browser
from explain_page import explain as explain
from pytest import approx

# Of a wide element, the start is enough.
IS_IN_VIEW = """element => {
  const [box, frame] = [element, element.closest('.lines, #drawing')].map(one => one.getBoundingClientRect());
  return box.left >= frame.left && Math.min(box.right, box.left + 100) <= frame.right
    && box.top >= frame.top && box.bottom <= frame.bottom;
}"""

pytestmark = pytest.mark.slow


def nested(depth):
    """A function with a sum to fold at each depth, and a product at the deepest."""
    body = "(i32.store (i32.const 0) (i32.mul (local.get 0) (local.get 0)))"
    for level in range(depth):
        address = f"(i32.add (i32.const {4 * level}) (i32.const 4))"
        body = f"(if (i32.load {address}) (then {body} (i32.store {address} (local.get 0))))"
    return f'(module (memory (export "memory") 1) (func (export "deep") (param i32) {body}))'


def stage(page):
    return int(
        page.locator("#stages .current").evaluate("chip => [...chip.parentNode.children].indexOf(chip)")
    )


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def tab_to(page, target):
    for _ in range(25):
        press(page, "Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail("Tab does not lead there")


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, locator, right, down):
    x, y = middle(locator)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + right, y + down, steps=4)
    page.mouse.up()


def width(locator):
    return locator.bounding_box()["width"]


def test_back_and_forward_go_through_functions_and_passes(explain, wat):
    page = explain(wat(LOOP))
    open_function(page, "sum")
    press(page, "]")
    click_result_of(page, "i32.mul")
    page.locator("#show-costs").check()

    page.go_back()
    page.wait_for_selector("#stages button:nth-child(2).current")
    assert page.locator(".chosen").count() == 0
    page.go_back()
    wait_for_function(page, "other")
    page.go_forward()
    wait_for_function(page, "sum")
    page.go_forward()
    page.wait_for_selector(".chosen")
    assert stage(page) == 2 and page.locator("#costs").is_visible()


def test_the_address_keeps_the_checkboxes_and_the_mark(explain, wat):
    page = explain(wat(LOOP), "--function", "sum")
    page.locator("#all").check()
    page.locator("#show-graph").uncheck()
    page.locator("#show-costs").check()
    click_result_of(page, "i32.mul")
    address, marked, titles = page.url, texts(page, ".chosen"), texts(page, "#columns h3")

    page.goto("about:blank")
    page.goto(address)
    page.wait_for_selector(".chosen")
    assert texts(page, ".chosen") == marked and texts(page, "#columns h3") == titles
    assert page.locator("#costs").is_visible() and page.locator("#graph").is_hidden()

    page.goto(address.split("#")[0] + "#99/x?mark=%3Cb%3E&all=what")
    page.wait_for_selector("#graph")
    assert page.locator(".chosen").count() == 0 and stage(page) == 1


def test_keys_reach_values_and_blocks_in_every_column(explain, wat):
    page = explain(wat(LOOP), "--function", "sum")
    ir = column(page, "After")
    tab_to(page, ir.locator(".lines"))
    press(page, "Home", "Enter")
    assert texts(page, ".node.found text") == ["entry"]
    press(page, "Enter")
    assert texts(ir, ".chosen")[0] == "%0"
    press(page, "Escape")
    assert page.locator(".chosen").count() == 0 and "mark" not in page.url
    press(page, "ArrowDown", "Enter")
    assert texts(ir, ".cursor .block.chosen") == texts(page, ".node.found text") != []

    tab_to(page, column(page, "Output").locator(".lines"))
    press(page, "Home", "Enter", "]")
    assert stage(page) == 2 and texts(column(page, "Output"), ".cursor .chosen") == ["v0"]
    tab_to(page, page.locator("#drawing"))
    press(page, "ArrowDown", "ArrowDown", "Enter")
    assert page.locator(".node").nth(1).evaluate("node => node.matches('.found')")


def test_arrows_scroll_a_column_and_change_the_pass_elsewhere(explain, wat):
    page = explain(wat(nested(40)))
    press(page, "ArrowRight")
    assert stage(page) == 2
    lines = column(page, "Input").locator(".lines")
    lines.focus()
    press(page, "ArrowRight")
    lines.evaluate(
        "lines => new Promise(done => lines.scrollLeft ? done() : (lines.onscroll = () => done()))"
    )
    assert stage(page) == 2 and lines.evaluate("lines => lines.scrollLeft") > 0


def test_enter_in_the_filter_opens_the_match(explain, wat):
    page = explain(wat(LOOP))
    press(page, "/", "S", "u", "Enter")
    wait_for_function(page, "sum")
    press(page, "Escape", "ArrowDown", "Enter")
    wait_for_function(page, "other")
    assert page.locator("#functions [tabindex='0']").count() == 1


def test_a_mark_in_deep_code_is_scrolled_into_view(explain, wat):
    page = explain(wat(nested(40)))
    page.set_viewport_size({"width": 1280, "height": 720})
    click_result_of(page, "i32.mul")
    for title in ("Input", "Output"):
        assert column(page, title).locator(".chosen").first.evaluate(IS_IN_VIEW), title

    # The view follows the indentation back.
    lines = column(page, "Input").locator(".lines")
    assert lines.evaluate("lines => lines.scrollLeft") > 200
    lines.evaluate("lines => new Promise(done => { lines.onscroll = () => done(); lines.scrollTop = 0; })")
    assert lines.evaluate("lines => lines.scrollLeft") < 100


def test_panes_fit_the_window_and_can_be_resized(explain, wat):
    page = explain(wat(LOOP), "--function", "sum")
    page.set_viewport_size({"width": 1280, "height": 720})
    output, graph = column(page, "Output"), page.locator("#graph")
    assert width(output) > 250 and output.bounding_box()["x"] + width(output) <= graph.bounding_box()["x"] + 2

    for pane, right in [
        (column(page, "After"), -80),
        (column(page, "Input"), -60),
        (page.locator("nav"), 50),
    ]:
        before = width(pane)
        drag(page, pane.locator(".splitter"), right, 0)
        assert width(pane) == approx(before + right, abs=5)
    before = width(column(page, "After"))
    press(page, "]")
    assert width(column(page, "After")) == before

    before = width(graph)
    graph.locator(".splitter").press("ArrowRight")
    assert width(graph) == approx(before - 24, abs=1)
    graph.locator(".splitter").dblclick()
    assert width(graph) == before


def test_the_list_folds_away_in_a_narrow_window(explain, wat):
    page = explain(wat(LOOP))
    assert page.locator("nav").is_visible()
    page.set_viewport_size({"width": 800, "height": 700})
    page.wait_for_selector("nav", state="hidden")
    page.locator("#fold").click()
    open_function(page, "sum")
    assert page.locator("nav").is_hidden() and page.evaluate("document.documentElement.scrollWidth") == 800


def test_the_graph_is_dragged_zoomed_in_place_and_fitted(explain, wat):
    page = explain(wat(nested(40)))
    pane, node = page.locator("#drawing"), page.locator(".node").nth(20)
    node.evaluate("node => node.scrollIntoView({ block: 'center', inline: 'center' })")
    _, y = middle(node)
    drag(page, node, 0, -100)
    assert middle(node)[1] == approx(y - 100, abs=2) and page.locator(".found").count() == 0

    drag(page, node, 0, middle(pane)[1] - middle(node)[1])
    before = width(node)
    page.locator("#zoom-in").click()
    assert width(node) > before and middle(node)[1] == approx(middle(pane)[1], abs=8)

    page.locator("#fit").click()
    assert all(node.evaluate(IS_IN_VIEW) for node in page.locator(".node").all())


def test_the_entry_leads_to_the_first_line(explain, wat):
    page = explain(wat(nested(40)))
    ir = column(page, "After")
    ir.locator(".lines").press("End")
    page.locator(".node", has_text="entry").click()
    assert texts(ir, ".chosen") == ["func"] and ir.locator(".chosen").evaluate(IS_IN_VIEW)


def test_lists_are_sorted(explain, wat):
    page = explain(wat(LOOP.replace("other", "tiny")))
    for order, names in [("size", ["sum", "tiny"]), ("index", ["tiny", "sum"]), ("name", ["sum", "tiny"])]:
        page.locator("#order").select_option(order)
        assert texts(page, "#functions span") == names

    page.locator("#show-costs").check()
    table = page.locator("#module-costs")
    steps, heading = texts(table, "td:first-child"), table.get_by_role("button", name="Runs")
    for is_descending in (True, False):
        heading.click()
        *runs, total = map(int, texts(table, "td:nth-child(2)"))
        assert runs == sorted(runs, reverse=is_descending) and total == sum(runs) and len(set(runs)) > 1
    heading.click()
    assert texts(table, "td:first-child") == steps


def test_next_change_goes_through_the_changes(explain, wat):
    page = explain(wat(nested(40)))
    page.locator("#stages button", has_text="simplify").first.click()
    cursor = column(page, "After").locator(".cursor.removed")
    rows = []
    for _ in range(20):
        column(page, "After").locator(".next-change").click()
        assert cursor.locator(".value").first.evaluate(IS_IN_VIEW)
        rows.append(int(cursor.get_attribute("data-row")))
    assert rows == sorted(set(rows)) and rows[-1] > 50
    press(page, "p", "p", "n")
    assert int(cursor.get_attribute("data-row")) == rows[-2]
