"""The compilers and runtimes that serve as oracles."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.cs"))


def output(*command, **variables):
    # .NET then needs no ICU.
    env = os.environ | {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"} | variables
    ended = subprocess.run(command, capture_output=True, text=True, timeout=300, env=env)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def sizes(stats):
    """The bytes of IL before and after."""
    return [int(number) for number in re.findall(r"\d+", stats["IL bytes"])[:2]]


class Mono:
    def __init__(self):
        prefix = Path(shutil.which("mono")).resolve().parents[1]
        self.libraries = prefix / "lib/mono/4.5"

    def build(self, source, folder, *flags, compiler=("mcs",)):
        path = folder / f"{source.stem}.exe"
        output(*compiler, "-unsafe", "-warn:0", *flags, f"-out:{path}", source)
        return path

    def run(self, path):
        return output("mono", path)

    def interpret(self, path):
        return output("mono", "--interpreter", path)

    def unverifiable(self, path):
        """The methods that `peverify` does not accept."""
        text = subprocess.run(["peverify", path], capture_output=True, text=True, errors="replace").stdout
        return set(re.findall(r"^In method: (.*)\n(?:Not Verifiable|Error)", text, re.MULTILINE))

    def code_sizes(self, path):
        """The bytes of IL in each method, by Mono's own disassembler."""
        found = re.findall(
            r"// Code size (\d+) .*?// end of method (\S+)", output("monodis", path), re.DOTALL
        )
        return [(name, int(size)) for size, name in found]

    def listing(self, path, method):
        """The opcodes of a method."""
        before = output("monodis", path).split(f"// end of method {method}\n")[0]
        return re.findall(r"IL_\w+: +([\w.]+)", before.rsplit(".method", 1)[1])


class Dotnet:
    def __init__(self, root):
        self.host = root / "dotnet"
        self.compiler = max(root.glob("sdk/*/Roslyn/bincore/csc.dll"))
        self.references = max(root.glob("packs/Microsoft.NETCore.App.Ref/*/ref/net*"))

    def compiler_for(self, mono):
        """The command with which this SDK's compiler builds for Mono."""
        references = [f"-r:{mono.libraries}/{name}.dll" for name in ("mscorlib", "System", "System.Core")]
        return (self.host, self.compiler, *references)

    def call(self, *arguments, **variables):
        return output(self.host, *arguments, **variables)

    def build(self, source, folder, *flags):
        path = folder / f"{source.stem}.dll"
        references = [f"-r:{reference}" for reference in self.references.glob("*.dll")]
        self.call(self.compiler, "-nologo", "-unsafe", "-warn:0", *references, *flags, f"-out:{path}", source)
        return path

    def run(self, path, *arguments, **variables):
        framework = {"name": "Microsoft.NETCore.App", "version": self.references.name[3:] + ".0"}
        path.with_suffix(".runtimeconfig.json").write_text(
            json.dumps({"runtimeOptions": {"framework": framework}})
        )
        return self.call(path, *arguments, **variables)
