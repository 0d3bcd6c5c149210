"""`ffi.buffer`, and what the functions that take any buffer share."""

from __future__ import annotations

from operator import index as as_index
from typing import TYPE_CHECKING
from weakref import ref

from .data import _CArray, _CIndexable
from .heap import _C_HEAP
from .mirrors import _CMirror

if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, NoReturn


def _bytes_behind(cdata: Any) -> int:
    """The size of an array, or of what a pointer points to."""
    item = cdata._cffi_type.item
    if isinstance(cdata, _CArray):
        return int(len(cdata) * item._known_size())
    return int(item._size_with(cdata._cffi_length) if cdata._cffi_length else item._known_size())


def _byte_view(buffer: Any, must_be_writable: bool = False) -> memoryview:
    view = memoryview(buffer)
    if not getattr(view, "c_contiguous", True):
        raise BufferError("a contiguous buffer is needed")
    if must_be_writable and view.readonly:
        raise BufferError("the buffer is read-only")
    return view.cast("B") if view.nbytes else memoryview(b"")


class _CBuffer(bytearray):
    """It is a `bytearray` since before Python 3.12 no other class can offer the buffer protocol."""

    heap = _C_HEAP
    mirror: _CMirror | None = None

    def __init__(self, cdata: Any, size: int = -1) -> None:
        if not isinstance(cdata, _CIndexable):
            raise TypeError(f"expected a pointer or array cdata, got {cdata!r}")
        self.cdata = cdata
        self.address: int = cdata._cffi_value
        size = as_index(size)
        super().__init__(self.heap.read(self.address, _bytes_behind(cdata) if size < 0 else size))
        self.mirror = _CMirror(self.address, self, ref(self))
        self.heap.mirrors[self.mirror] = None

    def __del__(self) -> None:
        """`file.readinto(ffi.buffer(p))` has changed only this side."""
        mirror = self.mirror
        if mirror is not None:
            self.heap.mirrors.pop(mirror, None)
            if mirror.agreed != self and not self.heap.core.is_closed:
                self.heap.write(self.address, memoryview(self))

    def __getitem__(self, place: Any) -> Any:
        span = self._span(place)
        self.heap.agree(self.address + span.start, self.address + span.stop)
        return memoryview(self)[span].tobytes()

    def __setitem__(self, place: Any, data: Any) -> None:
        span = self._span(place)
        data = _CBuffer(data) if isinstance(data, _CIndexable) else data
        content = _byte_view(data).tobytes()
        if len(content) != span.stop - span.start:
            raise ValueError("right operand length must match slice length")
        self.heap.write(self.address + span.start, content)

    def _span(self, place: Any) -> slice:
        if isinstance(place, slice):
            start, stop, step = place.indices(len(self))
            if step != 1:
                raise TypeError("buffer doesn't support slicing with step != 1")
            return slice(start, max(start, stop))
        index = range(len(self))[place]
        return slice(index, index + 1)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __bytes__(self) -> bytes:
        return bytes(self[:])

    def __repr__(self) -> str:
        return f"<ffi.buffer of {len(self)} bytes>"

    __str__ = __repr__

    def _refuse(self, *args: object) -> NoReturn:
        raise TypeError("an ffi.buffer can't change its size")

    __delitem__ = __iadd__ = __imul__ = append = clear = extend = insert = pop = remove = resize = _refuse
