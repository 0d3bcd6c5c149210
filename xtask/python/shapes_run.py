"""Prints what a generated module's `run` gives for each argument."""

import sys
from pathlib import Path

import generated

if __name__ == "__main__":
    print(*map(generated.load(Path(sys.argv[1])).instantiate().exports.run, map(int, sys.argv[2:])))
