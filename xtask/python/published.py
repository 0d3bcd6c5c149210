"""Compiles modules as others published them, and checks each through its own package."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import generated

SECONDS_FOR_A_CHECK = 600


class Fault(Exception):
    pass


def run(command: list[str], folder: Path) -> str:
    try:
        ended = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=SECONDS_FOR_A_CHECK
        )
    except subprocess.TimeoutExpired as error:
        raise Fault(str(error)) from None
    if ended.returncode:
        raise Fault(f"the status is {ended.returncode}\n{ended.stderr[-2000:]}".rstrip())
    return ended.stdout


def digest(options: argparse.Namespace, name: str, original: Path, replacement: Path) -> str:
    printed = run([options.node, "check.mjs", name, str(original), str(replacement)], options.folder)
    found, _, swaps = printed.splitlines()[-1].split()
    if swaps == "0":
        raise Fault("the package never loaded the module")
    return found


def checks(options: argparse.Namespace, name: str, module: Path) -> Iterator[tuple[str, Fault | None]]:
    """The Python is only loaded, since the package's own half is JavaScript."""
    try:
        expected = digest(options, name, module, module)
    except Fault as fault:
        yield f"{name} as it came", fault
        return

    for level in options.levels or generated.LEVELS:
        for suffix in options.targets or ["wasm", "py"]:
            label = f"-O{level} {name} to .{suffix}"
            with tempfile.TemporaryDirectory() as folder:
                output = Path(folder, f"output.{suffix}")
                try:
                    run(generated.compile_command(module, output, level), options.folder)
                    if suffix == "py":
                        run([sys.executable, "-c", "import output"], output.parent)
                    elif digest(options, name, module, output) != expected:
                        raise Fault("the results differ")
                except Fault as fault:
                    yield label, fault
                else:
                    yield label, None


def main() -> int:
    parser = argparse.ArgumentParser("cargo xtask published [--ungoto EXE]", description=__doc__)
    parser.add_argument("folder", type=Path, help="with published.json, check.mjs and the installed packages")
    parser.add_argument("names", nargs="*", default=[], help="the modules to check (default: all)")
    parser.add_argument(
        "-O", dest="levels", metavar="LEVEL", action="append", help="repeatable (default: all)"
    )
    parser.add_argument("--target", dest="targets", choices=["wasm", "py"], action="append")
    parser.add_argument("--node", default="node", metavar="EXE")
    options = parser.parse_intermixed_args()
    modules = json.loads((options.folder / "published.json").read_bytes())
    if unknown := set(options.names) - set(modules):
        parser.error(f"published.json has no {', '.join(sorted(unknown))}")

    faults = []
    for name in options.names or modules:
        for label, fault in checks(options, name, (options.folder / modules[name]["path"]).resolve()):
            print(f"FAIL {label}: {fault}" if fault else f"ok   {label}", flush=True)
            faults.append(fault)
    failed = sum(map(bool, faults))
    print(f"published: {len(faults) - failed} passed, {failed} failed")
    return 1 if failed or not faults else 0


if __name__ == "__main__":
    sys.exit(main())
