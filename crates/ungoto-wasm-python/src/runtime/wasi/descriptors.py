"""What a descriptor stands for: a stream of the embedder's, or a file or directory of the host's."""

from __future__ import annotations

import io
import os
import sys
from typing import TYPE_CHECKING

from .memory_system import _MemorySystem
from .tree import _FileTree

if TYPE_CHECKING:
    from codecs import IncrementalDecoder
    from typing import IO, Any

# Windows cannot hold a directory open, so there a directory is known by its path.
_HAS_DIR_FD = os.open in os.supports_dir_fd


class _Stream:
    """A standard stream. With no `file`, it is whatever `sys` has under `name` at the time."""

    def __init__(self, file: IO[Any] | bytes | None, name: str) -> None:
        self.given = io.BytesIO(file) if isinstance(file, (bytes, bytearray)) else file
        self.name = name
        self.readable = name == "stdin"
        self.writable = not self.readable
        self.flags = 0
        self.holders = 1
        # A text file deals in whole characters, and the program may not.
        self.unread = b""
        self.decoder: IncrementalDecoder | None = None

    def file(self) -> Any:
        return getattr(sys, self.name) if self.given is None else self.given

    def close(self) -> None:
        """The file is the embedder's to close."""


class _HostFile:
    """An open file or directory. It owns `handle`, which is -1 if closed or known by `path` alone."""

    def __init__(self, system: Any, handle: int, path: str, *, is_directory: bool, mutable: bool) -> None:
        # The module `os`, or a `_MemorySystem`.
        self.system = system
        self.handle = handle
        self.path = path
        self.is_directory = is_directory
        # False for all that is reached through a read-only grant.
        self.mutable = mutable
        self.readable = False
        self.writable = False
        self.flags = 0
        self.granted_as: bytes | None = None
        # Of a directory: what the pass through it that is under way has found.
        self.entries: list[tuple[str, os.stat_result]] = []
        # Only if Emscripten's C library has opened it: its path, and for a directory its position.
        self.known_as = "/"
        self.next_entry: int | None = None
        # How many descriptors stand for it.
        self.holders = 1

    def close(self) -> None:
        self.holders -= 1
        if self.holders <= 0 and self.handle >= 0:
            handle, self.handle = self.handle, -1
            self.system.close(handle)

    def __del__(self) -> None:
        self.holders = 0
        self.close()


def _open_granted(host: str | os.PathLike[str], guest: str, mutable: bool) -> _HostFile:
    path = os.path.realpath(host)
    if not os.path.isdir(path):
        raise NotADirectoryError(f"cannot grant {os.fspath(host)!r}: it is not a directory")
    handle = os.open(path, os.O_RDONLY | os.O_DIRECTORY) if _HAS_DIR_FD else -1
    directory = _HostFile(os, handle, path, is_directory=True, mutable=mutable)
    directory.granted_as = os.fsencode(guest)
    return directory


def _open_tree(tree: _FileTree, room: int, mutable: bool) -> _HostFile:
    system = _MemorySystem(tree, room)
    directory = _HostFile(system, system.open_inode(tree.root), "/", is_directory=True, mutable=mutable)
    directory.granted_as = b"/"
    return directory
