"""Structs and arrays. Each is a list, of a class for its type. A packed field is narrowed when it is read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .errors import Trap
from .numbers import _f32_from_bits, _f64_from_bits
from .references import _is_a

if TYPE_CHECKING:
    from typing import Any, NoReturn

    from .linker import _Linker

_MAX_ARRAY_LENGTH = 1 << 27


class _Object(list["Any"]):
    __slots__ = ()
    _wasm_type: str
    _max_length: int
    __eq__, __ne__, __hash__ = object.__eq__, object.__ne__, object.__hash__  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"<WebAssembly {type(self).__name__}>"


def _object_type(linker: _Linker, key: str) -> type:
    members = {"__slots__": (), "_wasm_type": key, "_max_length": linker.most_items(_MAX_ARRAY_LENGTH)}
    return type(key.partition("ref")[0], (_Object,), members)


def _trap(message: str) -> NoReturn:
    raise Trap(message)


def _cast(value: object, wanted: str) -> object:
    if _is_a(value, wanted):
        return value
    raise Trap("cast failure")


def _i31(value: int) -> int:
    return (value + 0x40000000 & 0x7FFFFFFF) - 0x40000000


def _check_length(kind: type[_Object], length: int) -> None:
    if length > kind._max_length:
        raise Trap("the array is too large to allocate")


def _array_new(kind: type[_Object], item: object, length: int) -> _Object:
    _check_length(kind, length)
    array = kind((item,))
    array *= length
    return array


def _array_span(array: _Object | None, start: int, count: int) -> slice:
    if array is None:
        raise Trap("null array reference")
    if start + count > len(array):
        raise Trap("out of bounds array access")
    return slice(start, start + count)


def _array_get(array: _Object, index: int) -> Any:
    if array is None or index >= len(array):
        _array_span(array, index, 1)
    return array[index]


def _array_set(array: _Object, index: int, item: object) -> None:
    if array is None or index >= len(array):
        _array_span(array, index, 1)
    array[index] = item


def _array_fill(array: _Object, start: int, item: object, count: int) -> None:
    span = _array_span(array, start, count)
    array[span] = [item] * count


def _array_copy(target: _Object, to: int, source: _Object, start: int, count: int) -> None:
    _array_span(source, 0, 0)
    span = _array_span(target, to, count)
    target[span] = source[_array_span(source, start, count)]


def _segment_items(segment: bytes | list[Any], item: str, start: int, count: int) -> list[Any]:
    """From a data segment, `item` is a type such as `i8` or `f64`."""
    if isinstance(segment, list):
        if start + count > len(segment):
            raise Trap("out of bounds table access")
        return segment[start : start + count]
    width = int(item[1:]) // 8
    end = start + count * width
    if end > len(segment):
        raise Trap("out of bounds memory access")
    bits = [int.from_bytes(segment[at : at + width], "little") for at in range(start, end, width)]
    return [*map(_f32_from_bits if width == 4 else _f64_from_bits, bits)] if item[0] == "f" else bits


def _array_from_segment(
    kind: type[_Object], segments: list[Any], index: int, item: str, start: int, count: int
) -> _Object:
    items = _segment_items(segments[index], item, start, count)
    _check_length(kind, count)
    return kind(items)


def _array_init(
    segments: list[Any], index: int, item: str, array: _Object, to: int, start: int, count: int
) -> None:
    span = _array_span(array, to, count)
    array[span] = _segment_items(segments[index], item, start, count)
