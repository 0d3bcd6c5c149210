"""Runs a WASI program on wasmtime, checks what it prints, and counts its instructions or its time."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from pathlib import Path

import wasmtime
from manifests import Program, Run

FULL_TANK = 1 << 60


class Runner:
    """Counting fuel slows a module down, so one that is timed counts none."""

    def __init__(self, module: Path, program: Program, folder: Path, *, counts_fuel: bool) -> None:
        config = wasmtime.Config()
        config.consume_fuel = counts_fuel
        self.engine = wasmtime.Engine(config)
        self.module = wasmtime.Module.from_file(self.engine, str(module))
        self.linker = wasmtime.Linker(self.engine)
        self.linker.define_wasi()
        self.label = f"{program.name}, from {module.name},"
        self.program = program
        self.folder = folder

    def fuels(self) -> list[int]:
        """How many instructions each of the program's runs takes."""
        fuels = []
        for case in self.program.runs:
            store = wasmtime.Store(self.engine)
            store.set_fuel(FULL_TANK)
            self.run(store, case)
            fuels.append(FULL_TANK - store.get_fuel())
        return fuels

    def seconds(self, at_least: float) -> float:
        """The mean CPU time of all the program's runs together, repeated until they have taken so long."""
        rounds = 0
        total = 0.0
        while rounds == 0 or total < at_least:
            total += sum(self.run(wasmtime.Store(self.engine), case) for case in self.program.runs)
            rounds += 1
        return total / rounds

    def entry_point(self, store: wasmtime.Store) -> Callable[[], object]:
        start = self.linker.instantiate(store, self.module).exports(store)["_start"]
        assert isinstance(start, wasmtime.Func)
        return lambda: start(store)

    def run(self, store: wasmtime.Store, case: Run) -> float:
        (self.folder / "in").write_bytes(case.stdin)
        wasi = wasmtime.WasiConfig()
        wasi.argv = [self.program.name, *case.args]
        wasi.stdin_file = self.folder / "in"
        wasi.stdout_file = self.folder / "out"
        store.set_wasi(wasi)
        start = self.entry_point(store)

        status = 0
        began = time.process_time()
        try:
            start()
        except wasmtime.ExitTrap as end:
            status = end.code
        seconds = time.process_time() - began

        if fault := case.fault((self.folder / "out").read_bytes(), status):
            sys.exit(f"error: {self.label} with {case.args}: {fault}")
        return seconds
