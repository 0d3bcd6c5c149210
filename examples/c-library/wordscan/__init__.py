"""Finds the words of a text."""

from typing import Any

from ._words import ffi, lib


@ffi.callback("visitor")
def _collect(word: Any, context: Any) -> None:
    text = ffi.unpack(word.start, word.length).decode()
    ffi.from_handle(context).append((word.line, text))


def words(text: str) -> list[tuple[int, str]]:
    found: list[tuple[int, str]] = []
    lib.scan_words(text.encode(), _collect, ffi.new_handle(found))
    return found
