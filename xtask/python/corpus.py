"""Compiles each program of a corpus, and checks its output and status against the manifest."""

from __future__ import annotations

import argparse
import py_compile
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path

import generated
from manifests import Program, Run, read_corpus

SECONDS_FOR_A_RUN = 900


def check_run(script: str, run: Run) -> str | None:
    try:
        ended = subprocess.run(
            [sys.executable, script, *run.args],
            input=run.stdin,
            capture_output=True,
            timeout=SECONDS_FOR_A_RUN,
        )
    except subprocess.TimeoutExpired:
        return f"it ran for more than {SECONDS_FOR_A_RUN} s"
    fault = run.fault(ended.stdout, ended.returncode)
    return fault and f"{fault}\n{ended.stderr[-2000:].decode(errors='replace')}".rstrip()


def check_program(program: Program, level: str) -> list[tuple[str, str | None]]:
    """A label for each check, with its fault if it failed. A program with no runs is only compiled."""
    label = f"-O{level} {program.name}"
    with tempfile.TemporaryDirectory() as folder:
        try:
            source = generated.compile_to_python(program.module, Path(folder), level)
            if not program.runs:
                return [(f"{label} compiles", None)]
            script = f"{source}c"
            py_compile.compile(str(source), script, doraise=True)
        except (subprocess.CalledProcessError, py_compile.PyCompileError) as error:
            return [(label, str(error))]
        return [(f"{label} {run.args}", check_run(script, run)) for run in program.runs]


def main() -> int:
    parser = argparse.ArgumentParser("cargo xtask corpus [--ungoto EXE] [--python EXE]", description=__doc__)
    parser.add_argument("manifest", type=Path, help="corpus.json")
    parser.add_argument("modules", type=Path, help="the folder of built modules")
    parser.add_argument("names", nargs="*", default=[], help="the programs to check (default: all)")
    parser.add_argument("-O", dest="levels", metavar="LEVEL", action="append", help="repeatable (default: 2)")
    options = parser.parse_intermixed_args()
    programs = {program.name: program for program in read_corpus(options.manifest, options.modules)}
    if unknown := set(options.names) - set(programs):
        parser.error(f"the manifest has no {', '.join(sorted(unknown))}")

    faults = []
    with ThreadPoolExecutor(cpu_count()) as pool:
        jobs = [
            pool.submit(check_program, programs[name], level)
            for level in options.levels or ["2"]
            for name in options.names or programs
        ]
        for job in jobs:
            for label, fault in job.result():
                print(f"FAIL {label}: {fault}" if fault else f"ok   {label}", flush=True)
                faults.append(fault)
    failed = sum(map(bool, faults))
    print(f"corpus: {len(faults) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
