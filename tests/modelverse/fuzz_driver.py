"""The Python half of the fuzz target `action_engines`. It answers each line of JSON with one."""

import json
import os
import random
import re
import sys
import tempfile
import traceback
import types

from editing_programs import EditingGenerator
from random_programs import INPUT, Generator


class Choices(random.Random):
    """Takes a byte of the fuzzer's for each choice, so that a small mutation makes a similar program."""

    def steer(self, data):
        self.data = iter(data)
        return self

    def random(self):
        byte = next(self.data, None)
        return super().random() if byte is None else byte / 256

    def getrandbits(self, count):
        return int(self.random() * (1 << count))


def outcome(program, arguments):
    """The status and both outputs. The kernel owns its process, so it gets a new one."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(INPUT)
        given.seek(0)
        if (child := os.fork()) == 0:
            status = 1
            try:
                for descriptor, file in enumerate((given, out, err)):
                    os.dup2(file.fileno(), descriptor)
                names = {"__name__": "program"}
                exec(program, names)
                status = names["main"](arguments)
            except BaseException:
                traceback.print_exc()
            sys.stderr.flush()
            os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        output, errors = (os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0) for file in (out, err))
        # Each level keeps its own of the calls below an error.
        return status, output, re.sub(rb"(?m)^  called from .*\n", b"", errors)


def lend_compiler(kernel, requests):
    """Stands in for the Python package, so that the fuzzer sees what run-time compiling covers."""
    replies = os.dup(1)

    def compile_action_function(graph, is_traced):
        with open(replies, "w", closefd=False) as file:
            print(json.dumps({"graph": graph, "is_traced": is_traced}), file=file)
        return json.loads(requests.readline())

    sys.modules["ungoto._native"] = types.SimpleNamespace(
        KERNEL=kernel, compile_action_function=compile_action_function
    )


def answer(request, requests):
    if "kernel" in request:
        return lend_compiler(request["kernel"], requests)
    if "choices" in request:
        generator = EditingGenerator if request["edits"] else Generator
        return generator(Choices(0).steer(request["choices"])).program()
    interpreted, compiled = request["programs"]
    expected = outcome(interpreted, [])
    actual = outcome(compiled, ["--jit-after=1"] + ["--gc-stress"] * request["stress"])
    agree = expected == actual and expected[0] in (0, 134)
    return "passed" if agree else {"failed": f"expected {expected}, got {actual}"}


if __name__ == "__main__":
    with open(os.dup(0)) as requests:
        for line in requests:
            print(json.dumps(answer(json.loads(line), requests)), flush=True)
