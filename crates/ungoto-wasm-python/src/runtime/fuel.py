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
    from collections.abc import Iterator

    from .linker import _Linker

# The clock is read once for this many units.
_FUEL_BATCH = 1024


class _Meter:
    def __init__(self) -> None:
        self.batch: Iterator[bool] = repeat(False, 0)
        self.refills = map(self.refill, repeat(None))
        # The fuel that is not in the batch, if there is a limit.
        self.reserve: int | None = None
        self.timeout: float | None = None
        self.deadline = inf

    def ticks(self) -> Iterator[bool]:
        """An exception between two batches ends a `chain` for good, so a slow iterator stands behind it."""
        batches = chain.from_iterable(map(getattr, repeat(self), cycle(("refills", "batch"))))
        return chain(batches, iter(self.tick, None))

    def tick(self) -> bool:
        if not length_hint(self.batch):
            next(self.refills, None)
        return next(self.batch, False)

    def refill(self, _: None) -> bool:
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

    def begin(self, deadline: float | None) -> None:
        """A call starts, or goes on towards the deadline that it has."""
        self.deadline = min(self.deadline, self.new_deadline() if deadline is None else deadline)


def _install_meter(linker: _Linker) -> None:
    if linker.fuel_source is not None:
        linker.core.meter, linker.names["TICKS"] = linker.fuel_source
        linker.names["METER"] = linker.core.meter
        return

    meter = linker.core.meter = linker.names["METER"] = _Meter()
    instance = linker.core.instance()
    instance.fuel, instance.timeout = linker.fuel, linker.timeout
    linker.names["TICKS"] = meter.ticks()
