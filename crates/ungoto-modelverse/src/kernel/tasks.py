"""Tasks, which take turns at nops."""

from __future__ import annotations

import collections
import time
from collections.abc import Callable
from typing import Any

from .console import console, write_log
from .elements import Element, Scalar
from .errors import ActionError, ExitRequested, describe_error
from .handler import Handler, Requests
from .heap import heap
from .stats import stats
from .store import delete, new_edge, new_node, write_entry

ERROR_STATUS = 134


class Task:
    def __init__(self, body: Callable[[Element], Requests[Any]], operands: tuple[Element, ...]) -> None:
        self.root = new_node()
        self.tie = new_edge(heap.root, self.root)
        for index, operand in enumerate(operands):
            write_entry(self.root, index, operand)
        self.handler = Handler(body(self.root))
        # The task's globals while it is not running, if compiled code keeps them in Python's.
        self.slots: dict[str, Any] = {}


class Scheduler:
    def __init__(self) -> None:
        # The running task is first.
        self.tasks: collections.deque[Task] = collections.deque()
        self.is_tracing = False
        self.has_failed = False
        self.namespace: dict[str, Any] = {}
        self.slot_names: tuple[str, ...] = ()
        # Binds the functions and runs the initializers of a new task.
        self.prepare: Any = None

    def run(self) -> int:
        """Runs until no task is left, and gives the exit status."""
        status = 0
        start = time.process_time()
        try:
            while self.tasks:
                self.take_turn(self.tasks[0])
        except ExitRequested as request:
            status = request.status & 0xFF
        stats.task_seconds = time.process_time() - start
        console.flush()
        return status or (ERROR_STATUS if self.has_failed else 0)

    def take_turn(self, task: Task) -> None:
        tasks, run = self.tasks, task.handler.run
        self.namespace.update(task.slots)
        try:
            while not run():
                stats.nops += 1
                if len(heap.elements) >= heap.limit:
                    heap.collect()
                if console.unflushed_since is not None:
                    console.flush_if_stale()
                if len(tasks) > 1:
                    task.slots = self.take_slots()
                    tasks.rotate(-1)
                    return
        except ActionError as error:
            self.has_failed = True
            write_log(describe_error(error))
        self.take_slots()
        tasks.popleft()
        delete(task.tie)

    def take_slots(self) -> dict[str, Any]:
        return {name: self.namespace.pop(name) for name in self.slot_names if name in self.namespace}


scheduler = Scheduler()


def running_task_root() -> Element:
    return scheduler.tasks[0].root


def wait_for_input() -> Requests[Scalar]:
    """Lets the other tasks run until there is a line."""
    while not console.is_ready():
        if console.waiting_tasks + 1 >= len(scheduler.tasks):
            console.wait()
        else:
            console.poll()
            console.waiting_tasks += 1
            yield None
            console.waiting_tasks -= 1
    return console.take()


def exit_process(status: int) -> None:
    raise ExitRequested(status)
