import importlib.util
import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
HEADER = (HERE / "sample.h").read_text()
FLAGS = "-g", "-fdebug-macro", "-fno-eliminate-unused-debug-types"


@pytest.fixture(scope="session")
def c_library(clang):
    """Builds C as a library that exports `malloc`, `free` and the given names."""

    def build(source, *names, flags=FLAGS):
        exports = ",".join(f"--export={name}" for name in ("malloc", "free", *names))
        return clang(source, "-mexec-model=reactor", f"-I{HERE}", f"-Wl,{exports}", *flags)

    return build


@pytest.fixture(scope="session")
def sample_wasm(c_library):
    declarations = [line for line in HEADER.splitlines() if line.endswith(";") and "{" not in line]
    names = [re.search(r"(\w+)[(\[;]", line)[1] for line in declarations if not line.startswith("typedef")]
    source = (HERE / "sample.c").read_text()
    return lambda *flags: c_library(source, "errno", *names, flags=(*FLAGS, *flags))


@pytest.fixture(scope="session")
def native(tmp_path_factory):
    """The real cffi, on a native build of the same C."""
    builder = pytest.importorskip("cffi").FFI()
    source = (HERE / "sample.c").read_text()
    builder.cdef(HEADER + "".join(f"#define {name} ...\n" for name in re.findall(r"#define (M_\w+)", source)))
    builder.set_source("native_sample", source, include_dirs=[str(HERE)], extra_compile_args=["-w"])
    path = builder.compile(str(tmp_path_factory.mktemp("native")))
    return importlib.util.module_from_spec(importlib.util.spec_from_file_location("native_sample", path))


BUILDS = {
    "optimized": (["-O2"], []),
    "plain, DWARF 5": (["-O0", "-gdwarf-5"], ["-O0", "--lazy"]),
    "on wasmtime": (["-O2"], ["--embed-wasm"]),
}


@pytest.fixture(scope="session", params=BUILDS)
def generated(request, sample_wasm, load):
    c_flags, flags = BUILDS[request.param]
    return load(sample_wasm(*c_flags), "--cffi", *flags)


@pytest.fixture(scope="session", params=["the real cffi", *BUILDS])
def either(request, sample_wasm, load):
    """The real cffi takes each test too, which shows that the expected values are right."""
    if request.param not in BUILDS:
        return request.getfixturevalue("native")
    c_flags, flags = BUILDS[request.param]
    return load(sample_wasm(*c_flags), "--cffi", *flags)
