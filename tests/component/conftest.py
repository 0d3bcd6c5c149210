import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def needed(tool):
    """`COMPONENT_TOOLS` names more folders to look in."""
    folders = [os.environ.get("COMPONENT_TOOLS", ""), str(Path(sys.executable).parent), os.environ["PATH"]]
    return shutil.which(tool, path=os.pathsep.join(folders)) or pytest.skip(f"there is no {tool}")


@pytest.fixture(scope="session")
def rust_target():
    command = ["rustc", "--print", "target-libdir", "--target", "wasm32-wasip2"]
    if not Path(subprocess.run(command, capture_output=True, text=True).stdout.strip()).is_dir():
        pytest.skip("Rust has no target wasm32-wasip2")
    return "--target", "wasm32-wasip2"


@pytest.fixture(scope="session")
def rust_ledger(root, rust_target):
    folder = root / "target/ledger"
    build = ["cargo", "build", "--quiet", "--release", *rust_target, "--target-dir", folder]
    subprocess.run(build, cwd=root / "examples/ledger", check=True)
    return folder / "wasm32-wasip2/release/ledger.wasm"


@pytest.fixture(scope="session")
def c_ledger(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    sources = HERE / "ledger_guest.c", "ledger.c", "ledger_component_type.o"
    for command in (
        [needed("wit-bindgen"), "c", root / "examples/ledger/wit"],
        [
            needed("clang"),
            "--target=wasm32-wasi",
            "-O1",
            "-mexec-model=reactor",
            "-I.",
            *sources,
            "-o",
            "core.wasm",
        ],
        [needed("wasm-tools"), "component", "new", "core.wasm", "-o", "ledger.wasm"],
    ):
        subprocess.run(command, cwd=folder, check=True)
    return folder / "ledger.wasm"


@pytest.fixture(scope="session")
def python_ledger(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("python")
    shutil.copy(HERE / "ledger_guest.py", folder)
    world = "-d", root / "examples/ledger/wit", "-w", "ledger"
    command = [needed("componentize-py"), *world, "componentize", "ledger_guest", "-o", "ledger.wasm"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "ledger.wasm"
