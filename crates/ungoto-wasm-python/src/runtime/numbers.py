"""The numeric operations that are more than one Python expression.

An f32 is held as the equal `float`. A NaN keeps its bits in the same places of the wider payload, so
that a signalling one stays signalling while it is only moved.
"""

from __future__ import annotations

import sys
from math import ceil, copysign, floor, inf, nan
from math import sqrt as sqrt  # For generated code.
from struct import Struct

from .errors import Trap

_FLOAT = Struct("<f")
_DOUBLE = Struct("<d")
_WORD = Struct("<I")
_LONG = Struct("<Q")


def _f64_from_bits(bits: int) -> float:
    value: float = _DOUBLE.unpack(_LONG.pack(bits))[0]
    return value


def _f64_bits(value: float) -> int:
    bits: int = _LONG.unpack(_DOUBLE.pack(value))[0]
    return bits


def _f32_from_bits(bits: int) -> float:
    if bits & 0x7FFFFFFF > 0x7F800000:
        return _f64_from_bits(bits >> 31 << 63 | 0x7FF << 52 | (bits & 0x7FFFFF) << 29)
    value: float = _FLOAT.unpack(_WORD.pack(bits))[0]
    return value


def _f32_bits(value: float) -> int:
    if value != value:
        wide = _f64_bits(value)
        return wide >> 63 << 31 | 0x7F800000 | (wide >> 29 & 0x7FFFFF or 0x400000)
    bits: int = _WORD.unpack(_FLOAT.pack(value))[0]
    return bits


def _f32_round(value: float) -> float:
    try:
        rounded: float = _FLOAT.unpack(_FLOAT.pack(value))[0]
    except OverflowError:
        return copysign(inf, value)
    return rounded


def _f32_from_long(value: int) -> float:
    """Rounds once: the bits that a double would lose are folded into one that it keeps."""
    size = abs(value)
    if size >> 53:
        size = (size >> 11 | (size & 0x7FF != 0)) << 11
    return _f32_round(float(size if value >= 0 else -size))


def _divide_by_zero(dividend: float, zero: float) -> float:
    return dividend * copysign(inf, zero)


def _minimum(left: float, right: float) -> float:
    if left == right:
        return left if copysign(1.0, left) < 0 else right
    return left if left < right else right if right < left else nan


def _maximum(left: float, right: float) -> float:
    if left == right:
        return left if copysign(1.0, left) > 0 else right
    return left if left > right else right if right > left else nan


# From 2**52 up a float is whole already. Adding zero quiets a NaN.
def _ceil(value: float) -> float:
    return copysign(ceil(value), value) if -4.6e15 < value < 4.6e15 else value + 0.0


def _floor(value: float) -> float:
    return copysign(floor(value), value) if -4.6e15 < value < 4.6e15 else value + 0.0


def _trunc(value: float) -> float:
    return copysign(int(value), value) if -4.6e15 < value < 4.6e15 else value + 0.0


def _nearest(value: float) -> float:
    return copysign(round(value), value) if -4.6e15 < value < 4.6e15 else value + 0.0


def _to_integer(value: float, least: int, greatest: int) -> int:
    if least - 1 < value < greatest + 1:
        return int(value)
    raise Trap("integer overflow" if value == value else "invalid conversion to integer")


def _to_integer_saturating(value: float, least: int, greatest: int) -> int:
    if least < value < greatest:
        return int(value)
    return 0 if value != value else least if value <= least else greatest


def _quotient(dividend: int, divisor: int, greatest: int) -> int:
    if not divisor:
        raise Trap("integer divide by zero")
    quotient = dividend // divisor if (dividend < 0) == (divisor < 0) else -(-dividend // divisor)
    if quotient > greatest:
        raise Trap("integer overflow")
    return quotient


def _remainder(dividend: int, divisor: int) -> int:
    if not divisor:
        raise Trap("integer divide by zero")
    return dividend % abs(divisor) if dividend >= 0 else -(-dividend % abs(divisor))


class _MachineTwice:
    """Leaves out the top bit, with which a product would no longer be one of PyPy's machine integers."""

    def __rmul__(self, word: int) -> int:
        return (word & 0x7FFFFFFF) << 32 | word


# A word of 32 bits times this is the word written twice, for a rotation by 1 to 31.
_TWICE = _MachineTwice() if sys.implementation.name == "pypy" else 0x100000001
