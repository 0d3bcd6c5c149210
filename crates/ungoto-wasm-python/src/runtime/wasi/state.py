"""WASI preview 1: what a program is granted, and the state of one instance.

Each call is a function `_wasi_NAME(state, memory, *arguments)` in a sibling file. It takes unsigned
integers, returns nothing on success, and fails by raising `_ErrnoError` or `OSError`.
"""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from ..functions import _as_host
from .descriptors import _HostFile, _open_granted, _open_tree, _Stream
from .errno import _EBADF, _EILSEQ, _EINVAL, _ENOTSUP, _errno_of, _ErrnoError
from .tree import _FileTree

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from typing import IO, Any

    from ..linker import _Linker

# What a program may add to the files in memory, unless it has a `max_memory`.
_ROOM_FOR_FILES = 2 << 30


class Wasi:
    """What a program may see of the host. Any number of instances can use one `Wasi`.

    `args` starts with the program's name. `dirs` and `read_only_dirs` map the program's paths to
    the host's. The streams are binary or text files; `stdin` may also be bytes. By default the
    input is empty, and the output goes to `sys.stdout` and `sys.stderr`. `files` gives the program a
    root directory in memory, which starts with these paths and bytes; the attribute shows it as it is now.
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
        files: Mapping[str, bytes] | None = None,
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
        self._files = _FileTree()
        self._files.update(files or {})
        self._has_files = files is not None

    @property
    def files(self) -> _FileTree:
        return self._files


class _WasiState:
    """One instance's arguments, environment and descriptors."""

    def __init__(self, wasi: Wasi, max_memory: int | None) -> None:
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
        if wasi._has_files or wasi.files.root.content:
            if {"/", "."} & {*wasi.dirs, *wasi.read_only_dirs}:
                raise ValueError("`files` is the root directory, so `dirs` can't grant one too")
            room = _ROOM_FOR_FILES if max_memory is None else max_memory
            self.add_descriptor(_open_tree(wasi.files, room, mutable=True))

    def add_descriptor(self, descriptor: _Stream | _HostFile, least: int = 0) -> int:
        while least in self.descriptors:
            least += 1
        self.descriptors[least] = descriptor
        return least

    def close(self) -> None:
        while self.descriptors:
            self.descriptors.popitem()[1].close()

    def descriptor(self, fd: int) -> _Stream | _HostFile:
        if fd not in self.descriptors:
            raise _ErrnoError(_EBADF)
        return self.descriptors[fd]


def _c_string(text: str | bytes) -> bytes:
    data = text if isinstance(text, bytes) else os.fspath(text).encode("utf-8", "surrogateescape")
    if 0 in data:
        raise ValueError(f"a WASI argument or variable cannot hold a NUL: {text!r}")
    return data + b"\0"


def _failure_code(error: Exception) -> int | None:
    """The error number for what a call raised; `None` if the program is not to see it."""
    if isinstance(error, _ErrnoError):
        return error.code
    if isinstance(error, OSError):
        # With no errno it is the embedder's, raised by a signal handler to stop the program.
        return None if isinstance(error, TimeoutError) and error.errno is None else _errno_of(error)
    for kind, code in (OverflowError, _EINVAL), (UnicodeError, _EILSEQ), (NotImplementedError, _ENOTSUP):
        if isinstance(error, kind):
            return code
    return None


def _wasi_state_of(linker: _Linker) -> _WasiState:
    if linker.wasi_state is None:
        made = linker.wasi_state = _WasiState(linker.wasi or Wasi(), linker.max_memory)
        linker.core.releases.append(lambda _: made.close())
    state: _WasiState = linker.wasi_state
    return state


def _from_wasi(function: Callable[..., int | None], memory: str) -> Callable[[_Linker], Any]:
    """The import returns an errno, and 0 for success. `memory` names the one that its pointers are into."""

    def bind(linker: _Linker) -> Callable[..., Any]:
        state, names, no_memory = _wasi_state_of(linker), linker.names, bytearray()

        def call(args: Sequence[int]) -> int:
            try:
                return function(state, names[memory]._data if memory in names else no_memory, *args) or 0
            except Exception as error:
                code = _failure_code(error)
                if code is None:
                    raise
                return code

        # The streams are the host's objects.
        return _as_host(call)

    return bind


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
