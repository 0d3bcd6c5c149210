"""What all C types share, and the pointers and arrays that can be made of any."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from .data import _CArray, _CData, _CIndexable, _CPointer
from .heap import _C_HEAP

if TYPE_CHECKING:
    from typing import Any


class _CType:
    """`ffi.CType`. Each type exists once, so `is` compares them. An instance of this very class is `void`."""

    kind = "void"
    # `None` for an incomplete type.
    _size: int | None = None
    _alignment = 1
    # Of a primitive: the name that C has for it without typedefs.
    _base = ""
    # Whether `bytes` can stand for an array of it, and whether `str` can.
    _is_byte = False
    _is_wide = False
    # How WebAssembly passes it; `None` if that is not as one value.
    _word: str | None = None

    def __init__(self, name: str) -> None:
        self._name = name
        self._derived: WeakValueDictionary[object, Any] = WeakValueDictionary()

    @property
    def cname(self) -> str:
        return "".join(self._spelling())

    def __repr__(self) -> str:
        return f"<ctype '{self.cname}'>"

    def _spelling(self) -> tuple[str, str]:
        """What stands before and after the name of a variable."""
        return self._name, ""

    def _pointer(self) -> Any:
        return self._derived.get("*") or self._derived.setdefault("*", _CPointerType(self))

    def _array(self, length: int | None) -> Any:
        return self._derived.get(length) or self._derived.setdefault(length, _CArrayType(self, length))

    def _known_size(self) -> int:
        if self._size is None:
            raise TypeError(f"the size of '{self.cname}' is not known")
        return self._size

    def _is_like(self, other: _CType) -> bool:
        """Whether a pointer to `other` can stand for one to this.

        A wrapper was written for its own declarations, which C need only find compatible. So typedefs don't
        count, and `void` fits all.
        """
        return self is other or "void" in (self.kind, other.kind)

    def _load(self, address: int, block: object, length: int | None = None) -> Any:
        raise TypeError(f"a value of '{self.cname}' can't be read")

    def _store(self, image: bytearray, at: int, value: Any) -> None:
        """Puts `value` in a copy of the memory. What it doesn't give stays."""
        raise TypeError(f"a value of '{self.cname}' can't be written")

    def _assign(self, address: int, value: object) -> None:
        image = bytearray(_C_HEAP.read(address, self._known_size()))
        self._store(image, 0, value)
        _C_HEAP.write(address, image)

    def _cast(self, value: Any) -> _CData:
        raise TypeError(f"cannot cast to ctype '{self.cname}'")

    def _refusal(self, wanted: str, value: object) -> TypeError:
        given = f"cdata '{value._cffi_type.cname}'" if isinstance(value, _CData) else type(value).__name__
        return TypeError(f"initializer for ctype '{self.cname}' must be {wanted}, not {given}")


class _CScalarType(_CType):
    """Inside, a value is a number: an `int` with the type's sign, a `float`, or an address."""

    _size: int
    _is_signed = False

    def _to_number(self, value: Any) -> Any:
        raise NotImplementedError

    def _from_number(self, number: Any) -> Any:
        return number

    def _pack(self, number: Any) -> bytes:
        return int.to_bytes(number, self._size, "little", signed=self._is_signed)

    def _unpack(self, data: bytes) -> Any:
        return int.from_bytes(data, "little", signed=self._is_signed)

    def _wrapped(self, number: Any) -> Any:
        """What C makes of a number that may not fit."""
        half = 1 << 8 * self._size - 1
        return (number + half) % (2 * half) - half if self._is_signed else number % (2 * half)

    def _to_word(self, number: Any) -> Any:
        return number & (0xFFFFFFFF if self._size <= 4 else 0xFFFFFFFFFFFFFFFF)

    def _load(self, address: int, block: object, length: int | None = None) -> Any:
        return self._from_number(self._unpack(_C_HEAP.read(address, self._size)))

    def _store(self, image: bytearray, at: int, value: Any) -> None:
        image[at : at + self._size] = self._pack(self._to_number(value))

    def _assign(self, address: int, value: object) -> None:
        _C_HEAP.write(address, self._pack(self._to_number(value)))


def _castable_number(value: Any, target: _CType) -> Any:
    """What a cast starts from."""
    if hasattr(value, "_cffi_pointer"):
        value = value._cffi_pointer()
    if isinstance(value, _CData) and value._cffi_type.kind not in ("struct", "union"):
        return value._cffi_value if value._cffi_type._base != "char" else value._cffi_value & 255
    if isinstance(value, (bytes, str)) and len(value) == 1:
        return ord(value)
    if isinstance(value, (int, float, complex)):
        return value
    if hasattr(value, "__index__") or hasattr(value, "__int__"):
        return int(value)
    raise TypeError(f"cannot cast {type(value).__name__} to ctype '{target.cname}'")


def _castable_address(value: Any, target: _CType) -> int:
    number = _castable_number(value, target)
    if not isinstance(number, int) or isinstance(value, (bytes, str)):
        raise TypeError(f"cannot cast {type(value).__name__} to ctype '{target.cname}'")
    return number & 0xFFFFFFFF


class _CPointerType(_CScalarType):
    kind = "pointer"
    _size = 4
    _alignment = 4
    _word = "i32"

    def __init__(self, item: _CType) -> None:
        super().__init__("")
        self.item = item

    def _spelling(self) -> tuple[str, str]:
        before, after = self.item._spelling()
        return (before + "(*", ")" + after) if self.item.kind == "array" else (before + " *", after)

    def _is_like(self, other: Any) -> bool:
        return super()._is_like(other) or (other.kind == "pointer" and self.item._is_like(other.item))

    def _to_number(self, value: Any) -> Any:
        if isinstance(value, _CIndexable):
            if self.item._is_like(value._cffi_type.item):
                return value._cffi_value
            raise self._refusal("a pointer to the same type", value)
        if self.item.kind == "void" and hasattr(value, "_cffi_pointer"):
            value = value._cffi_pointer()
        if self.item.kind == "void" and isinstance(value, _CData) and value._cffi_type.kind == "function":
            return value._cffi_value
        raise self._refusal("a cdata pointer", value)

    def _from_number(self, number: Any) -> Any:
        return _CPointer(self, number)

    def _cast(self, value: Any) -> _CData:
        return _CPointer(self, _castable_address(value, self), getattr(value, "_cffi_block", None))


class _CArrayType(_CType):
    kind = "array"

    def __init__(self, item: _CType, length: int | None) -> None:
        super().__init__("")
        self.item = item
        self.length = length
        self._size = None if length is None else length * item._known_size()
        self._alignment = item._alignment

    def _spelling(self) -> tuple[str, str]:
        before, after = self.item._spelling()
        return before, f"[{'' if self.length is None else self.length}]{after}"

    def _is_like(self, other: Any) -> bool:
        is_alike = other.kind == "array" and self.length == other.length and self.item._is_like(other.item)
        return is_alike or super()._is_like(other)

    def _load(self, address: int, block: object, length: int | None = None) -> Any:
        """Without any length, it decays to a pointer."""
        length = length if self.length is None else self.length
        if length is None:
            return _CPointer(self.item._pointer(), address, block)
        return _CArray(self, address, block, length)

    def _length_for(self, value: Any) -> int:
        """How long an array must be for an initializer, which may be just that number."""
        if isinstance(value, (list, tuple, _CArray)):
            return len(value)
        if isinstance(value, (bytes, bytearray, str)):
            return len(self._text(value)) // self.item._known_size() + 1
        if not hasattr(value, "__index__"):
            raise self._refusal("a length, a list, a tuple or a string", value)
        if value < 0:
            raise ValueError("negative array length")
        return int(value)

    def _text(self, value: Any) -> bytes | bytearray:
        if isinstance(value, (bytes, bytearray)) and self.item._is_byte:
            if self.item._base == "_Bool" and value.strip(b"\0\1"):
                raise ValueError("an array of _Bool can only contain \\x00 or \\x01")
            return value
        if isinstance(value, str) and self.item._is_wide:
            return value.encode(f"utf-{8 * self.item._known_size()}-le", "surrogatepass")
        raise self._refusal("bytes or a list or tuple" if self.item._is_byte else "a list or tuple", value)

    def _store(self, image: bytearray, at: int, value: Any) -> None:
        size, step = self._known_size(), self.item._known_size()
        if isinstance(value, (list, tuple)):
            if len(value) > (self.length or 0):
                raise IndexError(f"too many initializers for '{self.cname}' (got {len(value)})")
            for index, item in enumerate(value):
                self.item._store(image, at + index * step, item)
        elif isinstance(value, _CArray) and len(value) == self.length:
            if not self.item._is_like(value._cffi_type.item):
                raise self._refusal("an array of the same type", value)
            image[at : at + size] = _C_HEAP.read(value._cffi_value, size)
        else:
            text = self._text(value)
            if len(text) > size:
                raise IndexError(f"initializer is too long for '{self.cname}' (got {len(value)} characters)")
            end = at + len(text)
            image[at:end] = text
            if len(text) < size:
                image[end : end + step] = bytes(step)

    def _cast(self, value: Any) -> _CData:
        if self.length is None:
            return super()._cast(value)
        return _CArray(self, _castable_address(value, self), getattr(value, "_cffi_block", None), self.length)
