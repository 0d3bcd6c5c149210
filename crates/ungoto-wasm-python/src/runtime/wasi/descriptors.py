"""What a descriptor stands for: a stream of the embedder's, or a file or directory of the host's."""

from __future__ import annotations

import io
import os
import sys
from typing import TYPE_CHECKING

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
        # A text file deals in whole characters, and the program may not.
        self.unread = b""
        self.decoder: IncrementalDecoder | None = None

    def file(self) -> Any:
        return getattr(sys, self.name) if self.given is None else self.given

    def close(self) -> None:
        """The file is the embedder's to close."""


class _HostFile:
    """An open file or directory. It owns `handle`, which is -1 if closed or known by `path` alone."""

    def __init__(self, handle: int, path: str, *, is_directory: bool, mutable: bool) -> None:
        self.handle = handle
        self.path = path
        self.is_directory = is_directory
        # False for all that is reached through a read-only grant.
        self.mutable = mutable
        self.readable = False
        self.writable = False
        self.flags = 0
        self.granted_as: bytes | None = None
        self.listing: list[bytes] = []

    def close(self) -> None:
        handle, self.handle = self.handle, -1
        if handle >= 0:
            os.close(handle)

    def __del__(self) -> None:
        self.close()


def _open_granted(host: str | os.PathLike[str], guest: str, mutable: bool) -> _HostFile:
    path = os.path.realpath(host)
    if not os.path.isdir(path):
        raise NotADirectoryError(f"cannot grant {os.fspath(host)!r}: it is not a directory")
    handle = os.open(path, os.O_RDONLY | os.O_DIRECTORY) if _HAS_DIR_FD else -1
    directory = _HostFile(handle, path, is_directory=True, mutable=mutable)
    directory.granted_as = os.fsencode(guest)
    return directory
