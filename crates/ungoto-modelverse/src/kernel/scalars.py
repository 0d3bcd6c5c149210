"""Checks and primitives on values in plain form. None of them touches the store."""

from __future__ import annotations

import json
import math
import re
from typing import Any

from .elements import NON_CONTAINER_TYPES, SCALAR_TYPES, Action, Element, Opaque, Scalar
from .errors import DIVISION_BY_ZERO, TOO_LARGE_FOR_FLOAT, fail, fail_expected, fail_index, quote

ACTION_NAMES = (
    "constant declare global resolve access assign if while break continue call return input output"
)


def as_integer(plain: object) -> int:
    return plain if type(plain) is int else fail_expected("an Integer", plain)


def as_float(plain: object) -> float:
    return plain if type(plain) is float else fail_expected("a Float", plain)


def as_string(plain: object) -> str:
    return plain if type(plain) is str else fail_expected("a String", plain)


def as_boolean(plain: object) -> bool:
    return plain if type(plain) is bool else fail_expected("a Boolean", plain)


def as_scalar(plain: Any) -> Any:
    return plain if type(plain) in SCALAR_TYPES else fail_expected("a scalar", plain)


def as_container(plain: Any) -> Any:
    return fail_expected("a container", plain) if type(plain) in NON_CONTAINER_TYPES else plain


def as_graph_element(element: Element) -> Element:
    return fail_expected("a node or an edge", element) if type(element) is Opaque else element


def as_new_key(plain: Any) -> Any:
    """NaN equals nothing, so its entry could never be found."""
    return fail("NaN cannot be a key") if type(plain) is float and math.isnan(plain) else plain


def as_divisor(number: Any) -> Any:
    return number or fail(DIVISION_BY_ZERO)


def value_eq(left: object, right: object) -> bool:
    kind = type(left)
    return kind is type(right) and (left == right if kind in SCALAR_TYPES else left is right)


def string_get(text: str, index: int) -> str:
    return text[index] if 0 <= index < len(text) else fail_index(index, len(text))


def string_substr(text: str, start: int, end: int) -> str:
    if not 0 <= start <= end <= len(text):
        fail(f"the range from {quote(start)} to {quote(end)} is not within the length {len(text)}")
    return text[start:end]


def split_string(text: str, separator: str) -> list[str]:
    return text.split(separator) if separator else fail("the separator is empty")


def cast_i2f(number: int) -> float:
    try:
        return float(number)
    except OverflowError:
        fail(TOO_LARGE_FOR_FLOAT)


def cast_s2f(text: str) -> float:
    if not re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?", text):
        fail(f"{quote(text)} is not a number")
    return float(text)


def cast_f2i(number: float) -> int:
    return int(number) if math.isfinite(number) else fail(f"the Float {number} is not finite")


def cast_s2i(text: str) -> int:
    return int(text) if re.fullmatch(r"-?[0-9]+", text) else fail(f"{quote(text)} is not an Integer")


def cast_v2s(value: Scalar) -> str:
    if type(value) is int:
        return str(value)
    if type(value) is float and not math.isfinite(value):
        fail(f"the Float {value} is not finite")
    return json.dumps(value)


def action_named(name: str) -> Action:
    return Action(name) if name in ACTION_NAMES.split() else fail(f"{quote(name)} is not an action")
