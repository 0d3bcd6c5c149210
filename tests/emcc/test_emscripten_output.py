"""What the real emcc builds runs as Python."""

import io
import json
import subprocess
from pathlib import Path

import pytest

BUILDS = {"-O1": ["-O1"], "-O2": ["-O2", "-g2"], "standalone": ["-sSTANDALONE_WASM", "-sALLOW_MEMORY_GROWTH"]}
SYSTEM_OUTPUT = b"set last\n/data 7 1\n2x456\n6 1\n2024-02-29 Thu 1 1\n1\n"


@pytest.mark.parametrize("engine", [[], ["--embed-wasm"]])
@pytest.mark.parametrize("flags", [["-O0"], ["-O2", "-g2"], ["-O1", "-sWASM_BIGINT=0", "-sIMPORTED_MEMORY"]])
def test_files_clocks_and_memory(emcc, load, flags, engine):
    mod = load(emcc("system.c", "-sALLOW_MEMORY_GROWTH", *flags).with_suffix(".wasm"), *engine)
    wasi = mod.Wasi(["program", "last"], {"STATE": "set"}, stdout=io.BytesIO(), files={"/data/": b""})
    with pytest.raises(mod.Exit, match="status 3"):
        mod.instantiate(wasi=wasi).exports._start()
    assert (wasi.stdout.getvalue(), wasi.files) == (SYSTEM_OUTPUT, {"/data/made/renamed": b"012x456"})


@pytest.fixture(scope="session")
def natively(tmp_path_factory):
    program = tmp_path_factory.mktemp("native") / "exceptions"
    subprocess.run(
        ["c++", "-std=c++17", Path(__file__).with_name("exceptions.cpp"), "-o", program], check=True
    )
    return subprocess.check_output([program])


@pytest.mark.parametrize("engine", [[], ["--embed-wasm"]])
@pytest.mark.parametrize("kind", ["-fexceptions", "-fwasm-exceptions"])
def test_exceptions_are_as_in_native_code(emcc, load, natively, kind, engine):
    mod = load(emcc("exceptions.cpp", "-O1", kind).with_suffix(".wasm"), *engine)
    wasi = mod.Wasi(stdout=io.BytesIO())
    mod.instantiate(wasi=wasi).exports._start()
    assert wasi.stdout.getvalue() == natively


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize(
    ("sample", "flags", "printed"),
    [
        ("hello.c", [], b"hi 1\n"),
        ("jump.c", [], b"21000\n"),
        ("file.c", [], b"text"),
        ("throws.cpp", ["-fexceptions"], b"big 7\n15\n"),
        ("throws.cpp", ["-fwasm-exceptions"], b"big 7\n15\n"),
    ],
)
def test_the_shared_samples(emcc, ungoto, shared, tmp_path, sample, flags, printed, build):
    (tmp_path / "in.txt").write_text("text\n")
    wasm = emcc(shared / "published/samples" / sample, *flags, *BUILDS[build]).with_suffix(".wasm")
    if (sample, build) == ("file.c", "standalone"):
        # Its own C library refuses every `open`, whatever the host is.
        assert b"not permitted" in ungoto("run", wasm, "--dir", f"{tmp_path}::/data", status=1).stderr
    else:
        assert ungoto("run", wasm, "--dir", f"{tmp_path}::/data").stdout.startswith(printed)


def test_a_library_has_cffi(emcc, load, root):
    flags = "-O1", "-g", "--no-entry", "-sEXPORTED_FUNCTIONS=_malloc,_free,_twice,_swap_errno,_is_constructed"
    mod = load(emcc(root / "tests/cffi_library/sample.c", *flags).with_suffix(".wasm"), "--cffi")
    assert (mod.lib.twice([2]).only, mod.lib.is_constructed(), mod.lib.swap_errno(5), mod.ffi.errno) == (
        4,
        1,
        0,
        5,
    )


def test_minified_names_are_told(emcc, ungoto):
    found = json.loads(ungoto("inspect", emcc("system.c", "-O3").with_suffix(".wasm"), "--json").stdout)
    assert (found["toolchain"], found["minified"]) == ("Emscripten", True)
