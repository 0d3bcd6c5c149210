"""`wasi:cli`, `wasi:clocks` and `wasi:random`. A function is `_preview2_INTERFACE_NAME`."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING

from ..errors import Exit, Trap
from ..wasi.clocks import _CLOCK_MONOTONIC, _CLOCK_WALL, _clock_resolution
from ..wasi.descriptors import _Stream
from ..wasi.streams import _is_terminal
from .streams import _Preview2InputStream, _Preview2OutputStream, _Preview2Pollable

if TYPE_CHECKING:
    from typing import Any

    from ..wasi.state import _WasiState

# The host's memory is not to depend on a number that the guest chose.
_MOST_RANDOM_BYTES = 64 << 20


def _as_unicode(text: bytes) -> bytes:
    """A string of a component is valid UTF-8, which an argument or a name of the host's may not be."""
    return text.decode("utf-8", "replace").encode()


def _preview2_environment_get_arguments(state: _WasiState) -> list[bytes]:
    return [_as_unicode(argument[:-1]) for argument in state.args]


def _preview2_environment_get_environment(state: _WasiState) -> list[tuple[bytes, ...]]:
    return [_as_unicode(variable[:-1]).partition(b"=")[::2] for variable in state.env]


def _preview2_environment_initial_cwd(state: _WasiState) -> Any:
    return 0, None


def _preview2_exit_exit(state: _WasiState, status: tuple[int, None]) -> None:
    raise Exit(status[0])


def _preview2_exit_exit_with_code(state: _WasiState, code: int) -> None:
    raise Exit(code)


def _preview2_stdin_get_stdin(state: _WasiState) -> _Preview2InputStream:
    return _Preview2InputStream(state.descriptor(0))


def _preview2_stdout_get_stdout(state: _WasiState) -> _Preview2OutputStream:
    return _Preview2OutputStream(state.descriptor(1))


def _preview2_stderr_get_stderr(state: _WasiState) -> _Preview2OutputStream:
    return _Preview2OutputStream(state.descriptor(2))


def _terminal_of(state: _WasiState, fd: int) -> Any:
    stream = state.descriptor(fd)
    return (1, object()) if isinstance(stream, _Stream) and _is_terminal(stream) else (0, None)


def _preview2_terminal_stdin_get_terminal_stdin(state: _WasiState) -> Any:
    return _terminal_of(state, 0)


def _preview2_terminal_stdout_get_terminal_stdout(state: _WasiState) -> Any:
    return _terminal_of(state, 1)


def _preview2_terminal_stderr_get_terminal_stderr(state: _WasiState) -> Any:
    return _terminal_of(state, 2)


def _preview2_monotonic_clock_now(state: _WasiState) -> int:
    return time.monotonic_ns()


def _preview2_monotonic_clock_resolution(state: _WasiState) -> int:
    return _clock_resolution(_CLOCK_MONOTONIC)


def _preview2_monotonic_clock_subscribe_instant(state: _WasiState, instant: int) -> _Preview2Pollable:
    return _Preview2Pollable(instant)


def _preview2_monotonic_clock_subscribe_duration(state: _WasiState, duration: int) -> _Preview2Pollable:
    return _Preview2Pollable(time.monotonic_ns() + duration)


def _preview2_wall_clock_now(state: _WasiState) -> tuple[int, int]:
    return divmod(time.time_ns(), 10**9)


def _preview2_wall_clock_resolution(state: _WasiState) -> tuple[int, int]:
    return divmod(_clock_resolution(_CLOCK_WALL), 10**9)


def _preview2_random_get_random_bytes(state: _WasiState, count: int) -> bytes:
    if count > _MOST_RANDOM_BYTES:
        raise Trap(f"{count} random bytes are more than one call may ask for")
    return os.urandom(count)


def _preview2_random_get_random_u64(state: _WasiState) -> int:
    return int.from_bytes(os.urandom(8), "little")


_preview2_insecure_get_insecure_random_bytes = _preview2_random_get_random_bytes
_preview2_insecure_get_insecure_random_u64 = _preview2_random_get_random_u64


def _preview2_insecure_seed_insecure_seed(state: _WasiState) -> tuple[int, int]:
    return _preview2_random_get_random_u64(state), _preview2_random_get_random_u64(state)
