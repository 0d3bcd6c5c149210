"""Tables and globals."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import ref

from .calls import _Call
from .core import _Holder
from .errors import Trap
from .functions import _to_host, _to_wasm, _Type
from .memory import _OutOfBounds
from .stack import _descend
from .turns import _Turn

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    from .core import _Core

_MAX_TABLE_SIZE = 10_000_000
# What updating a dispatcher takes.
_DISPATCH_FRAMES = 5


class Table:
    """A table of `minimum` references, that can grow to `maximum`. A `funcref` may be any Python callable."""

    __slots__ = ("__dict__", "__weakref__", "_lease")
    kind = "table"
    _lease: object

    def __init__(
        self, minimum: int, maximum: int | None = None, type: str = "funcref", *, address_type: str = "i32"
    ) -> None:
        if minimum < 0 or (maximum is not None and maximum < minimum):
            raise ValueError(f"a table can't have from {minimum} to {maximum} elements")
        if minimum > _MAX_TABLE_SIZE:
            raise MemoryError(f"a table can have at most {_MAX_TABLE_SIZE} elements, not {minimum}")
        self.maximum = maximum
        self.type = type
        self.address_type = address_type
        self._limit = _MAX_TABLE_SIZE if maximum is None else min(maximum, _MAX_TABLE_SIZE)
        self._items: list[Any] = [None] * minimum
        # For each type that an instance calls, just the functions of that type, by index. So a call checks
        # nothing: a missing key is the trap. Those of instances that import the table are held weakly.
        self._dispatchers: dict[Callable[[], _Holder | None], _Type] = {}
        self._turn = _Turn()

    def __len__(self) -> int:
        return len(self._items)

    @property
    def size(self) -> int:
        return len(self)

    def get(self, index: int) -> Any:
        return _to_host(self.type, self._read(index, 1)[0])

    def set(self, index: int, value: Any) -> None:
        _Call(self._turn).run(self._write, (index, [_to_wasm(self.type, value, self._turn)]))

    def grow(self, count: int, value: Any = None) -> int:
        """Adds `count` elements and returns the old size, or -1 if it can't."""
        old: int = _Call(self._turn).run(self._grow, (_to_wasm(self.type, value, self._turn), count))
        return old

    def _leased(self, lease: object) -> Table:
        """The same table, for the host."""
        handle = object.__new__(type(self))
        handle.__dict__, handle._lease = self.__dict__, lease
        return handle

    def _grow(self, item: Any, count: int) -> int:
        if not 0 <= count <= max(self._limit - len(self._items), 0):
            return -1
        return self._extend(item, count)

    def _extend(self, item: Any, count: int) -> int:
        old = len(self._items)
        _descend(_DISPATCH_FRAMES + 1)
        self._items += [None] * count
        self._write(old, [item] * count)
        return old

    def _check(self, start: int, count: int) -> None:
        if start < 0 or start + count > len(self._items):
            raise _OutOfBounds("out of bounds table access")

    def _read(self, start: int, count: int) -> list[Any]:
        self._check(start, count)
        return self._items[start : start + count]

    def _write(self, start: int, items: list[Any]) -> None:
        self._check(start, len(items))
        if self._dispatchers:
            # Run out of stack now, and not with half of them updated.
            _descend(_DISPATCH_FRAMES)
        self._items[start : start + len(items)] = items
        for reference, type in self._dispatchers.copy().items():
            dispatcher = reference()
            if dispatcher is not None:
                _dispatch(dispatcher, type, start, items)

    def _dispatcher(self, type: _Type, caller: _Core) -> dict[int, Any]:
        dispatcher = _Holder({}, caller)
        _dispatch(dispatcher, type, 0, self._items)
        if caller.turn is self._turn:
            self._dispatchers[lambda: dispatcher] = type
        else:
            caller.kept.append(dispatcher)
            self._dispatchers[ref(dispatcher, self._dispatchers.pop)] = type
        return dispatcher.entries

    def _callee(self, index: int, type: _Type, caller: _Core) -> Any:
        return _callee_of(self._items[index] if index < len(self._items) else None, type, caller)

    def _why_not_callable(self, index: int) -> str:
        if index >= len(self._items):
            return "undefined element"
        return (
            f"uninitialized element {index:d}"
            if self._items[index] is None
            else "indirect call type mismatch"
        )


def _callee_of(item: Any, type: _Type, caller: _Core) -> Any:
    """What to call for an element of a table; `None` if it is no function of that type."""
    holder = _Holder({}, caller)
    return holder.entries[0] if item is not None and item.place(holder, 0, type) else None


def _dispatch(dispatcher: _Holder, type: _Type, start: int, items: list[Any]) -> None:
    for index, item in enumerate(items, start):
        if item is None or not item.place(dispatcher, index, type):
            dispatcher.entries.pop(index, None)


def _not_callable(table: Table, index: int) -> NoReturn:
    raise Trap(table._why_not_callable(index))


def _table_get(table: Table, index: int) -> Any:
    return table._read(index, 1)[0]


def _table_set(table: Table, index: int, item: Any) -> None:
    table._write(index, [item])


def _table_fill(table: Table, start: int, item: Any, count: int) -> None:
    table._check(start, count)
    table._write(start, [item] * count)


def _table_copy(target: Table, source: Table, to: int, start: int, count: int) -> None:
    target._write(to, source._read(start, count))


def _table_init(table: Table, segments: list[list[Any]], index: int, to: int, start: int, count: int) -> None:
    if start + count > len(segments[index]):
        raise Trap("out of bounds table access")
    table._write(to, segments[index][start : start + count])


class Global:
    """A global of `type`, such as "i32"."""

    __slots__ = ("_accessors", "_raw", "_turn", "mutable", "type")
    kind = "global"
    # Only while wasmtime has the value.
    _accessors: tuple[Callable[[], Any], Callable[[Any], None]]

    def __init__(self, type: str, value: Any, mutable: bool = False) -> None:
        self.type = type
        self.mutable = mutable
        self._turn = _Turn()
        self._raw = _to_wasm(type, value, self._turn)

    @property
    def value(self) -> Any:
        return _to_host(self.type, self._raw)

    @value.setter
    def value(self, value: Any) -> None:
        if not self.mutable:
            raise AttributeError("the global is immutable")
        self._raw = _to_wasm(self.type, value, self._turn)
