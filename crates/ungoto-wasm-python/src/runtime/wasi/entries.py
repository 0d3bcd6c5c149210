"""What a program can do with a path. Each starts from an open directory, and stays below it."""

from __future__ import annotations

import os
import stat
from typing import TYPE_CHECKING

from .descriptors import _HostFile
from .errno import _EBUSY, _EEXIST, _EINVAL, _EISDIR, _ELOOP, _ENOENT, _ENOTDIR, _EPERM, _EXDEV, _ErrnoError
from .files import _FDFLAG_APPEND, _FDFLAG_NONBLOCK, _FDFLAGS_SYNC, _RIGHT_READ, _RIGHT_WRITE
from .sandbox import _Place
from .status import _chosen_times

if TYPE_CHECKING:
    from typing import Any

    _Route = tuple[_HostFile, str]

_OFLAG_CREATE = 1
_OFLAG_DIRECTORY = 2
_OFLAG_EXCLUSIVE = 4
_OFLAG_TRUNCATE = 8


def _host_open_flags(system: Any, oflags: int, rights: int, fdflags: int) -> int:
    flags: int = system.O_RDONLY
    if rights & _RIGHT_WRITE or oflags & _OFLAG_TRUNCATE:
        flags = system.O_RDWR if rights & _RIGHT_READ else system.O_WRONLY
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
            flags |= getattr(system, name, 0)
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
        if place.dir_fd is None:
            return place.enter()

    system = place.system
    handle = system.open(
        place.path, _host_open_flags(system, oflags, rights, fdflags), 0o666, dir_fd=place.dir_fd
    )
    file = _HostFile(system, handle, place.path, is_directory=kind == stat.S_IFDIR, mutable=place.mutable)
    file.writable = bool(rights & _RIGHT_WRITE)
    file.readable = not file.is_directory and bool(rights & _RIGHT_READ or not file.writable)
    file.flags = fdflags & (_FDFLAG_APPEND | _FDFLAG_NONBLOCK | _FDFLAGS_SYNC)
    return file


def _open_entry(route: _Route, follow: bool, oflags: int, rights: int, fdflags: int) -> _HostFile:
    if oflags & _OFLAG_DIRECTORY and oflags & (_OFLAG_CREATE | _OFLAG_EXCLUSIVE | _OFLAG_TRUNCATE):
        raise _ErrnoError(_EINVAL)
    follow = follow and not oflags & _OFLAG_EXCLUSIVE
    changes = bool(rights & _RIGHT_WRITE or oflags & (_OFLAG_CREATE | _OFLAG_TRUNCATE))
    with _Place(*route, follow=follow, changes=changes, is_entry=bool(oflags & _OFLAG_CREATE)) as place:
        return _open_place(place, oflags, rights, fdflags)


def _entry_status(route: _Route, follow: bool) -> os.stat_result:
    with _Place(*route, follow=follow, changes=False) as place:
        return place.status()


def _set_entry_times(route: _Route, follow: bool, accessed: int, modified: int, flags: int) -> None:
    with _Place(*route, follow=follow, changes=True) as place:
        times = _chosen_times(place.status(), accessed, modified, flags)
        # Windows refuses to be told not to follow, even where there is no link.
        may_follow = place.dir_fd is None and place.link_target() is None
        place.system.utime(place.path, ns=times, dir_fd=place.dir_fd, follow_symlinks=may_follow)


def _entry_to_change(route: _Route) -> _Place:
    return _Place(*route, follow=False, changes=True, is_entry=True)


def _make_directory(route: _Route) -> None:
    with _entry_to_change(route) as place:
        place.system.mkdir(place.path, dir_fd=place.dir_fd)


def _remove_directory(route: _Route) -> None:
    with _entry_to_change(route) as place:
        if place.name == ".":
            raise _ErrnoError(_EINVAL)
        place.system.rmdir(place.path, dir_fd=place.dir_fd)


def _unlink_file(route: _Route) -> None:
    with _entry_to_change(route) as place:
        place.check_slash()
        if place.kind() == stat.S_IFDIR:
            raise _ErrnoError(_EISDIR)
        place.system.unlink(place.path, dir_fd=place.dir_fd)


def _common_system(old: _Place, new: _Place) -> Any:
    if old.system is not new.system:
        raise _ErrnoError(_EXDEV)
    return old.system


def _rename_entry(old_route: _Route, new_route: _Route) -> None:
    with _entry_to_change(old_route) as old, _entry_to_change(new_route) as new:
        if "." in (old.name, new.name):
            raise _ErrnoError(_EBUSY)
        if (old.wants_directory or new.wants_directory) and not stat.S_ISDIR(old.status().st_mode):
            raise _ErrnoError(_ENOTDIR)
        _common_system(old, new).replace(old.path, new.path, src_dir_fd=old.dir_fd, dst_dir_fd=new.dir_fd)


def _check_new_link(place: _Place) -> None:
    if place.wants_directory:
        kind = place.kind()
        if kind is None:
            raise _ErrnoError(_ENOENT)
        raise _ErrnoError(_EEXIST if kind in (stat.S_IFDIR, stat.S_IFLNK) else _ENOTDIR)


def _make_hard_link(old_route: _Route, follow: bool, new_route: _Route) -> None:
    # The old name counts as changed too: a read-only file could be written through the new one.
    with _Place(*old_route, follow=follow, changes=True) as old, _entry_to_change(new_route) as new:
        _check_new_link(new)
        link = _common_system(old, new).link
        if old.dir_fd is not None:
            link(old.path, new.path, src_dir_fd=old.dir_fd, dst_dir_fd=new.dir_fd, follow_symlinks=False)
        elif old.link_target() is None:
            link(old.path, new.path)
        else:
            raise _ErrnoError(_EPERM)


def _make_symlink(target: str, route: _Route) -> None:
    if target.startswith(("/", os.sep)) or os.path.splitdrive(target)[0]:
        raise _ErrnoError(_EPERM)
    with _entry_to_change(route) as place:
        _check_new_link(place)
        place.system.symlink(target, place.path, dir_fd=place.dir_fd)


def _read_symlink(route: _Route) -> str:
    with _Place(*route, follow=False, changes=False) as place:
        target = place.link_target()
        if target is None:
            raise _ErrnoError(_ENOENT if place.kind() is None else _EINVAL)
    # An absolute target would tell the program about the host outside its grant.
    if target.startswith("/") or os.path.isabs(target):
        raise _ErrnoError(_EPERM)
    return target
