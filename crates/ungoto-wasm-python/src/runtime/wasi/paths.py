"""WASI calls that take a path."""

from __future__ import annotations

import os

from .descriptors import _HostFile
from .entries import (
    _entry_status,
    _make_directory,
    _make_hard_link,
    _make_symlink,
    _open_entry,
    _read_symlink,
    _remove_directory,
    _rename_entry,
    _set_entry_times,
    _unlink_file,
)
from .memory import _guest_pack, _guest_span, _guest_write
from .sandbox import _directory_of, _guest_path
from .state import _WasiState
from .status import _FILESTAT_LAYOUT, _filestat_of

_LOOKUP_FOLLOW = 1


def _route_of(state: _WasiState, memory: bytearray, fd: int, path: int, size: int) -> tuple[_HostFile, str]:
    return _directory_of(state, fd), _guest_path(memory, path, size)


def _wasi_path_open(
    state: _WasiState,
    memory: bytearray,
    fd: int,
    lookup: int,
    path: int,
    size: int,
    oflags: int,
    rights: int,
    inherited: int,
    fdflags: int,
    fd_out: int,
) -> None:
    _guest_span(memory, fd_out, 4)
    route = _route_of(state, memory, fd, path, size)
    file = _open_entry(route, bool(lookup & _LOOKUP_FOLLOW), oflags, rights, fdflags)
    _guest_pack(memory, fd_out, "<I", state.add_descriptor(file))


def _path_filestat(
    state: _WasiState, memory: bytearray, fd: int, lookup: int, path: int, size: int
) -> list[int]:
    route = _route_of(state, memory, fd, path, size)
    return _filestat_of(_entry_status(route, bool(lookup & _LOOKUP_FOLLOW)))


def _wasi_path_filestat_get(
    state: _WasiState, memory: bytearray, fd: int, lookup: int, path: int, size: int, out: int
) -> None:
    _guest_pack(memory, out, _FILESTAT_LAYOUT, *_path_filestat(state, memory, fd, lookup, path, size))


def _wasi_path_filestat_set_times(
    state: _WasiState,
    memory: bytearray,
    fd: int,
    lookup: int,
    path: int,
    size: int,
    accessed: int,
    modified: int,
    flags: int,
) -> None:
    route = _route_of(state, memory, fd, path, size)
    _set_entry_times(route, bool(lookup & _LOOKUP_FOLLOW), accessed, modified, flags)


def _wasi_path_create_directory(state: _WasiState, memory: bytearray, fd: int, path: int, size: int) -> None:
    _make_directory(_route_of(state, memory, fd, path, size))


def _wasi_path_remove_directory(state: _WasiState, memory: bytearray, fd: int, path: int, size: int) -> None:
    _remove_directory(_route_of(state, memory, fd, path, size))


def _wasi_path_unlink_file(state: _WasiState, memory: bytearray, fd: int, path: int, size: int) -> None:
    _unlink_file(_route_of(state, memory, fd, path, size))


def _wasi_path_rename(
    state: _WasiState,
    memory: bytearray,
    fd: int,
    path: int,
    size: int,
    new_fd: int,
    new_path: int,
    new_size: int,
) -> None:
    old = _route_of(state, memory, fd, path, size)
    _rename_entry(old, _route_of(state, memory, new_fd, new_path, new_size))


def _wasi_path_link(
    state: _WasiState,
    memory: bytearray,
    fd: int,
    lookup: int,
    path: int,
    size: int,
    new_fd: int,
    new_path: int,
    new_size: int,
) -> None:
    old = _route_of(state, memory, fd, path, size)
    _make_hard_link(old, bool(lookup & _LOOKUP_FOLLOW), _route_of(state, memory, new_fd, new_path, new_size))


def _wasi_path_symlink(
    state: _WasiState, memory: bytearray, target: int, target_size: int, fd: int, path: int, size: int
) -> None:
    _make_symlink(_guest_path(memory, target, target_size), _route_of(state, memory, fd, path, size))


def _wasi_path_readlink(
    state: _WasiState,
    memory: bytearray,
    fd: int,
    path: int,
    size: int,
    buffer: int,
    capacity: int,
    size_out: int,
) -> None:
    data = os.fsencode(_read_symlink(_route_of(state, memory, fd, path, size)))[:capacity]
    _guest_write(memory, buffer, data)
    _guest_pack(memory, size_out, "<I", len(data))
