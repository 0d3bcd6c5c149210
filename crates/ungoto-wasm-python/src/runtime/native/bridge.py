"""Builds one instance on wasmtime: the generated `_link_native` calls these methods.

The slots that it gives are where `embed/services.rs` has put the functions for each thing.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..calls import _Call
from ..errors import Trap
from ..exceptions import Tag
from ..functions import _Type
from ..process import _note_memory_size
from ..tables import Global, Table, _callee_of
from .machine import _NativeSignature
from .meter import _NATIVE_TICKS, _NativeMeter
from .things import _NativeGlobal, _NativeItems, _NativeMemory, _NativeTable
from .values import _NativeValues

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from ..linker import _Linker

# The slots that the host fills, and the first of the two for the ticks.
_NATIVE_POLL = 0
_NATIVE_GROW = 1
_NATIVE_RESOLVE = 2
_NATIVE_TICK_ACCESSORS = 5
# What the runtime needs of Python's stack for a call and a callback.
_NATIVE_FRAMES = 100


class _NativeBridge:
    def __init__(self, linker: _Linker) -> None:
        self.linker = linker
        self.core = linker.core
        self.names = linker.names
        self.values = _NativeValues(linker.machine, linker.core)
        linker.machine = None
        self.globals: list[Global] = []
        self.imported_tables: list[Table] = []
        # The function that a placeholder has become, for each type that it was called with.
        self.resolved: dict[tuple[int, int], int] = {}

        self.core.engine = "wasmtime"
        self.core.need_frames(_NATIVE_FRAMES)
        self.core.releases.insert(0, self._release)
        self._provide(_NATIVE_POLL, "i64", "i64", self._poll)
        self._provide(_NATIVE_GROW, "i32 i64", "i64", self._grow)
        self._provide(_NATIVE_RESOLVE, "funcref i32 i64 i32 i32", "funcref", self._resolve)

    def functions(self, first_import: int, count: int, callable: Sequence[tuple[int, int, int]]) -> None:
        """`callable` has the index, the slot and the type of each function that the host may call."""
        values, machine, functions = self.values, self.values.machine, self.linker.functions
        for slot, function in enumerate(functions, first_import):
            (own,) = machine.get_slot(slot)
            values.items[own] = function
            values.numbers.setdefault(function, own)
            machine.set_slot(slot, values.host_function(slot, function.type, function._call))

        functions += [None] * (count - len(functions))
        for index, slot, type in callable:
            functions[index] = values.function(machine.get_slot(slot)[0], self.names["Y"][type])

    def install_meter(self) -> None:
        self.core.meter = _NativeMeter(self.core.turn, *self._accessors(_NATIVE_TICK_ACCESSORS, "i64"))
        instance = self.core.instance()
        instance.fuel, instance.timeout = self.linker.fuel, self.linker.timeout

    def tag(self, tag: Any, slot: int) -> None:
        self.values.tags[tag] = slot

    def foreign_tag(self, slot: int) -> None:
        self.values.foreign_tag = Tag("externref")
        self.tag(self.values.foreign_tag, slot)

    def global_(self, name: str, slot: int, type: str, mutable: bool) -> None:
        if name not in self.names:
            self.names[name] = self.linker.shared_global(type, mutable, None)
        elif not mutable:
            return
        made = self.names[name]
        made._accessors = self._accessors(slot, type)
        made.__class__ = _NativeGlobal
        self.globals.append(made)

    def memory(self, name: str, slot: int, minimum: int, maximum: int | None, address_type: str) -> None:
        if name not in self.names:
            self.linker.take_pages(minimum)
            self.names[name] = self.linker.memory(0, maximum, address_type=address_type)
        memory = self.names[name]
        memory._resize(memory._data.clear)
        memory.__class__ = _NativeMemory
        memory._move_to(self.values.machine, name, slot)
        _note_memory_size(memory, len(memory))

    def table(self, name: str, slot: int, minimum: int, maximum: int | None, **details: Any) -> None:
        if name in self.names:
            self.imported_tables.append(self.names[name])
        else:
            self.names[name] = self.linker.table(0, maximum, None, **details)
        table = self.names[name]
        items: Any = _NativeItems(self.values, slot, table.address_type, table.type)
        # The module's segments come on top of what the host has put there.
        for index, item in enumerate(table._items):
            if item is not None and items[index] is None:
                items.set(index, item)
        table._items, table.__class__ = items, _NativeTable

    def _accessors(self, slot: int, type: str) -> tuple[Callable[[], Any], Callable[[Any], None]]:
        return self.values.service(slot, "", type), self.values.service(slot + 1, type, "")

    def _provide(self, slot: int, params: str, results: str, action: Callable[..., int]) -> None:
        machine, signature = self.values.machine, _NativeSignature(params.split(), results.split())
        machine.set_slot(slot, machine.host_function(slot, signature, lambda *args: (action(*args),)))

    def _poll(self, ticks: int) -> int:
        meter: _NativeMeter | None = self.core.meter
        return _NATIVE_TICKS if meter is None else meter.poll(ticks)

    def _grow(self, memory: int, pages: int) -> int:
        old: int = self.names[f"M{memory}"]._grow(pages)
        return old % (1 << 64)

    def _resolve(self, number: int, is_within: int, index: int, type_index: int, sample: int) -> int:
        """An indirect call has found no function of its type."""
        if not number:
            raise Trap(f"uninitialized element {index}" if is_within else "undefined element")
        values, item = self.values, self.values.items.get(number)
        if item is None:
            raise Trap("indirect call type mismatch")

        key = id(item), type_index
        if key not in self.resolved:
            type: _Type = self.names["Y"][type_index]
            callee = _callee_of(item, type, self.core)
            if callee is None:
                raise Trap("indirect call type mismatch")
            self.resolved[key] = values.host_function(sample, type, callee)
            values.items[self.resolved[key]] = item
        return self.resolved[key]

    def _release(self, is_closed: bool) -> None:
        if self.globals or self.imported_tables:
            _Call(self.core.turn).run(self._give_back)
        self.values.close()

    def _give_back(self) -> None:
        """What outlives the instance holds its contents itself again."""
        for each in self.globals:
            raw = each._raw
            each.__class__, each._raw = Global, raw
        for table in self.imported_tables:
            table._items, table.__class__ = table._items[0 : len(table._items)], Table
