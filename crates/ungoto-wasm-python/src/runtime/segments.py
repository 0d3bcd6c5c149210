"""Data and element segments.

Python takes hundreds of bytes for each token that it compiles, so segments come as text with a line for
each. A line starts with where an active segment goes: the index of a memory or table, that of a base among
the computed offsets, and a number to add. For any other segment those are `- - -`.
"""

from __future__ import annotations

from binascii import a2b_base64
from typing import TYPE_CHECKING

from .errors import Trap

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any


def _segment_lines(lines: str) -> Iterator[list[str]]:
    return map(str.split, lines.splitlines())


def _segment_start(target: Any, bases: Sequence[int], base: str, addend: str) -> int:
    return (bases[int(base)] + int(addend)) % (1 << int(target.address_type[1:]))


class _DataSegments:
    """Each line ends with the segment's size. `content` has the bytes of all, one after the other."""

    def __init__(self, lines: str, content: bytes) -> None:
        self.lines = lines
        self.content = memoryview(content)

    def _with_bytes(self) -> Iterator[tuple[list[str], memoryview]]:
        end = 0
        for *place, size in _segment_lines(self.lines):
            start, end = end, end + int(size)
            yield place, self.content[start:end]

    def passive(self) -> list[bytes]:
        return [bytes(data) if place[0] == "-" else b"" for place, data in self._with_bytes()]

    def copy_active(self, memories: Sequence[Any], bases: Sequence[int]) -> None:
        for (index, base, addend), data in self._with_bytes():
            if index != "-":
                memory = memories[int(index)]
                start = _segment_start(memory, bases, base, addend)
                if start + len(data) > len(memory):
                    raise Trap("out of bounds memory access")
                with memoryview(memory._data) as target:
                    target[start : start + len(data)] = data


def _inflate(text: bytes, size: int) -> bytes:
    import zlib

    return zlib.decompress(a2b_base64(text), bufsize=size)


def _element_segments(lines: str, functions: Sequence[Any], others: Sequence[Any]) -> list[list[Any]]:
    """An item is the index of a function, or `e` and an index into `others`."""
    return [
        [others[int(item[1:])] if item[0] == "e" else functions[int(item)] for item in line[3:]]
        for line in _segment_lines(lines)
    ]


def _copy_active_elements(
    lines: str, segments: list[list[Any]], tables: Sequence[Any], bases: Sequence[int]
) -> None:
    for number, (index, base, addend, *_) in enumerate(_segment_lines(lines)):
        if index != "-":
            table = tables[int(index)]
            table._write(_segment_start(table, bases, base, addend), segments[number])
            segments[number] = []
