"""Keeps the cache within its bound, by removing the modules that were loaded longest ago.

Measuring the cache takes long, so writers add up what they have written in one file, a byte for each block.
Whoever finds the headroom used up trims the cache. No lock is needed: to lose an entry is only a miss.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

DEFAULT_MEBIBYTES = 512
# What most file systems round a file up to.
BLOCK_BYTES = 4096
# Trimming leaves one part in this many free.
HEADROOM_PARTS = 8
TALLY_NAME = ".ungoto-written"

# The user may keep other things in the same folder. Only these names are ours; one with a dot is a draft.
FOLDER_NAME = re.compile(r"[0-9a-f]{32}")
FILE_NAME = re.compile(r"(module|[fp]\d+)|\.(module|[fp]\d+)-[0-9a-f]{16}")


class CachedModule(NamedTuple):
    last_used: int
    folder: Path
    files: list[Path]
    blocks: int


def limit_in_blocks() -> int:
    text = os.environ.get("UNGOTO_CACHE_MIB") or str(DEFAULT_MEBIBYTES)
    if not text.isdecimal():
        raise ValueError(f"UNGOTO_CACHE_MIB must be a whole number of mebibytes, not {text!r}")
    return (int(text) << 20) // BLOCK_BYTES


def blocks_of(size: int) -> int:
    return (size + BLOCK_BYTES - 1) // BLOCK_BYTES


def mark_used(folder: Path) -> None:
    with suppress(OSError):
        os.utime(folder)


def count_written(root: Path, size: int, limit: int) -> None:
    """Notes a new file of `size` bytes, and trims the cache if it may now have over `limit` blocks."""
    tally = root / TALLY_NAME
    headroom = limit // HEADROOM_PARTS
    was_measured = tally.exists()
    with tally.open("ab", buffering=0) as file:
        file.write(bytes(blocks_of(size)))
        written = file.tell()

    if written > headroom or not was_measured:
        # First, so that what others write meanwhile is counted.
        os.truncate(tally, 0)
        trim(root, limit - headroom)


def trim(root: Path, limit: int) -> None:
    modules = []
    for folder in root.iterdir():
        if FOLDER_NAME.fullmatch(folder.name) and not folder.is_symlink():
            # Another process may be removing it.
            with suppress(OSError):
                modules.append(measure(folder))

    total = sum(module.blocks for module in modules)
    for module in sorted(modules):
        if total <= limit:
            break
        remove(module)
        total -= module.blocks


def measure(folder: Path) -> CachedModule:
    files = [path for path in folder.iterdir() if FILE_NAME.fullmatch(path.name)]
    blocks = 0
    for path in files:
        # A draft may have been renamed since.
        with suppress(FileNotFoundError):
            blocks += blocks_of(path.stat().st_size)
    return CachedModule(folder.stat().st_mtime_ns, folder, files, blocks)


def remove(module: CachedModule) -> None:
    for path in module.files:
        with suppress(OSError):
            path.unlink()
    if module.files:
        with suppress(OSError):
            module.folder.rmdir()
