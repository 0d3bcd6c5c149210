"""Checked access to the program's memory. As on wasmtime, a bad pointer traps."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING

from ..errors import Trap

if TYPE_CHECKING:
    from typing import Any

# Buffers may overlap, so a short list could ask for terabytes. A short transfer is always allowed.
_MOST_IOVECS = 1024
_ENOUGH_IOVEC_BYTES = 1 << 24


def _guest_span(memory: bytearray, at: int, size: int) -> slice:
    if at + size > len(memory):
        raise Trap("out of bounds memory access")
    return slice(at, at + size)


def _guest_write(memory: bytearray, at: int, data: bytes) -> None:
    memory[_guest_span(memory, at, len(data))] = data


def _guest_pack(memory: bytearray, at: int, layout: str, *fields: int | bytes) -> None:
    _guest_write(memory, at, struct.pack(layout, *fields))


def _guest_records(memory: bytearray, at: int, layout: str, count: int) -> list[tuple[Any, ...]]:
    data = memory[_guest_span(memory, at, count * struct.calcsize(layout))]
    return list(struct.iter_unpack(layout, data))


def _guest_iovecs(memory: bytearray, at: int, count: int) -> list[slice]:
    spans = []
    total = 0
    for start, size in _guest_records(memory, at, "<II", min(count, _MOST_IOVECS)):
        if size and total < _ENOUGH_IOVEC_BYTES:
            spans.append(_guest_span(memory, start, size))
            total += size
    return spans
