"""`ffi`. cffi's manual is the specification of each method."""

from __future__ import annotations

import _thread
from operator import index as as_index
from typing import TYPE_CHECKING

from ..instance import Instance
from .buffers import _byte_view, _bytes_behind, _CBuffer
from .callbacks import _CCallback
from .calls import _block_with
from .ctype import _CType
from .data import _CArray, _CData, _CFunctionPointer, _CIndexable, _CNumber, _CPointer, _CStruct
from .heap import _C_HEAP, _CError
from .library import _CFunction, _CLib, _CSymbols, _declaration
from .names import _CTypes
from .owners import _CBlock, _CCopies, _CFinalizer, _CFindable, _CLoan, _find_registered

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# How many bytes a search for the end of a string reads at first.
_C_FIRST_SEARCH = 256

_C_HANDLES: dict[int, tuple[Callable[[], Any], int]] = {}


class _CHandle(_CFindable):
    """A byte is allocated for each, so that no other pointer can equal it."""

    def __init__(self, target: object) -> None:
        self.target = target
        self.block = _CBlock(1)
        self.register(_C_HANDLES, self.block.address)

    def describe(self) -> str:
        return f"handle to {self.target!r}"


def _new_image(type: Any, init: Any) -> tuple[bytearray, int | None]:
    """What new memory for a pointer or an array holds, and the length of the array in it."""
    if type.kind not in ("pointer", "array"):
        raise TypeError(f"expected a pointer or array ctype, got '{type.cname}'")
    content, length = type.item, None
    if type.kind == "array":
        length = type._length_for(init) if type.length is None else type.length
        content, init = type.item._array(length), None if type.length is None and _is_count(init) else init
    elif content._size is not None and content.kind in ("struct", "union"):
        length = content._open_length(init)

    size = content._size_with(length) if length and type.kind == "pointer" else content._known_size()
    if size >= 1 << 31:
        raise MemoryError(f"the module could not allocate {size} bytes")
    # A single character is followed by a NUL.
    image = bytearray(size * 2 if content._is_wide or content._base == "char" else size)
    if init is not None:
        content._store(image, 0, init)
    return image, length


def _is_count(value: object) -> bool:
    return hasattr(value, "__index__")


def _text_before_nul(address: int, width: int, most: int | None) -> bytes:
    """`most` counts characters of `width` bytes."""
    _C_HEAP.start()
    room = max(len(_C_HEAP.memory) - address, 0) // width * width
    limit, size = room if most is None else min(room, most * width), _C_FIRST_SEARCH
    while True:
        data = _C_HEAP.read(address, min(size, limit))
        end = data.find(bytes(width))
        while end % width and end >= 0:
            end = data.find(bytes(width), end + 1)
        if end >= 0 or size >= limit:
            return data if end < 0 else data[:end]
        size *= 4


def _decoded(item: Any, data: bytes) -> bytes | str:
    return data.decode(f"utf-{8 * item._size}-le", "surrogatepass") if item._is_wide else data


def _path_into(type: Any, steps: tuple[Any, ...]) -> tuple[Any, int]:
    """The type and the offset of a field of a field, or of an item."""
    offset = 0
    for place, step in enumerate(steps):
        if isinstance(step, str):
            record = type.item if type.kind == "pointer" and not place else type
            if record.kind not in ("struct", "union"):
                raise TypeError(f"with a field's name, expected a struct or union, not '{type.cname}'")
            field = record._by_name[step]
            if field.bitsize >= 0:
                raise TypeError("a bit field has no address")
            type, offset = field.type, offset + field.offset
        elif type.kind in ("array", "pointer"):
            type, offset = type.item, offset + as_index(step) * type.item._known_size()
        else:
            raise TypeError(f"with an index, expected an array or pointer, not '{type.cname}'")
    return type, offset


class _CFfi:
    CData = _CData
    CType = _CType
    buffer = _CBuffer
    error = _CError

    def __init__(self, types: _CTypes) -> None:
        self._types = types
        self._done_once: dict[object, tuple[Any, list[Any]]] = {}
        self.NULL = _CPointer(types.find("void *"), 0)

    def instantiate(self, imports: Any = None, **options: Any) -> Instance:
        """Makes the instance behind `lib` now, with the arguments of the module's `instantiate`."""
        return _C_HEAP.start({"imports": imports, **options})

    @property
    def instance(self) -> Instance:
        return _C_HEAP.start()

    @property
    def errno(self) -> int:
        if _C_HEAP.errno_span is None:
            raise _CError(
                "the module doesn't say where its `errno` is: "
                "link it with -Wl,--export=errno, or for emcc export ___errno_location"
            )
        return int.from_bytes(_C_HEAP.thread.errno, "little", signed=True)

    @errno.setter
    def errno(self, number: int) -> None:
        _C_HEAP.thread.errno = as_index(number).to_bytes(4, "little", signed=True)

    def _find(self, cdecl: Any) -> Any:
        type = self._types.find(cdecl)
        if type.kind == "plain function":
            raise _CError(f"the type '{type.cname}' is a function type, not a pointer-to-function type")
        return type

    def typeof(self, cdecl: Any) -> Any:
        if isinstance(cdecl, _CFunction):
            return cdecl._type
        return cdecl._cffi_type if isinstance(cdecl, _CData) else self._find(cdecl)

    def sizeof(self, cdecl: Any) -> int:
        if isinstance(cdecl, _CArray):
            return _bytes_behind(cdecl)
        type = self.typeof(cdecl)
        if type._size is None:
            raise _CError(f"don't know the size of ctype '{type.cname}'")
        is_open_struct = type.kind == "struct" and isinstance(cdecl, _CStruct)
        return int(type._size_with(cdecl._cffi_length) if is_open_struct else type._size)

    def alignof(self, cdecl: Any) -> int:
        type = self.typeof(cdecl)
        if type._size is None and type.kind != "array":
            raise ValueError(f"ctype '{type.cname}' is of unknown alignment")
        return int(type._alignment)

    def offsetof(self, cdecl: Any, field_or_index: str | int, *more: str | int) -> int:
        return _path_into(self._find(cdecl), (field_or_index, *more))[1]

    def getctype(self, cdecl: Any, replace_with: str = "") -> str:
        before, after = self._find(cdecl)._spelling()
        inner = replace_with.strip()
        if inner.startswith("*") and after.startswith("["):
            return _declaration(self._find(cdecl), inner)
        return str(before + (" " if inner and inner[0] not in "[(" else "") + inner + after)

    def list_types(self) -> tuple[list[str], list[str], list[str]]:
        names = sorted(self._types.named)
        tags = [
            [name.split()[1] for name in names if name.startswith(kind)] for kind in ("struct ", "union ")
        ]
        return [name for name in names if " " not in name], tags[0], tags[1]

    def integer_const(self, name: str) -> int:
        if name not in self._types.constants:
            raise AttributeError(f"integer constant {name!r} not found")
        return self._types.constants[name]

    def new(self, cdecl: Any, init: Any = None) -> Any:
        type = self._find(cdecl)
        image, length = _new_image(type, init)
        block = _block_with(image, type.item._alignment)
        return (_CArray if type.kind == "array" else _CPointer)(type, block.address, block, length, block)

    def new_allocator(
        self, alloc: Any = None, free: Any = None, should_clear_after_alloc: bool = True
    ) -> Callable[..., Any]:
        if alloc is None and free is not None:
            raise TypeError("cannot pass 'free' without 'alloc'")

        def allocate(cdecl: Any, init: Any = None) -> Any:
            type = self._find(cdecl)
            image, length = _new_image(type, init)
            given = alloc(len(image))
            if not isinstance(given, _CIndexable):
                raise TypeError(f"alloc() must return a cdata pointer, not {given!r}")
            if not given:
                raise MemoryError("alloc() returned NULL")
            if should_clear_after_alloc or not (init is None or _is_count(init)) or type.kind == "pointer":
                _C_HEAP.write(given._cffi_value, image)
            kind = _CArray if type.kind == "array" else _CPointer
            return kind(type, given._cffi_value, given._cffi_block, length, _CFinalizer(free, given))

        return self.new if alloc is None else allocate

    def cast(self, cdecl: Any, source: Any) -> Any:
        return self._find(cdecl)._cast(source)

    def string(self, cdata: Any, maxlen: int = -1) -> Any:
        type = getattr(cdata, "_cffi_type", None)
        if isinstance(cdata, _CNumber) and cdata._cffi_type.kind == "enum":
            return cdata._cffi_type.elements.get(cdata._cffi_value, str(cdata._cffi_value))
        item = cdata._cffi_type.item if isinstance(cdata, _CIndexable) else type
        if item is None or not (item._is_wide or item._is_byte) or item._base == "_Bool":
            raise TypeError(f"string(): unexpected argument {cdata!r}")
        if isinstance(cdata, _CNumber):
            return _decoded(item, item._pack(cdata._cffi_value))
        if not cdata:
            raise RuntimeError(f"cannot use string() on {cdata!r}")
        most = maxlen if maxlen >= 0 else len(cdata) if isinstance(cdata, _CArray) else None
        return _decoded(item, _text_before_nul(cdata._cffi_value, item._size, most))

    def unpack(self, cdata: Any, length: int) -> Any:
        if not isinstance(cdata, _CIndexable):
            raise TypeError(f"expected a pointer or array, got {cdata!r}")
        if length < 0:
            raise ValueError("'length' cannot be negative")
        if not cdata:
            raise RuntimeError(f"cannot use unpack() on {cdata!r}")
        item, address = cdata._cffi_type.item, cdata._cffi_value
        step = item._known_size()
        data = _C_HEAP.read(address, length * step)
        if item._is_wide or item._base == "char":
            return _decoded(item, data)
        if item._base == "unsigned char":
            return [*data]
        if item.kind in ("struct", "union", "array"):
            return [item._load(address + index * step, cdata._cffi_block) for index in range(length)]
        return [item._from_number(item._unpack(data[at : at + step])) for at in range(0, len(data), step)]

    def from_buffer(self, cdecl: Any, python_buffer: Any = None, require_writable: bool = False) -> Any:
        if python_buffer is None:
            cdecl, python_buffer = "char[]", cdecl
        type = self._find(cdecl)
        if type.kind not in ("pointer", "array"):
            raise TypeError(f"expected a pointer or array ctype, got '{type.cname}'")
        view = _byte_view(python_buffer, require_writable)

        length = None
        if type.kind == "array":
            length = len(view) // (type.item._known_size() or 1) if type.length is None else type.length
            if length * type.item._size > len(view):
                raise ValueError(f"buffer is too small ({len(view)} bytes) for '{type.cname}'")
        kind = _CArray if type.kind == "array" else _CPointer
        if isinstance(python_buffer, _CBuffer):
            cdata = python_buffer.cdata
            return kind(type, cdata._cffi_value, cdata._cffi_block, length, _CFinalizer(None, cdata))
        loan = _CLoan(view)
        return kind(type, loan.address, loan, length, loan)

    def memmove(self, dest: Any, src: Any, n: int) -> None:
        if n < 0:
            raise ValueError("negative size")
        data = (
            _C_HEAP.read(src._cffi_value, n)
            if isinstance(src, _CIndexable)
            else _byte_view(src)[:n].tobytes()
        )
        if isinstance(dest, _CBuffer):
            dest = dest.cdata
        if isinstance(dest, _CIndexable) and len(data) == n:
            _C_HEAP.write(dest._cffi_value, data)
        elif len(data) == n and len(_byte_view(dest, must_be_writable=True)) >= n:
            if n:
                _byte_view(dest)[:n] = data
        else:
            raise ValueError(f"a buffer has fewer than the {n} bytes to move")

    def addressof(self, cdata: Any, *fields_or_indexes: Any) -> Any:
        if isinstance(cdata, _CLib):
            return _address_in_library(cdata, *fields_or_indexes)
        if not isinstance(cdata, (_CStruct, _CArray)) or (
            isinstance(cdata, _CPointer) and not fields_or_indexes
        ):
            raise TypeError(f"expected a cdata struct, union or array, not {cdata!r}")
        type, offset = _path_into(cdata._cffi_type, fields_or_indexes)
        return _CPointer(type._pointer(), cdata._cffi_value + offset & 0xFFFFFFFF, cdata._cffi_block)

    def gc(self, cdata: Any, destructor: Any, size: int = 0) -> Any:
        if not isinstance(cdata, _CData):
            raise TypeError(f"expected a cdata, not {type(cdata).__name__}")
        if destructor is not None:
            parts = cdata._cffi_type, cdata._cffi_value, cdata._cffi_block, cdata._cffi_length
            return type(cdata)(*parts, _CFinalizer(destructor, cdata))
        if not isinstance(cdata._cffi_owned, _CFinalizer):
            raise TypeError("only a cdata from ffi.gc() has a destructor to remove")
        cdata._cffi_owned.destructor = None
        return None

    def release(self, cdata: Any) -> None:
        if not isinstance(cdata, _CData):
            raise TypeError(f"expected a cdata, not {type(cdata).__name__}")
        with cdata:
            pass

    def callback(
        self, cdecl: Any, python_callable: Any = None, error: Any = None, onerror: Any = None
    ) -> Any:
        type = self._types.find(cdecl)
        type = getattr(type, "pointer", type)
        if type.kind != "function":
            raise TypeError(f"expected a function ctype, got '{type.cname}'")

        def decorate(function: Any) -> Any:
            if not callable(function) or not (onerror is None or callable(onerror)):
                raise TypeError("a callback, and its `onerror`, must be callable")
            callback = _CCallback(type, function, error, onerror)
            return _CFunctionPointer(type, callback.number, callback, None, callback)

        return decorate if python_callable is None else decorate(python_callable)

    def new_handle(self, python_object: object) -> Any:
        handle = _CHandle(python_object)
        return _CPointer(self.NULL._cffi_type, handle.number, None, None, handle)

    def from_handle(self, cdata: Any) -> Any:
        if not isinstance(cdata, _CPointer):
            raise TypeError(f"expected a cdata 'void *' from new_handle(), not {cdata!r}")
        handle = _find_registered(_C_HANDLES, cdata._cffi_value)
        if handle is None:
            raise RuntimeError(f"{cdata!r} is not a handle, or the cdata from new_handle() is gone")
        return handle.target

    def init_once(self, function: Callable[[], Any], tag: object) -> Any:
        lock, results = self._done_once.setdefault(tag, (_thread.RLock(), []))
        with lock:
            if not results:
                results.append(function())
        return results[0]


def _address_in_library(lib: _CLib, name: str) -> Any:
    symbols = lib._cffi_symbols
    if name in symbols.variables:
        place, address, _ = symbols.variables[name]
        return _CPointer(symbols.types.at(place)._pointer(), address)
    function = getattr(lib, name)
    if not isinstance(function, _CFunction):
        raise AttributeError(f"cannot take the address of the constant {name!r}")
    return function._cffi_pointer()


def _cffi_library(
    rows: Any, named: Any, functions: Any, variables: Any, constants: Any, untyped: Any, errno: int | None
) -> tuple[_CFfi, _CLib]:
    _C_HEAP.copies = _CCopies()
    _C_HEAP.errno_span = None if errno is None else slice(errno, errno + 4)
    types = _CTypes(rows, named, constants)
    return _CFfi(types), _CLib(_CSymbols(types, functions, variables, untyped))
