"""Checks the host's values before any of them is lowered, so that a bad one leaves the guest untouched.

A checked value is plain, and no longer the user's to change. WASI takes and gives these forms too:

    bool, char, enum, flags     an int            record, tuple              a tuple
    string                      UTF-8 bytes       variant, option, result    (case, payload)
    list of numbers             their bytes       other list                 a list
"""

from __future__ import annotations

import struct
from operator import index as as_index
from typing import TYPE_CHECKING

from ..numbers import _f32_round

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    _Check = Callable[[Any, Any], Any]


def _wrong_type(wanted: str, value: object) -> TypeError:
    return TypeError(f"expected {wanted}, not {type(value).__qualname__}")


def _instance_of(value: Any, wanted: type) -> Any:
    if not isinstance(value, wanted):
        raise _wrong_type(wanted.__qualname__, value)
    return value


def _case_of(value: object, cases: tuple[type, ...]) -> int:
    for case, wanted in enumerate(cases):
        if isinstance(value, wanted):
            return case
    raise _wrong_type(" or ".join([wanted.__qualname__ for wanted in cases]), value)


def _integer_check(name: str) -> _Check:
    span = 1 << int(name[1:])
    least = -span // 2 if name[0] == "s" else 0

    def check(_: object, value: Any) -> int:
        number = int(as_index(value))
        if not least <= number < least + span:
            raise ValueError(f"{number} is not in the range of {name}")
        return number

    return check


_check_u8 = _integer_check("u8")
_check_s8 = _integer_check("s8")
_check_u16 = _integer_check("u16")
_check_s16 = _integer_check("s16")
_check_u32 = _integer_check("u32")
_check_s32 = _integer_check("s32")
_check_u64 = _integer_check("u64")
_check_s64 = _integer_check("s64")


def _check_nothing(_: object, value: object) -> None:
    if value is not None:
        raise _wrong_type("None", value)


def _check_bool(_: object, value: object) -> int:
    return int(_instance_of(value, bool))


def _check_f64(_: object, value: Any) -> float:
    if not hasattr(value, "__float__"):
        raise _wrong_type("a number", value)
    try:
        return float(value)
    except OverflowError as error:
        raise ValueError(str(error)) from None


def _check_f32(_: object, value: object) -> float:
    return _f32_round(_check_f64(None, value))


def _check_char(_: object, value: Any) -> int:
    if len(_instance_of(value, str)) != 1 or 0xD800 <= ord(value) < 0xE000:
        raise ValueError(f"{value!r} is not one Unicode scalar value")
    return ord(value)


def _check_string(_: object, value: object) -> bytes:
    return str.encode(_instance_of(value, str))


def _check_list(value: Any) -> Any:
    if isinstance(value, (str, bytes, dict, set)) or not hasattr(value, "__len__"):
        raise _wrong_type("a list", value)
    return value


def _check_tuple(value: Any, length: int) -> None:
    if not isinstance(value, (tuple, list)):
        raise _wrong_type("a tuple", value)
    if len(value) != length:
        raise ValueError(f"expected a tuple of {length} items, not of {len(value)}")


def _check_bytes(value: Any) -> bytes:
    return value if type(value) is bytes else bytes(_check_list(value))


def _check_numbers(value: Any, format: str, check: _Check) -> bytes:
    layout = f"<{len(_check_list(value))}{format}"
    try:
        return struct.pack(layout, *value)
    except (struct.error, OverflowError):
        # This says which number is wrong, or rounds one to infinity.
        return struct.pack(layout, *[check(None, number) for number in value])


class _Signature:
    """`call` and `serve` are generated. With `raises`, the result is a `result`."""

    def __init__(
        self,
        params: tuple[tuple[str, _Check], ...],
        result: _Check | None,
        raises: bool,
        call: Any,
        serve: Any,
    ) -> None:
        self.params = params
        self.result = result
        self.raises = raises
        self.call = call
        self.serve = serve

    def check_arguments(self, component: Any, arguments: tuple[Any, ...]) -> list[Any]:
        return _check_all(component, "argument {!r}", self.params, arguments)

    def check_result(self, component: Any, name: str, result: Any) -> Any:
        if self.result is None:
            return None
        return _check_all(component, "the result of {!r}", ((name, self.result),), (result,))[0]


def _check_all(
    component: Any, what: str, checks: tuple[tuple[str, _Check], ...], values: tuple[Any, ...]
) -> list[Any]:
    checked = []
    try:
        for (_, check), value in zip(checks, values):
            checked.append(check(component, value))
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{what.format(checks[len(checked)][0])}: {error}") from None
    finally:
        component.claims.clear()
    return checked
