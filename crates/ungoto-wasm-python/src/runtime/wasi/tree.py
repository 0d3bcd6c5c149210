"""Files that are kept in memory, as the host sees them.

`os` has loaded `_collections_abc`, while `collections.abc` would slow each start.
"""

from __future__ import annotations

import stat
import time
from _collections_abc import MutableMapping
from itertools import count
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# What an entry counts as, beside its content.
_ENTRY_BYTES = 512

_inode_numbers = count(1)


class _Inode:
    """It is its own `stat_result`. `content` is a file's bytes, a directory's entries or a link's target."""

    st_dev = 0

    def __init__(self, kind: int, content: Any) -> None:
        self.kind = kind
        self.content = content
        # Of a directory that has not been removed.
        self.parent: _Inode | None = None
        self.times_open = 0
        self.st_mode = kind | (0o644 if kind == stat.S_IFREG else 0o755)
        self.st_ino = next(_inode_numbers)
        self.st_nlink = 0
        self.st_atime_ns = self.st_mtime_ns = self.st_ctime_ns = time.time_ns()

    @property
    def st_size(self) -> int:
        return 0 if self.kind == stat.S_IFDIR else len(self.content)

    def touch(self) -> None:
        self.st_mtime_ns = self.st_ctime_ns = time.time_ns()


class _FileTree(MutableMapping[str, bytes]):
    """Maps the path of each file to its bytes. Setting a path that ends in a slash makes a directory."""

    def __init__(self) -> None:
        self.root = _Inode(stat.S_IFDIR, {})
        self.root.st_nlink = 1
        self.used_bytes = 0

    def __getitem__(self, path: str) -> bytes:
        directory, name = self._file_at(path)
        return bytes(directory.content[name].content)

    def __setitem__(self, path: str, content: bytes) -> None:
        if isinstance(content, str):
            raise TypeError(f"the content of {path!r} must be bytes, so encode the text first")
        data = bytearray(memoryview(content))
        *folders, name = self._names(path)
        directory = self.root
        for folder in folders:
            if folder not in directory.content:
                self.add(directory, folder, _Inode(stat.S_IFDIR, {}))
            directory = directory.content[folder]
            if directory.kind != stat.S_IFDIR:
                raise ValueError(f"{path!r} can't be made, since {folder!r} is not a directory")

        old = directory.content.get(name)
        if (old is not None and old.kind == stat.S_IFDIR) or (data and not name):
            raise ValueError(f"{path!r} is a directory, so it can't hold bytes")
        if old is not None:
            self.remove(directory, name)
        if name:
            self.add(directory, name, _Inode(stat.S_IFREG, data))

    def __delitem__(self, path: str) -> None:
        self.remove(*self._file_at(path))

    def __iter__(self) -> Iterator[str]:
        work = [("", self.root)]
        while work:
            path, inode = work.pop()
            if inode.kind == stat.S_IFREG:
                yield path
            elif inode.kind == stat.S_IFDIR:
                work += [(f"{path}/{name}", entry) for name, entry in sorted(inode.content.items())[::-1]]

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<files {list(self)}>"

    def add(self, directory: _Inode, name: str, inode: _Inode) -> None:
        self.used_bytes += _ENTRY_BYTES + (0 if inode.st_nlink else inode.st_size)
        inode.st_nlink += 1
        if inode.kind == stat.S_IFDIR:
            inode.parent = directory
        directory.content[name] = inode
        directory.touch()

    def remove(self, directory: _Inode, name: str) -> None:
        inode = directory.content.pop(name)
        directory.touch()
        inode.st_nlink -= 1
        self.used_bytes -= _ENTRY_BYTES
        self.free_if_unused(inode)

    def free_if_unused(self, inode: _Inode) -> None:
        if not inode.st_nlink and not inode.times_open:
            self.used_bytes -= inode.st_size

    def _names(self, path: str) -> list[str]:
        """The last is empty if the path ends in a slash."""
        if not isinstance(path, str):
            raise TypeError(f"a path must be a string, not {type(path).__name__}")
        *folders, name = path.split("/")
        if "\0" in path or ".." in folders or name in (".", ".."):
            raise ValueError(f"{path!r} must be a plain path, without `..` or a NUL")
        return [folder for folder in folders if folder not in ("", ".")] + [name]

    def _file_at(self, path: str) -> tuple[_Inode, str]:
        try:
            names = self._names(path)
        except (TypeError, ValueError):
            raise KeyError(path) from None
        directory = inode = self.root
        for name in names:
            if inode.kind != stat.S_IFDIR or name not in inode.content:
                raise KeyError(path)
            directory, inode = inode, inode.content[name]
        if inode.kind != stat.S_IFREG:
            raise KeyError(path)
        return directory, names[-1]
