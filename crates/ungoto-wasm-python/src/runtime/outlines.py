"""Cuts the source of a huge function into pieces, by its indentation. `cold.py` runs them.

The function has one statement on each line, and no `try`. A place in it is the offset at which a line starts.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable

# A shorter arm takes less time to compile than to leave out.
_LEAST_ARM_CHARACTERS = 400
_LOOP_HEADS = ("while ", "for ")
# What a piece leaves in its own variable. After a `break` that is 0.
_FELL_THROUGH = 1
_CONTINUED = 2


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _line_at(source: str, place: int) -> str:
    return source[place : source.index("\n", place)]


def _global_line(source: str) -> str:
    second = _line_at(source, source.index("\n") + 1).lstrip()
    return second if second.startswith("global ") else ""


def _end_of_block(source: str, start: int) -> int:
    """The place of the first line that is indented less than the one at `start`."""
    import re

    found = re.compile(f"\n(?!{' ' * _indent_of(_line_at(source, start))})").search(source, start)
    return len(source) if found is None else found.start() + 1


def _piece(source: str, start: int) -> str:
    """The block at `start`, for `exec`, with a call of `ARM` for each long arm and of `TURN` in each loop.

    A loop of one turn stands around it, and notes how a `break` or a `continue` has left the block.
    """
    end = _end_of_block(source, start)
    lines = [_global_line(source), f"for _{start} in (0,):"]
    place = start
    while place < end:
        line = _line_at(source, place)
        statement = line.lstrip(" ")
        margin = line[: len(line) - len(statement)]
        place += len(line) + 1

        if statement == "return" or statement.startswith("return "):
            line = f"{margin}raise RETURN(({statement[7:] or None}))"
        elif statement.startswith("global "):
            continue
        lines.append(line)
        if line.endswith(":"):
            inner = " " * _indent_of(_line_at(source, place))
            if statement.startswith(_LOOP_HEADS):
                lines.append(f"{inner}TURN({place})")
            elif (arm_end := _end_of_block(source, place)) - place >= _LEAST_ARM_CHARACTERS:
                lines += [inner + each for each in _arm_call(source, place, arm_end)]
                place = arm_end

    margin = " " * _indent_of(_line_at(source, start))
    lines += f"{margin}_{start} = {_FELL_THROUGH}", f"{margin}break", f"else: _{start} = {_CONTINUED}\n"
    return "\n".join(lines)


def _arm_call(source: str, start: int, end: int) -> list[str]:
    lines = [f"if not ARM({start}): break" if source.find("break\n", start, end) >= 0 else f"ARM({start})"]
    if source.find("continue\n", start, end) >= 0:
        lines.append(f"if _{start} == {_CONTINUED}: continue")
    return lines


def _continuation(source: str, start: int, variables: Iterable[str]) -> str:
    """A function of `variables` that does all that is left to do from `start`, where a loop's body begins."""
    lines = source.splitlines()
    indents = [*map(_indent_of, lines), -1]

    def end_of(head: int) -> int:
        return next(line for line in range(head + 1, len(indents)) if indents[line] <= indents[head])

    def moved_left(first: int, end: int) -> list[str]:
        return [line[indents[first] :] for line in lines[first:end]]

    def moved_right(block: list[str]) -> list[str]:
        return [" " + line for line in block]

    # The lines that open the blocks around `start`, from the innermost to the `def`.
    heads = [source.count("\n", 0, start) - 1]
    for line in range(heads[0], -1, -1):
        if indents[line] < indents[heads[-1]]:
            heads.append(line)

    rest = moved_left(heads[0] + 1, end_of(heads[0]))
    for head, outer in zip(heads, heads[1:]):  # noqa: RUF007
        end = end_of(head)
        if lines[head].lstrip().startswith(_LOOP_HEADS):
            # Unless the rest of this turn breaks, the loop goes on as usual.
            rest = ["for _ in (0,):", *moved_right(rest), "else:", *moved_right(moved_left(head, end))]
        while indents[end] == indents[head] and lines[end].lstrip().startswith(("elif ", "else:")):
            end = end_of(end)
        rest += moved_left(end, end_of(outer))

    name = source[: source.index("(")]
    return "\n".join([f"{name}({', '.join(variables)}):", *moved_right([_global_line(source), *rest]), ""])
