"""Links a program with `emcc`, once with ungoto as its wasm-opt and once with Binaryen's. Unix only.

Both outputs run on node, and must print the same.
"""

from __future__ import annotations

import argparse
import gzip
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import cpu_seconds

COLUMNS = "wall s", "CPU s", "raw", "gzip"


def with_ungoto(binaryen: Path, folder: Path) -> Path:
    """A folder like Binaryen's, whose wasm-opt is ungoto."""
    (folder / "bin").mkdir(parents=True)
    for tool in (binaryen / "bin").glob("wasm*"):
        target = os.environ["UNGOTO"] if tool.name == "wasm-opt" else tool
        (folder / "bin" / tool.name).symlink_to(os.path.abspath(target))
    return folder


def link(command: list[str], binaryen: Path, script: Path) -> list[float]:
    began, used = time.perf_counter(), cpu_seconds()
    env = os.environ | {"EM_BINARYEN_ROOT": str(binaryen)}
    subprocess.run([*command, "-Wno-version-check", "-o", script], env=env, check=True)
    times = [time.perf_counter() - began, cpu_seconds() - used]
    module = script.with_suffix(".wasm").read_bytes()
    return [*times, len(module), len(gzip.compress(module, 9))]


def main() -> None:
    parser = argparse.ArgumentParser("cargo xtask bench-emcc [--ungoto EXE]", description=__doc__)
    parser.add_argument("binaryen", type=Path, help="the folder that has Binaryen's `bin`")
    parser.add_argument("commands", nargs="+", help='each in quotes, and without `-o`: "emcc -O2 lua.o"')
    parser.add_argument("--run", default="", metavar="ARGUMENTS", help="for the program, in quotes")
    parser.add_argument("--repeats", type=int, default=3, help="the least of so many counts (default: 3)")
    options = parser.parse_args()

    print(f"{'':<12}" + "".join(f"{column:>12}" for column in COLUMNS))
    for command in options.commands:
        with tempfile.TemporaryDirectory() as scratch:
            roots = {
                "ungoto": with_ungoto(options.binaryen, Path(scratch, "root")),
                "Binaryen": options.binaryen,
            }
            rows, printed = {}, set()
            for tool, root in roots.items():
                script = Path(scratch, "program.js")
                rounds = [link(shlex.split(command), root, script) for _ in range(options.repeats)]
                rows[tool] = [min(column) for column in zip(*rounds)]
                run = ["node", str(script), *shlex.split(options.run)]
                printed.add(
                    subprocess.run(run, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout
                )
        if len(printed) > 1:
            sys.exit(f"error: the two outputs of `{command}` print different things")

        print(command)
        rows["over peer"] = [ours / theirs for ours, theirs in zip(*rows.values())]
        for label, row in rows.items():
            print(
                f"  {label:<10}" + "".join(f"{cell:>12.{3 if cell < 1000 else 0}f}" for cell in row),
                flush=True,
            )


if __name__ == "__main__":
    main()
