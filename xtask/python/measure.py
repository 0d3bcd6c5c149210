"""Runs a command, and prints its CPU seconds, its wall seconds and its `ru_maxrss`."""

import os
import sys
import time


def cpu_seconds() -> float:
    """Those of all child processes that have ended."""
    times = os.times()
    return times.children_user + times.children_system


if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
    print(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss)
    sys.exit(os.waitstatus_to_exitcode(status))
