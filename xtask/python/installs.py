"""Installs the last commit in each way that users do, and runs the README's examples with each. Unix only.

Each way is a release build from nothing, outside the checkout. Its time is printed.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from measure import cpu_seconds

ROOT = Path(__file__).resolve().parents[2]
LOAD = "import ungoto; assert ungoto.load('crc32.wat').instantiate().exports.crc32(0, 0) == 0"


def run(*command: str | Path, cwd: Path | None = None) -> None:
    subprocess.run(command, cwd=cwd, check=True)


def with_pip(folder: Path, source: str | Path) -> None:
    python = folder / "bin/python"
    run(sys.executable, "-m", "venv", folder)
    run(python, "-m", "pip", "install", "--disable-pip-version-check", source)
    run(python, "-c", LOAD, cwd=ROOT / "examples")


def with_cargo(folder: Path) -> None:
    run("cargo", "install", "--locked", "--git", ROOT.as_uri(), "--root", folder, "ungoto")


def from_git(folder: Path) -> None:
    with_pip(folder, f"git+{ROOT.as_uri()}")


def from_wheel(folder: Path) -> None:
    """The wheel is built from the source distribution, which shows that this lacks no file."""
    clone = folder / "clone"
    run("git", "clone", "--quiet", ROOT, clone)
    run(sys.executable, "-m", "maturin", "sdist", "--out", folder, cwd=clone)
    (sdist,) = folder.glob("*.tar.gz")
    run(sys.executable, "-m", "pip", "wheel", "--no-cache-dir", "--wheel-dir", folder, sdist)
    (wheel,) = folder.glob("*.whl")
    with_pip(folder, wheel)


# Each leaves the command in `bin` of its folder.
WAYS: dict[str, Callable[[Path], None]] = {"cargo": with_cargo, "pip": from_git, "wheel": from_wheel}


def check(way: str, folder: Path) -> str:
    began, used = time.perf_counter(), cpu_seconds()
    WAYS[way](folder)
    row = f"{way:<8}{time.perf_counter() - began:>8.0f}{cpu_seconds() - used:>8.0f}"

    tests = [sys.executable, "-m", "pytest", "--quiet", "tests/test_docs.py", "-k", "of_the_readme"]
    subprocess.run(tests, cwd=ROOT, env=os.environ | {"UNGOTO": str(folder / "bin/ungoto")}, check=True)
    return row


def main() -> None:
    parser = argparse.ArgumentParser("cargo xtask installs", description=__doc__)
    parser.add_argument("--only", choices=WAYS, help="one way, in place of all")
    options = parser.parse_args()

    rows = [f"{'':<8}{'wall s':>8}{'CPU s':>8}"]
    for way in [options.only] if options.only else WAYS:
        with tempfile.TemporaryDirectory() as folder:
            try:
                rows.append(check(way, Path(folder)))
            except subprocess.CalledProcessError as error:
                sys.exit(f"error: {way}: {error}")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
