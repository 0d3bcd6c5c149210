"""Structs and unions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .ctype import _CType
from .data import _CStruct
from .heap import _C_HEAP

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class _CField:
    """Unless it is a bit field, `bitshift` and `bitsize` are -1."""

    flags = 0

    def __init__(self, type: Any, first_bit: int, bits: int) -> None:
        self.type = type
        self._first_bit = first_bit
        self.offset, self.bitshift, self.bitsize = first_bit // 8, -1, -1
        if bits:
            self.bitshift, self.bitsize = first_bit % (8 * type._known_size()), bits
            self.offset = (first_bit - self.bitshift) // 8
        self._is_open = type.kind == "array" and type.length is None
        # Where a bit field has its bytes.
        self._span = slice(first_bit // 8, (first_bit + bits + 7) // 8)

    def _load(self, start: int, block: object, length: int | None) -> Any:
        if self.bitsize < 0:
            return self.type._load(start + self.offset, block, length if self._is_open else None)
        data = _C_HEAP.read(start + self._span.start, self._span.stop - self._span.start)
        number = int.from_bytes(data, "little") >> self._first_bit % 8 & (1 << self.bitsize) - 1
        return number - (number >> self.bitsize - 1 << self.bitsize) if self.type._is_signed else number

    def _store(self, image: bytearray, at: int, value: Any) -> None:
        if self._is_open:
            room = (len(image) - at - self.offset) // (self.type.item._known_size() or 1)
            if not hasattr(value, "__index__"):
                self.type.item._array(room)._store(image, at + self.offset, value)
        elif self.bitsize < 0:
            self.type._store(image, at + self.offset, value)
        else:
            span = slice(at + self._span.start, at + self._span.stop)
            image[span] = self._merged(image[span], value)

    def _assign(self, start: int, value: Any, length: int | None) -> None:
        if self._is_open:
            length = self.type._length_for(value) if length is None else length
            self.type.item._array(length)._assign(start + self.offset, value)
        elif self.bitsize < 0:
            self.type._assign(start + self.offset, value)
        else:
            at = start + self._span.start
            _C_HEAP.write(at, self._merged(_C_HEAP.read(at, self._span.stop - self._span.start), value))

    def _merged(self, old: bytes | bytearray, value: Any) -> bytes:
        """The bytes of a bit field, with `value` in it."""
        if isinstance(value, float) or not hasattr(value, "__int__"):
            raise self.type._refusal("an integer", value)
        number, count = int(value), 1 << self.bitsize
        least = -count // 2 if self.type._is_signed else 0
        # As in cffi, `int flag: 1` also takes 1.
        if not least <= number <= max(least + count - 1, 1):
            raise OverflowError(f"value {number} is outside the range of a bit field of {self.bitsize} bits")
        shift = self._first_bit % 8
        bits = int.from_bytes(old, "little") & ~(count - 1 << shift) | number % count << shift
        return bits.to_bytes(len(old), "little")


class _CRecordType(_CType):
    """Its members are looked up at their first use, so types that point to each other need no recursion."""

    def __init__(
        self,
        kind: str,
        name: str,
        size: int | None,
        alignment: int,
        members: Any,
        type_at: Callable[[int], Any],
    ) -> None:
        super().__init__(name)
        self.kind = kind
        self._size = size
        self._alignment = alignment
        self._rows = members
        self._type_at = type_at

    def __getattr__(self, name: str) -> Any:
        if name not in ("_members", "_by_name", "_in_order"):
            raise AttributeError(name)
        vars(self).update(self._layout())
        return vars(self)[name]

    def _layout(self) -> dict[str, Any]:
        """The members of an anonymous one count as its own. A list gives a union only its first."""
        members = [(name, _CField(self._type_at(type), bit, bits)) for name, type, bit, bits in self._rows]
        by_name: dict[str, _CField] = {}
        in_order: list[_CField] = []
        for place, (name, field) in enumerate(members):
            named, listed = {name: field}, [field]
            if not name:
                named = {
                    key: _CField(each.type, field._first_bit + each._first_bit, max(each.bitsize, 0))
                    for key, each in getattr(field.type, "_by_name", {}).items()
                }
                inner = getattr(field.type, "_in_order", [])
                listed = [named[key] for key in named if field.type._by_name[key] in inner]
            by_name.update(named)
            if self.kind == "struct" or not place:
                in_order += listed
        return {"_members": [field for _, field in members], "_by_name": by_name, "_in_order": in_order}

    @property
    def fields(self) -> list[tuple[str, _CField]] | None:
        return None if self._size is None else [*self._by_name.items()]

    def _is_like(self, other: _CType) -> bool:
        return super()._is_like(other) or (self._name == other._name and None in (self._size, other._size))

    def _load(self, address: int, block: object, length: int | None = None) -> Any:
        return _CStruct(self, address, block, length)

    def _initializers(self, value: Any) -> list[tuple[_CField, Any]]:
        if isinstance(value, dict):
            return [(self._by_name[name], each) for name, each in value.items()]
        if not isinstance(value, (list, tuple)):
            raise self._refusal("a list or tuple or dict or struct-cdata", value)
        if len(value) > len(self._in_order):
            raise ValueError(f"too many initializers for '{self.cname}' (got {len(value)})")
        return [*zip(self._in_order, value)]

    def _store(self, image: bytearray, at: int, value: Any) -> None:
        size = self._known_size()
        if isinstance(value, _CStruct) and value._cffi_type is self:
            image[at : at + size] = _C_HEAP.read(value._cffi_value, size)
        else:
            for field, each in self._initializers(value):
                field._store(image, at, each)

    def _open_length(self, value: Any) -> int | None:
        """If it ends in an array without a length: how long the initializer makes that."""
        if not self._members or not self._members[-1]._is_open:
            return None
        given = self._initializers(value) if isinstance(value, (list, tuple, dict)) else []
        return next((field.type._length_for(each) for field, each in given if field._is_open), 0)

    def _size_with(self, length: int | None) -> int:
        if not length:
            return self._known_size()
        last = self._members[-1]
        return int(max(self._known_size(), last.offset + length * last.type.item._known_size()))
