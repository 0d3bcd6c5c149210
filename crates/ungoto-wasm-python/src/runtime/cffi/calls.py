"""Function types, and calls in both directions by the C ABI of wasm32."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import Trap
from ..functions import _Type
from ..tables import _not_callable
from .buffers import _byte_view, _CBuffer
from .ctype import _castable_address, _CScalarType, _CType
from .data import _CArray, _CData, _CFunctionPointer, _CIndexable, _CNumber, _CStruct
from .heap import _C_HEAP
from .numbers import _CFloatType, _CIntegerType
from .owners import _CBlock, _CLoan

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any


def _scalars_in(type: Any, most: int = 2) -> list[Any]:
    """The first `most` numbers and pointers that a value consists of."""
    if type.kind == "array":
        return _scalars_in(type.item, most) * min(type.length or 0, most)
    if type.kind not in ("struct", "union"):
        return [type]
    found: list[Any] = []
    for field in type._members:
        if len(found) < most:
            found += _scalars_in(field.type, most)
    return found


class _CPassing:
    """A struct of one scalar is passed as that, an empty one not at all, and any other in memory."""

    def __init__(self, type: Any) -> None:
        self.type = type
        self.size = type._known_size()
        scalars = _scalars_in(type)
        self.scalar: Any = None
        self.words: tuple[str, ...] = ("i32",) if scalars else ()
        if len(scalars) == 1 and scalars[0]._size == self.size and "Complex" not in scalars[0]._base:
            self.scalar = scalars[0]
            self.words = (self.scalar._word,) if self.scalar._word else ("i64", "i64")
        self.is_plain = self.scalar is type and len(self.words) == 1
        # As a result, it is written through a pointer that comes before the arguments.
        self.needs_room = bool(self.words) and (self.scalar is None or len(self.words) > 1)

    def image(self, value: Any) -> bytearray:
        image = bytearray(self.size)
        self.type._store(image, 0, value)
        return image

    def lower(self, value: Any, words: list[Any], held: list[Any], borrowed: Sequence[int]) -> None:
        """`held` gets what must last through the call. `borrowed` has the words that C never keeps."""
        type = self.type
        if type.kind == "pointer" and not isinstance(value, _CData):
            words.append(_lend(type, value, held, len(words) in borrowed))
        elif self.is_plain:
            words.append(type._to_word(type._to_number(value)))
        elif len(self.words) > 1:
            words += divmod(int.from_bytes(self.image(value), "little"), 1 << 64)[::-1]
        elif self.scalar is not None:
            words.append(self.scalar._to_word(self.scalar._unpack(self.image(value))))
        elif self.words:
            held.append(_block_with(self.image(value), type._alignment))
            words.append(held[-1].address)

    def lift(self, words: Sequence[Any]) -> Any:
        if self.is_plain:
            return self.type._from_number(self.type._wrapped(words[0]))
        if len(words) > 1:
            return self.value_of((words[0] % 2**64 | words[1] % 2**64 << 64).to_bytes(16, "little"))
        if self.scalar is not None:
            return self.value_of(self.scalar._pack(self.scalar._wrapped(words[0])))
        return self.value_of(_C_HEAP.read(words[0], self.size) if words else bytes(self.size))

    def value_of(self, image: bytes) -> Any:
        if isinstance(self.type, _CScalarType):
            return self.type._from_number(self.type._unpack(image))
        block = _block_with(image, self.type._alignment)
        return _CStruct(self.type, block.address, block, None, block)


def _block_with(image: bytes | bytearray, alignment: int) -> _CBlock:
    block = _CBlock(len(image), alignment)
    _C_HEAP.write(block.address, image)
    return block


def _lend(type: Any, value: Any, held: list[Any], is_borrowed: bool) -> int:
    """The address of a copy of a Python value, for a parameter that is a pointer."""
    item, takes_bytes = type.item, type.item._is_byte or type.item.kind == "void"
    if isinstance(value, bytes) and takes_bytes and not is_borrowed:
        held.append(_C_HEAP.copies.copy(value))
    elif isinstance(value, _CBuffer):
        return value.address
    elif isinstance(value, (list, tuple)) or (isinstance(value, str) and item._is_wide):
        array = item._array(item._array(None)._length_for(value))
        held.append(_block_with(_CPassing(array).image(value), item._alignment))
    else:
        try:
            is_fitting = takes_bytes or (
                memoryview(value).itemsize == item._size and item.kind == "primitive"
            )
            view = _byte_view(value) if is_fitting else None
        except TypeError:
            view = None
        if view is None:
            return int(type._to_number(value))
        held.append(_CLoan(view))
    return int(held[-1].address)


def _variadic_area(values: Sequence[Any], held: list[Any]) -> int:
    """The address of the arguments that `...` takes. Each is aligned, and has at least four bytes."""
    area = bytearray()
    for value in values:
        if hasattr(value, "_cffi_pointer"):
            value = value._cffi_pointer()
        if not isinstance(value, _CData):
            raise TypeError(
                f"an argument for `...` must be a cdata, as from ffi.cast, not {type(value).__name__}"
            )
        given = value._cffi_type
        passing = _CPassing(given.item._pointer() if isinstance(value, _CArray) else given)
        if given._base == "float":
            image = _CFloatType("double")._pack(value._cffi_value)
        elif isinstance(value, _CNumber) and passing.size < 4:
            image = _CIntegerType("int", "int")._pack(value._cffi_value)
        elif passing.scalar is not None or not passing.words:
            image = bytes(passing.image(value)).ljust(4, b"\0") if passing.words else b""
        else:
            held.append(_block_with(passing.image(value), given._alignment))
            image = held[-1].address.to_bytes(4, "little")
        area += bytes(-len(area) % max(len(image), 4)) + image
    held.append(_block_with(area, 16))
    return int(held[-1].address)


class _CSignature:
    def __init__(self, type: _CFunctionType) -> None:
        self.type = type
        self.params = [_CPassing(each) for each in type.args]
        self.result = None if type.result.kind == "void" else _CPassing(type.result)
        self.has_result_pointer = self.result is not None and self.result.needs_room

        words = ["i32"] * self.has_result_pointer
        words += [word for param in self.params for word in param.words] + ["i32"] * type.ellipsis
        results = () if self.result is None or self.has_result_pointer else self.result.words
        self.wasm_type = _Type(" ".join(words), " ".join(results))

    def call(
        self, function: Callable[..., Any], args: Sequence[Any], name: str, borrowed: Sequence[int] = ()
    ) -> Any:
        params, result = self.params, self.result
        if len(args) != len(params) and not (self.type.ellipsis and len(args) > len(params)):
            least = "at least " if self.type.ellipsis else ""
            raise TypeError(f"{name} expects {least}{len(params)} arguments, got {len(args)}")

        words: list[Any] = []
        held: list[Any] = []
        if result is not None and self.has_result_pointer:
            held.append(_CBlock(result.size, result.type._alignment))
            words.append(held[0].address)
        try:
            for param, value in zip(params, args):
                param.lower(value, words, held, borrowed)
            if self.type.ellipsis:
                words.append(_variadic_area(args[len(params) :], held))
            word = _C_HEAP.run(function, words)
        finally:
            # A traceback, or PyPy, would keep the caller's buffers from being resized.
            for block in held:
                if isinstance(block, _CLoan):
                    block.release()

        if result is None:
            return None
        if not self.has_result_pointer:
            return result.lift((word,) if result.words else ())
        if isinstance(result.type, _CScalarType):
            return result.type._load(words[0], None)
        return _CStruct(result.type, words[0], held[0], None, held[0])

    def arguments_from(self, words: Sequence[Any]) -> list[Any]:
        args, at = [], int(self.has_result_pointer)
        for param in self.params:
            args.append(param.lift(words[at : at + len(param.words)]))
            at += len(param.words)
        return args

    def give_result(self, words: Sequence[Any], image: bytes | bytearray) -> Any:
        result = self.result
        if self.has_result_pointer:
            _C_HEAP.write(words[0], image)
        elif result is not None and result.words:
            return result.scalar._unpack(image)
        return None

    def result_image(self, value: Any) -> bytes | bytearray:
        if self.result is not None:
            return self.result.image(value)
        if value is not None:
            raise TypeError("a callback with the return type 'void' must return None")
        return b""


class _CFunctionType(_CScalarType):
    """As in cffi, this is the type of a pointer to a function."""

    kind = "function"
    abi = 2
    _size = 4
    _alignment = 4
    _word = "i32"

    def __init__(self, result: _CType, args: tuple[_CType, ...], ellipsis: bool) -> None:
        super().__init__("")
        self.result = result
        self.args = args
        self.ellipsis = ellipsis
        self._made_signature: _CSignature | None = None

    def _signature(self) -> _CSignature:
        self._made_signature = self._made_signature or _CSignature(self)
        return self._made_signature

    def _spelling(self) -> tuple[str, str]:
        before, after = self.result._spelling()
        args = ", ".join([each.cname for each in self.args] + ["..."] * self.ellipsis)
        return before + "(*", f")({args}){after}"

    def _is_like(self, other: _CType) -> bool:
        if self is other or not isinstance(other, _CFunctionType):
            return super()._is_like(other)
        pairs = zip((self.result, *self.args), (other.result, *other.args))
        has_same_shape = (len(self.args), self.ellipsis) == (len(other.args), other.ellipsis)
        has_same_shape &= (self.result.kind == "void") == (other.result.kind == "void")
        return has_same_shape and all(own._is_like(theirs) for own, theirs in pairs)

    def _to_number(self, value: Any) -> Any:
        if hasattr(value, "_cffi_pointer"):
            value = value._cffi_pointer()
        if isinstance(value, _CIndexable) and value._cffi_type.item.kind == "void":
            return value._cffi_value
        if isinstance(value, _CFunctionPointer) and self._is_like(value._cffi_type):
            return value._cffi_value
        raise self._refusal("a function pointer of the same type", value)

    def _from_number(self, number: Any) -> Any:
        return _CFunctionPointer(self, number)

    def _cast(self, value: Any) -> _CData:
        return _CFunctionPointer(self, _castable_address(value, self), getattr(value, "_cffi_block", None))

    def _call_pointer(self, pointer: int, args: Sequence[Any]) -> Any:
        signature = self._signature()

        def call(*words: Any) -> Any:
            core = _C_HEAP.core
            if "T0" not in core.names:
                raise Trap("undefined element")
            table = core.names["T0"]
            return (table._callee(pointer, signature.wasm_type, core) or _not_callable(table, pointer))(
                *words
            )

        return signature.call(call, args, f"'{self.cname}'")


class _CPlainFunction(_CType):
    """The type of a function itself, which only a pointer makes usable."""

    kind = "plain function"

    def __init__(self, result: _CType, args: tuple[_CType, ...], ellipsis: bool) -> None:
        super().__init__("")
        key = args, ellipsis
        self.pointer = result._derived.setdefault(key, _CFunctionType(result, args, ellipsis))

    def _spelling(self) -> tuple[str, str]:
        before, after = self.pointer._spelling()
        return before[:-2], after[1:]

    def _pointer(self) -> Any:
        return self.pointer
