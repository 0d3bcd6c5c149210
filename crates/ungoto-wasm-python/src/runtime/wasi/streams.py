"""Reading and writing the Python files that serve as standard streams."""

from __future__ import annotations

import codecs
import io
import sys

from .descriptors import _Stream
from .errno import _EAGAIN, _ErrnoError


def _read_stream(stream: _Stream, size: int) -> bytes:
    """Waits for some input, but not for all `size` bytes."""
    if not stream.unread and size:
        file = stream.file()
        file = getattr(file, "buffer", file)
        data = getattr(file, "read1", file.read)(size)
        if data is None:
            raise _ErrnoError(_EAGAIN)
        stream.unread = data.encode("utf-8", "surrogateescape") if isinstance(data, str) else data
    taken, stream.unread = stream.unread[:size], stream.unread[size:]
    return taken


def _write_stream(stream: _Stream, data: bytes) -> int:
    """Writes through every buffer, so that output is prompt and in order with the embedder's."""
    file = stream.file()
    if file is None:
        return len(data)
    if hasattr(file, "buffer"):
        file.flush()
        is_the_process = file is sys.__stdout__ or file is sys.__stderr__
        # What a closed pipe left in the process's buffer would fail once more when Python exits.
        file = getattr(file.buffer, "raw", file.buffer) if is_the_process else file.buffer
    if isinstance(file, io.RawIOBase):
        written = file.write(data)
        if written is None:
            raise _ErrnoError(_EAGAIN)
        return written
    if isinstance(file, io.TextIOBase):
        stream.decoder = stream.decoder or codecs.getincrementaldecoder("utf-8")("replace")
        file.write(stream.decoder.decode(data))
    else:
        file.write(data)
    if hasattr(file, "flush"):
        file.flush()
    return len(data)


def _is_terminal(stream: _Stream) -> bool:
    file = stream.file()
    return hasattr(file, "isatty") and bool(file.isatty())
