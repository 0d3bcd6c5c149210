"""C's primitive types and enums, as wasm32 has them."""

from __future__ import annotations

import math
import struct
from typing import TYPE_CHECKING

from ..numbers import _f32_round
from .ctype import _castable_number, _CScalarType, _CType
from .data import _CData, _CNumber

if TYPE_CHECKING:
    from typing import Any

_C_INTEGER_SIZES = {"char": 1, "short": 2, "int": 4, "long": 4, "long long": 8, "__int128": 16}
_C_FLOAT_SIZES = {"float": 4, "double": 8, "long double": 16}
_C_COMPLEX_PARTS = {"float _Complex": "float", "double _Complex": "double"}
_C_WIDE_BASES = {"wchar_t": "int", "char16_t": "unsigned short", "char32_t": "unsigned int"}

# The typedefs that cffi takes for types of their own, less their `_t` and any `u`.
_C_TYPEDEF_BASES = {
    **{f"int{kind}8": "signed char" for kind in ("", "_least", "_fast")},
    **{f"int{kind}32": "int" for kind in ("", "_least", "_fast")},
    **{f"int{kind}64": "long long" for kind in ("", "_least", "_fast")},
    **{f"int{kind}16": "short" for kind in ("", "_least", "_fast")},
    "intmax": "long long",
    **dict.fromkeys(("intptr", "ptrdiff", "ssize"), "long"),
    "size": "unsigned long",
}

# A `long double` is IEEE 754's binary128.
_C_QUAD_FRACTION = 112
_C_QUAD_BIAS = 16383


class _CIntegerType(_CScalarType):
    kind = "primitive"

    def __init__(self, name: str, base: str) -> None:
        super().__init__(name)
        self._base = base
        self._size = self._alignment = _C_INTEGER_SIZES.get(base.split("signed ")[-1], 1)
        self._is_signed = not base.startswith(("unsigned", "_Bool"))
        self._is_byte = self._size == 1
        self._word = {8: "i64", 16: None}.get(self._size, "i32")
        self._least = -(1 << 8 * self._size - 1) if self._is_signed else 0
        self._most = self._least + (1 << 8 * self._size) - 1

    def _is_like(self, other: _CType) -> bool:
        if isinstance(other, _CIntegerType) and self._size == other._size:
            return self._base == other._base or self._size == 1 or "enum" in (self.kind, other.kind)
        return super()._is_like(other)

    def _to_number(self, value: Any) -> Any:
        if type(value) is not int:
            is_float = isinstance(getattr(value, "_cffi_value", value), (float, complex))
            if is_float or not (hasattr(value, "__index__") or hasattr(value, "__int__")):
                raise self._refusal("an integer", value)
            value = int(value)
        if not self._least <= value <= self._most:
            raise OverflowError(f"integer {value} does not fit '{self.cname}'")
        return value

    def _cast(self, value: Any) -> _CData:
        return _CNumber(self, self._wrapped(int(_castable_number(value, self))))


class _CBoolType(_CIntegerType):
    def __init__(self) -> None:
        super().__init__("_Bool", "_Bool")
        self._most = 1

    def _from_number(self, number: Any) -> Any:
        if number > 1:
            raise ValueError(f"got a _Bool of value {number}, expected 0 or 1")
        return bool(number)

    def _cast(self, value: Any) -> _CData:
        return _CNumber(self, int(_castable_number(value, self) != 0))


class _CCharType(_CIntegerType):
    def _to_number(self, value: Any) -> Any:
        if isinstance(value, _CNumber):
            value = value._cffi_python()
        if not isinstance(value, bytes) or len(value) != 1:
            raise self._refusal("a bytes of length 1", value)
        return self._wrapped(value[0])

    def _from_number(self, number: Any) -> Any:
        return bytes((number & 255,))


class _CWideType(_CIntegerType):
    _is_wide = True

    def _to_number(self, value: Any) -> Any:
        if isinstance(value, _CNumber):
            value = value._cffi_python()
        if not isinstance(value, str) or len(value) != 1 or ord(value) > self._most:
            raise self._refusal("a string of one character that fits", value)
        return ord(value)

    def _from_number(self, number: Any) -> Any:
        return chr(number)


class _CEnumType(_CIntegerType):
    kind = "enum"

    def __init__(self, name: str, base: str, enumerators: tuple[tuple[str, int], ...]) -> None:
        super().__init__(name, base)
        self.relements = dict(enumerators)
        self.elements = {value: name for name, value in enumerators[::-1]}


class _CFloatType(_CScalarType):
    kind = "primitive"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._base = name
        self._size = self._alignment = _C_FLOAT_SIZES[name]
        self._word = {4: "f32", 8: "f64"}.get(self._size)

    def _to_number(self, value: Any) -> Any:
        if not (hasattr(value, "__float__") or hasattr(value, "__index__")):
            raise self._refusal("a number", value)
        return self._wrapped(float(value))

    def _wrapped(self, number: Any) -> Any:
        return _f32_round(number) if self._size == 4 else number

    def _to_word(self, number: Any) -> Any:
        return number

    def _pack(self, number: Any) -> bytes:
        if self._size == 16:
            return _quad_bits(number).to_bytes(16, "little")
        return struct.pack("<f" if self._size == 4 else "<d", number)

    def _unpack(self, data: bytes) -> Any:
        if self._size == 16:
            return _quad_value(int.from_bytes(data, "little"))
        return struct.unpack("<f" if self._size == 4 else "<d", data)[0]

    def _cast(self, value: Any) -> _CData:
        if isinstance(value, _CData) and not isinstance(value, _CNumber):
            return super()._cast(value)
        return _CNumber(self, self._wrapped(float(_castable_number(value, self))))


class _CComplexType(_CScalarType):
    kind = "primitive"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._part = _CFloatType(_C_COMPLEX_PARTS[name])
        self._base, self._size, self._alignment = name, 2 * self._part._size, self._part._size

    def _to_number(self, value: Any) -> Any:
        if isinstance(value, str):
            raise self._refusal("a number", value)
        number = complex(value)
        return complex(self._part._wrapped(number.real), self._part._wrapped(number.imag))

    def _pack(self, number: Any) -> bytes:
        return self._part._pack(number.real) + self._part._pack(number.imag)

    def _unpack(self, data: bytes) -> Any:
        return complex(
            self._part._unpack(data[: self._alignment]), self._part._unpack(data[self._alignment :])
        )

    def _cast(self, value: Any) -> _CData:
        return _CNumber(self, self._to_number(_castable_number(value, self)))


def _quad_bits(number: float) -> int:
    sign = (math.copysign(1, number) < 0) << 127
    if not math.isfinite(number):
        return sign | 2 * _C_QUAD_BIAS + 1 << _C_QUAD_FRACTION | math.isnan(number) << _C_QUAD_FRACTION - 1
    fraction, exponent = math.frexp(abs(number))
    digits = int(math.ldexp(fraction, _C_QUAD_FRACTION + 1))
    return sign | (digits and digits + (exponent + _C_QUAD_BIAS - 2 << _C_QUAD_FRACTION))


def _quad_value(bits: int) -> float:
    exponent, fraction = divmod(bits % (1 << 127), 1 << _C_QUAD_FRACTION)
    try:
        digits = fraction | bool(exponent) << _C_QUAD_FRACTION
        size = math.ldexp(digits, exponent - _C_QUAD_BIAS - _C_QUAD_FRACTION)
    except OverflowError:
        size = math.nan if exponent > 2 * _C_QUAD_BIAS and fraction else math.inf
    return -size if bits >> 127 else size


def _new_primitive(name: str) -> _CType | None:
    """The type that cffi knows by `name` without being told."""
    stem = name.removeprefix("u").removesuffix("_t") if name.startswith("uint") else name.removesuffix("_t")
    if name.endswith("_t") and stem in _C_TYPEDEF_BASES:
        base = _C_TYPEDEF_BASES[stem]
        return _CIntegerType(name, "unsigned " + base.removeprefix("signed ") if name[0] == "u" else base)
    if name in _C_WIDE_BASES:
        return _CWideType(name, _C_WIDE_BASES[name])
    if name == "char":
        return _CCharType(name, name)
    if name == "signed char" or name.removeprefix("unsigned ") in _C_INTEGER_SIZES:
        return _CIntegerType(name, name)
    if name in _C_FLOAT_SIZES:
        return _CFloatType(name)
    if name in _C_COMPLEX_PARTS:
        return _CComplexType(name)
    return _CBoolType() if name == "_Bool" else _CType(name) if name == "void" else None
