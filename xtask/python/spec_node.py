"""Runs a script's modules on node, which has the legacy encoding of exceptions. Values must be scalars."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

from spec_runner import Thrown, Trapped, Unlinkable

ERRORS = {"trap": Trapped, "link": Unlinkable, "throw": Thrown}


class NodeRunner:
    """Exports are numbers that `spec_node.js` hands out."""

    def __init__(self) -> None:
        command = ["node", "--experimental-wasm-type-reflection", str(Path(__file__).with_suffix(".js"))]
        self.node = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, *request: object) -> Any:
        assert self.node.stdin and self.node.stdout
        print(json.dumps(request), file=self.node.stdin, flush=True)
        outcome, answer = json.loads(self.node.stdout.readline())
        if outcome in ERRORS:
            raise ERRORS[outcome](answer)
        return answer

    def instantiate(self, path: str, imports: dict[str, dict[str, Any]]) -> dict[str, Any]:
        return dict(self.ask("instantiate", path, imports))

    def call(self, function: Any, arguments: list[Any]) -> list[Any]:
        results = self.ask("call", function, [repr(argument) for argument in arguments])
        return [float(text) if kind.startswith("f") else int(text) for kind, text in results]

    def read_global(self, variable: Any) -> Any:
        raise NotImplementedError("this runner reads no globals")

    def is_reference(self, value: Any, kind: str) -> bool:
        return False
