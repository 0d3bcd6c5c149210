"""WASI calls that take a path."""

from __future__ import annotations

import os
import stat

from .descriptors import _HAS_DIR_FD, _HostFile
from .errno import _EBUSY, _EEXIST, _EINVAL, _EISDIR, _ELOOP, _ENOENT, _ENOTDIR, _EPERM, _ErrnoError
from .files import _FDFLAG_APPEND, _FDFLAG_NONBLOCK, _FDFLAGS_SYNC, _RIGHT_READ, _RIGHT_WRITE
from .memory import _guest_pack, _guest_span, _guest_write
from .sandbox import _guest_path, _Place
from .state import _WasiState
from .status import _FILESTAT_LAYOUT, _chosen_times, _filestat_of

_LOOKUP_FOLLOW = 1

_OFLAG_CREATE = 1
_OFLAG_DIRECTORY = 2
_OFLAG_EXCLUSIVE = 4
_OFLAG_TRUNCATE = 8


def _host_open_flags(oflags: int, rights: int, fdflags: int) -> int:
    flags = os.O_RDONLY
    if rights & _RIGHT_WRITE or oflags & _OFLAG_TRUNCATE:
        flags = os.O_RDWR if rights & _RIGHT_READ else os.O_WRONLY
    for name, wanted in (
        ("O_CREAT", oflags & _OFLAG_CREATE),
        ("O_DIRECTORY", oflags & _OFLAG_DIRECTORY),
        ("O_EXCL", oflags & _OFLAG_EXCLUSIVE),
        ("O_TRUNC", oflags & _OFLAG_TRUNCATE),
        ("O_APPEND", fdflags & _FDFLAG_APPEND),
        ("O_NONBLOCK", fdflags & _FDFLAG_NONBLOCK),
        ("O_SYNC", fdflags & _FDFLAGS_SYNC),
        ("O_NOFOLLOW", True),
        ("O_NOCTTY", True),
        ("O_BINARY", True),
    ):
        if wanted:
            flags |= getattr(os, name, 0)
    return flags


def _open_place(place: _Place, oflags: int, rights: int, fdflags: int) -> _HostFile:
    if place.wants_directory and oflags & _OFLAG_CREATE:
        raise _ErrnoError(_EISDIR)
    kind = place.kind()
    if kind is not None and oflags & _OFLAG_CREATE and oflags & _OFLAG_EXCLUSIVE:
        raise _ErrnoError(_EEXIST)
    if kind == stat.S_IFLNK:
        raise _ErrnoError(_ELOOP)
    if kind not in (None, stat.S_IFDIR) and oflags & _OFLAG_DIRECTORY:
        raise _ErrnoError(_ENOTDIR)
    if kind == stat.S_IFDIR:
        if rights & _RIGHT_WRITE or oflags & (_OFLAG_CREATE | _OFLAG_TRUNCATE):
            raise _ErrnoError(_EISDIR)
        if not _HAS_DIR_FD:
            return place.enter()
    handle = os.open(place.path, _host_open_flags(oflags, rights, fdflags), 0o666, dir_fd=place.dir_fd)
    file = _HostFile(handle, place.path, is_directory=kind == stat.S_IFDIR, mutable=place.mutable)
    file.writable = bool(rights & _RIGHT_WRITE)
    file.readable = not file.is_directory and bool(rights & _RIGHT_READ or not file.writable)
    file.flags = fdflags & (_FDFLAG_APPEND | _FDFLAG_NONBLOCK | _FDFLAGS_SYNC)
    return file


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
    if oflags & _OFLAG_DIRECTORY and oflags & (_OFLAG_CREATE | _OFLAG_EXCLUSIVE | _OFLAG_TRUNCATE):
        raise _ErrnoError(_EINVAL)
    follow = bool(lookup & _LOOKUP_FOLLOW) and not oflags & _OFLAG_EXCLUSIVE
    changes = bool(rights & _RIGHT_WRITE or oflags & (_OFLAG_CREATE | _OFLAG_TRUNCATE))
    creates = bool(oflags & _OFLAG_CREATE)
    with _Place(state, memory, fd, path, size, follow=follow, changes=changes, is_entry=creates) as place:
        file = _open_place(place, oflags, rights, fdflags)
    opened = 0
    while opened in state.descriptors:
        opened += 1
    state.descriptors[opened] = file
    _guest_pack(memory, fd_out, "<I", opened)


def _path_filestat(
    state: _WasiState, memory: bytearray, fd: int, lookup: int, path: int, size: int
) -> list[int]:
    with _Place(state, memory, fd, path, size, follow=bool(lookup & _LOOKUP_FOLLOW), changes=False) as place:
        return _filestat_of(place.status())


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
    with _Place(state, memory, fd, path, size, follow=bool(lookup & _LOOKUP_FOLLOW), changes=True) as place:
        times = _chosen_times(place.status(), accessed, modified, flags)
        # Windows refuses to be told not to follow, even where there is no link.
        may_follow = not _HAS_DIR_FD and place.link_target() is None
        os.utime(place.path, ns=times, dir_fd=place.dir_fd, follow_symlinks=may_follow)


def _entry_to_change(state: _WasiState, memory: bytearray, fd: int, path: int, size: int) -> _Place:
    return _Place(state, memory, fd, path, size, follow=False, changes=True, is_entry=True)


def _wasi_path_create_directory(state: _WasiState, memory: bytearray, fd: int, path: int, size: int) -> None:
    with _entry_to_change(state, memory, fd, path, size) as place:
        os.mkdir(place.path, dir_fd=place.dir_fd)


def _wasi_path_remove_directory(state: _WasiState, memory: bytearray, fd: int, path: int, size: int) -> None:
    with _entry_to_change(state, memory, fd, path, size) as place:
        if place.name == ".":
            raise _ErrnoError(_EINVAL)
        os.rmdir(place.path, dir_fd=place.dir_fd)


def _wasi_path_unlink_file(state: _WasiState, memory: bytearray, fd: int, path: int, size: int) -> None:
    with _entry_to_change(state, memory, fd, path, size) as place:
        place.check_slash()
        if place.kind() == stat.S_IFDIR:
            raise _ErrnoError(_EISDIR)
        os.unlink(place.path, dir_fd=place.dir_fd)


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
    with (
        _entry_to_change(state, memory, fd, path, size) as old,
        _entry_to_change(state, memory, new_fd, new_path, new_size) as new,
    ):
        if "." in (old.name, new.name):
            raise _ErrnoError(_EBUSY)
        if (old.wants_directory or new.wants_directory) and not stat.S_ISDIR(old.status().st_mode):
            raise _ErrnoError(_ENOTDIR)
        os.replace(old.path, new.path, src_dir_fd=old.dir_fd, dst_dir_fd=new.dir_fd)


def _check_new_link(place: _Place) -> None:
    if place.wants_directory:
        kind = place.kind()
        if kind is None:
            raise _ErrnoError(_ENOENT)
        raise _ErrnoError(_EEXIST if kind in (stat.S_IFDIR, stat.S_IFLNK) else _ENOTDIR)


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
    # The old name counts as changed too: a read-only file could be written through the new one.
    with (
        _Place(state, memory, fd, path, size, follow=bool(lookup & _LOOKUP_FOLLOW), changes=True) as old,
        _entry_to_change(state, memory, new_fd, new_path, new_size) as new,
    ):
        _check_new_link(new)
        if _HAS_DIR_FD:
            os.link(old.path, new.path, src_dir_fd=old.dir_fd, dst_dir_fd=new.dir_fd, follow_symlinks=False)
        elif old.link_target() is None:
            os.link(old.path, new.path)
        else:
            raise _ErrnoError(_EPERM)


def _wasi_path_symlink(
    state: _WasiState, memory: bytearray, target: int, target_size: int, fd: int, path: int, size: int
) -> None:
    text = _guest_path(memory, target, target_size)
    if text.startswith(("/", os.sep)) or os.path.splitdrive(text)[0]:
        raise _ErrnoError(_EPERM)
    with _entry_to_change(state, memory, fd, path, size) as place:
        _check_new_link(place)
        os.symlink(text, place.path, dir_fd=place.dir_fd)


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
    with _Place(state, memory, fd, path, size, follow=False, changes=False) as place:
        target = place.link_target()
        if target is None:
            raise _ErrnoError(_ENOENT if place.kind() is None else _EINVAL)
    # An absolute target would tell the program about the host outside its grant.
    if target.startswith("/") or os.path.isabs(target):
        raise _ErrnoError(_EPERM)
    data = os.fsencode(target)[:capacity]
    _guest_write(memory, buffer, data)
    _guest_pack(memory, size_out, "<I", len(data))
