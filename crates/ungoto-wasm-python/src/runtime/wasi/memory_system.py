"""What the sandbox uses of the module `os`, for files that are kept in memory.

As the sandbox does all the walking, a path here is one name in an open directory, and no link is followed.
"""

from __future__ import annotations

import errno
import os
import stat
from itertools import count

from .tree import _ENTRY_BYTES, _FileTree, _Inode

_LONGEST_NAME = 255


def _os_error(code: int) -> OSError:
    return OSError(code, os.strerror(code))


class _OpenInode:
    def __init__(self, inode: _Inode, appends: bool) -> None:
        self.inode = inode
        self.appends = appends
        self.position = 0


class _MemorySystem:
    """One instance's open files in `tree`. It may add `room` bytes to that."""

    O_RDONLY, O_WRONLY, O_RDWR = 0, 1, 2
    O_CREAT, O_DIRECTORY, O_EXCL, O_TRUNC, O_APPEND, O_NOFOLLOW = 4, 8, 16, 32, 64, 128

    def __init__(self, tree: _FileTree, room: int) -> None:
        self.tree = tree
        self.most_bytes = tree.used_bytes + room
        self.opened: dict[int, _OpenInode] = {}
        self.handles = count()

    def open_inode(self, inode: _Inode, flags: int = 0) -> int:
        handle = next(self.handles)
        self.opened[handle] = _OpenInode(inode, bool(flags & self.O_APPEND))
        inode.times_open += 1
        return handle

    def open(self, name: str, flags: int, mode: int = 0, *, dir_fd: int) -> int:
        if flags & self.O_CREAT and (flags & self.O_EXCL or self._find(name, dir_fd) is None):
            self._add(name, dir_fd, _Inode(stat.S_IFREG, bytearray()))
        inode = self.lstat(name, dir_fd=dir_fd)
        if flags & self.O_DIRECTORY and inode.kind != stat.S_IFDIR:
            raise _os_error(errno.ENOTDIR)
        if flags & self.O_TRUNC:
            self._resize(inode, 0)
        return self.open_inode(inode, flags)

    def close(self, handle: int) -> None:
        inode = self.opened.pop(handle).inode
        inode.times_open -= 1
        self.tree.free_if_unused(inode)

    def read(self, handle: int, size: int) -> bytes:
        file = self.opened[handle]
        data = bytes(file.inode.content[file.position : file.position + size])
        file.position += len(data)
        return data

    def write(self, handle: int, data: bytes) -> int:
        file = self.opened[handle]
        if data:
            start = file.inode.st_size if file.appends else file.position
            self._resize(file.inode, max(file.inode.st_size, start + len(data)))
            file.position = start + len(data)
            file.inode.content[start : file.position] = data
        return len(data)

    def lseek(self, handle: int, offset: int, whence: int) -> int:
        file = self.opened[handle]
        position = offset + (0, file.position, file.inode.st_size)[whence]
        if not 0 <= position < 1 << 63:
            raise _os_error(errno.EINVAL)
        file.position = position
        return position

    def ftruncate(self, handle: int, size: int) -> None:
        self._resize(self.stat(handle), size)

    def fsync(self, handle: int) -> None:
        """There is nothing behind the memory."""

    def stat(self, handle: int) -> _Inode:
        return self.opened[handle].inode

    fstat = stat

    def lstat(self, name: str, *, dir_fd: int) -> _Inode:
        inode = self._find(name, dir_fd)
        if inode is None:
            raise _os_error(errno.ENOENT)
        return inode

    def utime(
        self, target: int | str, *, ns: tuple[int, int], dir_fd: int = -1, follow_symlinks: bool = False
    ) -> None:
        inode = self.stat(target) if isinstance(target, int) else self.lstat(target, dir_fd=dir_fd)
        inode.st_atime_ns, inode.st_mtime_ns = ns

    def listdir(self, handle: int) -> list[str]:
        return [*self.stat(handle).content]

    def mkdir(self, name: str, *, dir_fd: int) -> None:
        self._add(name, dir_fd, _Inode(stat.S_IFDIR, {}))

    def symlink(self, target: str, name: str, *, dir_fd: int) -> None:
        if not target:
            raise _os_error(errno.ENOENT)
        self._add(name, dir_fd, _Inode(stat.S_IFLNK, target))

    def readlink(self, name: str, *, dir_fd: int) -> str:
        inode = self.lstat(name, dir_fd=dir_fd)
        if inode.kind != stat.S_IFLNK:
            raise _os_error(errno.EINVAL)
        return str(inode.content)

    def link(self, old: str, new: str, *, src_dir_fd: int, dst_dir_fd: int, follow_symlinks: bool) -> None:
        inode = self.lstat(old, dir_fd=src_dir_fd)
        if inode.kind == stat.S_IFDIR and self._find(new, dst_dir_fd) is None:
            raise _os_error(errno.EPERM)
        self._add(new, dst_dir_fd, inode)

    def unlink(self, name: str, *, dir_fd: int) -> None:
        self.lstat(name, dir_fd=dir_fd)
        self.tree.remove(self.stat(dir_fd), name)

    def rmdir(self, name: str, *, dir_fd: int) -> None:
        inode = self.lstat(name, dir_fd=dir_fd)
        if inode.kind != stat.S_IFDIR or inode.content:
            raise _os_error(errno.ENOTEMPTY if inode.kind == stat.S_IFDIR else errno.ENOTDIR)
        self.tree.remove(self.stat(dir_fd), name)

    def replace(self, old: str, new: str, *, src_dir_fd: int, dst_dir_fd: int) -> None:
        moved, replaced = self.lstat(old, dir_fd=src_dir_fd), self._find(new, dst_dir_fd)
        if moved is replaced:
            return
        if _is_within(self.stat(dst_dir_fd), moved):
            raise _os_error(errno.EINVAL)
        if replaced is not None and _is_within(self.stat(src_dir_fd), replaced):
            raise _os_error(errno.ENOTEMPTY)

        if replaced is not None and moved.kind == stat.S_IFDIR:
            self.rmdir(new, dir_fd=dst_dir_fd)
        elif replaced is not None and replaced.kind == stat.S_IFDIR:
            raise _os_error(errno.EISDIR)
        elif replaced is not None:
            self.unlink(new, dir_fd=dst_dir_fd)
        self.tree.add(self.stat(dst_dir_fd), new, moved)
        self.tree.remove(self.stat(src_dir_fd), old)

    def _find(self, name: str, dir_fd: int) -> _Inode | None:
        directory = self.stat(dir_fd)
        if not directory.st_nlink and name != ".":
            raise _os_error(errno.ENOENT)
        if len(os.fsencode(name)) > _LONGEST_NAME:
            raise _os_error(errno.ENAMETOOLONG)
        return directory if name == "." else directory.content.get(name)

    def _add(self, name: str, dir_fd: int, inode: _Inode) -> None:
        if self._find(name, dir_fd) is not None:
            raise _os_error(errno.EEXIST)
        self._need_room(_ENTRY_BYTES)
        self.tree.add(self.stat(dir_fd), name, inode)

    def _resize(self, file: _Inode, size: int) -> None:
        growth = size - file.st_size
        if growth > 0:
            self._need_room(growth)
            file.content += bytes(growth)
        del file.content[size:]
        self.tree.used_bytes += growth
        file.touch()

    def _need_room(self, size: int) -> None:
        if self.tree.used_bytes + size > self.most_bytes:
            raise _os_error(errno.ENOSPC)


def _is_within(inner: _Inode | None, outer: _Inode) -> bool:
    while inner is not None and inner is not outer:
        inner = inner.parent
    return inner is outer
