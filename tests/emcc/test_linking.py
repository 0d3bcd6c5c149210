"""The real `emcc`, with ungoto as its wasm-opt."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def link(emcc, executable, tmp_path_factory):
    """Builds with ungoto, and gives the `.js`."""
    path = os.pathsep.join([os.environ.get("EMSCRIPTEN_BIN", ""), os.environ["PATH"]])
    config = [shutil.which("em-config", path=path), "BINARYEN_ROOT"]
    binaryen = subprocess.run(config, env=os.environ | {"PATH": path}, capture_output=True, text=True).stdout
    root = tmp_path_factory.mktemp("binaryen")
    (root / "bin").mkdir()
    for tool in Path(binaryen.strip(), "bin").glob("wasm*"):
        (root / "bin" / tool.name).symlink_to(executable if tool.name == "wasm-opt" else tool)

    def build(*args):
        script = emcc(*args, EM_BINARYEN_ROOT=str(root))
        assert "warning" not in script.with_suffix(".log").read_text()
        return script

    return build


def printed(script):
    ended = subprocess.run(["node", script], capture_output=True, text=True)
    assert ended.stderr == "" and ended.stdout
    return ended.stdout


@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O2",
        "-O3 -sASSERTIONS",
        "-Oz",
        "-O2 -g -Wno-limited-postlink-optimizations",
        "-O2 -sASYNCIFY_ONLY=*main*,su*",
    ],
)
def test_asyncify(link, flags):
    assert printed(link("sleeps.c", "-sASYNCIFY", *flags.split())) == "15 30 16\n"


@pytest.mark.parametrize("flags", ["-O3 -fwasm-exceptions", "-Oz -fexceptions"])
def test_exceptions(link, emcc, flags):
    assert printed(link("exceptions.cpp", *flags.split())) == printed(
        emcc("exceptions.cpp", "-O1", "-fexceptions")
    )


def test_a_source_map_and_a_symbol_map(link):
    script = link("sleeps.c", "-O2", "-sASYNCIFY", "-gsource-map", "--emit-symbol-map")
    assert printed(script) == "15 30 16\n"
    fields = json.loads(script.with_suffix(".wasm.map").read_bytes())
    assert (
        any(source.endswith("sleeps.c") for source in fields["sources"])
        and fields["mappings"].count(",") > 20
    )
    assert ":emscripten_sleep\n" in script.with_suffix(".js.symbols").read_text()
