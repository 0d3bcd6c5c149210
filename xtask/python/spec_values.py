"""A script's constants: making arguments of them, and matching results against them."""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass
from functools import cache
from typing import Any

from spec_runner import Runner

Constant = dict[str, Any]


@dataclass(frozen=True)
class FloatFormat:
    bits: int
    fraction_bits: int
    layout: str

    @property
    def sign(self) -> int:
        return 1 << self.bits - 1

    @property
    def infinity(self) -> int:
        return self.sign - (1 << self.fraction_bits)

    @property
    def canonical_nan(self) -> int:
        return self.infinity | 1 << self.fraction_bits - 1

    def is_signalling(self, bits: int) -> bool:
        return self.infinity < bits & ~self.sign < self.canonical_nan

    def decode(self, bits: int) -> float:
        return float(struct.unpack(self.layout, bits.to_bytes(self.bits // 8, "little"))[0])

    def encode(self, value: float) -> int | None:
        """None if the format cannot hold `value` exactly."""
        try:
            bits = int.from_bytes(struct.pack(self.layout, value), "little")
        except OverflowError:
            return None
        return bits if math.isnan(value) or self.decode(bits) == value else None

    def matches(self, bits: int, expected: str) -> bool:
        if expected == "nan:canonical":
            return bits & ~self.sign == self.canonical_nan
        if expected == "nan:arithmetic":
            return bits & self.canonical_nan == self.canonical_nan
        return bits == int(expected)


FLOATS = {"f32": FloatFormat(32, 23, "<f"), "f64": FloatFormat(64, 52, "<d")}


@dataclass(eq=False)
class HostReference:
    number: int


@cache
def host_reference(number: str) -> HostReference:
    return HostReference(int(number))


def is_null(constant: Constant) -> bool:
    return constant.get("value") == "null" or "null" in constant["type"]


def to_argument(constant: Constant) -> Any:
    kind = constant["type"]
    if kind in ("i32", "i64"):
        return int(constant["value"])
    if kind in FLOATS:
        return FLOATS[kind].decode(int(constant["value"]))
    if kind == "v128":
        width = 128 // len(constant["value"])
        return sum(int(lane) % 2**width << index * width for index, lane in enumerate(constant["value"]))
    return None if is_null(constant) else host_reference(constant["value"])


def vector_matches(value: int, expected: Constant) -> bool:
    width = 128 // len(expected["value"])
    floats = FLOATS.get(expected["lane_type"])
    for lane in expected["value"]:
        value, bits = divmod(value, 2**width)
        if not (floats.matches(bits, lane) if floats else bits == int(lane) % 2**width):
            return False
    return value == 0


def matches(value: Any, expected: Constant, runner: Runner) -> bool:
    """Python's types count too: `True` is not an i32, and `1` is not an f64."""
    kind = expected["type"]
    if kind == "either":
        return any(matches(value, choice, runner) for choice in expected["values"])
    if kind in ("i32", "i64"):
        return type(value) is int and value == int(expected["value"])
    if kind in FLOATS:
        bits = FLOATS[kind].encode(value) if type(value) is float else None
        return bits is not None and FLOATS[kind].matches(bits, expected["value"])
    if kind == "v128":
        return type(value) is int and vector_matches(value, expected)
    if is_null(expected):
        return value is None
    if kind != "funcref" and "value" in expected:
        return value is host_reference(expected["value"])
    return value is not None and runner.is_reference(value, kind)


def needs_signalling_nan(arguments: list[Constant], expected: list[Constant]) -> bool:
    """Whether the assertion holds only if a signalling NaN keeps its bits as a Python float.

    One that expects any quiet NaN must hold whether or not its argument was quieted on the way.
    """
    floats = [constant for constant in arguments + expected if constant["type"] in FLOATS]
    if any(constant["value"].startswith("nan") for constant in floats):
        return False
    return any(FLOATS[constant["type"]].is_signalling(int(constant["value"])) for constant in floats)


def describe(value: Any) -> str:
    if isinstance(value, float) and math.isnan(value):
        return f"nan (as f64, 0x{struct.pack('>d', value).hex()})"
    return repr(value)


def describe_constant(constant: Constant) -> str:
    kind, value = constant["type"], str(constant.get("value", constant.get("values", "")))
    if kind in FLOATS and value.isdigit():
        return f"{kind} {FLOATS[kind].decode(int(value))!r} ({int(value):#x})"
    return f"{kind} {value}".strip()
