"""Emscripten's calls that take a path."""

from __future__ import annotations

import os
import stat
from typing import TYPE_CHECKING

from ..wasi.descriptors import _HostFile, _Stream
from ..wasi.entries import (
    _OFLAG_CREATE,
    _OFLAG_DIRECTORY,
    _OFLAG_EXCLUSIVE,
    _OFLAG_TRUNCATE,
    _entry_status,
    _make_directory,
    _make_symlink,
    _open_entry,
    _read_symlink,
    _remove_directory,
    _rename_entry,
    _set_entry_times,
    _unlink_file,
)
from ..wasi.errno import _EACCES, _EINVAL, _ENOTDIR, _ENOTSUP, _EPERM, _ERANGE, _ErrnoError
from ..wasi.files import (
    _FDFLAG_APPEND,
    _FDFLAG_NONBLOCK,
    _RIGHT_READ,
    _RIGHT_WRITE,
    _wasi_fd_filestat_set_times,
)
from ..wasi.memory import _guest_records, _guest_write
from ..wasi.sandbox import _directory_of
from ..wasi.status import _TIME_IS_GIVEN, _TIME_IS_NOW
from .descriptors import _O_APPEND, _O_NONBLOCK, _duplicate, _em_syscall_fstat64, _give_stat
from .mounts import _AT_FDCWD, _Mounts

if TYPE_CHECKING:
    from collections.abc import Callable

_O_NOFOLLOW = 0x20000
_OPEN_FLAGS = {0x40: _OFLAG_CREATE, 0x80: _OFLAG_EXCLUSIVE, 0x200: _OFLAG_TRUNCATE, 0x10000: _OFLAG_DIRECTORY}
# By the lowest two bits of the flags.
_OPEN_RIGHTS = _RIGHT_READ, _RIGHT_WRITE, _RIGHT_READ | _RIGHT_WRITE, 0

_AT_NOFOLLOW = 0x100
_AT_REMOVE_DIRECTORY = 0x200
_AT_EMPTY_PATH = 0x1000
_ACCESS_WRITE = 2
_UTIME_NOW = 0x3FFFFFFF
_UTIME_OMIT = 0x3FFFFFFE

_STANDARD_DEVICES = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_DEVICE_READERS = {"/dev/null": lambda size: b"", "/dev/zero": bytes, "/dev/random": os.urandom}


class _Device:
    def __init__(self, read: Callable[[int], bytes]) -> None:
        self.read = read

    def write(self, data: bytes) -> None:
        """It swallows everything."""


def _em_syscall_openat(files: _Mounts, fd: int, address: int, flags: int, more: int) -> int:
    path = files.absolute(fd, address)
    if path in _STANDARD_DEVICES:
        return _duplicate(files, _STANDARD_DEVICES[path])
    read = _DEVICE_READERS.get(path.replace("/dev/urandom", "/dev/random"))
    if read is not None:
        device = _Stream(_Device(read), "stdin")  # type: ignore[arg-type]
        device.writable = True
        return files.wasi.add_descriptor(device)

    oflags = sum(oflag for flag, oflag in _OPEN_FLAGS.items() if flags & flag)
    fdflags = (flags & _O_APPEND and _FDFLAG_APPEND) | (flags & _O_NONBLOCK and _FDFLAG_NONBLOCK)
    file = _open_entry(files.route(path), not flags & _O_NOFOLLOW, oflags, _OPEN_RIGHTS[flags & 3], fdflags)
    file.known_as = path
    if file.is_directory:
        file.next_entry = 0
    return files.wasi.add_descriptor(file)


def _em_syscall_newfstatat(files: _Mounts, fd: int, path: int, out: int, flags: int) -> None:
    if flags & _AT_EMPTY_PATH and not files.path_at(path):
        _em_syscall_fstat64(files, fd, out)
    else:
        _give_stat(files, out, _entry_status(files.route_at(fd, path), not flags & _AT_NOFOLLOW))


def _em_syscall_stat64(files: _Mounts, path: int, out: int) -> None:
    _em_syscall_newfstatat(files, _AT_FDCWD, path, out, 0)


def _em_syscall_lstat64(files: _Mounts, path: int, out: int) -> None:
    _em_syscall_newfstatat(files, _AT_FDCWD, path, out, _AT_NOFOLLOW)


def _em_syscall_faccessat(files: _Mounts, fd: int, path: int, wanted: int, flags: int) -> None:
    if wanted > 7:
        raise _ErrnoError(_EINVAL)
    route = files.route_at(fd, path)
    allowed = _entry_status(route, follow=True).st_mode >> 6
    if wanted & ~allowed or (wanted & _ACCESS_WRITE and not route[0].mutable):
        raise _ErrnoError(_EACCES)


def _em_syscall_mkdirat(files: _Mounts, fd: int, path: int, mode: int) -> None:
    _make_directory(files.route_at(fd, path))


def _em_syscall_rmdir(files: _Mounts, path: int) -> None:
    _remove_directory(files.route_at(_AT_FDCWD, path))


def _em_syscall_unlinkat(files: _Mounts, fd: int, path: int, flags: int) -> None:
    if flags not in (0, _AT_REMOVE_DIRECTORY):
        raise _ErrnoError(_EINVAL)
    (_remove_directory if flags else _unlink_file)(files.route_at(fd, path))


def _em_syscall_renameat(files: _Mounts, fd: int, path: int, new_fd: int, new_path: int) -> None:
    _rename_entry(files.route_at(fd, path), files.route_at(new_fd, new_path))


def _em_syscall_symlinkat(files: _Mounts, target: int, fd: int, path: int) -> None:
    _make_symlink(files.path_at(target), files.route_at(fd, path))


def _em_syscall_symlink(files: _Mounts, target: int, path: int) -> None:
    _em_syscall_symlinkat(files, target, _AT_FDCWD, path)


def _em_syscall_readlinkat(files: _Mounts, fd: int, path: int, out: int, room: int) -> int:
    if not 0 < room < 2**31:
        raise _ErrnoError(_EINVAL)
    target = os.fsencode(_read_symlink(files.route_at(fd, path)))[:room]
    _guest_write(files.data, out, target)
    return len(target)


def _em_syscall_truncate64(files: _Mounts, path: int, size: int) -> None:
    file = _open_entry(files.route_at(_AT_FDCWD, path), True, 0, _RIGHT_WRITE, 0)
    try:
        if size >= 2**63:
            raise _ErrnoError(_EINVAL)
        file.system.ftruncate(file.handle, size)
    finally:
        file.close()


def _em_syscall_utimensat(files: _Mounts, fd: int, path: int, times: int, flags: int) -> None:
    given = _guest_records(files.data, times, "<qI4x", 2) if times else [(0, _UTIME_NOW)] * 2
    accessed, modified = [seconds * 10**9 + nanoseconds for seconds, nanoseconds in given]
    kinds = [{_UTIME_NOW: _TIME_IS_NOW, _UTIME_OMIT: 0}.get(each[1], _TIME_IS_GIVEN) for each in given]
    choice = accessed, modified, kinds[0] | kinds[1] << 2
    if path:
        _set_entry_times(files.route_at(fd, path), not flags & _AT_NOFOLLOW, *choice)
    else:
        _wasi_fd_filestat_set_times(files.wasi, files.data, fd, *choice)


def _em_syscall_fchmodat2(files: _Mounts, fd: int, path: int, mode: int, flags: int) -> None:
    """As under WASI, a program can't change who may use a file."""
    if _entry_status(files.route_at(fd, path), not flags & _AT_NOFOLLOW).st_mode & 0o777 != mode:
        raise _ErrnoError(_ENOTSUP)


def _em_syscall_chmod(files: _Mounts, path: int, mode: int) -> None:
    _em_syscall_fchmodat2(files, _AT_FDCWD, path, mode, 0)


def _em_syscall_fchownat(files: _Mounts, fd: int, path: int, user: int, group: int, flags: int) -> None:
    _entry_status(files.route_at(fd, path), not flags & _AT_NOFOLLOW)
    if {user, group} - {0, 2**32 - 1}:
        raise _ErrnoError(_EPERM)


def _em_syscall_chdir(files: _Mounts, address: int) -> None:
    path = files.absolute(_AT_FDCWD, address)
    if not stat.S_ISDIR(_entry_status(files.route(path), follow=True).st_mode):
        raise _ErrnoError(_ENOTDIR)
    files.working_directory = path.rstrip("/") or "/"


def _em_syscall_fchdir(files: _Mounts, fd: int) -> None:
    directory: _HostFile = _directory_of(files.wasi, fd)
    files.working_directory = directory.known_as.rstrip("/") or "/"


def _em_syscall_getcwd(files: _Mounts, out: int, room: int) -> int:
    path = os.fsencode(files.working_directory) + b"\0"
    if len(path) > room:
        raise _ErrnoError(_ERANGE if room else _EINVAL)
    _guest_write(files.data, out, path)
    return len(path)


def _em_fs_load_embedded_files(files: _Mounts, table: int) -> None:
    """Each row has a name, a size and the content. A null name ends the table."""
    while _guest_records(files.data, table, "<I", 1)[0][0]:
        name, size, content = _guest_records(files.data, table, "<III", 1)[0]
        path = files.absolute(_AT_FDCWD, name)
        try:
            files.fixed[path] = files.em.memory.read(content, size)
        except ValueError:
            raise _ErrnoError(_EINVAL) from None
        table += 12
