"""Each operation on vectors, under its own name. A relaxed one is compiled to its deterministic form."""

from __future__ import annotations

import operator
from math import nan, sqrt

from ..numbers import (
    _ceil,
    _f32_bits,
    _f32_from_bits,
    _f64_bits,
    _f64_from_bits,
    _floor,
    _maximum,
    _minimum,
    _nearest,
    _trunc,
)
from .lanes import (
    _adding,
    _adding_signed_saturated,
    _adding_unsigned_saturated,
    _averaging,
    _choosing,
    _comparing,
    _dropping_signs,
    _extracting,
    _extracting_signed,
    _float_quotient,
    _gathering_signs,
    _greatest,
    _in_each_lane,
    _lanewise,
    _least,
    _narrowing,
    _negating,
    _ordering,
    _pairwise,
    _replacing,
    _shifting_left,
    _shifting_right,
    _splatting,
    _subtracting,
    _subtracting_unsigned_saturated,
    _testing_all,
)

_i8x16_splat = _splatting(8)
_i8x16_replace_lane = _replacing(8)
_i8x16_extract_lane_s = _extracting_signed(8)
_i8x16_extract_lane_u = _extracting(8)
_i8x16_add = _adding(8)
_i8x16_sub = _subtracting(8)
_i8x16_neg = _negating(8)
_i8x16_abs = _dropping_signs(8)
_i8x16_shl = _shifting_left(8)
_i8x16_shr_s = _shifting_right(8, signed=True)
_i8x16_shr_u = _shifting_right(8, signed=False)
_i8x16_all_true = _testing_all("b")
_i8x16_bitmask = _gathering_signs("b")
_i8x16_eq = _comparing(operator.eq, "b")
_i8x16_ne = _comparing(operator.ne, "b")
_i8x16_lt_s = _ordering("b")
_i8x16_le_s = _ordering("b", swaps=True, negates=True)
_i8x16_gt_s = _ordering("b", swaps=True)
_i8x16_ge_s = _ordering("b", negates=True)
_i8x16_min_s = _least("b")
_i8x16_max_s = _greatest("b")
_i8x16_add_sat_s = _adding_signed_saturated(8)
_i8x16_sub_sat_s = _adding_signed_saturated(8, subtracts=True)
_i8x16_narrow_i16x8_s = _narrowing("h", "b")
_i8x16_lt_u = _ordering("B")
_i8x16_le_u = _ordering("B", swaps=True, negates=True)
_i8x16_gt_u = _ordering("B", swaps=True)
_i8x16_ge_u = _ordering("B", negates=True)
_i8x16_min_u = _least("B")
_i8x16_max_u = _greatest("B")
_i8x16_add_sat_u = _adding_unsigned_saturated("B")
_i8x16_sub_sat_u = _subtracting_unsigned_saturated("B")
_i8x16_narrow_i16x8_u = _narrowing("h", "B")
_i8x16_avgr_u = _averaging(8)

_i16x8_splat = _splatting(16)
_i16x8_replace_lane = _replacing(16)
_i16x8_extract_lane_s = _extracting_signed(16)
_i16x8_extract_lane_u = _extracting(16)
_i16x8_add = _adding(16)
_i16x8_sub = _subtracting(16)
_i16x8_mul = _lanewise(operator.mul, "h")
_i16x8_neg = _negating(16)
_i16x8_abs = _dropping_signs(16)
_i16x8_shl = _shifting_left(16)
_i16x8_shr_s = _shifting_right(16, signed=True)
_i16x8_shr_u = _shifting_right(16, signed=False)
_i16x8_all_true = _testing_all("h")
_i16x8_bitmask = _gathering_signs("h")
_i16x8_eq = _comparing(operator.eq, "h")
_i16x8_ne = _comparing(operator.ne, "h")
_i16x8_lt_s = _ordering("h")
_i16x8_le_s = _ordering("h", swaps=True, negates=True)
_i16x8_gt_s = _ordering("h", swaps=True)
_i16x8_ge_s = _ordering("h", negates=True)
_i16x8_min_s = _least("h")
_i16x8_max_s = _greatest("h")
_i16x8_add_sat_s = _adding_signed_saturated(16)
_i16x8_sub_sat_s = _adding_signed_saturated(16, subtracts=True)
_i16x8_narrow_i32x4_s = _narrowing("i", "h")
_i16x8_extend_low_i8x16_s = _lanewise(operator.pos, "b", "h")
_i16x8_extend_high_i8x16_s = _lanewise(operator.pos, "b", "h", high=True)
_i16x8_extmul_low_i8x16_s = _lanewise(operator.mul, "b", "h")
_i16x8_extmul_high_i8x16_s = _lanewise(operator.mul, "b", "h", high=True)
_i16x8_extadd_pairwise_i8x16_s = _pairwise(operator.pos, "b", "h")
_i16x8_lt_u = _ordering("H")
_i16x8_le_u = _ordering("H", swaps=True, negates=True)
_i16x8_gt_u = _ordering("H", swaps=True)
_i16x8_ge_u = _ordering("H", negates=True)
_i16x8_min_u = _least("H")
_i16x8_max_u = _greatest("H")
_i16x8_add_sat_u = _adding_unsigned_saturated("H")
_i16x8_sub_sat_u = _subtracting_unsigned_saturated("H")
_i16x8_narrow_i32x4_u = _narrowing("i", "H")
_i16x8_extend_low_i8x16_u = _lanewise(operator.pos, "B", "H")
_i16x8_extend_high_i8x16_u = _lanewise(operator.pos, "B", "H", high=True)
_i16x8_extmul_low_i8x16_u = _lanewise(operator.mul, "B", "H")
_i16x8_extmul_high_i8x16_u = _lanewise(operator.mul, "B", "H", high=True)
_i16x8_extadd_pairwise_i8x16_u = _pairwise(operator.pos, "B", "H")
_i16x8_avgr_u = _averaging(16)

_i32x4_splat = _splatting(32)
_i32x4_replace_lane = _replacing(32)
_i32x4_extract_lane = _extracting(32)
_i32x4_add = _adding(32)
_i32x4_sub = _subtracting(32)
_i32x4_mul = _lanewise(operator.mul, "i")
_i32x4_neg = _negating(32)
_i32x4_abs = _dropping_signs(32)
_i32x4_shl = _shifting_left(32)
_i32x4_shr_s = _shifting_right(32, signed=True)
_i32x4_shr_u = _shifting_right(32, signed=False)
_i32x4_all_true = _testing_all("i")
_i32x4_bitmask = _gathering_signs("i")
_i32x4_eq = _comparing(operator.eq, "i")
_i32x4_ne = _comparing(operator.ne, "i")
_i32x4_lt_s = _ordering("i")
_i32x4_le_s = _ordering("i", swaps=True, negates=True)
_i32x4_gt_s = _ordering("i", swaps=True)
_i32x4_ge_s = _ordering("i", negates=True)
_i32x4_min_s = _least("i")
_i32x4_max_s = _greatest("i")
_i32x4_extend_low_i16x8_s = _lanewise(operator.pos, "h", "i")
_i32x4_extend_high_i16x8_s = _lanewise(operator.pos, "h", "i", high=True)
_i32x4_extmul_low_i16x8_s = _lanewise(operator.mul, "h", "i")
_i32x4_extmul_high_i16x8_s = _lanewise(operator.mul, "h", "i", high=True)
_i32x4_extadd_pairwise_i16x8_s = _pairwise(operator.pos, "h", "i")
_i32x4_lt_u = _ordering("I")
_i32x4_le_u = _ordering("I", swaps=True, negates=True)
_i32x4_gt_u = _ordering("I", swaps=True)
_i32x4_ge_u = _ordering("I", negates=True)
_i32x4_min_u = _least("I")
_i32x4_max_u = _greatest("I")
_i32x4_extend_low_i16x8_u = _lanewise(operator.pos, "H", "I")
_i32x4_extend_high_i16x8_u = _lanewise(operator.pos, "H", "I", high=True)
_i32x4_extmul_low_i16x8_u = _lanewise(operator.mul, "H", "I")
_i32x4_extmul_high_i16x8_u = _lanewise(operator.mul, "H", "I", high=True)
_i32x4_extadd_pairwise_i16x8_u = _pairwise(operator.pos, "H", "I")

_i64x2_splat = _splatting(64)
_i64x2_replace_lane = _replacing(64)
_i64x2_extract_lane = _extracting(64)
_i64x2_add = _adding(64)
_i64x2_sub = _subtracting(64)
_i64x2_mul = _lanewise(operator.mul, "q")
_i64x2_neg = _negating(64)
_i64x2_abs = _dropping_signs(64)
_i64x2_shl = _shifting_left(64)
_i64x2_shr_s = _shifting_right(64, signed=True)
_i64x2_shr_u = _shifting_right(64, signed=False)
_i64x2_all_true = _testing_all("q")
_i64x2_bitmask = _gathering_signs("q")
_i64x2_eq = _comparing(operator.eq, "q")
_i64x2_ne = _comparing(operator.ne, "q")
_i64x2_lt_s = _ordering("q")
_i64x2_le_s = _ordering("q", swaps=True, negates=True)
_i64x2_gt_s = _ordering("q", swaps=True)
_i64x2_ge_s = _ordering("q", negates=True)
_i64x2_extend_low_i32x4_s = _lanewise(operator.pos, "i", "q")
_i64x2_extend_high_i32x4_s = _lanewise(operator.pos, "i", "q", high=True)
_i64x2_extmul_low_i32x4_s = _lanewise(operator.mul, "i", "q")
_i64x2_extmul_high_i32x4_s = _lanewise(operator.mul, "i", "q", high=True)
_i64x2_extend_low_i32x4_u = _lanewise(operator.pos, "I", "Q")
_i64x2_extend_high_i32x4_u = _lanewise(operator.pos, "I", "Q", high=True)
_i64x2_extmul_low_i32x4_u = _lanewise(operator.mul, "I", "Q")
_i64x2_extmul_high_i32x4_u = _lanewise(operator.mul, "I", "Q", high=True)

_f32x4_splat = _splatting(32, _f32_bits)
_f32x4_replace_lane = _replacing(32, _f32_bits)
_f32x4_extract_lane = _extracting(32, _f32_from_bits)
_f32x4_neg = _in_each_lane(32, 1 << 31).__xor__
_f32x4_abs = _in_each_lane(32, (1 << 31) - 1).__and__
_f32x4_add = _lanewise(operator.add, "f")
_f32x4_sub = _lanewise(operator.sub, "f")
_f32x4_mul = _lanewise(operator.mul, "f")
_f32x4_div = _lanewise(_float_quotient, "f")
_f32x4_min = _lanewise(_minimum, "f")
_f32x4_max = _lanewise(_maximum, "f")
_f32x4_ceil = _lanewise(_ceil, "f")
_f32x4_floor = _lanewise(_floor, "f")
_f32x4_trunc = _lanewise(_trunc, "f")
_f32x4_nearest = _lanewise(_nearest, "f")
_f32x4_sqrt = _lanewise(lambda lane: sqrt(lane) if lane >= 0.0 else nan, "f")
_f32x4_eq = _comparing(operator.eq, "f")
_f32x4_ne = _comparing(operator.ne, "f")
_f32x4_lt = _comparing(operator.lt, "f")
_f32x4_le = _comparing(operator.le, "f")
_f32x4_gt = _comparing(operator.gt, "f")
_f32x4_ge = _comparing(operator.ge, "f")
_f32x4_pmin = _choosing(operator.gt, "f")
_f32x4_pmax = _choosing(operator.lt, "f")

_f64x2_splat = _splatting(64, _f64_bits)
_f64x2_replace_lane = _replacing(64, _f64_bits)
_f64x2_extract_lane = _extracting(64, _f64_from_bits)
_f64x2_neg = _in_each_lane(64, 1 << 63).__xor__
_f64x2_abs = _in_each_lane(64, (1 << 63) - 1).__and__
_f64x2_add = _lanewise(operator.add, "d")
_f64x2_sub = _lanewise(operator.sub, "d")
_f64x2_mul = _lanewise(operator.mul, "d")
_f64x2_div = _lanewise(_float_quotient, "d")
_f64x2_min = _lanewise(_minimum, "d")
_f64x2_max = _lanewise(_maximum, "d")
_f64x2_ceil = _lanewise(_ceil, "d")
_f64x2_floor = _lanewise(_floor, "d")
_f64x2_trunc = _lanewise(_trunc, "d")
_f64x2_nearest = _lanewise(_nearest, "d")
_f64x2_sqrt = _lanewise(lambda lane: sqrt(lane) if lane >= 0.0 else nan, "d")
_f64x2_eq = _comparing(operator.eq, "d")
_f64x2_ne = _comparing(operator.ne, "d")
_f64x2_lt = _comparing(operator.lt, "d")
_f64x2_le = _comparing(operator.le, "d")
_f64x2_gt = _comparing(operator.gt, "d")
_f64x2_ge = _comparing(operator.ge, "d")
_f64x2_pmin = _choosing(operator.gt, "d")
_f64x2_pmax = _choosing(operator.lt, "d")

_i32x4_trunc_sat_f32x4_s = _lanewise(operator.pos, "f", "i", saturates=True)
_i32x4_trunc_sat_f64x2_s_zero = _lanewise(operator.pos, "d", "i", saturates=True)
_f32x4_convert_i32x4_s = _lanewise(float, "i", "f")
_f64x2_convert_low_i32x4_s = _lanewise(float, "i", "d")
_i32x4_trunc_sat_f32x4_u = _lanewise(operator.pos, "f", "I", saturates=True)
_i32x4_trunc_sat_f64x2_u_zero = _lanewise(operator.pos, "d", "I", saturates=True)
_f32x4_convert_i32x4_u = _lanewise(float, "I", "f")
_f64x2_convert_low_i32x4_u = _lanewise(float, "I", "d")
_f32x4_demote_f64x2_zero = _lanewise(lambda lane: lane * 1.0, "d", "f")
_f64x2_promote_low_f32x4 = _lanewise(lambda lane: lane * 1.0, "f", "d")
_i8x16_popcnt = _lanewise(lambda lane: bin(lane).count("1"), "B")
_i16x8_q15mulr_sat_s = _lanewise(lambda left, right: left * right + 0x4000 >> 15, "h", saturates=True)
_i32x4_dot_i16x8_s = _pairwise(operator.mul, "h", "i")
_i16x8_dot_i8x16_i7x16_s = _pairwise(operator.mul, "b", "h", saturates=True)


def _i8x16_swizzle(vector: int, lanes: int) -> int:
    return int.from_bytes(lanes.to_bytes(16, "little").translate(vector.to_bytes(256, "little")), "little")


def _i8x16_shuffle(low: int, high: int, lanes: bytes) -> int:
    return int.from_bytes(lanes.translate((low | high << 128).to_bytes(256, "little")), "little")


def _i32x4_dot_i8x16_i7x16_add_s(left: int, right: int, addend: int) -> int:
    return int(_i32x4_add(_i32x4_extadd_pairwise_i16x8_s(_i16x8_dot_i8x16_i7x16_s(left, right)), addend))
