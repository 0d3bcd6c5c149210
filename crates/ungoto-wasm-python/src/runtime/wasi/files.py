"""WASI calls that describe, list, close and renumber descriptors."""

from __future__ import annotations

import os
import struct
import sys

from .descriptors import _HostFile, _Stream
from .errno import _EBADF, _EINVAL, _ENAMETOOLONG, _ENOTSUP, _EPERM, _ErrnoError
from .memory import _guest_pack, _guest_write
from .sandbox import _directory_of, _entry_in, _handle_or_path
from .state import _WasiState
from .status import (
    _FILESTAT_LAYOUT,
    _FILETYPE_CHARACTER_DEVICE,
    _FILETYPE_DIRECTORY,
    _FILETYPE_UNKNOWN,
    _chosen_times,
    _filestat_of,
    _filetype_of,
)
from .streams import _is_terminal

_FDFLAG_APPEND = 1
_FDFLAG_NONBLOCK = 4
_FDFLAGS_SYNC = 2 | 8 | 16

# Rights are reported, since C libraries read them, but only reading and writing are enforced.
_RIGHT_READ = 1 << 1
_RIGHT_WRITE = 1 << 6
_RIGHT_SET_SIZE_BY_PATH = 1 << 19
_RIGHT_POLL = 1 << 27
_RIGHTS_OF_FILES = 0x8E001FF
_RIGHTS_OF_DIRECTORIES = 0x7BFFE00


def _descriptor_filetype(descriptor: _Stream | _HostFile) -> int:
    if isinstance(descriptor, _Stream):
        return _FILETYPE_CHARACTER_DEVICE if _is_terminal(descriptor) else _FILETYPE_UNKNOWN
    return _FILETYPE_DIRECTORY if descriptor.is_directory else _filetype_of(_file_status(descriptor))


def _file_status(file: _HostFile) -> os.stat_result:
    status: os.stat_result = file.system.stat(file.handle if file.handle >= 0 else _handle_or_path(file))
    return status


def _wasi_fd_close(state: _WasiState, memory: bytearray, fd: int) -> None:
    descriptor = state.descriptor(fd)
    del state.descriptors[fd]
    descriptor.close()


def _wasi_fd_renumber(state: _WasiState, memory: bytearray, fd: int, to: int) -> None:
    state.descriptor(fd)
    replaced = state.descriptor(to)
    if fd != to:
        state.descriptors[to] = state.descriptors.pop(fd)
        replaced.close()


def _wasi_fd_fdstat_get(state: _WasiState, memory: bytearray, fd: int, out: int) -> None:
    descriptor = state.descriptor(fd)
    rights = _RIGHT_READ * descriptor.readable | _RIGHT_WRITE * descriptor.writable
    inherited = 0
    if isinstance(descriptor, _Stream):
        rights |= _RIGHT_POLL
    elif descriptor.is_directory:
        # To claim this right is to promise that it can be given up.
        rights = _RIGHTS_OF_DIRECTORIES & ~_RIGHT_SET_SIZE_BY_PATH
        inherited = _RIGHTS_OF_DIRECTORIES | _RIGHTS_OF_FILES
    else:
        rights |= _RIGHTS_OF_FILES & ~(_RIGHT_READ | _RIGHT_WRITE)
    _guest_pack(
        memory, out, "<BxH4xQQ", _descriptor_filetype(descriptor), descriptor.flags, rights, inherited
    )


def _wasi_fd_fdstat_set_flags(state: _WasiState, memory: bytearray, fd: int, flags: int) -> None:
    file = state.descriptor(fd)
    changed = flags ^ file.flags
    if changed & ~(_FDFLAG_APPEND | _FDFLAG_NONBLOCK):
        raise _ErrnoError(_EINVAL)
    if not changed:
        return
    if isinstance(file, _Stream) or file.is_directory:
        raise _ErrnoError(_EBADF)
    if file.system is not os:
        file.system.opened[file.handle].appends = bool(flags & _FDFLAG_APPEND)
    elif sys.platform == "win32":
        raise _ErrnoError(_ENOTSUP)
    else:
        import fcntl

        toggled = (changed & _FDFLAG_APPEND and os.O_APPEND) | (changed & _FDFLAG_NONBLOCK and os.O_NONBLOCK)
        fcntl.fcntl(file.handle, fcntl.F_SETFL, fcntl.fcntl(file.handle, fcntl.F_GETFL) ^ toggled)
    file.flags = flags


def _wasi_fd_fdstat_set_rights(
    state: _WasiState, memory: bytearray, fd: int, rights: int, inherited: int
) -> None:
    state.descriptor(fd)
    raise _ErrnoError(_ENOTSUP)


def _descriptor_filestat(state: _WasiState, fd: int) -> list[int]:
    file = state.descriptor(fd)
    if isinstance(file, _Stream):
        return [0, 0, _descriptor_filetype(file), 0, 0, 0, 0, 0]
    return _filestat_of(_file_status(file))


def _wasi_fd_filestat_get(state: _WasiState, memory: bytearray, fd: int, out: int) -> None:
    _guest_pack(memory, out, _FILESTAT_LAYOUT, *_descriptor_filestat(state, fd))


def _wasi_fd_filestat_set_times(
    state: _WasiState, memory: bytearray, fd: int, accessed: int, modified: int, flags: int
) -> None:
    file = state.descriptor(fd)
    if isinstance(file, _Stream):
        raise _ErrnoError(_EBADF)
    _set_file_times(file, accessed, modified, flags)


def _set_file_times(file: _HostFile, accessed: int, modified: int, flags: int) -> None:
    if not file.mutable:
        raise _ErrnoError(_EPERM)
    file.system.utime(_handle_or_path(file), ns=_chosen_times(_file_status(file), accessed, modified, flags))


def _granted_name(state: _WasiState, fd: int) -> bytes:
    directory = state.descriptor(fd)
    if isinstance(directory, _Stream) or directory.granted_as is None:
        raise _ErrnoError(_EBADF)
    return directory.granted_as


def _wasi_fd_prestat_get(state: _WasiState, memory: bytearray, fd: int, out: int) -> None:
    _guest_pack(memory, out, "<4xI", len(_granted_name(state, fd)))


def _wasi_fd_prestat_dir_name(state: _WasiState, memory: bytearray, fd: int, buffer: int, size: int) -> None:
    name = _granted_name(state, fd)
    if len(name) > size:
        raise _ErrnoError(_ENAMETOOLONG)
    _guest_write(memory, buffer, name)


def _directory_entries(directory: _HostFile) -> list[tuple[str, os.stat_result]]:
    entries = []
    for name in [".", "..", *sorted(directory.system.listdir(_handle_or_path(directory)))]:
        # The parent may be outside the grant, so `..` is described like `.`.
        path, dir_fd = _entry_in(directory, "." if name == ".." else name)
        try:
            entries.append((name, directory.system.lstat(path, dir_fd=dir_fd)))
        except FileNotFoundError:
            continue
    return entries


def _wasi_fd_readdir(
    state: _WasiState, memory: bytearray, fd: int, buffer: int, size: int, cookie: int, size_out: int
) -> None:
    directory = _directory_of(state, fd)
    # One snapshot serves a whole pass, so that deleting entries along the way skips none.
    if not cookie or not directory.entries:
        directory.entries = _directory_entries(directory)
    data = bytearray()
    while cookie < len(directory.entries) and len(data) < size:
        name, status = directory.entries[cookie]
        # An entry's cookie is the index of the next.
        encoded, cookie = os.fsencode(name), cookie + 1
        data += struct.pack("<QQIB3x", cookie, status.st_ino % 2**64, len(encoded), _filetype_of(status))
        data += encoded
    _guest_write(memory, buffer, bytes(data[:size]))
    _guest_pack(memory, size_out, "<I", min(size, len(data)))
