"""The accesses that no view does: those of vectors, and atomic ones, which assume a single thread."""

from __future__ import annotations

import operator
import time
from typing import TYPE_CHECKING

from ..errors import Trap

if TYPE_CHECKING:
    from collections.abc import Callable

    from ..memory import Memory


def _load_bits(memory: Memory, width: int, address: int) -> int:
    data = memory._data[address : address + width]
    if len(data) != width:
        raise Trap("out of bounds memory access")
    return int.from_bytes(data, "little")


def _store_bits(memory: Memory, width: int, address: int, bits: int) -> None:
    if address + width > len(memory._data):
        raise Trap("out of bounds memory access")
    memory._data[address : address + width] = bits.to_bytes(17, "little", signed=True)[:width]


def _atomic_load(memory: Memory, width: int, address: int) -> int:
    if address % width:
        raise Trap("unaligned atomic")
    return _load_bits(memory, width, address)


def _updating(combine: Callable[[int, int], int]) -> Callable[[Memory, int, int, int], int]:
    def update(memory: Memory, width: int, address: int, operand: int) -> int:
        old = _atomic_load(memory, width, address)
        _store_bits(memory, width, address, combine(old, operand))
        return old

    return update


_atomic_add = _updating(operator.add)
_atomic_sub = _updating(operator.sub)
_atomic_and = _updating(operator.and_)
_atomic_or = _updating(operator.or_)
_atomic_xor = _updating(operator.xor)
_atomic_xchg = _updating(lambda old, new: new)
_atomic_store = _atomic_xchg


def _atomic_cmpxchg(memory: Memory, width: int, address: int, expected: int, new: int) -> int:
    old = _atomic_load(memory, width, address)
    if old == expected % (1 << 8 * width):
        _store_bits(memory, width, address, new)
    return old


def _atomic_notify(memory: Memory, width: int, address: int, count: int) -> int:
    _atomic_load(memory, width, address)
    return 0


def _atomic_wait(
    memory: Memory, width: int, address: int, expected: int, nanoseconds: int, sleeps: bool
) -> int:
    found = _atomic_load(memory, width, address)
    if not memory.shared:
        raise Trap("expected shared memory")
    if found != expected:
        return 1
    if nanoseconds >> 63:
        raise Trap("deadlock: the only thread waits without a timeout")
    if sleeps:
        time.sleep(nanoseconds / 1e9)
    return 2
