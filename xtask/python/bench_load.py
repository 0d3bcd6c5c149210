"""Times a WASI command from its bytes to its result: compiled whole, and through `ungoto.load`."""

from __future__ import annotations

import argparse
import io
import multiprocessing
import sys
import tempfile
import time
import types
from contextlib import suppress
from pathlib import Path
from typing import Any

import ungoto


def start(options: argparse.Namespace, cache: str | None) -> tuple[float, float, bytes]:
    """CPU seconds until there is a module and until it has run, and its output. No cache means whole."""
    began = time.process_time()
    module: Any
    if cache is None:
        command = [sys.argv[0], "compile", str(options.module), "--eager", "-o", str(options.scratch)]
        if ungoto._native.main(command, ungoto._native.__file__):
            raise RuntimeError("the module does not compile")
        module = types.ModuleType("whole")
        exec(compile(options.scratch.read_bytes(), "whole", "exec"), vars(module))
    else:
        module = ungoto.load(options.module, cache=cache)
    loaded = time.process_time()
    given, output = io.BytesIO(options.stdin.encode()), io.BytesIO()
    wasi = module.Wasi(args=[options.module.name, *options.args], stdin=given, stdout=output)
    with suppress(module.Exit):
        module.instantiate(wasi=wasi).exports["_start"]()
    return loaded - began, time.process_time() - began, output.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser("cargo xtask bench-load [--python EXE]", description=__doc__)
    parser.add_argument("module", type=Path)
    parser.add_argument("args", nargs="*", help="the program's arguments")
    parser.add_argument("--stdin", default="", metavar="TEXT")
    parser.add_argument("--repeats", type=int, default=3, metavar="N")
    options = parser.parse_args()
    rounds = []
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for _ in range(options.repeats):
            with tempfile.TemporaryDirectory() as folder:
                options.scratch = Path(folder, "whole.py")
                rounds.append([pool.apply(start, (options, cache)) for cache in (None, folder, folder)])
    outputs = {run[2] for runs in rounds for run in runs}
    if len(outputs) != 1:
        sys.exit(f"error: the outputs differ: {outputs}")
    print(f"The output is {outputs.pop()[:200]!r}\n")
    whole = min(runs[0][0] for runs in rounds)
    cold, warm = (min(runs[way][1] for runs in rounds) for way in (1, 2))
    print(f"{'':<40}{'CPU s':>8}{'ratio':>8}")
    for title, seconds in [
        ("compile and import it whole", whole),
        ("load and run, with an empty cache", cold),
        ("load and run, with a warm cache", warm),
    ]:
        print(f"{title:<40}{seconds:>8.3f}{seconds / whole:>8.3f}")


if __name__ == "__main__":
    main()
