"""Fuel and timeouts.

Generated code takes one item from the iterator `TICKS` for each unit: a loop is `for t in TICKS`. All of that
iterator is built in, but for the refill after each batch. It never ends, and outlives any exception.
"""

from __future__ import annotations

from collections import deque
from itertools import chain, cycle, repeat
from math import inf
from operator import length_hint
from time import monotonic
from typing import TYPE_CHECKING

from .errors import OutOfFuel, Timeout

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from .linker import _Linker

# The clock is read once for this many units.
_FUEL_BATCH = 1024


class _Meter:
    def __init__(self) -> None:
        self.batch: Iterator[bool] = repeat(False, 0)
        self.refill = self
        # The fuel that is not in the batch, if there is a limit.
        self.reserve: int | None = None
        self.timeout: float | None = None
        self.deadline = inf

    def __iter__(self) -> _Meter:
        return self

    def __next__(self) -> bool:
        self.check_time()
        count = _FUEL_BATCH
        if self.reserve is not None:
            if not self.reserve:
                raise OutOfFuel("all fuel consumed")
            count = min(count, self.reserve)
            self.reserve -= count
        self.batch = repeat(False, count)
        raise StopIteration

    def check_time(self) -> None:
        if monotonic() > self.deadline:
            raise Timeout("the call timed out")

    def level(self) -> int | None:
        return None if self.reserve is None else self.reserve + length_hint(self.batch)

    def set_level(self, fuel: int | None) -> None:
        deque(self.batch, 0)
        self.reserve = fuel

    def spend(self, units: int) -> None:
        self.check_time()
        if self.reserve is None:
            return
        if units > self.reserve:
            left = self.reserve + length_hint(self.batch) - units
            self.set_level(max(left, 0))
            if left < 0:
                raise OutOfFuel("all fuel consumed")
        else:
            self.reserve -= units

    def new_deadline(self) -> float:
        return inf if self.timeout is None else monotonic() + self.timeout

    def run(self, call: Callable[..., Any], args: Sequence[Any], deadline: float = inf) -> Any:
        outer = self.deadline
        self.deadline = min(outer, deadline, self.new_deadline())
        try:
            return call(*args)
        finally:
            self.deadline = outer


def _install_meter(linker: _Linker, first: int) -> None:
    """Meters the functions from the index `first` on."""
    instance: Any = linker.instance
    meter = instance._meter = linker.names["METER"] = _Meter()
    instance.fuel, instance.timeout = linker.fuel, linker.timeout
    linker.names["TICKS"] = chain.from_iterable(map(getattr, repeat(meter), cycle(("refill", "batch"))))
    for function in linker.functions[first:]:
        function._meter = meter
