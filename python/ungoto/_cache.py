"""Byte code on disk: a folder for each input and settings, and a file for each function.

A file appears whole, by renaming, so processes need no lock. It starts with a digest of its name and its
contents, so a damaged one is only a miss. A cache that can't be written is no error.
"""

from __future__ import annotations

import hashlib
import importlib.util
import marshal
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import CodeType

from . import _native
from ._eviction import count_written, limit_in_blocks, mark_used
from ._settings import Settings

DIGEST_BYTES = 16


def default_folder() -> Path | None:
    if "UNGOTO_CACHE_DIR" in os.environ:
        return Path(os.environ["UNGOTO_CACHE_DIR"]) if os.environ["UNGOTO_CACHE_DIR"] else None
    base = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME")
    try:
        return Path(base or Path.home() / ".cache") / "ungoto"
    except RuntimeError:
        return None


def digest(*parts: bytes) -> bytes:
    hasher = hashlib.blake2b(digest_size=DIGEST_BYTES)
    for part in parts:
        hasher.update(len(part).to_bytes(8, "little"))
        hasher.update(part)
    return hasher.digest()


class Cache:
    def __init__(self, root: Path | None, module: bytes, settings: Settings) -> None:
        # Two builds of one version may write different code.
        build = os.stat(_native.__file__)
        compiler = _native.VERSION, build.st_size, build.st_mtime_ns, sys.implementation.cache_tag
        # `python -O` drops assertions from the byte code, and `-OO` docstrings too.
        options = settings, sys.flags.optimize
        self.key = digest(module, repr((compiler, options)).encode(), importlib.util.MAGIC_NUMBER)

        self.root = root
        self.limit = limit_in_blocks()
        if root is not None:
            mark_used(root / self.key.hex())

    def code(self, name: str, make: Callable[[], CodeType]) -> CodeType:
        if self.root is None:
            return make()
        path = self.root / self.key.hex() / name
        with suppress(OSError):
            stored = path.read_bytes()
            if stored[:DIGEST_BYTES] == digest(self.key, name.encode(), stored[DIGEST_BYTES:]):
                found: CodeType = marshal.loads(stored[DIGEST_BYTES:])
                return found

        code = make()
        contents = marshal.dumps(code)
        draft = path.with_name(f".{name}-{os.urandom(8).hex()}")
        try:
            # What is in it gets run, so only its owner may write there.
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(mode=0o700, exist_ok=True)
            draft.write_bytes(digest(self.key, name.encode(), contents) + contents)
            draft.replace(path)
            count_written(self.root, DIGEST_BYTES + len(contents), self.limit)
        except OSError:
            with suppress(OSError):
                draft.unlink()
        return code
