"""Makes operations on vectors. A vector is an unsigned `int`, and a `struct` code names a type of lane."""

from __future__ import annotations

import operator
from struct import Struct, calcsize
from typing import TYPE_CHECKING

from ..numbers import _divide_by_zero, _f32_round

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    _Operation = Callable[..., Any]

_UNSIGNED_LANES = {8: "B", 16: "H", 32: "I", 64: "Q"}


def _lane_bits(code: str) -> int:
    return 8 * calcsize("<" + code)


def _in_each_lane(bits: int, value: int) -> int:
    return ((1 << 128) - 1) // ((1 << bits) - 1) * value


def _splitter(code: str) -> Callable[[int], tuple[Any, ...]]:
    unpack = Struct(f"<{128 // _lane_bits(code)}{code}").unpack
    return lambda vector: unpack(vector.to_bytes(16, "little"))


def _joiner(code: str, count: int, saturates: bool = False) -> Callable[[Iterable[Any]], int]:
    """Wraps, saturates or rounds `count` lanes. Any others are zero."""
    mask = (1 << _lane_bits(code)) - 1
    low = ~(mask >> 1) if code.islower() else 0
    fit: _Operation
    if code in "fd":
        fit = _f32_round if code == "f" else float
    elif saturates:

        def fit(lane: float) -> int:
            return int(max(low, min(low + mask, lane))) if lane == lane else 0
    else:
        code, fit = code.upper(), mask.__and__
    pack = Struct(f"<{count}{code}").pack
    return lambda lanes: int.from_bytes(pack(*map(fit, lanes)), "little")


def _lanewise(
    operation: _Operation, source: str, result: str = "", *, high: bool = False, saturates: bool = False
) -> _Operation:
    """If the result has fewer lanes, they come from the low ones, or else from the `high` ones."""
    count = 128 // max(_lane_bits(source), _lane_bits(result))
    split, join = _splitter(source), _joiner(result or source, count, saturates)
    if _lane_bits(result) <= _lane_bits(source):
        return lambda *vectors: join(map(operation, *map(split, vectors)))
    part = slice(count, None) if high else slice(count)
    return lambda *vectors: join(map(operation, *[split(vector)[part] for vector in vectors]))


def _pairwise(operation: _Operation, source: str, result: str, saturates: bool = False) -> _Operation:
    split, join = _splitter(source), _joiner(result, 128 // _lane_bits(result), saturates)

    def add_pairs(*vectors: int) -> int:
        lanes = map(operation, *map(split, vectors))
        return join(map(operator.add, lanes, lanes))

    return add_pairs


def _narrowing(source: str, result: str) -> _Operation:
    half = _lanewise(operator.pos, source, result, saturates=True)
    return lambda low, high: half(low) | half(high) << 64


def _comparing(relation: _Operation, code: str) -> _Operation:
    bits = _lane_bits(code)
    holds, mask = _lanewise(relation, code, _UNSIGNED_LANES[bits]), (1 << bits) - 1
    return lambda left, right: holds(left, right) * mask


def _testing_less(code: str) -> Callable[[int, int], int]:
    """All integer lanes at once: gives the mask of those where the first is less."""
    bits = _lane_bits(code)
    top, mask = _in_each_lane(bits, 1 << bits - 1), (1 << bits) - 1
    low, sign = top - (top >> bits - 1), top if code.islower() else 0

    def less(left: int, right: int) -> int:
        is_at_least = (left | top) - (right & low)
        # Where the top bits differ, they decide.
        is_at_least ^= (is_at_least ^ left ^ sign) & (left ^ right)
        return ((is_at_least & top ^ top) >> bits - 1) * mask

    return less


def _ordering(code: str, *, swaps: bool = False, negates: bool = False) -> _Operation:
    less, flipped = _testing_less(code), (1 << 128) - 1 if negates else 0
    if swaps:
        return lambda left, right: less(right, left) ^ flipped
    return (lambda left, right: less(left, right) ^ flipped) if negates else less


def _least(code: str) -> _Operation:
    less = _testing_less(code)
    return lambda left, right: right ^ (left ^ right) & less(left, right)


def _greatest(code: str) -> _Operation:
    less = _testing_less(code)
    return lambda left, right: left ^ (left ^ right) & less(left, right)


def _adding_unsigned_saturated(code: str) -> _Operation:
    least, ones = _least(code), (1 << 128) - 1
    return lambda left, right: left + least(right, left ^ ones)


def _subtracting_unsigned_saturated(code: str) -> _Operation:
    least = _least(code)
    return lambda left, right: left - least(left, right)


def _adding_signed_saturated(bits: int, *, subtracts: bool = False) -> _Operation:
    operation = _subtracting(bits) if subtracts else _adding(bits)
    top, mask = _in_each_lane(bits, 1 << bits - 1), (1 << bits) - 1
    low, flipped = top - (top >> bits - 1), 0 if subtracts else top

    def saturate(left: int, right: int) -> int:
        result: int = operation(left, right)
        overflows = (left ^ right ^ flipped) & (left ^ result) & top
        if not overflows:
            return result
        bounds = low + ((left & top) >> bits - 1)
        return result ^ (result ^ bounds) & (overflows >> bits - 1) * mask

    return saturate


def _averaging(bits: int) -> _Operation:
    low = _in_each_lane(bits, (1 << bits - 1) - 1)
    return lambda left, right: (left | right) - ((left ^ right) >> 1 & low)


def _negating(bits: int) -> _Operation:
    subtract = _subtracting(bits)
    return lambda vector: subtract(0, vector)


def _dropping_signs(bits: int) -> _Operation:
    ones, mask = _in_each_lane(bits, 1), (1 << bits) - 1

    def magnitudes(vector: int) -> int:
        signs = vector >> bits - 1 & ones
        return (vector ^ signs * mask) + signs

    return magnitudes


def _adding(bits: int) -> _Operation:
    """All lanes at once: without their top bits, no carry leaves one."""
    top = _in_each_lane(bits, 1 << bits - 1)
    return lambda left, right: (left & ~top) + (right & ~top) ^ (left ^ right) & top


def _subtracting(bits: int) -> _Operation:
    top = _in_each_lane(bits, 1 << bits - 1)
    return lambda left, right: (left | top) - (right & ~top) ^ (left ^ ~right) & top


def _shifting_left(bits: int) -> _Operation:
    kept = [_in_each_lane(bits, (1 << bits - count) - 1) for count in range(bits)]
    return lambda vector, count: (vector & kept[count % bits]) << count % bits


def _shifting_right(bits: int, signed: bool) -> _Operation:
    kept = [_in_each_lane(bits, (1 << bits - count) - 1) for count in range(bits)]
    top = _in_each_lane(bits, signed << bits - 1)

    def shift(vector: int, count: int) -> int:
        count %= bits
        signs = vector & top
        return vector >> count & kept[count] | signs - (signs >> count) << 1

    return shift


def _splatting(bits: int, to_bits: _Operation = int) -> _Operation:
    ones, mask = _in_each_lane(bits, 1), (1 << bits) - 1
    return lambda value: (to_bits(value) & mask) * ones


def _extracting(bits: int, from_bits: _Operation = int) -> _Operation:
    mask = (1 << bits) - 1
    return lambda vector, lane: from_bits(vector >> lane * bits & mask)


def _extracting_signed(bits: int) -> _Operation:
    sign = 1 << bits - 1
    return _extracting(bits, lambda lane: (lane ^ sign) - sign & 0xFFFFFFFF)


def _replacing(bits: int, to_bits: _Operation = int) -> _Operation:
    mask = (1 << bits) - 1
    return lambda vector, new, lane: vector ^ ((vector >> lane * bits ^ to_bits(new)) & mask) << lane * bits


def _testing_all(code: str) -> _Operation:
    split = _splitter(code)
    return lambda vector: all(split(vector))


def _gathering_signs(code: str) -> _Operation:
    split = _splitter(code)
    return lambda vector: sum(1 << index for index, lane in enumerate(split(vector)) if lane < 0)


def _choosing(relation: _Operation, code: str) -> _Operation:
    """Takes the second's lane, bit for bit, where `relation` holds."""
    compare = _comparing(relation, code)
    return lambda left, right: left ^ (left ^ right) & compare(left, right)


def _float_quotient(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else _divide_by_zero(dividend, divisor)
