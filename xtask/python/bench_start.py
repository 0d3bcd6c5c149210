"""How long `python -m program` takes to its first result: the first time, and later. Unix only."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import generated

PROGRAM = "program"


def start(folder: Path, options: argparse.Namespace) -> float:
    """The CPU seconds of one process."""
    measure = [sys.executable, "-S", "-I", str(Path(__file__).with_name("measure.py"))]
    command = [*measure, sys.executable, "-m", PROGRAM, *options.args]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    printed = subprocess.check_output(command, input=options.stdin.encode(), cwd=folder, env=env)
    return float(printed.split()[-3])


def main() -> None:
    parser = argparse.ArgumentParser("cargo xtask bench-start [--ungoto EXE]", description=__doc__)
    parser.add_argument("module", type=Path, help="a WASI command")
    parser.add_argument("args", nargs="*", help="its arguments")
    parser.add_argument("--stdin", default="", metavar="TEXT")
    parser.add_argument("--other", metavar="EXE", help="another build of ungoto, to compare with")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    ungoto = generated.ungoto_command()
    ways = {"default": [ungoto], "--eager": [ungoto, "--eager"], "--embed-wasm": [ungoto, "--embed-wasm"]}
    if options.other:
        ways["other"] = [options.other]

    print(f"{'CPU s':<14}{'first':>8}{'later':>8}")
    for name, (executable, *flags) in ways.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            subprocess.run(
                [executable, "compile", options.module, "-o", folder / f"{PROGRAM}.py", *flags], check=True
            )
            firsts, laters = [], []
            for _ in range(options.repeats):
                shutil.rmtree(folder / "__pycache__", ignore_errors=True)
                firsts.append(start(folder, options))
                laters.append(start(folder, options))
        print(f"{name:<14}{min(firsts):>8.3f}{min(laters):>8.3f}", flush=True)


if __name__ == "__main__":
    main()
