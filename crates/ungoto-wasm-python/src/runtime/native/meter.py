"""Fuel and timeouts on wasmtime. The module counts ticks down in a global, and asks for more at the end."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..calls import _Call
from ..errors import OutOfFuel
from ..fuel import _Meter

if TYPE_CHECKING:
    from collections.abc import Callable

    from ..turns import _Turn

# Between two calls of the host, which is also when Python sees a signal: a millisecond or so.
_NATIVE_TICKS = 1 << 18


def _native_signed(ticks: int) -> int:
    return (ticks ^ 1 << 63) - (1 << 63)


class _NativeMeter(_Meter):
    def __init__(self, turn: _Turn, get_ticks: Callable[[], int], set_ticks: Callable[[int], None]) -> None:
        super().__init__()
        self.turn = turn
        self.get_ticks = get_ticks
        self.set_ticks = set_ticks

    def poll(self, ticks: int) -> int:
        """Takes the count, which has gone below zero, and gives the next."""
        self.check_time()
        if self.reserve is None:
            return _NATIVE_TICKS
        left = self.reserve + _native_signed(ticks)
        if left < 0:
            self.set_level(0)
            raise OutOfFuel("all fuel consumed")
        count = min(left, _NATIVE_TICKS)
        self.reserve = left - count
        return count

    def level(self) -> int | None:
        if self.reserve is None:
            return None
        return max(self.reserve + _native_signed(_Call(self.turn).run(self.get_ticks)), 0)

    def set_level(self, fuel: int | None) -> None:
        _Call(self.turn).run(self.set_ticks, (0,))
        self.reserve = fuel
