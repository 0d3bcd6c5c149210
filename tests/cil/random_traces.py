"""Random methods for `symbols/Traces.cs`, with a statement on each line, whose values flow between lines."""

import random


def expression(rng, names, depth=2):
    def inner():
        return expression(rng, names, depth - 1)

    if depth == 0:
        return rng.choice(names[-3:])
    return rng.choice(
        [
            lambda: f"Step({inner()})",
            lambda: f"Step({inner()})",
            lambda: f"({inner()} + {inner()})",
            lambda: f"({inner()} | 0)",
            lambda: "Next().Value",
            lambda: f"({rng.choice(names)} % 2 == 0 ? {inner()} : {inner()})",
            lambda: names[-1],
        ]
    )()


def statements(rng, names, depth):
    names = list(names)
    for _ in range(rng.randint(2, 5)):
        value = expression(rng, names)
        name = f"v{len(names)}_{depth}"
        kind = rng.randrange(9 if depth else 6)
        if kind < 3:
            yield f"int {name} = {value};"
            names.append(name)
        elif kind == 3:
            yield f"n = {value};"
        elif kind == 4:
            yield f"Step({value});"
        elif kind == 5:
            yield "if (Fails()) throw new InvalidOperationException();"
        else:
            head, *rest = [
                (f"if ({value} % 2 == 0) {{", "} else {"),
                (f"for (int i{depth} = 0; i{depth} < 2; i{depth}++) {{",),
                ("try {", "} catch (FormatException) {"),
            ][kind - 6]
            for line in (head, *rest):
                yield line
                # A loop in a handler would have .NET skip its first tier.
                yield from statements(rng, names, 0 if "catch" in line else depth - 1)
            yield "}"
    yield f"n += {expression(rng, names)};"


def cases(seed, count):
    rng = random.Random(seed)
    lines = ["using System;", "using static Steps;", "static partial class Cases {"]
    for index in range(count):
        lines += [f"public static int Random{index}(int n) {{", *statements(rng, ["n"], 2), "return n; }"]
    return "\n".join([*lines, "}"])
