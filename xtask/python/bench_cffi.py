"""What a call with three integers costs through `lib`, beside the same call through `exports`."""

from __future__ import annotations

import argparse
import runpy
import subprocess
import tempfile
import timeit
from pathlib import Path

import generated

SOURCE = b"int add3(int a, int b, int c) { return a + b + c; }"
CLANG = "clang --target=wasm32-wasi -O2 -g -mexec-model=reactor -xc -"
EXPORTS = "-Wl,--export=add3,--export=malloc,--export=free,--export=errno"
CALLS = 20_000


def main() -> None:
    argparse.ArgumentParser("cargo xtask bench-cffi [--ungoto EXE]", description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        wasm, python = Path(scratch, "add.wasm"), Path(scratch, "add.py")
        subprocess.run([*CLANG.split(), EXPORTS, "-o", wasm], input=SOURCE, check=True)
        command = [generated.ungoto_command(), "compile", str(wasm), "-o", str(python)]
        subprocess.run([*command, "--cffi", "--embed-wasm"], check=True)

        print(f"{'microseconds':<14}{'lib':>8}{'exports':>8}{'ratio':>8}")
        for engine in "python", "wasmtime":
            module = runpy.run_path(str(python))
            names = {"lib": module["lib"], "exports": module["ffi"].instantiate(engine=engine).exports}
            times = [
                min(timeit.repeat(f"{way}.add3(1, 2, 3)", globals=names, number=CALLS)) / CALLS * 1e6
                for way in ("lib", "exports")
            ]
            print(f"{engine:<14}{times[0]:>8.2f}{times[1]:>8.2f}{times[0] / times[1]:>8.2f}")


if __name__ == "__main__":
    main()
