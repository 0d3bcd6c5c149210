"""Converting between the host's file status and WASI's."""

from __future__ import annotations

import os
import stat
import time

from .errno import _EINVAL, _ErrnoError

_FILETYPE_UNKNOWN = 0
_FILETYPE_CHARACTER_DEVICE = 2
_FILETYPE_DIRECTORY = 3
_FILETYPES = {
    stat.S_IFBLK: 1,
    stat.S_IFCHR: _FILETYPE_CHARACTER_DEVICE,
    stat.S_IFDIR: _FILETYPE_DIRECTORY,
    stat.S_IFREG: 4,
    stat.S_IFSOCK: 6,
    stat.S_IFLNK: 7,
}
_FILESTAT_LAYOUT = "<8Q"

# Two bits for the time of access, then the same two for the time of modification.
_TIME_IS_GIVEN = 1
_TIME_IS_NOW = 2


def _filetype_of(status: os.stat_result) -> int:
    return _FILETYPES.get(stat.S_IFMT(status.st_mode), _FILETYPE_UNKNOWN)


def _filestat_of(status: os.stat_result) -> list[int]:
    """The fields of a `filestat`, in order."""
    times = (max(0, at) for at in (status.st_atime_ns, status.st_mtime_ns, status.st_ctime_ns))
    fields = status.st_dev, status.st_ino, _filetype_of(status), status.st_nlink, status.st_size, *times
    return [field % 2**64 for field in fields]


def _chosen_time(old: int, given: int, flags: int) -> int:
    if flags & _TIME_IS_GIVEN and flags & _TIME_IS_NOW:
        raise _ErrnoError(_EINVAL)
    if flags & _TIME_IS_NOW:
        return time.time_ns()
    return given if flags & _TIME_IS_GIVEN else old


def _chosen_times(old: os.stat_result, accessed: int, modified: int, flags: int) -> tuple[int, int]:
    return _chosen_time(old.st_atime_ns, accessed, flags), _chosen_time(old.st_mtime_ns, modified, flags >> 2)
