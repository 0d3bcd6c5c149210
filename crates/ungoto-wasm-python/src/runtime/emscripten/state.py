"""One instance of a module that Emscripten built, and how it starts.

Each import is a function `_em_NAME(em, *arguments)` in a sibling file. Its integers are unsigned.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import Exit, Trap
from ..functions import _Function, _Type
from ..stack import _SPREADERS
from ..wasi.memory import _guest_pack, _guest_write
from ..wasi.state import _wasi_state_of

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, NoReturn

    from ..linker import _Linker
    from ..memory import Memory


class _Emscripten:
    def __init__(self, linker: _Linker) -> None:
        self.linker = linker
        # A second result, unless the module keeps that itself.
        self.temporary = 0
        # C++ exceptions: the one in flight, those whose handlers are running, and how many await one.
        self.thrown = 0
        self.caught: list[int] = []
        self.uncaught_count = 0
        self.files: Any = None

    @property
    def memory(self) -> Memory:
        if "M0" not in self.linker.names:
            raise Trap("out of bounds memory access")
        memory: Memory = self.linker.names["M0"]
        return memory

    def text_at(self, address: int) -> str:
        return self.memory.read_cstring(address).decode(errors="replace")

    def find(self, *names: str) -> _Function | None:
        """The first of these functions that the module exports. Releases of Emscripten name them apart."""
        exports = self.linker.core.exports
        return next((exports[name] for name in names if isinstance(exports.get(name), _Function)), None)

    def call(self, name: str, *args: int) -> Any:
        function = self.find(name)
        if function is None or function.type.params != ("i32",) * len(args):
            raise Trap(f"the module must export Emscripten's {name!r}")
        return _SPREADERS[len(args)](function._call, args)

    def call_if_exported(self, name: str, *args: int) -> None:
        if self.find(name) is not None:
            self.call(name, *args)


def _emscripten_of(linker: _Linker) -> _Emscripten:
    if linker.emscripten is None:
        linker.emscripten = _Emscripten(linker)
    em: _Emscripten = linker.emscripten
    return em


def _from_emscripten(function: Callable[..., Any]) -> Callable[[_Linker], Any]:
    def bind(linker: _Linker) -> Callable[..., Any]:
        em = _emscripten_of(linker)
        return lambda *args: function(em, *args)

    return bind


def _em_getTempRet0(em: _Emscripten) -> int:
    return em.temporary


def _em_setTempRet0(em: _Emscripten, value: int) -> None:
    em.temporary = value


def _give_second_result(em: _Emscripten, value: int) -> None:
    em.temporary = value
    em.call_if_exported("_emscripten_tempret_set", value)
    if em.find("_emscripten_tempret_set") is None:
        em.call_if_exported("setTempRet0", value)


def _in_halves(
    bind_whole: Callable[[_Linker], Any], are_wide: Sequence[bool], is_result_wide: bool
) -> Callable[[_Linker], Any]:
    """Without -sWASM_BIGINT, which is the default since Emscripten 4, each `i64` is passed as two `i32`s."""

    def bind(linker: _Linker) -> Callable[..., Any]:
        whole, em = bind_whole(linker), _emscripten_of(linker)

        def call(*halves: Any) -> Any:
            rest = iter(halves)
            result = whole(
                *[next(rest) | next(rest) << 32 if is_wide else next(rest) for is_wide in are_wide]
            )
            if is_result_wide:
                _give_second_result(em, result >> 32)
                return result & 0xFFFFFFFF
            return result

        return call

    return bind


def _em_exit(em: _Emscripten, status: int) -> NoReturn:
    _finish_program(em)
    raise Exit((status ^ 0x80000000) - 0x80000000)


_em_force_exit = _em_exit


def _finish_program(em: _Emscripten) -> None:
    em.call_if_exported("__funcs_on_exit")
    em.call_if_exported("fflush", 0)


def _construct(em: _Emscripten) -> None:
    em.call_if_exported("emscripten_stack_init")
    if em.find("__set_stack_limits") is not None:
        base, end = em.call("emscripten_stack_get_base"), em.call("emscripten_stack_get_end")
        em.call("__set_stack_limits", base, end)
    em.call("__wasm_call_ctors")


def _run_constructors(linker: _Linker) -> None:
    """Glue that was written by hand calls the export too, and constructors must run only once."""
    core, em = linker.core, _emscripten_of(linker)
    _Function(lambda: _construct(em), _Type("", ""), core).for_host()()
    core.export({**core.exports, "__wasm_call_ctors": _Function(lambda: None, _Type("", ""), core)})


def _copy_arguments(em: _Emscripten, args: list[bytes]) -> int:
    """Gives `argv`."""
    table_size = 4 * len(args) + 4
    names = "_emscripten_stack_alloc", "stackAlloc", "malloc"
    allocator = next((name for name in names if em.find(name) is not None), names[0])
    argv: int = em.call(allocator, table_size + sum(map(len, args)))

    pointers, at = [], argv + table_size
    for arg in args:
        _guest_write(em.memory._data, at, arg)
        pointers.append(at)
        at += len(arg)
    _guest_pack(em.memory._data, argv, f"<{len(args) + 1}I", *pointers, 0)
    return argv


def _add_start(linker: _Linker, main: str) -> None:
    """Exports a `_start` that calls `main`, so that the module is a command like any of WASI's."""
    em, args = _emscripten_of(linker), _wasi_state_of(linker).args or [b"./this.program\0"]

    def start() -> None:
        if not linker.core.exports[main].type.params:
            status = em.call(main)
        elif main == "main" and em.find("_emscripten_stack_alloc", "stackAlloc") is None:
            # It ignores its arguments, so Emscripten has left out the means to pass them.
            status = em.call(main, 0, 0)
        else:
            status = em.call(main, len(args), _copy_arguments(em, args))
        if status:
            _em_exit(em, status)
        _finish_program(em)

    linker.core.export({**linker.core.exports, "_start": _Function(start, _Type("", ""), linker.core)})
