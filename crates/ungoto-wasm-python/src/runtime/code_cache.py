"""Compiled code, kept beside the module's `.pyc`: lazy functions' byte code, and wasmtime's machine code.

Each record is appended by one write, so processes need no lock. It has a digest of the source and of the
code, so one that is stale or damaged is never run. The file is then deleted, and fills again.
"""

from __future__ import annotations

import os
import sys
from struct import Struct
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable

# The key, the length of its code, and the digest.
_RECORD_HEAD = Struct("<QI8s")


class _CodeCache:
    """A file that can't be read or written is no error."""

    def __init__(self, path: str, mode: int, may_write: Callable[[], bool]) -> None:
        # Python's own hash for byte code, which differs between its versions.
        from importlib.util import source_hash

        self.hash = source_hash
        self.path = os.path.abspath(path)
        self.mode = mode
        self.may_write = may_write
        # The digest and the code of each record that has not been asked for yet.
        self.records: dict[int, tuple[bytes, bytes]] = {}
        self.is_sound = True
        try:
            with open(self.path, "rb", buffering=0) as file:
                self.is_sound = self._parse(file.read())
        except OSError:
            pass

    def find(self, key: int, source: bytes) -> bytes | None:
        record = self.records.pop(key, None)
        if record is not None and record[0] == self._digest(source, record[1]):
            return record[1]
        if record is not None:
            self.discard()
        return None

    def add(self, key: int, source: bytes, make: Callable[[], bytes]) -> None:
        if self.may_write():
            code = make()
            self._append(_RECORD_HEAD.pack(key, len(code), self._digest(source, code)) + code)

    def discard(self) -> None:
        self.records, self.is_sound = {}, False

    def _parse(self, data: bytes) -> bool:
        """Says whether the file ends with a whole record."""
        end = 0
        while end + _RECORD_HEAD.size <= len(data):
            key, length, digest = _RECORD_HEAD.unpack_from(data, end)
            start = end + _RECORD_HEAD.size
            end = start + length
            self.records[key] = digest, data[start:end]
        return end == len(data)

    def _digest(self, source: bytes, code: bytes) -> bytes:
        return self.hash(self.hash(source) + self.hash(code))

    def _append(self, record: bytes) -> None:
        def opener(path: str, flags: int) -> int:
            return os.open(path, flags, self.mode)

        try:
            if not self.is_sound:
                self.is_sound = True
                os.unlink(self.path)
            with open(self.path, "ab", buffering=0, opener=opener) as file:
                file.write(record)
        except OSError:
            self.may_write = lambda: False


def _open_cache(suffix: str) -> _CodeCache | None:
    """`None` where Python keeps no byte code for the module: for a script, or one that has no source file."""
    # `ungoto run` has a cache of its own.
    if "_CACHE_PREFIX" in globals():
        return _CodeCache(globals()["_CACHE_PREFIX"] + suffix, 0o600, lambda: True)

    spec = globals().get("__spec__")
    source, compiled = getattr(spec, "origin", None), getattr(spec, "cached", None)
    if not source or not compiled or source == compiled:
        return None
    try:
        # As for a `.pyc`: whoever may not read the source may not read this.
        mode = os.stat(source).st_mode & 0o666 | 0o200
        return _CodeCache(compiled.removesuffix(".pyc") + suffix, mode, lambda: not sys.dont_write_bytecode)
    except OSError:
        return None
