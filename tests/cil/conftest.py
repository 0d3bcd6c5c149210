import os
import shutil
from pathlib import Path

import pytest
from runtimes import Dotnet, Mono


@pytest.fixture(scope="session")
def mono():
    if not all(map(shutil.which, ["mcs", "mono", "peverify"])):
        pytest.skip("there is no Mono: install mono-mcs, mono-runtime and mono-utils")
    return Mono()


@pytest.fixture(scope="session")
def dotnet():
    found = shutil.which("dotnet")
    root = os.environ.get("DOTNET_ROOT") or (found and Path(found).resolve().parent)
    if not root or not list(Path(root).glob("sdk/*/Roslyn")):
        pytest.skip("there is no .NET SDK: put `dotnet` on PATH, or set DOTNET_ROOT")
    return Dotnet(Path(root))


@pytest.fixture(scope="session")
def optimize(ungoto):
    """Optimizes an assembly into a folder, by default `out/` beside it. Gives that file and `--stats`."""

    def run(path, *flags, into=None):
        out = (into or path.parent / "out") / path.name
        out.parent.mkdir(exist_ok=True)
        lines = (
            ungoto("compile", path, "-o", out, "--stats", "--verify-each", *flags)
            .stderr.decode()
            .splitlines()
        )
        return out, dict(line.rsplit(": ", 1) for line in lines if not line.startswith("warning"))

    return run
