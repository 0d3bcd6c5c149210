"""WASI calls for arguments, the environment, randomness, exit, signals and sockets."""

from __future__ import annotations

import os
import time

from ..errors import Exit
from .errno import _ENOTSOCK, _ENOTSUP, _ErrnoError
from .memory import _guest_pack, _guest_span, _guest_write
from .state import _WasiState


def _give_strings(memory: bytearray, strings: list[bytes], pointers: int, buffer: int) -> None:
    for index, string in enumerate(strings):
        _guest_write(memory, buffer, string)
        _guest_pack(memory, pointers + 4 * index, "<I", buffer)
        buffer += len(string)


def _give_string_sizes(memory: bytearray, strings: list[bytes], count_out: int, size_out: int) -> None:
    _guest_pack(memory, count_out, "<I", len(strings))
    _guest_pack(memory, size_out, "<I", sum(map(len, strings)))


def _wasi_args_get(state: _WasiState, memory: bytearray, pointers: int, buffer: int) -> None:
    _give_strings(memory, state.args, pointers, buffer)


def _wasi_args_sizes_get(state: _WasiState, memory: bytearray, count_out: int, size_out: int) -> None:
    _give_string_sizes(memory, state.args, count_out, size_out)


def _wasi_environ_get(state: _WasiState, memory: bytearray, pointers: int, buffer: int) -> None:
    _give_strings(memory, state.env, pointers, buffer)


def _wasi_environ_sizes_get(state: _WasiState, memory: bytearray, count_out: int, size_out: int) -> None:
    _give_string_sizes(memory, state.env, count_out, size_out)


def _wasi_random_get(state: _WasiState, memory: bytearray, buffer: int, size: int) -> None:
    span = _guest_span(memory, buffer, size)
    memory[span] = os.urandom(size)


def _wasi_proc_exit(state: _WasiState, memory: bytearray, status: int) -> None:
    raise Exit((status ^ 0x80000000) - 0x80000000)


def _wasi_proc_raise(state: _WasiState, memory: bytearray, signal_number: int) -> None:
    raise _ErrnoError(_ENOTSUP)


def _wasi_sched_yield(state: _WasiState, memory: bytearray) -> None:
    time.sleep(0)


def _refuse_socket(state: _WasiState, fd: int) -> None:
    """No grant gives a socket, and preview 1 cannot make one."""
    state.descriptor(fd)
    raise _ErrnoError(_ENOTSOCK)


def _wasi_sock_accept(state: _WasiState, memory: bytearray, fd: int, flags: int, fd_out: int) -> None:
    _refuse_socket(state, fd)


def _wasi_sock_recv(
    state: _WasiState,
    memory: bytearray,
    fd: int,
    iovecs: int,
    count: int,
    flags: int,
    size_out: int,
    flags_out: int,
) -> None:
    _refuse_socket(state, fd)


def _wasi_sock_send(
    state: _WasiState, memory: bytearray, fd: int, iovecs: int, count: int, flags: int, size_out: int
) -> None:
    _refuse_socket(state, fd)


def _wasi_sock_shutdown(state: _WasiState, memory: bytearray, fd: int, how: int) -> None:
    _refuse_socket(state, fd)
