"""Does many turns of a simple loop at once. Each function returns how many, which may always be none.

Those turns touch only bytes that exist. The first 256 bytes are left to the loop, since a static offset
could have reached them only by wrapping, which it doesn't.
"""

from __future__ import annotations


def _skip_copying(data: bytearray, to: int, start: int, turns: int, stride: int) -> int:
    count, distance = turns * stride, to - start
    if (
        to < 256
        or start < 256
        or to + count > len(data)
        or start + count > len(data)
        or -stride < distance < stride
    ):
        return 0
    if 0 < distance < count:
        # The loop reads what it has written, so the first bytes repeat.
        data[to : to + count] = (bytes(data[start:to]) * (count // distance + 1))[:count]
    else:
        data[to : to + count] = data[start : start + count]
    return turns


def _skip_filling(data: bytearray, to: int, value: int, width: int, turns: int, stride: int) -> int:
    count = turns * stride
    if to < 256 or to + count > len(data):
        return 0
    data[to : to + count] = value.to_bytes(8, "little")[:width] * (count // width)
    return turns


def _skip_comparing(data: bytearray, left: int, right: int, turns: int) -> int:
    done, size = 0, 32
    limit = min(turns, len(data) - left, len(data) - right) if left >= 256 and right >= 256 else 0
    while done < limit:
        end = min(done + size, limit)
        ours, theirs = data[left + done : left + end], data[right + done : right + end]
        if ours != theirs:
            return end - ((int.from_bytes(ours, "big") ^ int.from_bytes(theirs, "big")).bit_length() + 7) // 8
        done, size = end, min(4 * size, 4096)
    return done


def _skip_searching(data: bytearray | memoryview, start: int, byte: int, turns: int) -> int:
    # A memory that is wasmtime's can't search.
    if start < 256 or byte > 255 or isinstance(data, memoryview):
        return 0
    found = data.find(byte, start, start + turns)
    return found - start if found >= 0 else max(0, min(turns, len(data) - start))
