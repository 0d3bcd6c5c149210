"""The module's types, and reading C's names for them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .calls import _CPlainFunction
from .ctype import _CType
from .heap import _CError
from .numbers import _CEnumType, _new_primitive
from .records import _CRecordType

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, NoReturn

_C_QUALIFIERS = frozenset(
    ("const", "volatile", "restrict", "__restrict", "__restrict__", "__cdecl", "__stdcall")
)
_C_SPECIFIERS = frozenset(
    ("signed", "unsigned", "char", "short", "int", "long", "float", "double", "_Complex", "__int128")
)
_C_LONGEST_NAME = 400
_C_MOST_PARSED = 4096


class _CTypes:
    """`rows` describes each type by the places of others, as the compiler's `cffi/script.rs` writes it."""

    def __init__(self, rows: Sequence[Any], named: dict[str, int], constants: dict[str, int]) -> None:
        self.rows = rows
        self.named = named
        self.constants = constants
        self.made: dict[int | str, Any] = {}
        self.parsed: dict[str, _CType] = {}

    def primitive(self, name: str) -> Any:
        return self.made.get(name) or self.made.setdefault(name, _new_primitive(name))

    def at(self, place: int) -> Any:
        return self.made.get(place) or self.made.setdefault(place, self._make(*self.rows[place]))

    def _make(self, kind: str, *parts: Any) -> Any:
        if kind == "primitive":
            return self.primitive(parts[0])
        if kind == "typedef":
            own, meant = self.primitive(parts[0]), self.at(parts[1])
            return own if own is not None and (own._size, own.kind) == (meant._size, meant.kind) else meant
        if kind == "pointer":
            return self.at(parts[0])._pointer()
        if kind == "array":
            return self.at(parts[0])._array(parts[1])
        if kind == "function":
            return _CPlainFunction(self.at(parts[0]), tuple(map(_decayed, map(self.at, parts[1]))), parts[2])
        if kind == "enum":
            return _CEnumType(*parts)
        name, size, alignment, members = parts
        return _CRecordType(kind, name, size, alignment, members, self.at)

    def find(self, name: Any) -> Any:
        """The type that a string names. A type stands for itself."""
        if isinstance(name, _CType):
            return name
        if not isinstance(name, str):
            raise TypeError(f"expected a string or a ctype object, not {type(name).__name__}")
        found = self.parsed.get(name)
        if found is None:
            if len(self.parsed) > _C_MOST_PARSED:
                self.parsed.clear()
            found = self.parsed[name] = _CTypeReader(self, name).whole()
        return found


def _decayed(type: Any) -> Any:
    """What a parameter that is declared so really is."""
    return type.item._pointer() if type.kind == "array" else getattr(type, "pointer", type)


class _CTypeReader:
    def __init__(self, types: _CTypes, text: str) -> None:
        self.types = types
        self.text = text
        for mark in "*", "(", ")", "[", "]", ",", "...":
            text = text.replace(mark, f" {mark} ")
        # The next one is last.
        self.words = [word for word in text.split() if word not in _C_QUALIFIERS][::-1]
        if len(self.words) > _C_LONGEST_NAME:
            self.fail("it is too long")

    def fail(self, cause: str) -> NoReturn:
        raise _CError(f"cannot read the C type {self.text!r}: {cause}")

    def peek(self, ahead: int = 0) -> str:
        return self.words[-1 - ahead] if ahead < len(self.words) else ""

    def skip(self, word: str) -> bool:
        is_next = self.peek() == word
        if is_next:
            self.words.pop()
        return is_next

    def expect(self, word: str) -> None:
        if not self.skip(word):
            self.fail(f"`{word}` is missing")

    def whole(self) -> Any:
        type = self.declaration()
        if self.words:
            self.fail(f"`{self.peek()}` is unexpected")
        return type

    def declaration(self) -> Any:
        type = self.base()
        for derive in self.declarator():
            type = derive(type)
        return type

    def base(self) -> Any:
        words = []
        while self.peek() in _C_SPECIFIERS:
            words.append(self.words.pop())
        if words:
            return self.types.primitive(_primitive_name(words)) or self.fail("there is no such number")

        name = self.words.pop() if self.words else ""
        if name in ("struct", "union", "enum") and self.words:
            name += " " + self.words.pop()
        if name in self.types.named:
            return self.types.at(self.types.named[name])
        return self.types.primitive("_Bool" if name == "bool" else name) or self.fail(
            f"the module's DWARF has no {name!r}. If no C code uses it, "
            "compile with -fno-eliminate-unused-debug-types"
        )

    def declarator(self) -> list[Callable[[Any], Any]]:
        """The steps from the base to the type, in their order."""
        steps: list[Callable[[Any], Any]] = []
        while self.skip("*"):
            steps.append(lambda type: type._pointer())
        inner = []
        if self.peek() == "(" and self.peek(1) in ("*", "(", "["):
            self.expect("(")
            inner = self.declarator()
            self.expect(")")
        elif self.peek().isidentifier():
            self.words.pop()

        suffixes = []
        while self.peek() in ("[", "("):
            suffixes.append(self.array() if self.words.pop() == "[" else self.parameters())
        return steps + suffixes[::-1] + inner

    def array(self) -> Callable[[Any], Any]:
        length = None
        if not self.skip("]"):
            word = self.words.pop() if self.words else ""
            digits = word.rstrip("uUlL")
            try:
                is_octal = digits.startswith("0") and digits.isdigit()
                length = (
                    self.types.constants[word] if word.isidentifier() else int(digits, 8 if is_octal else 0)
                )
            except (KeyError, ValueError):
                self.fail(f"{word!r} is not a length")
            if length < 0:
                self.fail("an array can't have a negative length")
            self.expect("]")
        return lambda item: item._array(length)

    def parameters(self) -> Callable[[Any], Any]:
        args, ellipsis = [], False
        if self.peek() == "void" and self.peek(1) == ")":
            self.words.pop()
        while not ellipsis and self.peek() != ")":
            ellipsis = self.skip("...")
            if not ellipsis:
                args.append(_decayed(self.declaration()))
                if not self.skip(","):
                    break
        self.expect(")")
        return lambda result: _CPlainFunction(result, tuple(args), ellipsis)


def _primitive_name(words: list[str]) -> str:
    """C allows its keywords in any order, and some may be left out."""
    sign = "unsigned " if "unsigned" in words else "signed " if "signed" in words and "char" in words else ""
    rest = [word for word in words if word not in ("signed", "unsigned")]
    if "int" in rest and ("short" in rest or "long" in rest):
        rest.remove("int")
    rest.sort(key=lambda word: (word == "_Complex", word != "long"))
    return sign + (" ".join(rest) or "int")
