"""WASI calls that read, write, seek and size an open file."""

from __future__ import annotations

import os

from .descriptors import _HostFile, _Stream
from .errno import _EBADF, _EINVAL, _ESPIPE, _ErrnoError
from .memory import _guest_iovecs, _guest_pack
from .state import _WasiState
from .streams import _read_stream, _write_stream

_LAST_ADVICE = 5


def _seekable_file(state: _WasiState, fd: int) -> _HostFile:
    file = state.descriptor(fd)
    if isinstance(file, _Stream):
        raise _ErrnoError(_ESPIPE)
    if file.is_directory:
        raise _ErrnoError(_EBADF)
    return file


def _writable_file(state: _WasiState, fd: int, if_read_only: int) -> _HostFile:
    file = state.descriptor(fd)
    if isinstance(file, _Stream) or file.is_directory:
        raise _ErrnoError(_EBADF)
    if not file.writable:
        raise _ErrnoError(if_read_only)
    return file


def _wasi_fd_read(
    state: _WasiState, memory: bytearray, fd: int, iovecs: int, count: int, size_out: int
) -> None:
    source = state.descriptor(fd)
    if not source.readable:
        raise _ErrnoError(_EBADF)
    spans = _guest_iovecs(memory, iovecs, count)
    size = sum(span.stop - span.start for span in spans)
    if isinstance(source, _Stream):
        data = _read_stream(source, size)
    else:
        data = source.system.read(source.handle, size)
    done = 0
    for span in spans:
        part = data[done : done + span.stop - span.start]
        memory[span.start : span.start + len(part)] = part
        done += len(part)
    _guest_pack(memory, size_out, "<I", done)


def _wasi_fd_write(
    state: _WasiState, memory: bytearray, fd: int, iovecs: int, count: int, size_out: int
) -> None:
    sink = state.descriptor(fd)
    if not sink.writable:
        raise _ErrnoError(_EBADF)
    data = b"".join([memory[span] for span in _guest_iovecs(memory, iovecs, count)])
    written = _write_stream(sink, data) if isinstance(sink, _Stream) else sink.system.write(sink.handle, data)
    _guest_pack(memory, size_out, "<I", written)


class _AtOffset:
    """Moves a file's position for one `with` block. Windows has no `pread` or `pwrite`."""

    def __init__(self, file: _HostFile, offset: int) -> None:
        self.handle = file.handle
        self.seek = file.system.lseek
        self.offset = offset

    def __enter__(self) -> None:
        self.before = self.seek(self.handle, 0, os.SEEK_CUR)
        self.seek(self.handle, self.offset, os.SEEK_SET)

    def __exit__(self, *exception: object) -> None:
        self.seek(self.handle, self.before, os.SEEK_SET)


def _wasi_fd_pread(
    state: _WasiState, memory: bytearray, fd: int, iovecs: int, count: int, offset: int, size_out: int
) -> None:
    with _AtOffset(_seekable_file(state, fd), offset):
        _wasi_fd_read(state, memory, fd, iovecs, count, size_out)


def _wasi_fd_pwrite(
    state: _WasiState, memory: bytearray, fd: int, iovecs: int, count: int, offset: int, size_out: int
) -> None:
    with _AtOffset(_seekable_file(state, fd), offset):
        _wasi_fd_write(state, memory, fd, iovecs, count, size_out)


def _wasi_fd_seek(state: _WasiState, memory: bytearray, fd: int, offset: int, whence: int, out: int) -> None:
    directory = state.descriptor(fd)
    if isinstance(directory, _HostFile) and directory.next_entry is not None and whence < os.SEEK_END:
        directory.next_entry = (offset + (directory.next_entry if whence else 0)) % 2**64
        _guest_pack(memory, out, "<Q", directory.next_entry)
        return

    file = _seekable_file(state, fd)
    if whence > os.SEEK_END:
        raise _ErrnoError(_EINVAL)
    _guest_pack(memory, out, "<Q", file.system.lseek(file.handle, (offset ^ 1 << 63) - (1 << 63), whence))


def _wasi_fd_tell(state: _WasiState, memory: bytearray, fd: int, out: int) -> None:
    _wasi_fd_seek(state, memory, fd, 0, os.SEEK_CUR, out)


def _wasi_fd_advise(
    state: _WasiState, memory: bytearray, fd: int, offset: int, size: int, advice: int
) -> None:
    _seekable_file(state, fd)
    if advice > _LAST_ADVICE:
        raise _ErrnoError(_EINVAL)


def _wasi_fd_allocate(state: _WasiState, memory: bytearray, fd: int, offset: int, size: int) -> None:
    file = _writable_file(state, fd, if_read_only=_EBADF)
    if offset + size > file.system.fstat(file.handle).st_size:
        file.system.ftruncate(file.handle, offset + size)


def _wasi_fd_filestat_set_size(state: _WasiState, memory: bytearray, fd: int, size: int) -> None:
    file = _writable_file(state, fd, if_read_only=_EINVAL)
    file.system.ftruncate(file.handle, size)


def _wasi_fd_sync(state: _WasiState, memory: bytearray, fd: int) -> None:
    file = state.descriptor(fd)
    if isinstance(file, _Stream):
        raise _ErrnoError(_EINVAL)
    if file.handle >= 0:
        file.system.fsync(file.handle)


def _wasi_fd_datasync(state: _WasiState, memory: bytearray, fd: int) -> None:
    _wasi_fd_sync(state, memory, fd)
