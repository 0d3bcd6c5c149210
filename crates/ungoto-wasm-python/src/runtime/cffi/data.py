"""cdata objects. Their own attributes start with `_cffi_`, since a struct's fields are attributes too."""

from __future__ import annotations

from operator import index as as_index
from typing import TYPE_CHECKING

from .heap import _C_HEAP
from .owners import _CBlock

if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_set_slot = object.__setattr__


class _CData:
    """`value` is a number or an address. `block` has the memory, and `ffi.release` releases `owned`."""

    __slots__ = ("__weakref__", "_cffi_block", "_cffi_length", "_cffi_owned", "_cffi_type", "_cffi_value")
    _cffi_type: Any
    _cffi_value: Any
    _cffi_block: Any
    _cffi_owned: Any
    # Of an array, or of the one that ends a struct.
    _cffi_length: int | None

    def __init__(
        self, type: Any, value: Any, block: Any = None, length: int | None = None, owned: Any = None
    ) -> None:
        _set_slot(self, "_cffi_type", type)
        _set_slot(self, "_cffi_value", value)
        _set_slot(self, "_cffi_block", block)
        _set_slot(self, "_cffi_length", length)
        _set_slot(self, "_cffi_owned", owned)

    def __repr__(self) -> str:
        return f"<cdata '{self._cffi_type.cname}' {self._cffi_describe()}>"

    def _cffi_describe(self) -> str:
        if hasattr(self._cffi_owned, "describe"):
            return str(self._cffi_owned.describe())
        if type(self._cffi_owned) is _CBlock:
            return f"owning {self._cffi_block.size} bytes"
        return hex(self._cffi_value) if self._cffi_value else "NULL"

    def _cffi_key(self, other: object) -> tuple[Any, Any] | None:
        """What to compare, if the two can be."""
        if isinstance(other, _CData) and not isinstance(other, _CNumber):
            return self._cffi_value, other._cffi_value
        return None

    def __eq__(self, other: object) -> Any:
        pair = self._cffi_key(other)
        return NotImplemented if pair is None else pair[0] == pair[1]

    def __lt__(self, other: object) -> Any:
        pair = self._cffi_key(other)
        return NotImplemented if pair is None else pair[0] < pair[1]

    def __le__(self, other: object) -> Any:
        pair = self._cffi_key(other)
        return NotImplemented if pair is None else pair[0] <= pair[1]

    def __gt__(self, other: object) -> Any:
        pair = self._cffi_key(other)
        return NotImplemented if pair is None else pair[0] > pair[1]

    def __ge__(self, other: object) -> Any:
        pair = self._cffi_key(other)
        return NotImplemented if pair is None else pair[0] >= pair[1]

    def __hash__(self) -> int:
        return hash(self._cffi_value)

    def __bool__(self) -> bool:
        return bool(self._cffi_value)

    def __reduce__(self) -> Any:
        raise TypeError("a cdata can't be pickled or copied")

    def __enter__(self) -> Any:
        if not hasattr(self._cffi_owned, "release"):
            raise ValueError(
                "only a cdata from ffi.new(), ffi.gc(), ffi.from_buffer() or an allocator can be released"
            )
        return self

    def __exit__(self, *raised: object) -> None:
        self._cffi_owned.release()


class _CNumber(_CData):
    """What `ffi.cast` makes of a primitive or an enum."""

    __slots__ = ()

    def _cffi_python(self) -> Any:
        return self._cffi_type._from_number(self._cffi_value)

    def _cffi_describe(self) -> str:
        name = getattr(self._cffi_type, "elements", {}).get(self._cffi_value)
        return repr(self._cffi_python()) if name is None else f"{self._cffi_value}: {name}"

    def _cffi_key(self, other: object) -> tuple[Any, Any] | None:
        if isinstance(other, _CData):
            return (self._cffi_python(), other._cffi_python()) if isinstance(other, _CNumber) else None
        return self._cffi_python(), other

    def __hash__(self) -> int:
        return hash(self._cffi_python())

    def __int__(self) -> int:
        value = self._cffi_python()
        return ord(value) if isinstance(value, (bytes, str)) else int(value)

    def __float__(self) -> float:
        if not isinstance(self._cffi_value, float):
            raise TypeError(f"float() not supported on cdata '{self._cffi_type.cname}'")
        return self._cffi_value

    def __complex__(self) -> complex:
        return complex(self._cffi_value)


class _CStruct(_CData):
    """A struct or a union. A pointer to one has its fields too."""

    __slots__ = ()

    def _cffi_record(self) -> Any:
        return self._cffi_type

    def _cffi_field(self, name: str) -> Any:
        field = getattr(self._cffi_record(), "_by_name", {}).get(name)
        if field is None:
            raise AttributeError(f"cdata '{self._cffi_type.cname}' has no field {name!r}")
        if not self._cffi_value:
            raise RuntimeError(f"cannot dereference null pointer from cdata '{self._cffi_type.cname}'")
        return field

    def __getattr__(self, name: str) -> Any:
        return self._cffi_field(name)._load(self._cffi_value, self._cffi_block, self._cffi_length)

    def __setattr__(self, name: str, value: object) -> None:
        self._cffi_field(name)._assign(self._cffi_value, value, self._cffi_length)

    def __dir__(self) -> list[str]:
        return [*getattr(self._cffi_record(), "_by_name", ())]


class _CIndexable(_CData):
    __slots__ = ()

    def _cffi_address(self, index: int) -> int:
        raise NotImplementedError

    def _cffi_span(self, span: slice) -> tuple[int, int]:
        """The address of a slice, and how many items it has."""
        if span.start is None or span.stop is None or span.step is not None:
            raise IndexError("a slice of a cdata needs a start and a stop, and takes no step")
        start, stop = as_index(span.start), as_index(span.stop)
        if start > stop:
            raise IndexError("slice start > stop")
        if isinstance(self, _CArray) and (start < 0 or stop > len(self)):
            raise IndexError(f"the slice {start}:{stop} is outside an array of {len(self)}")
        return self._cffi_value + start * self._cffi_type.item._known_size(), stop - start

    def __getitem__(self, index: Any) -> Any:
        item = self._cffi_type.item
        if isinstance(index, slice):
            address, length = self._cffi_span(index)
            return _CArray(item._array(None), address, self._cffi_block, length)
        rest = None if isinstance(self, _CArray) else self._cffi_length
        return item._load(self._cffi_address(as_index(index)), self._cffi_block, rest)

    def __setitem__(self, index: Any, value: Any) -> None:
        item = self._cffi_type.item
        if not isinstance(index, slice):
            return item._assign(self._cffi_address(as_index(index)), value)  # type: ignore[no-any-return]
        address, length = self._cffi_span(index)
        if isinstance(value, (bytes, bytearray)) and item._is_byte:
            values: Any = bytes(value)
        else:
            values = [*value]
        if len(values) != length:
            raise ValueError(f"the slice has {length} items, and is given {len(values)}")
        item._array(length)._assign(address, values)

    def __add__(self, count: Any) -> Any:
        if not hasattr(count, "__index__"):
            return NotImplemented
        item = self._cffi_type.item
        step = 1 if item.kind == "void" else item._known_size()
        return _CPointer(
            item._pointer(), self._cffi_value + as_index(count) * step & 0xFFFFFFFF, self._cffi_block
        )

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        if not isinstance(other, _CIndexable):
            return self + -as_index(other)
        item = self._cffi_type.item
        if not item._is_like(other._cffi_type.item):
            raise TypeError(f"cannot subtract cdata '{self._cffi_type.cname}' and '{other._cffi_type.cname}'")
        count, rest = divmod(self._cffi_value - other._cffi_value, item._size or 1)
        if rest:
            raise ValueError("the distance between the two pointers is not a multiple of the item size")
        return count


class _CPointer(_CIndexable, _CStruct):
    __slots__ = ()
    # Or else Python would iterate by `__getitem__`, without end.
    __iter__ = None

    def _cffi_record(self) -> Any:
        return self._cffi_type.item

    def _cffi_address(self, index: int) -> int:
        if not self._cffi_value:
            raise RuntimeError(f"cannot dereference null pointer from cdata '{self._cffi_type.cname}'")
        if index and type(self._cffi_owned) is _CBlock:
            raise IndexError(f"cdata '{self._cffi_type.cname}' can only be indexed by 0")
        address: int = self._cffi_value + index * self._cffi_type.item._known_size()
        return address


class _CArray(_CIndexable):
    __slots__ = ()

    def __len__(self) -> int:
        return self._cffi_length or 0

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __bytes__(self) -> bytes:
        if self._cffi_type.item._base == "unsigned char":
            return _C_HEAP.read(self._cffi_value, len(self))
        return bytes(iter(self))

    def _cffi_describe(self) -> str:
        if self._cffi_owned is None and self._cffi_type.length is None:
            return f"sliced length {len(self)}"
        return super()._cffi_describe()

    def _cffi_address(self, index: int) -> int:
        if not 0 <= index < len(self):
            raise IndexError(
                f"the index {index} is outside cdata '{self._cffi_type.cname}' of {len(self)} items"
            )
        address: int = self._cffi_value + index * self._cffi_type.item._known_size()
        return address


class _CFunctionPointer(_CData):
    __slots__ = ()

    def __call__(self, *args: Any) -> Any:
        if not self._cffi_value:
            raise RuntimeError(f"cannot call null function pointer from cdata '{self._cffi_type.cname}'")
        return self._cffi_type._call_pointer(self._cffi_value, args)
