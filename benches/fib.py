"""Calls: the n-th Fibonacci number, by plain recursion."""


def run(n: int) -> int:
    return n if n < 2 else run(n - 1) + run(n - 2)
