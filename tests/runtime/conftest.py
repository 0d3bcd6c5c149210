import importlib.util
import subprocess
import sys
import textwrap

import pytest
from runtime_guest import GUEST, IS_CPYTHON


def need_wasmtime():
    if not IS_CPYTHON or not importlib.util.find_spec("wasmtime"):
        pytest.skip("this Python has no wasmtime")


@pytest.fixture(scope="session")
def load_native(load):
    need_wasmtime()
    return lambda source, *flags: load(source, "--embed-wasm", *flags)


@pytest.fixture(scope="session", params=["load", "load_native"])
def load_either(request):
    """Each test runs on both engines."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session", params=["--eager", "--lazy"])
def resumable_guest(load, request):
    return load(GUEST, "--fuel", "--resumable", request.param)


@pytest.fixture(scope="session", params=["--eager", "--lazy", "--embed-wasm"])
def guest(load, request):
    if request.param == "--embed-wasm":
        need_wasmtime()
    return load(GUEST, "--fuel", request.param)


@pytest.fixture(scope="session")
def guest_folder(ungoto, wat, tmp_path_factory):
    """Has the guest twice, as two modules."""
    folder = tmp_path_factory.mktemp("guests")
    ungoto("compile", wat(GUEST), "-o", folder / "guest.py", "--eager")
    ungoto("compile", wat(GUEST), "-o", folder / "other_guest.py", "--lazy")
    return folder


@pytest.fixture(scope="session")
def isolated(guest_folder):
    """Runs a script that might crash or hang its process, and returns what it printed."""

    def run(script):
        prelude = "import os, signal, sys, threading, time, guest, other_guest\n"
        prelude += "def make(module=guest, host=abs): return module.instantiate({'env': {'host': host}})\n"
        command = [sys.executable, "-W", "ignore", "-c", prelude + textwrap.dedent(script)]
        ended = subprocess.run(command, cwd=guest_folder, capture_output=True, text=True, timeout=300)
        assert ended.returncode == 0, ended.stderr[-2000:]
        return ended.stdout

    return run
