"""The `ungoto` command."""

from __future__ import annotations

import signal
import sys

from . import _native


def main() -> int:
    # Python's own handler would not run until the compiler had finished.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(sys.argv, _native.__file__)


if __name__ == "__main__":
    sys.exit(main())
