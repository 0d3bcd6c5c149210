"""Runs the preview 1 programs of WebAssembly/wasi-testsuite, as generated Python."""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import generated

SECONDS_FOR_A_PROGRAM = 120
KNOWN_KEYS = {"args", "env", "root", "exit_code", "stdout", "stderr"}


def fault_of(module: Path, level: str) -> str | None:
    described = module.with_suffix(".json")
    wanted = json.loads(described.read_bytes()) if described.exists() else {}
    if unknown := set(wanted) - KNOWN_KEYS:
        return f"this runner doesn't know {', '.join(sorted(unknown))}"

    command = [generated.ungoto_command(), "run", str(module), f"-O{level}", "--python", sys.executable]
    for name, value in wanted.get("env", {}).items():
        command += ["--env", f"{name}={value}"]
    with tempfile.TemporaryDirectory() as folder:
        if wanted.get("root"):
            copy = shutil.copytree(module.parent / wanted["root"], Path(folder, "root"), symlinks=True)
            command += ["--dir", f"{copy}::/"]
        command += ["--", *wanted.get("args", [])]
        ended = subprocess.run(
            command, input="", capture_output=True, text=True, timeout=SECONDS_FOR_A_PROGRAM
        )

    if ended.returncode != wanted.get("exit_code", 0):
        return f"the status is {ended.returncode}\n{ended.stderr[-2000:]}".rstrip()
    for stream, printed in ("stdout", ended.stdout), ("stderr", ended.stderr):
        if wanted.get(stream, printed) != printed:
            return f"its {stream} is {printed!r}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(
        "cargo xtask wasi-suite [--ungoto EXE] [--python EXE]", description=__doc__
    )
    parser.add_argument("folder", type=Path, help="a checkout with the built programs")
    parser.add_argument("-O", dest="levels", metavar="LEVEL", action="append", help="repeatable (default: 2)")
    options = parser.parse_args()
    modules = sorted(options.folder.glob("**/wasm32-wasip1/*.wasm"))
    if not modules:
        parser.error("no folder named wasm32-wasip1 there has a module")

    levels = options.levels or ["2"]
    failed = 0
    for level in levels:
        for module in modules:
            if fault := fault_of(module, level):
                print(f"FAIL -O{level} {module}: {fault}", flush=True)
                failed += 1
    print(f"wasi-suite: {len(levels) * len(modules) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
