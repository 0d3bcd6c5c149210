"""Compares csmith's programs, built by clang, with what they compile to, with wasmtime as the oracle."""

from __future__ import annotations

import io
import random
import shutil
import subprocess
import sys
from pathlib import Path

import campaign
import generated
import wasmtime

# About how many instructions a program may run. Some of csmith's never end.
FUEL = 5_000_000
ARGS = ["program"]
CLANG = ["clang", "--target=wasm32-wasi"]
CLANG_LEVELS = ["-O0", "-O1", "-O2", "-Os"]
CLANG_FEATURES = ["-msign-ext", "-mbulk-memory", "-msimd128", "-mnontrapping-fptoint"]


def printed_by_python(module: Path) -> bytes:
    program = generated.load(module)
    stdout = io.BytesIO()
    program.instantiate(wasi=program.Wasi(args=ARGS, stdout=stdout)).exports["_start"]()
    return stdout.getvalue()


class Source:
    def __init__(self, headers: Path) -> None:
        self.headers = headers
        config = wasmtime.Config()
        config.consume_fuel = True
        config.cranelift_opt_level = "none"
        self.engine = wasmtime.Engine(config)

    def generate(self, seed: int, module: Path) -> campaign.Check:
        self.build(seed, module)
        try:
            expected = self.printed_by_wasmtime(module, FUEL)
        except wasmtime.Trap:
            raise campaign.Skipped("the original runs for too long, or traps") from None

        def check(output: Path) -> str | None:
            if output.suffix == ".py":
                actual = printed_by_python(output)
            else:
                actual = self.printed_by_wasmtime(output, 10 * FUEL)
            return None if actual == expected else f"expected {expected!r}, got {actual!r}"

        return check

    def build(self, seed: int, module: Path) -> None:
        chance = random.Random(seed)
        flags = [chance.choice(CLANG_LEVELS), *chance.sample(CLANG_FEATURES, chance.randrange(4))]
        # Linking is a step of its own, with no level: given one, clang would run any wasm-opt that it finds.
        commands = [
            ["csmith", "--seed", str(seed), "--output", "program.c"],
            [*CLANG, "-w", f"-I{self.headers}", *flags, "-c", "program.c"],
            [*CLANG, "program.o", "-Wl,--strip-debug,-z,stack-size=1048576", "-o", str(module)],
        ]
        for command in commands:
            subprocess.run(command, cwd=module.parent, check=True)

    def printed_by_wasmtime(self, module: Path, fuel: int) -> bytes:
        stdout = module.with_suffix(".txt")
        wasi = wasmtime.WasiConfig()
        wasi.argv = ARGS
        wasi.stdout_file = str(stdout)
        store = wasmtime.Store(self.engine)
        store.set_wasi(wasi)
        store.set_fuel(fuel)

        linker = wasmtime.Linker(self.engine)
        linker.define_wasi()
        instance = linker.instantiate(store, wasmtime.Module.from_file(self.engine, str(module)))
        start = instance.exports(store)["_start"]
        assert isinstance(start, wasmtime.Func)
        start(store)
        return stdout.read_bytes()


def main() -> int:
    parser = campaign.argument_parser("csmith", __doc__)
    parser.add_argument("--headers", type=Path, default="/usr/include/csmith", help="where csmith.h is")
    options = parser.parse_args()
    for tool in "csmith", "clang":
        if not shutil.which(tool):
            parser.error(f"there is no {tool} on PATH")
    return campaign.run("csmith", Source(options.headers.resolve()).generate, options)


if __name__ == "__main__":
    sys.exit(main())
