"""Memories, tables and globals whose contents are wasmtime's. Generated Python can import them too.

One that the host has made changes its class to one of these when an instance on wasmtime imports it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..calls import _Call
from ..functions import _to_host, _to_wasm
from ..memory import Memory
from ..tables import Global, Table, _not_callable
from ..views import _Views

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..core import _Core
    from ..functions import _Type
    from .machine import _NativeMachine
    from .values import _NativeValues

# How many bytes a search for the end of a string copies at a time.
_NATIVE_SEARCH_BYTES = 4096


def _native_bytes(machine: _NativeMachine, name: str) -> Any:
    """A view of a memory as it is now. The memory never moves, and the view keeps it alive."""
    memory, store, ctypes = machine.exports[name], machine.store, machine.library.ctypes
    start = ctypes.cast(memory.data_ptr(store), ctypes.c_void_p).value or 0
    array = (ctypes.c_char * memory.data_len(store)).from_address(start)
    array.machine = machine
    return memoryview(array).cast("B") if len(array) else memoryview(bytearray())


class _NativeMemory(Memory):
    _source: Any

    def _move_to(self, machine: _NativeMachine, name: str, slot: int) -> None:
        self._source = machine, name, machine.service(slot, self.address_type, self.address_type)
        self._look_again()

    def _look_again(self) -> None:
        self._data = _native_bytes(*self._source[:2])
        self._views = _Views(self._data)

    def read_cstring(self, address: int) -> bytes:
        start = self._span(address, 0).start
        for at in range(start, len(self._data), _NATIVE_SEARCH_BYTES):
            length = bytes(self._data[at : at + _NATIVE_SEARCH_BYTES]).find(0)
            if length >= 0:
                return self.read(start, at + length - start)
        return self.read(start, -1)

    def _add_bytes(self, count: int) -> None:
        try:
            if self._source[2](count >> 16)[0] != len(self._data) >> 16:
                raise MemoryError
        finally:
            self._look_again()

    def _drop_bytes(self) -> None:
        self._source, self._data = None, bytearray()


class _NativeItems:
    """Stands in for a table's list."""

    def __init__(self, values: _NativeValues, slot: int, address: str, item: str) -> None:
        self.size = values.service(slot, "", address)
        self.get = values.service(slot + 1, address, item)
        self.set = values.service(slot + 2, f"{address} {item}", "")
        self.grow = values.service(slot + 3, f"{item} {address}", address)

    def __len__(self) -> int:
        size: int = self.size()
        return size

    def __getitem__(self, place: int | slice) -> Any:
        return self.get(place) if isinstance(place, int) else [*map(self.get, range(place.start, place.stop))]

    def __setitem__(self, place: slice, items: list[Any]) -> None:
        for index, item in enumerate(items, place.start):
            self.set(index, item)

    def __iadd__(self, nulls: list[None]) -> _NativeItems:
        if self.size() != self.grow(None, len(nulls)):
            raise MemoryError("wasmtime could not grow the table")
        return self


class _NativeDispatcher(dict[int, "Callable[..., Any]"]):
    """It keeps nothing, since WebAssembly can change the table unseen."""

    def __init__(self, table: Table, type: _Type, caller: _Core) -> None:
        self.table = table
        self.type = type
        self.caller = caller

    def __getitem__(self, index: int) -> Any:
        return self.get(index) or _not_callable(self.table, index)

    def get(self, index: int, default: Any = None) -> Any:
        return self.table._callee(index, self.type, self.caller)


class _NativeTable(Table):
    """Only the thread that has the turn may use the store."""

    __slots__ = ()

    def __len__(self) -> int:
        size: int = _Call(self._turn).run(len, (self._items,))
        return size

    def get(self, index: int) -> Any:
        return _Call(self._turn).run(super().get, (index,))

    def _dispatcher(self, type: _Type, caller: _Core) -> dict[int, Any]:
        return _NativeDispatcher(self, type, caller)


class _NativeGlobal(Global):
    __slots__ = ()

    @property
    def _raw(self) -> Any:
        return self._accessors[0]()

    @_raw.setter
    def _raw(self, raw: Any) -> None:
        self._accessors[1](raw)

    @property
    def value(self) -> Any:
        return _Call(self._turn).run(lambda: _to_host(self.type, self._raw))

    @value.setter
    def value(self, value: Any) -> None:
        if not self.mutable:
            raise AttributeError("the global is immutable")
        _Call(self._turn).run(setattr, (self, "_raw", _to_wasm(self.type, value, self._turn)))
