"""Linear memory."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import ref

from .calls import _Call, _this_thread
from .errors import Trap
from .process import _make_room_for_memory, _note_memory_size
from .turns import _Turn
from .views import _Bindings, _Views

if TYPE_CHECKING:
    from collections.abc import Callable

    from .core import _Core

# The compiler relies on this: an address that has been accessed is below 2 GiB.
_MAX_PAGES = 32768


class _OutOfBounds(Trap, IndexError):
    pass


class _PageBudget:
    """How many more pages the memories of one component may have."""

    def __init__(self, pages: int) -> None:
        self.pages = pages


class Memory:
    """A memory of `minimum` pages of 64 KiB, that can grow to `maximum`, or to 2 GiB."""

    kind = "memory"

    def __init__(
        self, minimum: int, maximum: int | None = None, *, shared: bool = False, address_type: str = "i32"
    ) -> None:
        if minimum < 0 or (maximum is not None and maximum < minimum):
            raise ValueError(f"a memory can't have from {minimum} to {maximum} pages")
        if minimum > _MAX_PAGES:
            raise MemoryError(f"a memory can have at most {_MAX_PAGES} pages (2 GiB), not {minimum}")
        self.maximum = maximum
        self.shared = shared
        self.address_type = address_type
        self._limit = _MAX_PAGES if maximum is None else min(maximum, _MAX_PAGES)
        self._budget: _PageBudget | None = None
        self._is_closed = False
        _make_room_for_memory(minimum << 16)
        self._data = bytearray(minimum << 16)
        _note_memory_size(self, minimum << 16)

        # That of the instances which use it.
        self._turn = _Turn()
        # This one is held only for a moment, to make or release views.
        self._views_turn = _Turn()
        self._views = _Views(self._data)
        # The instances that import it are held weakly, and so are the views that the host has.
        self._users: dict[Callable[[], _Bindings | None], None] = {}
        self._windows: dict[_Window, None] = {}

    def __len__(self) -> int:
        return len(self._data)

    @property
    def size(self) -> int:
        """The size in pages."""
        return len(self._data) >> 16

    def grow(self, pages: int) -> int:
        """Adds pages and returns the old size, or -1 if it can't. Growing releases every `view`."""
        old: int = _Call(self._turn).run(self._grow, (pages,))
        return old

    def read(self, address: int, length: int) -> bytes:
        """A copy of `length` bytes."""
        return bytes(self._data[self._span(address, length)])

    def read_cstring(self, address: int) -> bytes:
        """The bytes from `address` up to the next NUL."""
        start = self._span(address, 0).start
        return self.read(start, self._data.find(0, start) - start)

    def write(self, address: int, data: bytes | bytearray | memoryview) -> None:
        """Copies `data` in."""
        data = memoryview(data).tobytes()
        self._data[self._span(address, len(data))] = data

    def view(self, address: int = 0, length: int | None = None) -> memoryview:
        """The bytes themselves, by default to the end. Once memory grows, using them raises `ValueError`."""
        span = self._span(address, len(self) - address if length is None else length)
        window: memoryview = _Call(self._views_turn).run(self._open_window, (span,))
        return window

    def _span(self, address: int, length: int) -> slice:
        if self._is_closed:
            raise ValueError("the memory's instance is closed")
        if address < 0 or length < 0 or address + length > len(self._data):
            raise _OutOfBounds("out of bounds memory access")
        return slice(address, address + length)

    def _open_window(self, span: slice) -> memoryview:
        window = memoryview(self._data)[span]
        self._windows[_Window(window, self._windows.pop)] = None
        return window

    def _add_user(self, core: _Core) -> _Bindings:
        """Keeps the instance's views right until it is released."""
        bindings, is_owner = _Bindings(core.names), core.turn is self._turn
        reference = (lambda: bindings) if is_owner else ref(bindings, self._users.pop)

        def release(is_closed: bool) -> None:
            self._users.pop(reference, None)
            bindings.keys.clear()
            if is_closed and is_owner and not self._users:
                _Call(self._views_turn).run(self._close)

        self._users[reference] = None
        core.releases.append(release)
        return bindings

    def _bind(self, bindings: _Bindings, name: str, key: tuple[str, int]) -> None:
        """Keeps `name` the view of a kind at an offset from now on."""

        def bind(view_of: Callable[[tuple[str, int]], object]) -> None:
            bindings.keys[name] = key
            bindings.names[name] = view_of(key)

        view_of = self._views.steady if self._is_amid_change() else self._views.fast
        _Call(self._views_turn).run(bind, (view_of,))

    def _is_amid_change(self) -> bool:
        """Whether this is a signal handler or a finalizer that has interrupted work on the views."""
        return _this_thread() in self._views_turn.queue

    def _grow(self, pages: int) -> int:
        self._span(0, 0)
        old = len(self._data) >> 16
        if not 0 <= pages <= self._limit - old or (pages and self._is_amid_change()):
            return -1
        if self._budget is not None and pages > self._budget.pages:
            return -1
        if pages:
            try:
                _Call(self._views_turn).run(self._extend, (pages << 16,))
            except MemoryError:
                return -1
            _note_memory_size(self, len(self._data))
            if self._budget is not None:
                self._budget.pages -= pages
        return old

    def _extend(self, count: int) -> None:
        """Wherever this is interrupted, the instances have views that work."""
        users = [*filter(None, [reference() for reference in self._users.copy()])]
        try:
            for bindings in users:
                bindings.point_to(self._views.steady)
            if not self._resize(lambda: self._add_bytes(count)):
                raise BufferError(
                    "the memory can't grow while a slice, a cast or an array of a `view` is in use: "
                    "release or delete that first"
                )
        finally:
            for bindings in users:
                bindings.point_to(self._views.fast)

    def _add_bytes(self, count: int) -> None:
        self._data.extend(bytes(count))

    def _drop_bytes(self) -> None:
        self._data.clear()

    def _close(self) -> None:
        self._is_closed = True
        if not self._resize(self._drop_bytes):
            self._data = bytearray()
        self._views = _Views(self._data)
        _note_memory_size(self, 0)

    def _resize(self, change: Callable[[], None]) -> bool:
        """Fails if a view is left, and doesn't copy the bytes, which would strand that on the old ones.

        A view that was made of one of the host's can't be released for it: an array may be using its address.
        """
        self._views.release()
        for reference in self._windows.copy():
            window = reference()
            if window is not None:
                _succeeds(window.release)
        return _succeeds(change)


class _Window(ref):  # type: ignore[type-arg]
    """A weak reference that can be a key, although a writable view has no hash."""

    __slots__ = ()
    __eq__, __hash__ = object.__eq__, object.__hash__


def _succeeds(change: Callable[[], None]) -> bool:
    try:
        change()
    except BufferError:
        return False
    return True


def _memory_fill(memory: Memory, start: int, byte: int, count: int) -> None:
    data, end = memory._data, start + count
    if end > len(data):
        raise Trap("out of bounds memory access")
    data[start:end] = bytes((byte & 255,)) * count


def _memory_copy(target: Memory, source: Memory, to: int, start: int, count: int) -> None:
    if to + count > len(target._data) or start + count > len(source._data):
        raise Trap("out of bounds memory access")
    target._data[to : to + count] = source._data[start : start + count]


def _memory_init(memory: Memory, segments: list[bytes], index: int, to: int, start: int, count: int) -> None:
    if to + count > len(memory._data) or start + count > len(segments[index]):
        raise Trap("out of bounds memory access")
    memory._data[to : to + count] = segments[index][start : start + count]
