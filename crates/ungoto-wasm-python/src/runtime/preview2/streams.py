"""`wasi:io`. As all of this package, it takes and gives the checked forms of `component/checks.py`."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from ..errors import Trap
from ..wasi.clocks import _LONGEST_WAIT_NS, _handle_to_wait_for, _wait_for_input
from ..wasi.descriptors import _Stream
from ..wasi.errno import _EAGAIN, _EBADF, _EPIPE, _ErrnoError
from ..wasi.io import _AtOffset
from ..wasi.state import _failure_code
from ..wasi.streams import _read_stream, _write_stream

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..wasi.descriptors import _HostFile
    from ..wasi.state import _WasiState

# The most that one call reads or may write.
_STREAM_CHUNK = 1 << 20
_STREAM_CLOSED = 1, (1, None)


class _Preview2Error:
    def __init__(self, code: int) -> None:
        self.code = code

    def to_debug_string(self) -> bytes:
        return f"WASI error {self.code}".encode()


class _Preview2Pollable:
    """It is ready at `deadline` of the monotonic clock, or, if it has a `handle`, when that can be read."""

    def __init__(self, deadline: int = 0, handle: int | None = None) -> None:
        self.deadline = deadline
        self.handle = handle

    def ready(self) -> bool:
        if self.handle is not None:
            return bool(_wait_for_input([self.handle], 0))
        return self.deadline <= time.monotonic_ns()

    def block(self) -> None:
        _ready_among([self])


def _ready_among(pollables: list[_Preview2Pollable]) -> list[int]:
    handles = [each.handle for each in pollables if each.handle is not None]
    deadlines = [each.deadline for each in pollables if each.handle is None]
    while not (ready := [index for index, each in enumerate(pollables) if each.ready()]):
        now = time.monotonic_ns()
        _wait_for_input(handles, max(0, min([now + _LONGEST_WAIT_NS, *deadlines]) - now) / 1e9)
    return ready


def _preview2_poll_poll(state: _WasiState, pollables: list[_Preview2Pollable]) -> bytes:
    if not pollables:
        raise Trap("`poll` was given nothing to wait for")
    return b"".join([index.to_bytes(4, "little") for index in _ready_among(pollables)])


def _stream_result(action: Callable[[], Any]) -> Any:
    """A `result<T, stream-error>`. `action` gives `EOFError` itself for a stream that has ended."""
    try:
        value = action()
    except Exception as error:
        code = _failure_code(error)
        if code is None:
            raise
        return _STREAM_CLOSED if code == _EPIPE else (1, (0, _Preview2Error(code)))
    return _STREAM_CLOSED if value is EOFError else (0, value)


def _read_at(file: _HostFile, offset: int, size: int) -> bytes:
    if not file.readable:
        raise _ErrnoError(_EBADF)
    with _AtOffset(file, offset):
        data: bytes = file.system.read(file.handle, min(size, _STREAM_CHUNK))
    return data


def _write_at(file: _HostFile, offset: int | None, data: bytes) -> int:
    """With no `offset`, it appends."""
    if not file.writable:
        raise _ErrnoError(_EBADF)
    with _AtOffset(file, file.system.fstat(file.handle).st_size if offset is None else offset):
        written: int = file.system.write(file.handle, data)
    return written


class _Preview2InputStream:
    def __init__(self, source: _Stream | _HostFile, offset: int = 0) -> None:
        self.source = source
        self.offset = offset

    def subscribe(self) -> _Preview2Pollable:
        has_unread = isinstance(self.source, _Stream) and self.source.unread
        return _Preview2Pollable(handle=None if has_unread else _handle_to_wait_for(self.source))

    def _take(self, size: int) -> Any:
        source, size = self.source, min(size, _STREAM_CHUNK)
        try:
            data = (
                _read_stream(source, size)
                if isinstance(source, _Stream)
                else _read_at(source, self.offset, size)
            )
        except _ErrnoError as error:
            if error.code != _EAGAIN:
                raise
            return b""
        self.offset += len(data)
        return EOFError if size and not data else data

    def read(self, size: int) -> Any:
        return self.blocking_read(size) if self.subscribe().ready() else (0, b"")

    def blocking_read(self, size: int) -> Any:
        return _stream_result(lambda: self._take(size))

    def skip(self, size: int) -> Any:
        return _length_of(self.read(size))

    def blocking_skip(self, size: int) -> Any:
        return _length_of(self.blocking_read(size))


def _length_of(result: Any) -> Any:
    return result if result[0] else (0, len(result[1]))


class _Preview2OutputStream:
    """It buffers nothing. With no `offset` it appends, and with no `sink` it is closed."""

    def __init__(self, sink: _Stream | _HostFile | None, offset: int | None = None) -> None:
        self.sink = sink
        self.offset = offset

    def _put(self, data: bytes) -> Any:
        sink = self.sink
        if sink is None:
            return EOFError
        while data:
            written = (
                _write_stream(sink, data) if isinstance(sink, _Stream) else _write_at(sink, self.offset, data)
            )
            data = data[written:]
            if self.offset is not None:
                self.offset += written
        return None

    def subscribe(self) -> _Preview2Pollable:
        return _Preview2Pollable()

    def check_write(self) -> Any:
        return _STREAM_CLOSED if self.sink is None else (0, _STREAM_CHUNK)

    def write(self, data: bytes) -> Any:
        return _stream_result(lambda: self._put(data))

    def flush(self) -> Any:
        return self.write(b"")

    def write_zeroes(self, size: int) -> Any:
        if size > _STREAM_CHUNK:
            raise Trap("more was written than `check-write` allows")
        return self.write(bytes(size))

    def _pass_on(self, result: Any) -> Any:
        written = result if result[0] else self.write(result[1])
        return written if written[0] else _length_of(result)

    def splice(self, source: _Preview2InputStream, size: int) -> Any:
        return self._pass_on(source.read(size))

    def blocking_splice(self, source: _Preview2InputStream, size: int) -> Any:
        return self._pass_on(source.blocking_read(size))

    blocking_write_and_flush = write
    blocking_flush = flush
    blocking_write_zeroes_and_flush = write_zeroes
