import functools
import itertools
import os
import shutil
import subprocess
import sys
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the slow tests")


def quick_cases(cases):
    """Those cases of one test that run with `--quick`."""
    if "installed" in cases[0].fixturenames:
        return []
    slow = cases[0].get_closest_marker("slow")
    if slow is None:
        return cases
    count = min(slow.kwargs.get("quick_cases", 0), len(cases))
    return [cases[number * len(cases) // count] for number in range(count)]


# First, since xdist reads the groups in the same hook.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    tests = {}
    for item in items:
        tests.setdefault((item.path, item.originalname), []).append(item)
        # One process runs a file, so that its fixtures are made once. Two must not build the package at once.
        group = "package" if "installed" in item.fixturenames else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))

    if config.getoption("--quick"):
        kept = {item for cases in tests.values() for item in quick_cases(cases)}
        config.hook.pytest_deselected(items=[item for item in items if item not in kept])
        items[:] = [item for item in items if item in kept]


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keeps the tests out of the user's cache, and away from their choice of engine."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UNGOTO_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("UNGOTO_ENGINE", raising=False)
        yield


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("there is no ../shared")
    return folder


@pytest.fixture(scope="session")
def executable():
    if "UNGOTO" in os.environ:
        return os.path.abspath(os.environ["UNGOTO"])
    subprocess.run(["cargo", "build", "--quiet", "--bin", "ungoto"], cwd=ROOT, check=True)
    return str(ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/ungoto")


@pytest.fixture(scope="session")
def ungoto(executable):
    """Runs the command, and checks its status."""

    def run(*args, status=0, stdin=b"", **options):
        ended = subprocess.run(
            [executable, *map(str, args)], input=stdin, capture_output=True, timeout=300, **options
        )
        assert ended.returncode in (status if isinstance(status, tuple) else [status]), ended.stderr.decode(
            errors="replace"
        )
        return ended

    return run


@pytest.fixture(scope="session")
def wat(tmp_path_factory):
    """Writes text to a new .wat file."""
    folder, numbers = tmp_path_factory.mktemp("wat"), itertools.count()

    def write(text):
        path = folder / f"module{next(numbers)}.wat"
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def load(ungoto, wat):
    """Compiles a file, or text, and imports the result."""

    def compile_and_import(source, *flags):
        path = source if isinstance(source, Path) else wat(source)
        python = ungoto("compile", path, "-o", "-", "--emit", "py", *flags).stdout
        module = types.ModuleType(path.stem)
        exec(compile(python, f"<{path.name}>", "exec"), vars(module))
        return module

    return compile_and_import


@pytest.fixture(scope="session")
def clang(tmp_path_factory):
    """Builds the text of a C file for WASI."""
    folder, numbers = tmp_path_factory.mktemp("clang"), itertools.count()

    @functools.cache
    def build(source, *flags):
        path = folder / f"program{next(numbers)}.wasm"
        command = ["clang", "--target=wasm32-wasi", "-w", "-xc", "-", *flags, "-o", path]
        subprocess.run(command, input=source.encode(), check=True)
        return path

    try:
        build("int main() {}")
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("there is no clang with a WASI C library")
    return build


@pytest.fixture(scope="session")
def script(executable):
    """Runs one of the scripts behind `cargo xtask`."""

    def run(name, *args):
        command = [sys.executable, ROOT / "xtask/python" / name, *args]
        return subprocess.run(
            command, capture_output=True, text=True, env={**os.environ, "UNGOTO": executable}
        )

    return run


@pytest.fixture(scope="session")
def installed(root, tmp_path_factory):
    """A folder into which the Python package has been installed from this checkout."""
    folder = tmp_path_factory.mktemp("package")
    build = [sys.executable, "-m", "maturin", "build", "--quiet", "--profile", "dev", "--out", folder]
    # A folder of its own, or its lock would hold up the tests that run `cargo xtask`.
    subprocess.run([*build, "--target-dir", "target/package"], cwd=root, check=True)
    (wheel,) = folder.glob("*-abi3-*.whl")
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder / "site", wheel], check=True
    )
    return folder / "site"


@pytest.fixture(scope="session")
def squares_exe(tmp_path_factory):
    """A small assembly, built without optimization."""
    if not (shutil.which("mcs") and shutil.which("mono")):
        pytest.skip("there is no Mono")
    path = tmp_path_factory.mktemp("squares") / "squares.exe"
    subprocess.run(["mcs", "-debug", f"-out:{path}", ROOT / "tests/squares.cs"], check=True)
    return path
