"""One side of a call between components: its memory, its allocator and its handles."""

from __future__ import annotations

import struct
from struct import Struct
from typing import TYPE_CHECKING

from ..errors import Trap
from .handles import _Handle

if TYPE_CHECKING:
    from typing import Any

_read_u8 = Struct("<B").unpack_from
_read_s8 = Struct("<b").unpack_from
_read_u16 = Struct("<H").unpack_from
_read_s16 = Struct("<h").unpack_from
_read_u32 = Struct("<I").unpack_from
_read_s32 = Struct("<i").unpack_from
_read_u64 = Struct("<Q").unpack_from
_read_s64 = Struct("<q").unpack_from
_read_f32 = Struct("<f").unpack_from
_read_f64 = Struct("<d").unpack_from

_write_u8 = Struct("<B").pack_into
_write_s8 = Struct("<b").pack_into
_write_u16 = Struct("<H").pack_into
_write_s16 = Struct("<h").pack_into
_write_u32 = Struct("<I").pack_into
_write_s32 = Struct("<i").pack_into
_write_u64 = Struct("<Q").pack_into
_write_s64 = Struct("<q").pack_into
_write_f32 = Struct("<f").pack_into
_write_f64 = Struct("<d").pack_into

# In the length of a string of the encoding `latin1+utf16`.
_UTF16_TAG = 1 << 31


def _float_of_bits(bits: int, format: str) -> float:
    number: float = struct.unpack("<" + format, bits.to_bytes(struct.calcsize(format), "little"))[0]
    return number


def _bits_of_float(number: float, format: str) -> int:
    return int.from_bytes(struct.pack("<" + format, number), "little")


def _lift_char(code: int) -> str:
    if code >= 0x110000 or 0xD800 <= code < 0xE000:
        raise Trap("invalid `char` bit pattern")
    return chr(code)


def _lift_enum(cases: Any, case: int) -> Any:
    if case >= len(cases):
        raise Trap("invalid variant discriminant")
    return cases(int(case))


class _Side:
    """The canonical options of one lifted or lowered function. Only a lifted one has a `callee`."""

    def __init__(
        self,
        component: Any,
        instance: int,
        encoding: str,
        memory: Any,
        realloc: Any,
        callee: Any,
        post_return: Any,
    ) -> None:
        self.component = component
        self.number = instance
        self.instance = component.inner[instance]
        self.encoding = encoding
        self.memory = memory
        self.realloc, self.callee, self.post_return = (
            each and each._function for each in (realloc, callee, post_return)
        )

    def enter(self) -> int:
        """A call of the lifted function starts. Its `realloc` may not call out."""
        self.instance.enter()
        self.instance.may_leave = False
        return len(self.component.loans)

    def run(self, *arguments: Any) -> Any:
        self.instance.may_leave = True
        return self.callee._call(*arguments)

    def leave(self, mark: int, value: Any, results: tuple[Any, ...]) -> Any:
        instance = self.instance
        if instance.borrows:
            raise Trap("borrow handles still remain at the end of the call")
        if self.post_return is not None:
            instance.may_leave = False
            self.post_return._call(*results)
            instance.may_leave = True
        instance.is_entered = False
        self.component.end_loans(mark)
        return value

    def go_out(self) -> int:
        """A call of the lowered function starts."""
        self.instance.check_leaving()
        return len(self.component.loans)

    def come_back(self, mark: int, value: Any) -> Any:
        self.component.end_loans(mark)
        self.instance.may_leave = False
        return value

    def resume(self, result: Any = None) -> Any:
        self.instance.may_leave = True
        return result

    def within(self, address: int, size: int, alignment: int, what: str = "pointer") -> int:
        if address % alignment:
            raise Trap("unaligned pointer")
        if address + size > len(self.memory._data):
            raise Trap(f"{what} out of bounds of memory")
        return address

    def items(self, address: int, count: int, size: int, alignment: int) -> range:
        start = self.within(address, count * size, alignment, "list content")
        self.component.spend(count)
        return range(start, start + count * size, size)

    def allocate(self, size: int, alignment: int) -> int:
        if size >= _UTF16_TAG:
            raise Trap("a list or a string is too long for the guest's memory")
        address: int = self.realloc._call(0, 0, alignment, size)
        if address % alignment:
            raise Trap("realloc return: result not aligned")
        if address + size > len(self.memory._data):
            raise Trap("realloc return: beyond end of memory")
        return address

    def store_pair(self, address: int, start: int, length: int) -> None:
        struct.pack_into("<II", self.memory._data, address, start, length)

    def lift_bytes(self, address: int, length: int) -> bytes:
        self.within(address, length, 1, "list content")
        # A slice of the `bytearray` itself would be one more copy.
        with memoryview(self.memory._data) as view:
            return view[address : address + length].tobytes()

    def lift_numbers(self, address: int, count: int, format: str) -> list[Any]:
        size = struct.calcsize("<" + format)
        self.within(address, count * size, size, "list content")
        return list(struct.unpack_from(f"<{count}{format}", self.memory._data, address))

    def lower_bytes(self, data: bytes, item_size: int, alignment: int = 0) -> tuple[int, int]:
        address = self.allocate(len(data), alignment or item_size)
        with memoryview(self.memory._data) as view:
            view[address : address + len(data)] = data
        return address, len(data) // item_size

    def lift_string(self, address: int, length: int) -> str:
        codec, alignment = "utf-8", 1
        if self.encoding == "utf16":
            codec, alignment, length = "utf-16-le", 2, 2 * length
        elif self.encoding != "utf8":
            alignment = 2
            codec, length = (
                ("utf-16-le", 2 * (length ^ _UTF16_TAG)) if length & _UTF16_TAG else ("latin-1", length)
            )

        self.within(address, length, alignment, "string pointer/length")
        try:
            with memoryview(self.memory._data) as view, view[address : address + length] as text:
                return str(text, codec)
        except UnicodeDecodeError as error:
            raise Trap(f"invalid {codec} in a string: {error.reason}") from None

    def lower_string(self, utf8: bytes) -> tuple[int, int]:
        """The length is known beforehand, so one allocation does."""
        if self.encoding == "utf8":
            return self.lower_bytes(utf8, 1)
        text = utf8.decode()
        if self.encoding == "utf16":
            return self.lower_bytes(text.encode("utf-16-le"), 2)
        try:
            narrow = text.encode("latin-1")
        except UnicodeEncodeError:
            address, length = self.lower_bytes(text.encode("utf-16-le"), 2)
            return address, length | _UTF16_TAG
        return self.lower_bytes(narrow, 1, alignment=2)

    def lift_own(self, resource: int, index: int) -> Any:
        handle = self.instance.remove(resource, index)
        if not handle.owns:
            raise Trap(f"handle index {index} is borrowed, and can't be given away")
        return self.component.for_host(handle)

    def lift_borrow(self, resource: int, index: int) -> Any:
        return self.component.for_host(self.component.lend(self.instance.get(resource, index)))

    def lower_own(self, resource: int, given: Any) -> int:
        if self.component.implementers[resource] is None:
            handle = _Handle(resource, given, owns=True)
        else:
            handle, given._handle = given._handle, None
        index: int = self.instance.add(handle)
        return index

    def lower_borrow(self, resource: int, given: Any) -> int:
        implementer = self.component.implementers[resource]
        handle = (
            _Handle(resource, given, owns=False)
            if implementer is None
            else self.component.lend(given._handle)
        )
        if implementer == self.number:
            return int(handle.rep)
        self.instance.borrows += 1
        index: int = self.instance.add(handle)
        return index
