"""Opens the page of `ungoto explain` in headless Chromium."""

import os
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
        page.goto("about:blank")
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


def open_function(page, name):
    page.locator("#functions button", has=page.get_by_text(name, exact=True)).click()
    wait_for_function(page, name)


def wait_for_function(page, name):
    page.wait_for_selector(f"#name:text-is('{name}')")
