"""Word memory: the fullest of 256 buckets, after n pseudo-random draws."""


def run(n: int) -> int:
    buckets = [0] * 256
    state = most = 0
    for _ in range(n):
        state = (state * 69069 + 1) & 0xFFFFFFFF
        at = state >> 24
        buckets[at] += 1
        if buckets[at] > most:
            most = buckets[at]
    return most
