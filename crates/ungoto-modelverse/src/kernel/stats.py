"""What `--stats` reports."""

from __future__ import annotations


class Stats:
    """Counts for the whole process."""

    def __init__(self) -> None:
        self.requests = 0
        self.batches = 0
        self.direct_accesses = 0
        self.nops = 0
        self.collections = 0
        self.compilations = 0
        self.invalidations = 0
        self.resumptions = 0
        self.task_seconds = 0.0

    def report(self) -> str:
        """One `name: value` line for each count."""
        counts: tuple[str, ...] = ("requests", "batches", "direct_accesses", "nops", "collections")
        counts += ("compilations", "invalidations", "resumptions") * (self.compilations > 0)
        lines = [f"{name}: {getattr(self, name)}\n" for name in counts]
        return "".join(lines) + f"task_seconds: {self.task_seconds:.6f}\n"


stats = Stats()
