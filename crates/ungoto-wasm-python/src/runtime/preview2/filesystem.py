"""`wasi:filesystem`. Each path goes through the sandbox of preview 1."""

from __future__ import annotations

import os
import stat
from typing import TYPE_CHECKING

from ..wasi.descriptors import _HostFile
from ..wasi.entries import (
    _entry_status,
    _make_directory,
    _make_hard_link,
    _make_symlink,
    _open_entry,
    _read_symlink,
    _remove_directory,
    _rename_entry,
    _set_entry_times,
    _unlink_file,
)
from ..wasi.errno import _EBADF, _EIO, _EISDIR, _ENOTDIR, _ERRNO_NAMES, _ErrnoError
from ..wasi.files import _RIGHT_READ, _RIGHT_WRITE, _directory_entries, _file_status, _set_file_times
from ..wasi.sandbox import _guest_path
from ..wasi.state import _failure_code
from ..wasi.status import _TIME_IS_GIVEN, _TIME_IS_NOW
from .cli import _as_unicode
from .streams import _Preview2Error, _Preview2InputStream, _Preview2OutputStream, _read_at, _write_at

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..wasi.state import _WasiState

# POSIX's names without their E, in the order of the enum `error-code`.
_ERROR_CODES = (
    "ACCES AGAIN ALREADY BADF BUSY DEADLK DQUOT EXIST FBIG ILSEQ INPROGRESS INTR INVAL IO ISDIR LOOP MLINK "
    "MSGSIZE NAMETOOLONG NODEV NOENT NOLCK NOMEM NOSPC NOTDIR NOTEMPTY NOTRECOVERABLE NOTSUP NOTTY NXIO "
    "OVERFLOW PERM PIPE ROFS SPIPE TXTBSY XDEV"
)
# In the order of the enum `descriptor-type`, after `unknown`.
_DESCRIPTOR_TYPES = (
    stat.S_IFBLK,
    stat.S_IFCHR,
    stat.S_IFDIR,
    stat.S_IFIFO,
    stat.S_IFLNK,
    stat.S_IFREG,
    stat.S_IFSOCK,
)

_MAY_READ = 1
_MAY_WRITE = 2
_MUST_SYNC = 4 | 8 | 16
_MAY_MUTATE = 32
_FDFLAG_SYNC = 16


def _error_code(errno: int) -> int:
    name, codes = _ERRNO_NAMES.split()[errno - 1], _ERROR_CODES.split()
    return codes.index(name) if name in codes else _error_code(_EIO)


def _fallible(method: Callable[..., Any]) -> Callable[..., Any]:
    """Makes it give a `result<T, error-code>`."""

    def attempt(*arguments: Any) -> Any:
        try:
            return 0, method(*arguments)
        except Exception as error:
            code = _failure_code(error)
            if code is None:
                raise
            return 1, _error_code(code)

    return attempt


def _descriptor_type(status: os.stat_result) -> int:
    kind = stat.S_IFMT(status.st_mode)
    return _DESCRIPTOR_TYPES.index(kind) + 1 if kind in _DESCRIPTOR_TYPES else 0


def _descriptor_stat(status: os.stat_result) -> Any:
    times = [
        (1, divmod(max(0, at), 10**9)) for at in (status.st_atime_ns, status.st_mtime_ns, status.st_ctime_ns)
    ]
    return _descriptor_type(status), status.st_nlink, status.st_size, *times


def _metadata_hash(status: os.stat_result) -> tuple[int, int]:
    """C libraries take its first half for the inode's number."""
    return hash((status.st_dev, status.st_ino)) % 2**64, status.st_dev % 2**64


def _new_times(accessed: Any, modified: Any) -> tuple[int, int, int]:
    """Two values of `new-timestamp`, as the two times and the flags of preview 1."""
    flags = 0, _TIME_IS_NOW, _TIME_IS_GIVEN
    first, second = (0 if given is None else given[0] * 10**9 + given[1] for _, given in (accessed, modified))
    return first, second, flags[accessed[0]] | flags[modified[0]] << 2


def _host_path(path: bytes) -> str:
    return _guest_path(bytearray(path), 0, len(path))


class _Preview2DirectoryEntryStream:
    def __init__(self, directory: _HostFile) -> None:
        # The first two are `.` and `..`.
        self.entries = iter(_directory_entries(directory)[2:])

    @_fallible
    def read_directory_entry(self) -> Any:
        for name, status in self.entries:
            return 1, (_descriptor_type(status), _as_unicode(os.fsencode(name)))
        return 0, None


class _Preview2Descriptor:
    """Its streams share the file, which closes when the last of them is freed."""

    def __init__(self, file: _HostFile) -> None:
        self.file = file

    def _route(self, path: bytes) -> tuple[_HostFile, str]:
        if not self.file.is_directory:
            raise _ErrnoError(_ENOTDIR)
        return self.file, _host_path(path)

    def _plain_file(self, is_allowed: bool) -> _HostFile:
        if self.file.is_directory or not is_allowed:
            raise _ErrnoError(_EISDIR if self.file.is_directory else _EBADF)
        return self.file

    @_fallible
    def read_via_stream(self, offset: int) -> _Preview2InputStream:
        return _Preview2InputStream(self._plain_file(self.file.readable), offset)

    @_fallible
    def write_via_stream(self, offset: int) -> _Preview2OutputStream:
        return _Preview2OutputStream(self._plain_file(self.file.writable), offset)

    @_fallible
    def append_via_stream(self) -> _Preview2OutputStream:
        return _Preview2OutputStream(self._plain_file(self.file.writable))

    @_fallible
    def advise(self, offset: int, length: int, advice: int) -> None:
        self._plain_file(True)

    @_fallible
    def sync(self) -> None:
        if self.file.handle >= 0:
            self.file.system.fsync(self.file.handle)

    sync_data = sync

    @_fallible
    def get_flags(self) -> int:
        file = self.file
        if file.is_directory:
            return _MAY_READ | _MAY_MUTATE * file.mutable
        return _MAY_READ * file.readable | _MAY_WRITE * file.writable

    @_fallible
    def get_type(self) -> int:
        return _descriptor_type(_file_status(self.file))

    @_fallible
    def set_size(self, size: int) -> None:
        self.file.system.ftruncate(self._plain_file(self.file.writable).handle, size)

    @_fallible
    def set_times(self, accessed: Any, modified: Any) -> None:
        _set_file_times(self.file, *_new_times(accessed, modified))

    @_fallible
    def read(self, length: int, offset: int) -> tuple[bytes, bool]:
        data = _read_at(self._plain_file(True), offset, length)
        return data, bool(length) and not data

    @_fallible
    def write(self, data: bytes, offset: int) -> int:
        return _write_at(self._plain_file(True), offset, data)

    @_fallible
    def read_directory(self) -> _Preview2DirectoryEntryStream:
        return _Preview2DirectoryEntryStream(self._route(b".")[0])

    @_fallible
    def create_directory_at(self, path: bytes) -> None:
        _make_directory(self._route(path))

    @_fallible
    def stat(self) -> Any:
        return _descriptor_stat(_file_status(self.file))

    @_fallible
    def stat_at(self, follow: int, path: bytes) -> Any:
        return _descriptor_stat(_entry_status(self._route(path), bool(follow)))

    @_fallible
    def set_times_at(self, follow: int, path: bytes, accessed: Any, modified: Any) -> None:
        _set_entry_times(self._route(path), bool(follow), *_new_times(accessed, modified))

    @_fallible
    def link_at(self, follow: int, path: bytes, other: _Preview2Descriptor, new_path: bytes) -> None:
        _make_hard_link(self._route(path), bool(follow), other._route(new_path))

    @_fallible
    def open_at(self, follow: int, path: bytes, open_flags: int, flags: int) -> _Preview2Descriptor:
        """The open flags have the bits that they have in preview 1."""
        rights = (flags & _MAY_READ and _RIGHT_READ) | (flags & _MAY_WRITE and _RIGHT_WRITE)
        fdflags = flags & _MUST_SYNC and _FDFLAG_SYNC
        return _Preview2Descriptor(_open_entry(self._route(path), bool(follow), open_flags, rights, fdflags))

    @_fallible
    def readlink_at(self, path: bytes) -> bytes:
        return _as_unicode(os.fsencode(_read_symlink(self._route(path))))

    @_fallible
    def remove_directory_at(self, path: bytes) -> None:
        _remove_directory(self._route(path))

    @_fallible
    def rename_at(self, path: bytes, other: _Preview2Descriptor, new_path: bytes) -> None:
        _rename_entry(self._route(path), other._route(new_path))

    @_fallible
    def symlink_at(self, target: bytes, path: bytes) -> None:
        _make_symlink(_host_path(target), self._route(path))

    @_fallible
    def unlink_file_at(self, path: bytes) -> None:
        _unlink_file(self._route(path))

    def is_same_object(self, other: _Preview2Descriptor) -> bool:
        is_same_system = self.file.system is other.file.system
        return is_same_system and bool(self.metadata_hash() == other.metadata_hash())

    @_fallible
    def metadata_hash(self) -> tuple[int, int]:
        return _metadata_hash(_file_status(self.file))

    @_fallible
    def metadata_hash_at(self, follow: int, path: bytes) -> tuple[int, int]:
        return _metadata_hash(_entry_status(self._route(path), bool(follow)))


def _preview2_preopens_get_directories(state: _WasiState) -> list[tuple[_Preview2Descriptor, bytes]]:
    files = [each for each in state.descriptors.values() if isinstance(each, _HostFile)]
    return [(_Preview2Descriptor(file), _as_unicode(file.granted_as or b"")) for file in files]


def _preview2_types_filesystem_error_code(state: _WasiState, error: _Preview2Error) -> Any:
    return 1, _error_code(error.code)
