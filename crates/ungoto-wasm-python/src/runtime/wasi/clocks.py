"""WASI calls for reading clocks, and for waiting on them and on input."""

from __future__ import annotations

import io
import os
import select
import time
from typing import TYPE_CHECKING

from .descriptors import _HostFile, _Stream
from .errno import _EBADF, _EINVAL, _ErrnoError
from .memory import _guest_pack, _guest_records
from .state import _WasiState

if TYPE_CHECKING:
    from collections.abc import Sequence

# The functions of `time`, by WASI's clock number.
_CLOCK_NAMES = ("time", "monotonic", "process_time", "thread_time")
_CLOCK_WALL = 0
_CLOCK_MONOTONIC = 1

_EVENT_CLOCK = 0
_EVENT_READ = 1
_EVENT_WRITE = 2
_DEADLINE_IS_ABSOLUTE = 1

# A program can ask for centuries, which the host's calls refuse.
_LONGEST_WAIT_NS = 3600 * 10**9


def _clock_name(clock: int) -> str:
    if clock >= len(_CLOCK_NAMES) or not hasattr(time, _CLOCK_NAMES[clock]):
        raise _ErrnoError(_EINVAL)
    return _CLOCK_NAMES[clock]


def _read_clock(clock: int) -> int:
    return int(getattr(time, _clock_name(clock) + "_ns")())


def _clock_resolution(clock: int) -> int:
    seconds = time.get_clock_info(_clock_name(clock)).resolution  # type: ignore[arg-type]
    return max(1, round(seconds * 1e9))


def _wasi_clock_res_get(state: _WasiState, memory: bytearray, clock: int, out: int) -> None:
    _guest_pack(memory, out, "<Q", _clock_resolution(clock))


def _wasi_clock_time_get(state: _WasiState, memory: bytearray, clock: int, precision: int, out: int) -> None:
    _guest_pack(memory, out, "<Q", _read_clock(clock))


def _handle_to_wait_for(source: _Stream | _HostFile) -> int | None:
    """None for what counts as always ready: files, and streams that may hold buffered input."""
    if isinstance(source, _Stream) and isinstance(source.given, io.FileIO) and os.name == "posix":
        return source.given.fileno()
    return None


def _wait_for_input(handles: list[int], seconds: float) -> list[int]:
    """Those of `handles` that can be read, or are at their end, as soon as there are any."""
    if not handles:
        time.sleep(seconds)
        return []
    # `select` takes no number from 1024 up, and on macOS `poll` takes no terminal.
    if max(handles) < 1024:
        return select.select(handles, [], [], seconds)[0]
    poller = select.poll()
    for handle in handles:
        poller.register(handle, select.POLLIN)
    return [handle for handle, _ in poller.poll(int(seconds * 1000 + 0.999))]


def _wasi_poll_oneoff(
    state: _WasiState, memory: bytearray, subscriptions: int, events: int, count: int, count_out: int
) -> None:
    _poll(state, memory, _guest_records(memory, subscriptions, "<QB7xI4xQ8xH6x", count), events, count_out)


def _poll(
    state: _WasiState,
    memory: bytearray,
    subscriptions: Sequence[tuple[int, ...]],
    events: int,
    count_out: int,
) -> None:
    if not subscriptions:
        raise _ErrnoError(_EINVAL)
    start = time.monotonic_ns()
    # Each has its user data, its kind, and either a deadline or a handle that must become readable.
    waits: list[tuple[int, int, int, int | None]] = []
    for user_data, kind, subject, timeout, flags in subscriptions:
        handle = None
        deadline = start
        if kind == _EVENT_CLOCK and subject <= _CLOCK_MONOTONIC:
            if flags & _DEADLINE_IS_ABSOLUTE:
                deadline = time.monotonic_ns() - _read_clock(subject)
            deadline += timeout
        elif kind == _EVENT_READ and state.descriptor(subject).readable:
            handle = _handle_to_wait_for(state.descriptor(subject))
        elif kind != _EVENT_WRITE or not state.descriptor(subject).writable:
            raise _ErrnoError(_EBADF if kind in (_EVENT_READ, _EVENT_WRITE) else _EINVAL)
        waits.append((user_data, kind, deadline, handle))

    handles = [handle for _, _, _, handle in waits if handle is not None]
    deadlines = [deadline for _, _, deadline, handle in waits if handle is None]
    ready: list[tuple[int, int]] = []
    while not ready:
        now = time.monotonic_ns()
        seconds = max(0, min([now + _LONGEST_WAIT_NS, *deadlines]) - now) / 1e9
        readable = _wait_for_input(handles, seconds)
        now = time.monotonic_ns()
        ready = [
            (user_data, kind)
            for user_data, kind, deadline, handle in waits
            if (deadline <= now if handle is None else handle in readable)
        ]
    for index, (user_data, kind) in enumerate(ready):
        bytes_ready = int(kind != _EVENT_CLOCK)
        _guest_pack(memory, events + 32 * index, "<Q2xB5xQ8x", user_data, kind, bytes_ready)
    _guest_pack(memory, count_out, "<I", len(ready))
