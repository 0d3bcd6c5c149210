"""All that decides what an input compiles to."""

from __future__ import annotations

from typing import NamedTuple


class Settings(NamedTuple):
    opt: str
    fuel: bool
    resumable: bool
    keep_names: bool = False
    closed_world: bool = False
    embed_wasm: bool = False
    cffi: bool = False
