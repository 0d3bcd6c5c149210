"""Emscripten's calls on a descriptor, apart from those that it takes from WASI."""

from __future__ import annotations

import os
import stat
from typing import TYPE_CHECKING

from ..wasi.descriptors import _HostFile, _Stream
from ..wasi.errno import _EACCES, _EBADF, _EINVAL, _ENOMEM, _ENOSYS, _ENOTSUP, _ENOTTY, _EPERM, _ErrnoError
from ..wasi.files import (
    _FDFLAG_APPEND,
    _FDFLAG_NONBLOCK,
    _FDFLAGS_SYNC,
    _directory_entries,
    _file_status,
    _wasi_fd_fdstat_set_flags,
)
from ..wasi.io import (
    _AtOffset,
    _seekable_file,
    _wasi_fd_allocate,
    _wasi_fd_filestat_set_size,
    _wasi_fd_sync,
)
from ..wasi.memory import _guest_pack, _guest_records, _guest_write
from ..wasi.sandbox import _directory_of
from ..wasi.streams import _is_terminal, _write_stream
from .mounts import _Mounts

if TYPE_CHECKING:
    from typing import NoReturn

_O_APPEND = 0x400
_O_NONBLOCK = 0x800
_MOST_DESCRIPTORS = 4096

_F_DUPFD = 0
_F_GETFD = 1
_F_SETFD = 2
_F_GETFL = 3
_F_SETFL = 4
_F_GETLK = 12
_F_SETLK = 13
_F_SETLKW = 14
_F_UNLCK = 2
_TIOCGWINSZ = 0x5413

_DIRENT_LAYOUT = "<QqHB261s"
_DIRENT_SIZE = 280
_POLL_IN = 1
_POLL_OUT = 4
_POLL_INVALID = 32
_PROT_WRITE = 2
_MAP_PRIVATE = 2


def _give_stat(files: _Mounts, out: int, status: os.stat_result | None) -> None:
    """`None` is a stream. The owner is always the program itself, which is user 0."""
    mode, links, size, inode, times = stat.S_IFCHR | 0o666, 1, 0, 0, [0, 0, 0]
    if status is not None:
        mode, links, size, inode = status.st_mode, status.st_nlink, status.st_size, status.st_ino
        times = [status.st_atime_ns, status.st_mtime_ns, status.st_ctime_ns]
    blocks = min(size + 511 >> 9, 2**31 - 1)
    device = 0 if status is None else status.st_dev % 2**32
    parts = [part for time in times for part in divmod(time, 10**9)]
    fields = device, mode, links % 2**32, size, 4096, blocks, *parts, inode % 2**64
    _guest_pack(files.data, out, "<3I12xqII" + "qI4x" * 3 + "Q", *fields)


def _em_syscall_fstat64(files: _Mounts, fd: int, out: int) -> None:
    file = files.wasi.descriptor(fd)
    _give_stat(files, out, None if isinstance(file, _Stream) else _file_status(file))


def _duplicate(files: _Mounts, fd: int, least: int = 0) -> int:
    file = files.wasi.descriptor(fd)
    if least >= _MOST_DESCRIPTORS:
        raise _ErrnoError(_EINVAL)
    file.holders += 1
    return files.wasi.add_descriptor(file, least)


def _em_syscall_dup(files: _Mounts, fd: int) -> int:
    return _duplicate(files, fd)


def _em_syscall_dup3(files: _Mounts, fd: int, new_fd: int, flags: int) -> int:
    files.wasi.descriptor(fd)
    if fd == new_fd or new_fd >= _MOST_DESCRIPTORS:
        raise _ErrnoError(_EINVAL if fd == new_fd else _EBADF)
    if new_fd in files.wasi.descriptors:
        files.wasi.descriptors.pop(new_fd).close()
    return _duplicate(files, fd, new_fd)


def _em_syscall_fcntl64(files: _Mounts, fd: int, command: int, more: int) -> int:
    file = files.wasi.descriptor(fd)
    if command == _F_GETFL:
        access = 2 if file.readable and file.writable else int(file.writable)
        appends = file.flags & _FDFLAG_APPEND and _O_APPEND
        return access | appends | (file.flags & _FDFLAG_NONBLOCK and _O_NONBLOCK)
    # As in Emscripten, the program takes itself for the only one, and each lock is granted.
    if command in (_F_GETFD, _F_SETFD, _F_SETLK, _F_SETLKW):
        return 0

    argument = _guest_records(files.data, more, "<I", 1)[0][0]
    if command == _F_DUPFD:
        return _duplicate(files, fd, argument)
    if command == _F_GETLK:
        _guest_pack(files.data, argument, "<h", _F_UNLCK)
    elif command != _F_SETFL:
        raise _ErrnoError(_EINVAL)
    elif isinstance(file, _HostFile):
        flags = (argument & _O_APPEND and _FDFLAG_APPEND) | (argument & _O_NONBLOCK and _FDFLAG_NONBLOCK)
        _wasi_fd_fdstat_set_flags(files.wasi, files.data, fd, flags | file.flags & _FDFLAGS_SYNC)
    return 0


def _em_syscall_ioctl(files: _Mounts, fd: int, request: int, more: int) -> None:
    """The C library asks a stream for its size, to learn whether it is a terminal."""
    file = files.wasi.descriptor(fd)
    if request != _TIOCGWINSZ or not isinstance(file, _Stream) or not _is_terminal(file):
        raise _ErrnoError(_ENOTTY)
    _guest_pack(files.data, _guest_records(files.data, more, "<I", 1)[0][0], "<HH4x", 24, 80)


def _em_syscall_ftruncate64(files: _Mounts, fd: int, size: int) -> None:
    if size >= 2**63:
        raise _ErrnoError(_EINVAL)
    _wasi_fd_filestat_set_size(files.wasi, files.data, fd, size)


def _em_syscall_fallocate(files: _Mounts, fd: int, mode: int, offset: int, size: int) -> None:
    if mode or offset + size >= 2**63:
        raise _ErrnoError(_ENOTSUP if mode else _EINVAL)
    _wasi_fd_allocate(files.wasi, files.data, fd, offset, size)


def _em_syscall_fdatasync(files: _Mounts, fd: int) -> None:
    _wasi_fd_sync(files.wasi, files.data, fd)


def _em_syscall_fadvise64(files: _Mounts, fd: int, offset: int, size: int, advice: int) -> None:
    _seekable_file(files.wasi, fd)


def _em_syscall_fchmod(files: _Mounts, fd: int, mode: int) -> None:
    file = files.wasi.descriptor(fd)
    if isinstance(file, _Stream) or _file_status(file).st_mode & 0o777 != mode:
        raise _ErrnoError(_ENOTSUP)


def _em_syscall_fchown32(files: _Mounts, fd: int, user: int, group: int) -> None:
    files.wasi.descriptor(fd)
    if {user, group} - {0, 2**32 - 1}:
        raise _ErrnoError(_EPERM)


def _em_syscall_getdents64(files: _Mounts, fd: int, out: int, room: int) -> int:
    directory = _directory_of(files.wasi, fd)
    first = directory.next_entry or 0
    # One snapshot serves a whole pass, so that deleting entries along the way skips none.
    if not first:
        directory.entries = _directory_entries(directory)
    entries = directory.entries[first : first + room // _DIRENT_SIZE]
    for place, (name, status) in enumerate(entries):
        kind = stat.S_IFMT(status.st_mode) >> 12
        fields = status.st_ino % 2**64, first + place + 1, _DIRENT_SIZE, kind, os.fsencode(name)[:255]
        _guest_pack(files.data, out + place * _DIRENT_SIZE, _DIRENT_LAYOUT, *fields)
    directory.next_entry = first + len(entries)
    return len(entries) * _DIRENT_SIZE


def _em_syscall_poll(files: _Mounts, requests: int, count: int, timeout: int) -> int:
    """As in Emscripten, everything is ready at once."""
    ready = 0
    for place, (fd, events) in enumerate(_guest_records(files.data, requests, "<ih2x", count)):
        happened = events & (_POLL_IN | _POLL_OUT) if fd in files.wasi.descriptors else _POLL_INVALID
        _guest_pack(files.data, requests + 8 * place + 6, "<h", happened if fd >= 0 else 0)
        ready += fd >= 0 and happened != 0
    return ready


def _em_syscall__newselect(
    files: _Mounts, count: int, reads: int, writes: int, errors: int, wait: int
) -> int:
    size = (min(count, 1024) + 7) // 8
    if errors:
        _guest_write(files.data, errors, bytes(size))
    sets = [int.from_bytes(files.em.memory.read(at, size), "little") for at in (reads, writes) if at]
    ready = [files.wasi.descriptor(fd) for bits in sets for fd in range(size * 8) if bits >> fd & 1]
    return len(ready)


def _em_mmap_js(
    files: _Mounts, size: int, access: int, flags: int, fd: int, offset: int, is_owned_out: int, out: int
) -> None:
    """A mapping is a copy, which `msync` and `munmap` write back."""
    file = _seekable_file(files.wasi, fd)
    if not file.readable or (access & _PROT_WRITE and not flags & _MAP_PRIVATE and not file.writable):
        raise _ErrnoError(_EACCES)
    pages = size + 0xFFFF & ~0xFFFF
    address = files.em.call("emscripten_builtin_memalign", 0x10000, pages) if 0 < pages < 2**31 else 0
    if not address:
        raise _ErrnoError(_ENOMEM if size else _EINVAL)
    with _AtOffset(file, offset):
        _guest_write(files.data, address, file.system.read(file.handle, size).ljust(pages, b"\0"))
    _guest_pack(files.data, is_owned_out, "<I", 1)
    _guest_pack(files.data, out, "<I", address)


def _em_msync_js(files: _Mounts, address: int, size: int, access: int, flags: int, fd: int, at: int) -> None:
    if access & _PROT_WRITE and not flags & _MAP_PRIVATE:
        file = _seekable_file(files.wasi, fd)
        if not file.writable:
            raise _ErrnoError(_EBADF)
        size = min(size, max(_file_status(file).st_size - at, 0))
        with _AtOffset(file, at):
            file.system.write(file.handle, files.em.memory.read(address, size))


_em_munmap_js = _em_msync_js


def _em_unsupported(files: _Mounts, *args: int) -> NoReturn:
    """Sockets, pipes, devices and the sizes of disks. A library that only may use them still links."""
    raise _ErrnoError(_ENOSYS)


def _write_line(files: _Mounts, fd: int, text: int, size: int | None = None) -> None:
    stream, memory = files.wasi.descriptor(fd), files.em.memory
    line = memory.read_cstring(text) if size is None else memory.read(text, size)
    if isinstance(stream, _Stream):
        _write_stream(stream, line + b"\n")


def _em_out(files: _Mounts, text: int, size: int | None = None) -> None:
    _write_line(files, 1, text, size)


def _em_err(files: _Mounts, text: int, size: int | None = None) -> None:
    _write_line(files, 2, text, size)


def _em_get_progname(files: _Mounts, out: int, room: int) -> None:
    if room:
        _guest_write(files.data, out, (files.wasi.args or [b"./this.program"])[0][: room - 1] + b"\0")
