"""Resolving a program's paths without leaving the directory that they start from.

The host never sees more than one name at a time, and never follows a link or a `..` itself: we read
links and keep the stack of parents here. Each step starts from an open directory, so nothing that
is renamed meanwhile can redirect it. Where directories cannot be held open, each step checks
instead that its directory's path is still free of links.
"""

from __future__ import annotations

import os
import stat
from typing import TYPE_CHECKING

from .descriptors import _HAS_DIR_FD, _HostFile, _Stream
from .errno import _EINVAL, _ELOOP, _ENAMETOOLONG, _ENOENT, _ENOTDIR, _EPERM, _ErrnoError
from .memory import _guest_span
from .state import _WasiState

if TYPE_CHECKING:
    from typing_extensions import Self

_LONGEST_PATH = 4096
_MOST_LINKS = 40


def _directory_of(state: _WasiState, fd: int) -> _HostFile:
    directory = state.descriptor(fd)
    if isinstance(directory, _Stream) or not directory.is_directory:
        raise _ErrnoError(_ENOTDIR)
    return directory


def _guest_path(memory: bytearray, at: int, size: int) -> str:
    span = _guest_span(memory, at, size)
    if size > _LONGEST_PATH:
        raise _ErrnoError(_ENAMETOOLONG)
    if 0 in memory[span]:
        raise _ErrnoError(_EINVAL)
    return os.fsdecode(bytes(memory[span]))


def _handle_or_path(file: _HostFile) -> int | str:
    if _HAS_DIR_FD or file.system is not os:
        return file.handle
    if os.path.normcase(os.path.realpath(file.path)) != os.path.normcase(file.path):
        raise _ErrnoError(_EPERM)
    return file.path


def _entry_in(directory: _HostFile, name: str) -> tuple[str, int | None]:
    """The `path` and `dir_fd` by which the functions of `os` know one entry of `directory`."""
    base = _handle_or_path(directory)
    if isinstance(base, int):
        return name, base
    if name == ".":
        return base, None
    path = os.path.join(base, name)
    # Windows reads drives, streams, devices and trailing dots into what looks like a plain name.
    if "\\" in name or ":" in name or os.path.abspath(path) != path:
        raise _ErrnoError(_EPERM)
    return path, None


def _path_steps(path: str) -> list[str]:
    """The names in `path`, last first."""
    if not path:
        raise _ErrnoError(_ENOENT)
    if path.startswith("/"):
        raise _ErrnoError(_EPERM)
    return [name for name in reversed(path.split("/")) if name]


class _Place:
    """Where a path leads, for the length of a `with` block: `path` and `dir_fd` are for `system`.

    The entry need not exist, and may be a link, which the caller must not let the host follow.

    A path that ends in a slash names a directory, through a last link too, whatever `follow` says. Calls that
    make, move or remove a name pass `is_entry`: they judge the slash on their own.
    """

    def __init__(
        self, start: _HostFile, path: str, *, follow: bool, changes: bool, is_entry: bool = False
    ) -> None:
        self.parents = [start]
        self.system = start.system
        self.mutable = start.mutable
        if changes and not self.mutable:
            raise _ErrnoError(_EPERM)
        try:
            if is_entry:
                self.walk(path, follow)
            else:
                self.walk(path, follow or path.endswith("/"))
                self.check_slash()
        except BaseException:
            self.__exit__()
            raise

    def walk(self, path: str, follow: bool) -> None:
        steps = _path_steps(path)
        self.wants_directory = path.endswith("/")
        links = 0
        while steps:
            self.name = steps.pop()
            if self.name == "..":
                if len(self.parents) == 1:
                    raise _ErrnoError(_EPERM)
                self.parents.pop().close()
                self.name = "."
            self.path, self.dir_fd = _entry_in(self.parents[-1], self.name)
            target = self.link_target() if steps or follow else None
            if target is not None:
                links += 1
                if links > _MOST_LINKS:
                    raise _ErrnoError(_ELOOP)
                self.wants_directory |= not steps and target.endswith("/")
                steps += _path_steps(target)
            elif steps and self.name != ".":
                self.parents.append(self.enter())

    def check_slash(self) -> None:
        if self.wants_directory and self.kind() not in (None, stat.S_IFDIR):
            raise _ErrnoError(_ENOTDIR)

    def link_target(self) -> str | None:
        try:
            return str(self.system.readlink(self.path, dir_fd=self.dir_fd)).replace(os.sep, "/")
        except (OSError, ValueError):
            return None

    def status(self) -> os.stat_result:
        status: os.stat_result = self.system.lstat(self.path, dir_fd=self.dir_fd)
        return status

    def kind(self) -> int | None:
        """The entry's `S_IFMT`, or None if there is no entry."""
        try:
            return stat.S_IFMT(self.status().st_mode)
        except FileNotFoundError:
            return None

    def enter(self) -> _HostFile:
        """Opens the entry as a directory to pass through, which needs no right to list it."""
        handle, system = -1, self.system
        if self.dir_fd is not None:
            flags = getattr(system, "O_PATH", system.O_RDONLY) | system.O_DIRECTORY | system.O_NOFOLLOW
            handle = system.open(self.path, flags, dir_fd=self.dir_fd)
        elif not stat.S_ISDIR(self.status().st_mode):
            raise _ErrnoError(_ENOTDIR)
        return _HostFile(system, handle, self.path, is_directory=True, mutable=self.mutable)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        while len(self.parents) > 1:
            self.parents.pop().close()
