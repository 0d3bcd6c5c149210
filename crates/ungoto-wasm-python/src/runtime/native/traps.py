"""Turns wasmtime's messages into the traps that generated Python raises."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import Trap

if TYPE_CHECKING:
    from collections.abc import Callable

# The specification's words, where wasmtime's differ.
_NATIVE_TRAPS = {
    "undefined element: out of bounds table access": "out of bounds table access",
    "wasm `unreachable` instruction executed": "unreachable",
    "atomic wait on non-shared memory": "expected shared memory",
}
# What each instruction needs a reference to, by how its encoding starts.
_NATIVE_REFERENTS = {
    "function": (b"\x14", b"\x15"),
    "exception": (b"\x0a",),
    "structure": tuple([bytes((0xFB, code)) for code in range(2, 6)]),
    "array": tuple([bytes((0xFB, code)) for code in range(11, 20)]),
    "i31": (b"\xfb\x1d", b"\xfb\x1e"),
}


def _native_trap(message: str, get_module: Callable[[], bytes]) -> Trap:
    """The message starts with a backtrace, whose first number is the instruction's offset in the module."""
    import re

    cause = message.rpartition("wasm trap: ")[2].strip()
    offset = re.search(r" 0x(\w+) ", message)
    if cause == "null reference" and offset:
        module = get_module()
        for referent, starts in _NATIVE_REFERENTS.items():
            if module.startswith(starts, int(offset[1], 16)):
                return Trap(f"null {referent} reference")
    return Trap(_NATIVE_TRAPS.get(cause, cause))
