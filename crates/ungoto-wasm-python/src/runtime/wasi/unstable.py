"""The calls in which WASI's first snapshot, `wasi_unstable`, differs from preview 1."""

from __future__ import annotations

import os

from .clocks import _EVENT_CLOCK, _poll
from .errno import _EINVAL, _ErrnoError
from .files import _descriptor_filestat
from .io import _wasi_fd_seek
from .memory import _guest_pack, _guest_records
from .paths import _path_filestat
from .state import _WasiState

_UNSTABLE_WHENCES = (os.SEEK_CUR, os.SEEK_END, os.SEEK_SET)


def _give_unstable_filestat(memory: bytearray, out: int, fields: list[int]) -> None:
    """The number of links has only 32 bits."""
    device, inode, filetype, links, *rest = fields
    _guest_pack(memory, out, "<QQB3xI4Q", device, inode, filetype, min(links, 0xFFFFFFFF), *rest)


def _wasi_unstable_fd_filestat_get(state: _WasiState, memory: bytearray, fd: int, out: int) -> None:
    _give_unstable_filestat(memory, out, _descriptor_filestat(state, fd))


def _wasi_unstable_path_filestat_get(
    state: _WasiState, memory: bytearray, fd: int, lookup: int, path: int, size: int, out: int
) -> None:
    _give_unstable_filestat(memory, out, _path_filestat(state, memory, fd, lookup, path, size))


def _wasi_unstable_fd_seek(
    state: _WasiState, memory: bytearray, fd: int, offset: int, whence: int, out: int
) -> None:
    if whence >= len(_UNSTABLE_WHENCES):
        raise _ErrnoError(_EINVAL)
    _wasi_fd_seek(state, memory, fd, offset, _UNSTABLE_WHENCES[whence], out)


def _wasi_unstable_poll_oneoff(
    state: _WasiState, memory: bytearray, subscriptions: int, events: int, count: int, count_out: int
) -> None:
    """A clock's subscription starts with an identifier, where that of a descriptor has its number."""
    records = _guest_records(memory, subscriptions, "<QB7xI4xI4xQ8xH6x", count)
    wanted = [
        (user_data, kind, clock if kind == _EVENT_CLOCK else fd, timeout, flags)
        for user_data, kind, fd, clock, timeout, flags in records
    ]
    _poll(state, memory, wanted, events, count_out)
