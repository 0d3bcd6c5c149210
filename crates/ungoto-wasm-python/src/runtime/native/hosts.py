"""The way from wasmtime back into Python.

`ctypes` gives C no defined result when a callback raises, so nothing may ever leave ours. An exception is
kept, and a trap that was made beforehand unwinds the module. Python runs signal handlers as a function starts
and after calls, so the `except` calls nothing, and the `try` is stretched over the function's start.
"""

from __future__ import annotations

import sys
from functools import partial
from types import FunctionType
from typing import TYPE_CHECKING

from ..calls import _this_thread
from ..errors import Trap
from .library import _NATIVE_STACK_BYTES

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .library import _NativeLibrary

# As for calls from host functions. Emscripten's `invoke_*` are counted only here.
_NATIVE_MOST_DEPTH = 500
# The C stack that must be left for a host function, below the deepest of WebAssembly's frames.
_NATIVE_HOST_BYTES = 512 << 10


def _native_callback(hosts: _NativeHosts, index: int, caller: int, values: int, count: int) -> int:
    try:
        return hosts.run(index, values)
    except BaseException as error:
        hosts.error = error
        trap = hosts.spare_traps[-1]
        del hosts.spare_traps[-1]
        return trap


def _native_guarded(function: Callable[..., int]) -> Callable[..., int]:
    """`function`, whose one `try` also covers what Python does before it, and the `return`."""
    if sys.version_info < (3, 11):
        return function
    # An entry has a start with the top bit set, a size, a handler, and a depth of stack. A number below 64
    # takes one byte, and a table of up to 40 bytes is searched from its start.
    code: Any = function.__code__
    start, size, handler, depth = code.co_exceptiontable[:4]
    table = bytes((0x80, handler, handler, depth)) + code.co_exceptiontable
    if start >> 6 != 2 or max(size, handler, depth) >= 64 or len(table) > 40:
        raise RuntimeError("this Python's byte code is not known")
    return FunctionType(code.replace(co_exceptiontable=table), globals())


def _native_descend(levels: int) -> None:
    """Raises `RecursionError` unless there is room for so many calls through C."""
    if levels:
        next(map(_native_descend, [levels - 1]))


def _native_stack_left(library: _NativeLibrary) -> float:
    """How many bytes of this thread's C stack are free, as far as the calls of WebAssembly in it go."""
    facts = vars(_this_thread())
    if "native_stack" not in facts:
        facts["native_stack"] = library.stack_extent()
    if facts["native_stack"] is None:
        return float("inf")
    low, high = facts["native_stack"]
    return int(facts.get("native_level") or high) - int(low)


def _native_has_room(library: _NativeLibrary) -> bool:
    return _native_stack_left(library) >= _NATIVE_STACK_BYTES + _NATIVE_HOST_BYTES


class _NativeHosts:
    """One instance's host functions. Each takes the address of its values, and gives a trap or 0."""

    def __init__(self, library: _NativeLibrary) -> None:
        self.library = library
        self.functions: list[Callable[[int], int]] = []
        # How many of them are running. Each call of the module that is under way has a trap to spare.
        self.depth = 0
        self.spare_traps: list[int] = []
        self.error: BaseException | None = None

    def callback(self) -> Any:
        size = self.library.ctypes.c_size_t
        prototype = self.library.ctypes.CFUNCTYPE(size, size, size, size, size)
        return prototype(partial(self.library.callback, self))

    def prepare_call(self) -> None:
        """Makes sure that a callback can start, and can fail."""
        if not _native_has_room(self.library):
            if vars(_this_thread()).get("native_level"):
                raise Trap("call stack exhausted")
            raise RuntimeError(
                'this thread\'s stack is too small for wasmtime: enlarge it, or use engine="python"'
            )
        if self.depth:
            if self.depth >= _NATIVE_MOST_DEPTH:
                raise Trap("call stack exhausted")
            _native_descend(3)
        while len(self.spare_traps) <= self.depth:
            self.spare_traps.append(self.library.trap_new(b"\0", 1))

    def run(self, index: int, values: int) -> int:
        # The values are on the C stack, so they show how much of it is in use.
        facts, depth = vars(_this_thread()), self.depth
        outer = facts.get("native_level")
        try:
            self.depth, facts["native_level"] = depth + 1, values
            return self.functions[index](values)
        finally:
            self.depth, facts["native_level"] = depth, outer

    def __del__(self) -> None:
        while self.spare_traps:
            self.library.wasm_trap_delete(self.spare_traps.pop())
