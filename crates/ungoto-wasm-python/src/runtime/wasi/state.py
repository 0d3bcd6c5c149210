"""WASI preview 1: what a program is granted, and the state of one instance.

Each call is a function `_wasi_NAME(state, memory, *arguments)` in a sibling file. It takes unsigned
integers, returns nothing on success, and fails by raising `_ErrnoError` or `OSError`.
"""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from .descriptors import _HostFile, _open_granted, _Stream
from .errno import _EBADF, _EILSEQ, _EINVAL, _ENOTSUP, _errno_of, _ErrnoError

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import IO, Any


class Wasi:
    """What a program may see of the host. Any number of instances can use one `Wasi`.

    `args` starts with the program's name. `dirs` and `read_only_dirs` map the program's paths to
    the host's. The streams are binary or text files; `stdin` may also be bytes. By default the
    input is empty, and the output goes to `sys.stdout` and `sys.stderr`.
    """

    def __init__(
        self,
        args: Iterable[str | bytes] | None = None,
        env: Mapping[str, str] | None = None,
        dirs: Mapping[str, str | os.PathLike[str]] | None = None,
        stdin: IO[Any] | bytes | None = None,
        stdout: IO[Any] | None = None,
        stderr: IO[Any] | None = None,
        *,
        read_only_dirs: Mapping[str, str | os.PathLike[str]] | None = None,
    ) -> None:
        if isinstance(args, (str, bytes)):
            raise TypeError("args must be a list of strings, not one string")
        self.args = list(args or ())
        self.env = dict(env or {})
        self.dirs = dict(dirs or {})
        self.read_only_dirs = dict(read_only_dirs or {})
        self.stdin = stdin
        self.stdout = stdout
        self.stderr = stderr


class _WasiState:
    """One instance's arguments, environment and descriptors."""

    def __init__(self, wasi: Wasi) -> None:
        self.args = [_c_string(arg) for arg in wasi.args]
        self.env = [_c_string(f"{name}={value}") for name, value in wasi.env.items()]
        self.descriptors: dict[int, _Stream | _HostFile] = {
            0: _Stream(b"" if wasi.stdin is None else wasi.stdin, "stdin"),
            1: _Stream(wasi.stdout, "stdout"),
            2: _Stream(wasi.stderr, "stderr"),
        }
        for dirs, mutable in (wasi.dirs, True), (wasi.read_only_dirs, False):
            for guest, host in dirs.items():
                if mutable and guest in wasi.read_only_dirs:
                    raise ValueError(f"{guest!r} is in both dirs and read_only_dirs")
                self.descriptors[len(self.descriptors)] = _open_granted(host, guest, mutable)

    def descriptor(self, fd: int) -> _Stream | _HostFile:
        if fd not in self.descriptors:
            raise _ErrnoError(_EBADF)
        return self.descriptors[fd]


def _c_string(text: str | bytes) -> bytes:
    data = text if isinstance(text, bytes) else os.fspath(text).encode("utf-8", "surrogateescape")
    if 0 in data:
        raise ValueError(f"a WASI argument or variable cannot hold a NUL: {text!r}")
    return data + b"\0"


def _bind_wasi(
    function: Callable[..., int | None], state: _WasiState, get_memory: Callable[[], bytearray]
) -> Callable[..., int | None]:
    """Makes the callable that the program imports: it returns an errno, and 0 for success."""

    def call(*arguments: int) -> int:
        try:
            return function(state, get_memory(), *arguments) or 0
        except _ErrnoError as error:
            return error.code
        except OSError as error:
            # With no errno it is the embedder's, raised by a signal handler to stop the program.
            if isinstance(error, TimeoutError) and error.errno is None:
                raise
            return _errno_of(error)
        except OverflowError:
            return _EINVAL
        except UnicodeError:
            return _EILSEQ
        except NotImplementedError:
            return _ENOTSUP

    return call


def _command_wasi(argv: list[str]) -> Wasi:
    """What a command gets: `argv`, the process's streams, and the directories of `UNGOTO_DIRS`."""
    dirs = {}
    for grant in filter(None, os.environ.get("UNGOTO_DIRS", "").split(",")):
        host, _, guest = grant.partition("::")
        if not os.path.isdir(host):
            raise SystemExit(f"error: UNGOTO_DIRS grants {host!r}, which is not a directory")
        dirs[guest or host] = host
    # Unbuffered, so that the program takes no more input than it asks for, and can poll for it.
    stdin = getattr(sys.stdin, "buffer", sys.stdin)
    return Wasi(args=argv, dirs=dirs, stdin=getattr(stdin, "raw", stdin))
