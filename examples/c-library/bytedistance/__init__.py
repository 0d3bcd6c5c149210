"""The edit distance between two byte strings."""

from threading import Lock

from . import _wasm

_instance = _wasm.instantiate()
_lock = Lock()


def distance(a: bytes, b: bytes) -> int:
    with _lock, _instance.buffer(a) as a_address, _instance.buffer(b) as b_address:
        result = _instance.exports.edit_distance(a_address, len(a), b_address, len(b))
    if result < 0:
        raise MemoryError
    return result
