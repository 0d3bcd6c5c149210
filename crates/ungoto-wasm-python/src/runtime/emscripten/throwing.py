"""C++ exceptions as `-fexceptions` builds them. They unwind to an `invoke_*`, whose caller then asks here.

An exception is the address of the thrown object. A header that the C++ library shares stands before that.
Its flight holds a reference to it, which the handler that catches it takes over.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import Trap
from ..exceptions import _exception
from ..wasi.memory import _guest_pack, _guest_records
from .jumps import _unwinding
from .state import _Emscripten, _give_second_result

if TYPE_CHECKING:
    from typing import NoReturn

# The header's fields: how far each is before the object.
_THROWN_TYPE = 20
_THROWN_DESTRUCTOR = 16
# The object as the handler's type sees it.
_THROWN_AS_CAUGHT = 8


def _thrown_field(em: _Emscripten, thrown: int, field: int) -> int:
    value: int = _guest_records(em.memory._data, thrown - field & 0xFFFFFFFF, "<I", 1)[0][0]
    return value


def _set_thrown_field(em: _Emscripten, thrown: int, field: int, value: int) -> None:
    _guest_pack(em.memory._data, thrown - field & 0xFFFFFFFF, "<I", value)


def _throw_cpp(em: _Emscripten, thrown: int) -> NoReturn:
    em.thrown = thrown
    # A `type_info` has its mangled name after its table of methods.
    type = _thrown_field(em, thrown, _THROWN_TYPE)
    name = em.text_at(_guest_records(em.memory._data, type + 4, "<I", 1)[0][0]) if type else "?"
    raise _unwinding(em, f"uncaught C++ exception of the type {name!r}")


def _em_cxa_throw(em: _Emscripten, thrown: int, type: int, destructor: int) -> NoReturn:
    _set_thrown_field(em, thrown, _THROWN_TYPE, type)
    _set_thrown_field(em, thrown, _THROWN_DESTRUCTOR, destructor)
    _set_thrown_field(em, thrown, _THROWN_AS_CAUGHT, 0)
    _em_cxa_rethrow_primary_exception(em, thrown)
    raise Trap("a null exception was thrown")


def _em_cxa_rethrow_primary_exception(em: _Emscripten, thrown: int) -> None:
    if thrown:
        # A module that can't catch doesn't count references.
        em.call_if_exported("__cxa_increment_exception_refcount", thrown)
        em.uncaught_count += 1
        _throw_cpp(em, thrown)


def _em_cxa_rethrow(em: _Emscripten) -> NoReturn:
    _em_cxa_rethrow_primary_exception(em, em.caught[-1] if em.caught else 0)
    raise Trap("`throw;` with no exception being handled")


def _em_resumeException(em: _Emscripten, thrown: int) -> NoReturn:
    if not thrown:
        raise _unwinding(em, "uncaught exception")
    _throw_cpp(em, thrown)


def _em_cxa_find_matching_catch(em: _Emscripten, *handled_types: int) -> int:
    """Gives the exception in flight, and as a second result the type of the handler that takes it."""
    thrown = em.thrown
    selector = thrown_type = thrown and _thrown_field(em, thrown, _THROWN_TYPE)
    if thrown:
        _set_thrown_field(em, thrown, _THROWN_AS_CAUGHT, thrown)
    for type in handled_types if thrown_type else ():
        # A null type is `catch (...)`.
        if type in (0, thrown_type):
            break
        if em.call("__cxa_can_catch", type, thrown_type, thrown - _THROWN_AS_CAUGHT):
            selector = type
            break
    _give_second_result(em, selector)
    return thrown


def _em_llvm_eh_typeid_for(em: _Emscripten, type: int) -> int:
    return type


def _em_cxa_begin_catch(em: _Emscripten, thrown: int) -> int:
    em.uncaught_count -= 1
    em.caught.append(thrown)
    return _em_cxa_get_exception_ptr(em, thrown)


def _em_cxa_get_exception_ptr(em: _Emscripten, thrown: int) -> int:
    if em.find("__cxa_get_exception_ptr") is not None:
        return int(em.call("__cxa_get_exception_ptr", thrown))
    # Before Emscripten 3.1.62 this was left to the host.
    if em.call("__cxa_is_pointer_type", _thrown_field(em, thrown, _THROWN_TYPE)):
        return int(_guest_records(em.memory._data, thrown, "<I", 1)[0][0])
    return _thrown_field(em, thrown, _THROWN_AS_CAUGHT) or thrown


def _em_cxa_end_catch(em: _Emscripten) -> None:
    if not em.caught:
        raise Trap("a C++ handler ends that has not begun")
    em.call("setThrew", 0, 0)
    em.call("__cxa_decrement_exception_refcount", em.caught.pop())
    em.thrown = 0


def _em_cxa_uncaught_exceptions(em: _Emscripten) -> int:
    return max(em.uncaught_count, 0)


def _em_cxa_current_primary_exception(em: _Emscripten) -> int:
    if not em.caught:
        return 0
    em.call("__cxa_increment_exception_refcount", em.caught[-1])
    return em.caught[-1]


def _em_cxa_current_exception_type(em: _Emscripten) -> int:
    return _thrown_field(em, em.caught[-1], _THROWN_TYPE) if em.caught else 0


def _em_cxa_call_unexpected(em: _Emscripten, thrown: int) -> NoReturn:
    raise Trap("a C++ function threw what its `throw(...)` does not list")


def _em_throw_exception_with_stack_trace(em: _Emscripten, header: int) -> NoReturn:
    """With `-fwasm-exceptions` and assertions, the module has the host throw for it."""
    tag = em.linker.core.exports.get("__cpp_exception")
    if getattr(tag, "kind", None) != "tag" or tag is None or tag.params != ("i32",):
        raise Trap("the module must export Emscripten's '__cpp_exception'")
    raise _exception(tag, header)
