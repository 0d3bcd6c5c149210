"""Linear memory."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .errors import Trap
from .views import _Views

if TYPE_CHECKING:
    from typing import Any

# The compiler relies on this: an address that has been accessed is below 2 GiB.
_MAX_PAGES = 32768


class _OutOfBounds(Trap, IndexError):
    pass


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
        self._data = bytearray(minimum << 16)
        self._views = _Views(self._data)
        self._bindings: list[tuple[dict[str, Any], str, str, int]] = []
        self._windows: list[memoryview] = []

    def __len__(self) -> int:
        return len(self._data)

    @property
    def size(self) -> int:
        """The size in pages."""
        return len(self._data) >> 16

    def grow(self, pages: int) -> int:
        """Adds pages and returns the old size, or -1 if it can't. Growing releases every `view`."""
        old = len(self._data) >> 16
        if not 0 <= pages <= self._limit - old:
            return -1
        if not pages:
            return old
        self._release_windows()
        self._views.release()
        try:
            try:
                self._data += bytes(pages << 16)
            except BufferError:
                # Someone holds a slice of a view, which keeps the old bytes.
                self._data = self._data + bytes(pages << 16)
        except MemoryError:
            return -1
        finally:
            self._views = _Views(self._data)
            for names, name, kind, offset in self._bindings:
                names[name] = self._views.get(kind, offset)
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
        window = memoryview(self._data)[
            self._span(address, len(self) - address if length is None else length)
        ]
        self._windows = [*filter(_is_open, self._windows), window]
        return window

    def _release_windows(self) -> None:
        while self._windows:
            try:
                self._windows.pop().release()
            except BufferError:
                continue

    def _span(self, address: int, length: int) -> slice:
        if address < 0 or length < 0 or address + length > len(self._data):
            raise _OutOfBounds("out of bounds memory access")
        return slice(address, address + length)

    def _bind(self, names: dict[str, Any], name: str, kind: str, offset: int) -> None:
        """Keeps `names[name]` a view of this memory from now on."""
        names[name] = self._views.get(kind, offset)
        self._bindings.append((names, name, kind, offset))


def _is_open(window: memoryview) -> bool:
    try:
        return len(window) >= 0
    except ValueError:
        return False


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
