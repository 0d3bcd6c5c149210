"""The instance behind `lib`: its memory, its allocator, and each crossing between Python and C.

Python runs finalizers at any point of generated code, which may be inside `malloc`. So a finalizer of ours
only notes what is to be done, and the collector, which would run those of others, rests while C runs.
"""

from __future__ import annotations

import _thread
import gc
import sys
from typing import TYPE_CHECKING

from ..calls import _Call, _this_thread
from ..instance import Instance, instantiate
from ..stack import _SPREADERS
from ..traps import _raise_if_trap
from .mirrors import _CMirror

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from ..memory import Memory

_C_MALLOC_ALIGNMENT = 16
_C_ADDRESSES = 1 << 32
# C that never returns but calls back would free nothing otherwise. Where `malloc` is safe, so is `free`.
_C_MOST_GARBAGE = 1024


class _CError(Exception):
    """`ffi.error`."""


class _CThread(_thread._local):
    errno = bytes(4)


class _CHeap:
    def __init__(self) -> None:
        self.lock = _thread.RLock()
        self.instance: Instance | None = None
        self.core: Any = None
        self.memory: Memory
        self.errno_span: slice | None = None
        self.thread = _CThread()
        # Whether the collector was running when the innermost call began.
        self.was_collecting = False

        self.mirrors: dict[_CMirror, None] = {}
        # The address of each block to free, with a weak reference that must be dead first.
        self.garbage: list[tuple[int, Callable[[], object] | None]] = []
        self.destructors: list[Callable[[], None]] = []
        # Copies that are kept only in case C still points to them. They can give way.
        self.copies: Any = None

    def start(self, options: dict[str, Any] | None = None) -> Instance:
        with self.lock:
            if self.instance is None:
                instance = instantiate(**{"missing_imports": "trap", **(options or {})})
                exports = instance.exports
                if "__wasm_call_ctors" in exports and "_initialize" not in exports:
                    exports["__wasm_call_ctors"]()
                self.memory = instance._core.names["M0"]
                self.instance, self.core = instance, instance._core
            elif options is not None:
                raise _CError("the instance has been made already: call `ffi.instantiate` before all else")
            return self.instance

    def read(self, address: int, size: int) -> bytes:
        if self.core is None:
            self.start()
        if self.mirrors:
            self.agree(address, address + size)
        return self.memory.read(address, size)

    def write(self, address: int, data: Any) -> None:
        if self.core is None:
            self.start()
        if self.mirrors:
            self.agree(address, address + len(data))
        self.memory._data[self.memory._span(address, len(data))] = data
        if self.mirrors:
            self.agree(address, address + len(data))

    def agree(self, start: int = 0, end: int = _C_ADDRESSES) -> None:
        """Brings the memory between two addresses and its mirrors up to date with each other."""
        if any(mirror.address < end and start < mirror.end for mirror in self.mirrors.copy()):
            _Call(self.core.turn).run(self._agree, (start, end))

    def _agree(self, start: int, end: int) -> None:
        mirrors = [mirror for mirror in self.mirrors.copy() if mirror.address < end and start < mirror.end]
        if not self.core.is_closed:
            for mirror in mirrors:
                mirror.push(self.memory._data, start, end)
            for mirror in mirrors:
                mirror.pull(self.memory._data, start, end)

    def allocate(self, size: int, alignment: int) -> tuple[int, int]:
        """What `malloc` gave, and the aligned address in it."""
        slack = alignment if alignment > _C_MALLOC_ALIGNMENT else 0
        block: int = self.run(self._allocate, (max(size + slack, 1),)) if size + slack < 1 << 31 else 0
        if not block:
            raise MemoryError(f"the module could not allocate {size} bytes")
        return block, block + -block % alignment

    def _allocate(self, size: int) -> Any:
        if len(self.garbage) > _C_MOST_GARBAGE or size >= 1 << 16:
            self._free_garbage()
        block = self.core.exports["malloc"]._call(size)
        if not block:
            self.copies.forget_old()
            self._free_garbage()
        return block or self.core.exports["malloc"]._call(size)

    def _free_garbage(self) -> None:
        free = self.core.exports["free"]
        for _ in range(len(self.garbage)):
            address, reference = entry = self.garbage.pop()
            if reference is None or reference() is None:
                free._call(address)
            else:
                self.garbage.insert(0, entry)

    def run(self, action: Callable[..., Any], args: Sequence[Any]) -> Any:
        """Runs what may call the module's functions."""
        core = self.core or self.start()._core
        try:
            return _Call(core.turn, core).run(self._run_inside, (action, args))
        except BaseException as error:
            _raise_if_trap(error)
            raise
        finally:
            if self.destructors:
                self.run_destructors()

    def _run_inside(self, action: Callable[..., Any], args: Sequence[Any]) -> Any:
        outer, was_collecting = self.was_collecting, gc.isenabled()
        try:
            gc.disable()
            self.was_collecting = was_collecting
            if self.copies.kept:
                self.copies.forget_unused()
            if self.garbage and not self._is_nested():
                self._free_garbage()
            return action(*args) if action == self._allocate else self._call_c(action, args)
        finally:
            self.was_collecting = outer
            if was_collecting:
                gc.enable()

    def _call_c(self, function: Callable[..., Any], args: Sequence[Any]) -> Any:
        self.to_c()
        try:
            return _SPREADERS[len(args)](function, args)
        finally:
            self.to_python()

    def _is_nested(self) -> bool:
        return any(call.core is self.core for call in _this_thread().calls[:-1])

    def to_c(self) -> None:
        if self.mirrors:
            self._agree(0, _C_ADDRESSES)
        if self.errno_span is not None:
            self.memory._data[self.errno_span] = self.thread.errno

    def to_python(self) -> None:
        if self.errno_span is not None:
            self.thread.errno = bytes(self.memory._data[self.errno_span])
        if self.mirrors:
            self._agree(0, _C_ADDRESSES)

    def run_destructors(self) -> None:
        """Does nothing while any thread is in a call, since the end of that call comes here again."""
        while self.destructors and (self.core is None or not self.core.turn.root().queue):
            # Each makes calls that come back here, so those must find the list empty.
            batch, self.destructors = self.destructors, []
            for destructor in batch:
                try:
                    destructor()
                except Exception:
                    _report_ignored("the destructor of a cdata")


def _report_ignored(source: str) -> None:
    """For an exception that has nowhere to go."""
    if sys.stderr is not None and not sys.is_finalizing():
        import traceback

        print(f"Exception ignored in {source}:", file=sys.stderr)
        traceback.print_exc()


_C_HEAP = _CHeap()
