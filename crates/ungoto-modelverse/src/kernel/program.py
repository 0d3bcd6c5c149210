"""A whole program, and its command line."""

from __future__ import annotations

import argparse
import contextlib
import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Any

from .calls import call_value, engine
from .console import write_log
from .elements import Element, Opaque
from .errors import EndOfInput
from .handler import DEPTH_BUDGET, Requests
from .heap import heap
from .requested import requested_load_global
from .signals import Interrupted, signals
from .state import StateError
from .state_file import state_file
from .stats import stats
from .tasks import Task, scheduler

INITIALIZER = "<globals>"
# What a shell adds to the number of the signal that ended a command.
SIGNAL_STATUS = 128
# Code above `-O0` takes one nop in this many.
NOP_PERIOD = 1_000
# Compiling a small function takes as long as interpreting it about this often.
JIT_THRESHOLD = 20


class Pace:
    """Counts down to the next nop, in the prologues of compiled functions."""

    def __init__(self) -> None:
        self.period = self.left = NOP_PERIOD


pace = Pace()


def by_name(functions: Sequence[Opaque]) -> dict[str, Element]:
    return {function.name: function for function in functions}


class Program:
    """What the compiler hands to the kernel.

    `functions` are those that exist as values. If `binds_functions`, interpreted code may look them up
    by name. `initializer` and `main` are in the kernel's convention; without them, the functions of
    those names are called. `slots` are the Python globals in `namespace` that each task has its own of.
    """

    def __init__(
        self,
        functions: dict[str, Element],
        *,
        binds_functions: bool = False,
        initializer: Callable[..., Any] | None = None,
        main: Callable[..., Any] | None = None,
        slots: tuple[str, ...] = (),
        namespace: dict[str, Any] | None = None,
        roots_its_values: bool = True,
        trace: bool = False,
        jit: Any = None,
    ) -> None:
        self.jit = jit
        self.functions = functions
        self.binds_functions = binds_functions
        self.initializer = initializer
        self.main = main
        heap.pinned += functions.values()
        if not roots_its_values:
            heap.leave_to_python()
        scheduler.slot_names = slots
        scheduler.namespace = namespace or {}
        scheduler.is_tracing = trace
        scheduler.prepare = self.prepare

    def prepare(self, task_root: Element) -> Requests[None]:
        """The start of every task."""
        yield [("TRY", [])]
        yield [("CATCH", [EndOfInput, lambda _: None])]
        [names] = yield [("CN", [])]
        yield [("CD", [task_root, "globals", names])]
        for name, function in self.functions.items():
            if self.binds_functions and name.isidentifier():
                [cell] = yield [("CN", [])]
                yield [("CD", [names, name, cell]), ("CD", [cell, "value", function])]
                if type(function) is Opaque and "mutable" not in function.entries:
                    yield [("CD", [cell, "fixed", function])]
        if self.initializer is None:
            yield from call_value(self.functions[INITIALIZER], (), task_root)
        else:
            yield [("CALL_ARGS", [self.initializer, (task_root,)])]

    def first_task(self, task_root: Element) -> Requests[None]:
        yield from self.prepare(task_root)
        if self.main is None:
            yield from call_value((yield from requested_load_global(task_root, "main")), (), task_root)
        else:
            yield [("CALL_ARGS", [self.main, (task_root,)])]

    def run(self, arguments: Sequence[str]) -> int:
        """Runs the program as this process, and gives the exit status."""
        options = parse_options(arguments)
        sys.setrecursionlimit(max(sys.getrecursionlimit(), DEPTH_BUDGET + 2_000))
        if hasattr(gc, "freeze"):
            gc.freeze()
            gc.set_threshold(50_000)
        if self.jit is not None and options.jit_after > 0:
            self.jit.threshold = options.jit_after
            engine.tiers = self.jit
        if options.gc_stress:
            heap.stress()
            pace.period = pace.left = 1
        try:
            status = self.run_tasks() if options.state is None else self.run_with_state(options.state)
        except StateError as error:
            write_log(f"error: the state file {options.state!r} was left as it is, because {error}")
            return 1
        except OSError as error:
            discard_output()
            write_log(f"error: the output cannot be written: {error.strerror}")
            return 1
        except KeyboardInterrupt:
            report_interruption()
            return SIGNAL_STATUS + signal.SIGINT
        if options.stats:
            sys.stderr.write(stats.report())
        return status

    def run_tasks(self) -> int:
        scheduler.tasks.append(Task(self.first_task, ()))
        return scheduler.run()

    def run_with_state(self, path: str) -> int:
        """Saves however the tasks end, unless the kernel itself fails: the store may then not be whole."""
        status = 0
        output_error = None
        try:
            state_file.open(path, self.functions)
            signals.catch()
            try:
                status = self.run_tasks()
            except Interrupted:
                pass
            except OSError as error:
                output_error = error
            finally:
                signals.hold()
            state_file.save()
        finally:
            state_file.close()
            received = signals.release()

        # The signal now does what it would have done at once.
        if received == signal.SIGINT:
            raise KeyboardInterrupt
        if received:
            report_interruption()
            signal.raise_signal(received)
        if output_error is not None:
            raise output_error
        return status


def discard_output() -> None:
    """For when it can't be written: Python flushes once more as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def report_interruption() -> None:
    """The same signal may have ended the reader of either stream."""
    try:
        sys.stdout.flush()
    except OSError:
        discard_output()
    with contextlib.suppress(OSError):
        write_log("error: interrupted")


def parse_options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="A Modelverse program. It reads and writes one JSON value a line."
    )
    parser.add_argument("--state", metavar="FILE", help="load the shared root from FILE, and save it there")
    parser.add_argument("--stats", action="store_true", help="write counts and times to standard error")
    parser.add_argument("--gc-stress", action="store_true", help="collect garbage as often as is bearable")
    parser.add_argument(
        "--jit-after",
        metavar="N",
        type=int,
        default=JIT_THRESHOLD,
        help="with the ungoto package, compile a function after N calls or turns of a loop; 0 is never",
    )
    return parser.parse_args(arguments)


def allow_long_integers() -> None:
    """Integers are unbounded, so their text is too."""
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
