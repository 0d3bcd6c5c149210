"""The file tests of CIL's own passes keep what their program prints."""

import re
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "crates/ungoto/tests/ir/passes/cil"


@pytest.fixture(scope="module")
def expected(mono, tmp_path_factory):
    return mono.run(mono.build(FOLDER / "fixture/Methods.cs", tmp_path_factory.mktemp("methods")))


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.uir")), ids=lambda path: path.stem)
def test_a_file_test_keeps_behaviour(mono, ungoto, expected, tmp_path, path):
    function = path.read_text().split("; expect\n")[0]
    module = (FOLDER / "fixture/image.uir").read_text() + function
    passes = re.match(r"; passes: (.*)", function)[1]
    out = tmp_path / "Methods.exe"
    ungoto("compile", "-", "-o", out, "--verify-each", "--passes", passes, stdin=module.encode())
    assert mono.run(out) == expected
