"""The host's side of Asyncify, on wasmtime: unwinds the stack at each import, and rewinds it at once."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any, TypeVar

import wasmtime

T = TypeVar("T")
NORMAL, UNWINDING, REWINDING = range(3)
ROOM = 1 << 18


class Unwinder:
    """Until it is attached to an instance, imports run as they are."""

    def __init__(self, store: wasmtime.Store) -> None:
        self.store = store
        self.exports: dict[str, Any] = {}
        self.state = NORMAL
        self.borrowed = bytearray()

    def attach(self, exports: dict[str, Any], memory: wasmtime.Memory) -> None:
        """Nothing runs while the program is unwound, so the start of `memory` is borrowed for the stack."""
        self.exports, self.memory = exports, memory

    def unwind(self) -> None:
        room = min(ROOM, self.memory.data_len(self.store))
        self.borrowed = self.memory.read(self.store, 0, room)
        self.memory.write(self.store, struct.pack("<II", 8, room), 0)
        self.switch("start_unwind", UNWINDING, 0)

    def pausing(self, ty: wasmtime.FuncType, function: Callable[..., Any]) -> wasmtime.Func:
        """An import that calls `function` once it is rewound to, with the arguments that it gets then."""
        nothing = 0 if ty.results else None

        def pause(*arguments: Any) -> Any:
            if self.state == REWINDING:
                self.switch("stop_rewind", NORMAL)
                self.memory.write(self.store, self.borrowed, 0)
            elif self.exports:
                self.unwind()
                return nothing
            return function(*arguments)

        return wasmtime.Func(self.store, ty, pause)

    def switch(self, name: str, state: int, *arguments: int) -> None:
        self.exports[f"asyncify_{name}"](self.store, *arguments)
        self.state = state

    def finish(self, call: Callable[[], T]) -> T:
        """Makes the call again for as long as it unwinds."""
        result = call()
        while self.state == UNWINDING:
            self.switch("stop_unwind", NORMAL)
            self.switch("start_rewind", REWINDING, 0)
            result = call()
        return result
