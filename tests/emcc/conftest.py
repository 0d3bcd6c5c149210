import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def emcc(tmp_path_factory):
    """Builds a file with the Emscripten of `EMSCRIPTEN_BIN` or `PATH`, and gives the `.js`."""
    path = os.pathsep.join([os.environ.get("EMSCRIPTEN_BIN", ""), os.environ["PATH"]])
    if not shutil.which("emcc", path=path):
        pytest.skip("there is no emcc")

    @functools.cache
    def build(source, *flags, **variables):
        script = tmp_path_factory.mktemp("emcc") / "program.js"
        command = ["em++" if str(source).endswith(".cpp") else "emcc", Path(__file__).parent / source, *flags]
        env = os.environ | {"PATH": path, **variables}
        ended = subprocess.run([*command, "-o", script], env=env, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        script.with_suffix(".log").write_text(ended.stderr)
        return script

    return build
