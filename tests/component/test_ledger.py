"""The example `ledger`, and the same world from other makers."""

import gc
import json
import shutil
import subprocess
import sys
import zipfile

import pytest
import wasmtime
from wasmtime import component

# The Rust guest takes minutes to build.
pytestmark = pytest.mark.slow

ENTRIES = [("pay ☃", 500, "swiss-franc"), ("rent", -700, "swiss-franc"), ("trip", 1, "euro")]


def story_on_wasmtime(path):
    store, log = wasmtime.Store(), []
    store.set_wasi(wasmtime.WasiConfig())
    linker = component.Linker(store.engine)
    linker.add_wasip2()
    with linker.root() as root:
        root.add_func("audit-log", lambda _, message: log.append(message))
    instance = linker.instantiate(store, component.Component.from_file(store.engine, str(path)))
    books = instance.get_export_index(store, "example:ledger/books")

    def call(name, *arguments):
        return instance.get_func(store, instance.get_export_index(store, name, books))(store, *arguments)

    story = [instance.get_func(store, "greet-all")(store, ["Zoë", ""])]
    account = call("[constructor]account", "Åsa")
    for memo, cents, currency in ENTRIES:
        entry = component.Record()
        vars(entry).update(memo=memo, cents=cents, currency=currency, marks={"private"})
        posted = call("[method]account.post", account, entry)
        story.append(getattr(posted, "payload", posted))
    story += [call("[method]account.last", account).memo, call("[static]account.total", [account, account])]
    return story, log


def story_in(module, **options):
    log, types = [], module.books
    exports = module.instantiate({"audit_log": log.append}, **options).exports
    story = [exports.greet_all(["Zoë", ""])]
    account = exports.books.Account("Åsa")
    assert account.last() is None
    for memo, cents, currency in ENTRIES:
        entry = types.Entry(
            memo, cents, types.Currency[currency.upper().replace("-", "_")], types.Marks.PRIVATE
        )
        try:
            story.append(account.post(entry))
            assert account.last() == entry
        except module.Err as error:
            story.append(None if error.value == types.Refusal_Foreign() else error.value.value)
    story += [account.last().memo, exports.books.Account.total([account, account])]
    return story, log.copy()


@pytest.mark.parametrize("maker", ["rust", "c", "python"])
def test_each_maker_agrees_with_wasmtime(request, ungoto, load, maker, tmp_path):
    path = request.getfixturevalue(f"{maker}_ledger")
    expected = story_on_wasmtime(path)
    assert expected == ([["Hello, Zoë!", "Hello, !"], 500, 200, None, "pay ☃", 1000], ["pay ☃"])
    assert story_in(load(path)) == expected

    ungoto("wasm-opt", path, "-Oz", "-o", tmp_path / "small.wasm")
    assert (tmp_path / "small.wasm").stat().st_size < path.stat().st_size
    assert story_on_wasmtime(tmp_path / "small.wasm") == expected


def test_it_runs_on_wasmtime_when_embedded(load, rust_ledger):
    module = load(rust_ledger, "--embed-wasm", "--fuel")
    assert module.instantiate({"audit_log": print}).engine == "wasmtime"
    assert module.instantiate({"audit_log": print}, fuel=10**6).engine == "python"
    assert story_in(module, engine="wasmtime", timeout=60) == story_in(module, engine="python")


@pytest.fixture(scope="module")
def ledger(load, rust_ledger):
    return load(rust_ledger)


def test_an_owned_resource_is_dropped_once(ledger):
    log = []
    books = ledger.instantiate({"audit-log": log.append}).exports["example:ledger/books"]
    with books.Account("with") as account:
        assert isinstance(account, ledger.books.Account) and log == []
    books.Account("collected")
    gc.collect()
    with pytest.raises(ValueError, match="dropped"):
        account.last()
    del account
    assert log == ["with", "collected"]


def test_a_bad_value_names_its_parameter_and_harms_nothing(ledger):
    exports, other = (ledger.instantiate({"audit_log": id}).exports for _ in range(2))
    account, types = exports.books.Account("a"), ledger.books
    for error, name, call in [
        (TypeError, "names", lambda: exports.greet_all("one")),
        (ValueError, "names", lambda: exports.greet_all(names=["fine", "\ud800"])),
        (
            ValueError,
            "entry",
            lambda: account.post(types.Entry("", 1 << 63, types.Currency.EURO, types.Marks(0))),
        ),
        (TypeError, "entry", lambda: account.post(types.Entry("", 1, 0, types.Marks(0)))),
        (ValueError, "accounts", lambda: other.books.Account.total([account])),
    ]:
        with pytest.raises(error, match=f"argument '{name}'"):
            call()
    assert exports.books.Account.total([account]) == 0


def test_a_missing_import_is_named(ledger):
    with pytest.raises(ledger.LinkError, match="audit_log"):
        ledger.instantiate()
    assert ledger.instantiate(missing_imports="trap").exports.greet_all([]) == []


def test_inspect_and_run(ungoto, rust_ledger):
    report = json.loads(ungoto("inspect", rust_ledger, "--json").stdout)
    types = {export["name"]: export["type"] for export in report["exports"]}
    assert report["kind"] == "component" and types["greet-all"] == "func(names: list<string>) -> list<string>"
    assert [each["name"] for each in report["imports"] if not each["provider"]] == ["audit-log"]

    skeleton = {}
    exec(ungoto("inspect", rust_ledger, "--skeleton").stdout, skeleton)
    assert list(skeleton["imports"]) == ["audit_log"]
    ungoto("check", rust_ledger)


def test_the_example_becomes_a_typed_wheel(ungoto, root, rust_ledger, tmp_path):
    shutil.copy(root / "examples/ledger/pyproject.toml", tmp_path)
    (tmp_path / "ledger").mkdir()
    (tmp_path / "ledger/py.typed").touch()
    ungoto("compile", rust_ledger, "-o", tmp_path / "ledger/__init__.py", "--stubs")
    page = (root / "docs/components.md").read_text()
    (tmp_path / "use.py").write_text(page.split("```python\n")[1].split("```")[0])

    def python(*args):
        return subprocess.run([sys.executable, *args], cwd=tmp_path, capture_output=True, text=True)

    assert python("use.py").stdout.splitlines()[0] == "['Hello, Zoë!']"
    assert python("-m", "mypy", "--strict", "use.py").stdout.startswith("Success")
    python("-m", "pip", "wheel", "--no-build-isolation", "--no-deps", ".")
    assert "ledger/__init__.pyi" in zipfile.ZipFile(tmp_path / "ledger-0.1.0-py3-none-any.whl").namelist()
