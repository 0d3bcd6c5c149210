"""The edit distance between two byte strings."""

from . import _wasm

_instance = _wasm.instantiate()


def distance(a: bytes, b: bytes) -> int:
    with _instance.buffer(a) as a_address, _instance.buffer(b) as b_address:
        result = _instance.exports.edit_distance(a_address, len(a), b_address, len(b))
    if result < 0:
        raise MemoryError
    return result
