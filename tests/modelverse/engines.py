"""The ways to run action code, which must all agree."""

import pytest

ENGINES = {
    "graph": ["--engine", "graph"],
    "baseline": ["--baseline", "--verify-each"],
    **{f"O{level}": [f"-O{level}", "--verify-each"] for level in "0123s"},
}
# The other levels differ from -O2 only in their generic passes.
MAIN_ENGINES = ["graph", "baseline", "O0", "O1", "O2"]

on_main_engines = pytest.mark.parametrize("engine", MAIN_ENGINES)


def write_program(folder, source, name="program.alc"):
    """The `include` goes last, so that line numbers are those of `source`."""
    path = folder / name
    path.write_text(source + '\ninclude "primitives.alh"\n', encoding="utf-8")
    return path


def without_calls(errors):
    """Drops the calls below each error, of which each level keeps its own."""
    return [line for line in errors.splitlines() if not line.startswith("  called from ")]


def run_program(ungoto, path, engine, *flags, **options):
    """Gives the lines of standard output and of standard error, without an error's calls."""
    ended = ungoto("run", path.name, *ENGINES[engine], *flags, cwd=path.parent, **options)
    return ended.stdout.decode().splitlines(), without_calls(ended.stderr.decode())


def statistics(lines):
    return {name: float(value) for name, value in (line.split(": ") for line in lines)}
