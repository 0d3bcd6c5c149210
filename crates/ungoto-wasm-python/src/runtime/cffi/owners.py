"""What keeps the memory behind a cdata alive, and gives it up."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING
from weakref import ref

from .heap import _C_HEAP
from .mirrors import _CMirror

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Of the copies of `bytes` that are still in use, the oldest give way past this size.
_C_MOST_COPIED_BYTES = 64 << 20
_C_FEW_COPIES = 16
_C_COPY_OVERHEAD = 256


class _CBlock:
    """Memory from `malloc`."""

    allocated = 0
    # A finalizer may run when the module's names are gone.
    heap, refer = _C_HEAP, ref

    def __init__(self, size: int, alignment: int = 1) -> None:
        self.size = size
        self.allocated, self.address = self.heap.allocate(size, alignment)

    def release(self) -> None:
        self.give_back(None)

    def give_back(self, reference: Callable[[], object] | None) -> None:
        allocated, self.allocated = self.allocated, 0
        if allocated:
            self.heap.garbage.append((allocated, reference))

    def __del__(self) -> None:
        # In a cycle of garbage, another finalizer may yet use the block. A reference made now outlasts them.
        self.give_back(self.refer(self))


class _CLoan(_CBlock):
    """A copy of a Python buffer, which follows its changes and passes on C's."""

    mirror: _CMirror | None = None

    def __init__(self, view: memoryview) -> None:
        # Some callers count on the NUL that `bytes` and `bytearray` have after their end.
        super().__init__(len(view) + 1)
        self.view = view
        self.heap.write(self.address, view)
        self.heap.write(self.address + len(view), b"\0")
        if not isinstance(getattr(view, "obj", None), bytes):
            self.mirror = _CMirror(self.address, view, lambda: view)
            self.heap.mirrors[self.mirror] = None

    def describe(self) -> str:
        return f"buffer of {len(self.view)} bytes"

    def give_back(self, reference: Callable[[], object] | None) -> None:
        if self.mirror is not None:
            self.heap.mirrors.pop(self.mirror, None)
        self.mirror, self.view = None, memoryview(b"")
        super().give_back(reference)


class _CFinalizer:
    """What `ffi.gc` attaches."""

    heap = _C_HEAP

    def __init__(self, destructor: Callable[[Any], object] | None, original: Any) -> None:
        self.destructor = destructor
        self.original = original

    def release(self) -> None:
        destructor, self.destructor = self.destructor, None
        if destructor is not None:
            destructor(self.original)

    def __del__(self) -> None:
        if self.destructor is not None:
            self.heap.destructors.append(self.release)
            self.heap.run_destructors()


class _CCopies:
    """The copy of a `bytes` argument lasts as long as the object, since C may keep a pointer to it.

    `bytes` can't be held weakly, so on CPython its count of references tells when only we have it.
    """

    def __init__(self) -> None:
        # By the `id` of the object, the least recently used first.
        self.kept: dict[int, tuple[bytes, _CBlock]] = {}
        self.size = 0
        self.size_after_look = 0
        self.unused_count = _reference_count((bytes(2), None))

    def copy(self, data: bytes) -> _CBlock:
        entry = self._take(id(data))
        block = _CBlock(len(data) + 1) if entry is None else entry[1]
        # C may have written to it since.
        _C_HEAP.write(block.address, data)
        _C_HEAP.write(block.address + len(data), b"\0")
        self.kept[id(data)] = data, block
        self.size += block.size + _C_COPY_OVERHEAD

        most = min(_C_MOST_COPIED_BYTES, _C_HEAP.memory._limit << 14)
        while self.size > most and len(self.kept) > _C_FEW_COPIES:
            self._take(next(iter(self.kept.copy())))
        return block

    def forget_unused(self) -> None:
        """Looking takes time, so many copies are looked at only when their size has doubled."""
        if self.unused_count and (len(self.kept) <= _C_FEW_COPIES or self.size > 2 * self.size_after_look):
            for key, entry in self.kept.copy().items():
                if _reference_count(entry) <= self.unused_count:
                    self._take(key)
            self.size_after_look = self.size

    def forget_old(self) -> None:
        """For when the memory is full. A call that is under way holds its own."""
        for key in self.kept.copy():
            self._take(key)

    def _take(self, key: int) -> tuple[bytes, _CBlock] | None:
        entry = self.kept.pop(key, None)
        if entry is not None:
            self.size -= entry[1].size + _C_COPY_OVERHEAD
        return entry


def _reference_count(entry: tuple[bytes, object]) -> int:
    return sys.getrefcount(entry[0]) if hasattr(sys, "getrefcount") else 0


class _CFindable:
    """What C knows by a number: a handle or a callback. `registry` finds it without keeping it alive."""

    refer = ref

    def register(self, registry: dict[int, tuple[Callable[[], Any], int]], number: int) -> None:
        self.registry, self.number = registry, number
        registry[number] = ref(self), id(self)

    def __del__(self) -> None:
        if hasattr(self, "number"):
            self.registry[self.number] = self.refer(self), 0


def _find_registered(registry: dict[int, tuple[Callable[[], Any], int]], number: int) -> Any:
    reference, address = registry.get(number, (type(None), 0))
    found = reference()
    if found is None and address and sys.implementation.name == "cpython":
        # The collector has cleared the reference, and is running the finalizers of a cycle. That of the
        # object would have removed its address, so it has not run, and the object is still there.
        import ctypes

        found = ctypes.cast(address, ctypes.py_object).value
    return found
