"""The Python half of the fuzz target `action_engines`. It answers each line of JSON with one."""

import json
import os
import random
import sys
import tempfile
import traceback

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
        return status, *(os.pread(file.fileno(), 1 << 24, 0) for file in (out, err))


def answer(request):
    if "choices" in request:
        return Generator(Choices(0).steer(request["choices"])).program()
    interpreted, compiled = request["programs"]
    expected, actual = outcome(interpreted, []), outcome(compiled, ["--gc-stress"] * request["stress"])
    agree = expected == actual and expected[0] in (0, 134)
    return "passed" if agree else {"failed": f"expected {expected}, got {actual}"}


if __name__ == "__main__":
    with open(os.dup(0)) as requests:
        for line in requests:
            print(json.dumps(answer(json.loads(line))), flush=True)
