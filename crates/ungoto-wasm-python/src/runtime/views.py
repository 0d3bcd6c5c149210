"""Views of memory in which `view[address]` is the number at that byte, however it is aligned.

On CPython that is a `memoryview` with a stride of one byte, which only the C API can make, so it is asked
for through `ctypes`. Such a view checks its bounds like any other, but does not own its bytes: whoever makes
one keeps the pin that comes with it, and releases the view before dropping the pin. Without `ctypes`, and on
PyPy, whose JIT inlines it, a small class does the same through `struct`.

A kind is a letter and a number of bits. With `P` before it, the view is a tuple of phases: see `phases.py`.
"""

from __future__ import annotations

import sys
from struct import Struct
from struct import error as struct_error
from typing import TYPE_CHECKING

from .errors import Trap
from .numbers import _f32_round

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_VIEW_FORMATS = {
    "U8": b"B", "S8": b"b", "U16": b"H", "S16": b"h", "U32": b"I", "S32": b"i",
    "U64": b"Q", "S64": b"q", "F32": b"f", "F64": b"d",
}  # fmt: skip


def _width_of(kind: str) -> int:
    return int(kind[1:]) // 8


class _StructView:
    __slots__ = ("data", "offset", "pack_into", "unpack_from")

    def __init__(self, data: bytearray, code: bytes, offset: int) -> None:
        layout = Struct(b"<" + code)
        self.data = data
        self.offset = offset
        self.pack_into = layout.pack_into
        self.unpack_from = layout.unpack_from

    def __getitem__(self, address: int) -> Any:
        try:
            return self.unpack_from(self.data, address + self.offset)[0]
        except (struct_error, OverflowError, IndexError):
            raise Trap("out of bounds memory access") from None

    def __setitem__(self, address: int, value: float) -> None:
        try:
            self.pack_into(self.data, address + self.offset, value)
        except (struct_error, OverflowError, IndexError):
            raise Trap("out of bounds memory access") from None


class _StructPhase:
    """Every `width`th number of a `_StructView`."""

    __slots__ = ("view", "width")

    def __init__(self, view: _StructView, width: int) -> None:
        self.view = view
        self.width = width

    def __getitem__(self, index: int) -> Any:
        return self.view[index * self.width]

    def __setitem__(self, index: int, value: float) -> None:
        self.view[index * self.width] = value


def _has_plain_views() -> bool:
    """Whether a `memoryview` is fast, and reads numbers as WebAssembly does."""
    return sys.implementation.name == "cpython" and sys.byteorder == "little"


_strider_found: list[Callable[[bytearray, bytes], tuple[memoryview, object]] | None] = []


def _strider() -> Callable[[bytearray, bytes], tuple[memoryview, object]] | None:
    """What makes a view with a stride of one byte, and its pin, if this Python can."""
    if not _strider_found:
        _strider_found.append(_make_strider() if _has_plain_views() else None)
    return _strider_found[0]


def _make_strider() -> Callable[[bytearray, bytes], tuple[memoryview, object]] | None:
    # A view must not outlive its pin, and without the GIL another thread could be using it.
    if not getattr(sys, "_is_gil_enabled", lambda: True)():
        return None
    try:
        import ctypes

        size, pointer = ctypes.c_ssize_t, ctypes.c_void_p

        class Buffer(ctypes.Structure):
            _fields_ = (
                ("buf", pointer), ("obj", pointer), ("len", size), ("itemsize", size),
                ("readonly", ctypes.c_int), ("ndim", ctypes.c_int), ("format", ctypes.c_char_p),
                ("shape", pointer), ("strides", pointer), ("suboffsets", pointer), ("internal", pointer),
            )  # fmt: skip

        prototype = ctypes.PYFUNCTYPE(ctypes.py_object, pointer)
        from_buffer = prototype(("PyMemoryView_FromBuffer", ctypes.pythonapi))

        def stride(data: bytearray, code: bytes) -> tuple[memoryview, object]:
            width = Struct(code).size
            pin, count, step = ctypes.c_char.from_buffer(data), size(len(data) - width + 1), size(1)
            start = ctypes.addressof(pin)
            shape, strides = map(ctypes.addressof, (count, step))
            buffer = Buffer(start, None, count.value * width, width, 0, 1, code, shape, strides)
            return from_buffer(ctypes.addressof(buffer)), pin

        probe, _pin = stride(bytearray(b"\1\2\3\4\5"), _VIEW_FORMATS["U32"])
        return stride if len(probe) == 2 and probe[1] == 0x05040302 else None
    except RecursionError:
        raise
    except Exception:  # An audit hook may refuse ctypes with any exception.
        return None


class _Views:
    """The views of one `bytearray`, which can't be resized until the fast ones are released."""

    def __init__(self, data: bytearray) -> None:
        self.data = data
        self.fast_ones: dict[tuple[str, int], Any] = {}
        self.steady_ones: dict[tuple[str, int], Any] = {("U8", 0): data}
        self.pins: list[object] = []

    def steady(self, key: tuple[str, int]) -> Any:
        """The view of a kind at an offset that is right at any size."""
        view = self.steady_ones.get(key)
        if view is None:
            view = self.steady_ones[key] = self._make_steady(*key)
        return view

    def fast(self, key: tuple[str, int]) -> Any:
        """The fastest view, which lasts until `release`."""
        view = self.fast_ones.get(key)
        if view is None:
            view = self.fast_ones[key] = self._make(*key)
        return view

    def _make_steady(self, kind: str, offset: int) -> Any:
        if kind[0] != "P":
            return _StructView(self.data, _VIEW_FORMATS[kind], offset)
        width = _width_of(kind[1:])
        return tuple([_StructPhase(self.steady((kind[1:], offset + phase)), width) for phase in range(width)])

    def _make(self, kind: str, offset: int) -> Any:
        if not _has_plain_views() or not self.data or (kind, offset) == ("U8", 0):
            return self.steady((kind, offset))
        if kind[0] == "P":
            return tuple([self._plain(kind[1:], offset + phase) for phase in range(_width_of(kind[1:]))])
        if _width_of(kind) == 1:
            return self._plain(kind, offset)

        stride = _strider()
        if stride is None:
            return self.steady((kind, offset))
        if offset:
            return memoryview(self.fast((kind, 0)))[offset:]
        view, pin = stride(self.data, _VIEW_FORMATS[kind])
        self.pins.append(pin)
        return view

    def _plain(self, kind: str, offset: int) -> Any:
        """The numbers that follow each other from `offset` on."""
        width = _width_of(kind)
        end = offset + (len(self.data) - offset) // width * width
        if end <= offset:
            # An empty view can't be cast. This raises the same errors.
            return []
        cast: Any = memoryview(self.data)[offset:end].cast
        return cast(_VIEW_FORMATS[kind].decode())

    def release(self) -> None:
        while self.fast_ones:
            made = self.fast_ones.popitem()[1]
            for view in made if isinstance(made, tuple) else [made]:
                if isinstance(view, memoryview) and view is not self.data:
                    view.release()
        self.pins.clear()


class _Bindings:
    """The names by which one instance's code knows views of one memory."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.names = names
        self.keys: dict[str, tuple[str, int]] = {}

    def point_to(self, view_of: Callable[[tuple[str, int]], Any]) -> None:
        for name, key in [*self.keys.items()]:
            self.names[name] = view_of(key)


class _Rounder:
    __slots__ = ("value",)

    def __setitem__(self, index: int, value: float) -> None:
        self.value = _f32_round(value)

    def __getitem__(self, index: int) -> float:
        return self.value


def _rounding_cell() -> Any:
    """A one-element sequence that rounds to f32 what is stored in it: the fastest that overflows quietly."""
    from array import array

    for cell in memoryview(bytearray(4)).cast("f"), array("f", [0.0]):
        try:
            cell[0] = 1e300
        except (OverflowError, ValueError):
            continue
        return cell
    return _Rounder()


def _punning_cells() -> tuple[Any, Any, Any]:
    """One f64, one unsigned and one signed i64, all in the same bytes."""
    raw = memoryview(bytearray(8))
    return raw.cast("d"), raw.cast("Q"), raw.cast("q")
