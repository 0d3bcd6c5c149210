"""The one tree of paths that Emscripten's C library expects, made of what WASI's sandbox grants.

Each file call is a function `_em_syscall_NAME(files, *arguments)`. It fails as a WASI call does, and the
program then gets the error number negated.
"""

from __future__ import annotations

import os
import stat
from posixpath import normpath
from typing import TYPE_CHECKING

from ..functions import _as_host
from ..wasi.descriptors import _HostFile, _open_tree
from ..wasi.entries import _entry_status, _read_symlink
from ..wasi.errno import _ELOOP, _ENAMETOOLONG, _ENOENT, _ENOTDIR, _ErrnoError
from ..wasi.sandbox import _LONGEST_PATH, _MOST_LINKS, _directory_of
from ..wasi.state import _failure_code, _wasi_state_of
from ..wasi.tree import _FileTree
from .state import _Emscripten, _emscripten_of

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from ..linker import _Linker

_AT_FDCWD = 2**32 - 100


def _plain_names(path: str) -> list[str]:
    return [name for name in path.split("/") if name not in ("", ".")]


class _Mounts:
    def __init__(self, em: _Emscripten) -> None:
        self.em = em
        self.wasi = _wasi_state_of(em.linker)
        self.working_directory = "/"
        # What `--embed-file` has put in the module, and the directories on the way to each grant.
        self.fixed = _FileTree()
        self.fixed_root = _open_tree(self.fixed, 0, mutable=False)
        # The longest path comes first.
        self.grants: list[tuple[list[str], _HostFile]] = []
        for granted in self.wasi.descriptors.values():
            if isinstance(granted, _HostFile) and granted.granted_as is not None:
                self._mount(_plain_names(normpath("/" + os.fsdecode(granted.granted_as))), granted)

    def _mount(self, names: list[str], directory: _HostFile) -> None:
        # The program doesn't know of its descriptor, and may close it among others.
        directory.holders += 1
        self.em.linker.core.releases.append(lambda _: directory.close())
        self.fixed["/".join(names) + "/"] = b""
        self.grants.append((names, directory))
        self.grants.sort(key=lambda grant: -len(grant[0]))

    @property
    def data(self) -> bytearray:
        return self.em.memory._data

    def path_at(self, address: int) -> str:
        path = self.em.memory.read_cstring(address)
        if len(path) > _LONGEST_PATH:
            raise _ErrnoError(_ENAMETOOLONG)
        return os.fsdecode(path)

    def absolute(self, fd: int, address: int) -> str:
        """Of the path at `address`, which starts from the directory `fd` unless it is absolute already."""
        path = self.path_at(address)
        if not path:
            raise _ErrnoError(_ENOENT)
        if not path.startswith("/"):
            start = self.working_directory if fd == _AT_FDCWD else _directory_of(self.wasi, fd).known_as
            path = f"{start}/{path}"
        names = self._without_parents(_plain_names(path))
        return "/" + "/".join(names) + ("/" if names and path.endswith(("/", "/.", "/..")) else "")

    def _without_parents(self, names: list[str]) -> list[str]:
        """A `..` may lead from one grant to another, which the sandbox would refuse. So it never sees one."""
        plain: list[str] = []
        rest, links = names[::-1], 0
        while ".." in rest:
            name = rest.pop()
            if name == "..":
                del plain[-1:]
                continue
            route = self.route("/" + "/".join([*plain, name]))
            mode = _entry_status(route, follow=False).st_mode
            if stat.S_ISDIR(mode):
                plain.append(name)
            elif stat.S_ISLNK(mode) and links < _MOST_LINKS:
                rest += _plain_names(_read_symlink(route))[::-1]
                links += 1
            else:
                raise _ErrnoError(_ELOOP if stat.S_ISLNK(mode) else _ENOTDIR)
        return plain + rest[::-1]

    def route(self, path: str) -> tuple[_HostFile, str]:
        """The directory that has the absolute `path`, and the way from there."""
        names, slash = _plain_names(path), "/" if path.endswith("/") else ""
        for start, directory in [] if path in self.fixed else self.grants:
            if names[: len(start)] == start:
                return directory, ("/".join(names[len(start) :]) or ".") + slash
        return self.fixed_root, ("/".join(names) or ".") + slash

    def route_at(self, fd: int, address: int) -> tuple[_HostFile, str]:
        return self.route(self.absolute(fd, address))


def _from_emscripten_files(function: Callable[..., int | None]) -> Callable[[_Linker], Any]:
    def bind(linker: _Linker) -> Callable[..., Any]:
        em = _emscripten_of(linker)
        if em.files is None:
            em.files = _Mounts(em)

        def call(args: Sequence[int]) -> int:
            try:
                return function(em.files, *args) or 0
            except Exception as error:
                code = _failure_code(error)
                if code is None:
                    raise
                return 2**32 - code

        # The streams are the host's objects.
        return _as_host(call)

    return bind
