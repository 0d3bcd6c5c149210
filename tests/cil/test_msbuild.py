"""`msbuild/Ungoto.targets`, in a project that the .NET SDK builds."""

import os
import shutil
import subprocess

import pytest
from runtimes import output

PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>{framework}</TargetFramework>
    <UseAppHost>false</UseAppHost>
    <EnableNETAnalyzers>false</EnableNETAnalyzers>
    <NoWarn>CS8002</NoWarn>
    <SignAssembly>true</SignAssembly>
    <AssemblyOriginatorKeyFile>the key.snk</AssemblyOriginatorKeyFile>
  </PropertyGroup>
  <ItemGroup>
    <ProjectReference Include="../Lib/Lib.csproj" />
  </ItemGroup>
  <Import Project="{targets}" />
</Project>
"""
LIBRARY_PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <TargetFramework>{framework}</TargetFramework>
    <EnableNETAnalyzers>false</EnableNETAnalyzers>
  </PropertyGroup>
</Project>
"""
LIBRARY = "public static class Lib { public static int Answer() => 42; }"
NO_FEEDS = "<configuration><packageSources><clear /></packageSources></configuration>"
SOURCE = """class App {
    static bool Verbose => false;
    static int Work(string text) {
        if (Verbose) System.Console.Write(text);
        return int.Parse(text);
    }
    static void Main() {
        System.Console.WriteLine(((System.Delegate)Work).Method.GetMethodBody().GetILAsByteArray().Length);
        try { Work("x"); } catch (System.FormatException error) { System.Console.Write(error.StackTrace); }
        System.Console.Write(" " + Lib.Answer());
    }
}
"""
# Of `Work`, in bytes.
OPTIMIZED_SIZE, COMPILED_SIZE = "7", "20"


@pytest.fixture(scope="module")
def project(dotnet, root, tmp_path_factory):
    if not shutil.which("sn"):
        pytest.skip("there is no `sn`: install mono-devel")
    folder = tmp_path_factory.mktemp("msbuild") / "my app"
    folder.mkdir()
    targets = root / "msbuild/Ungoto.targets"
    (folder / "App.csproj").write_text(PROJECT.format(framework=dotnet.references.name, targets=targets))
    library = folder.parent / "Lib"
    library.mkdir()
    (library / "Lib.csproj").write_text(LIBRARY_PROJECT.format(framework=dotnet.references.name))
    (library / "Lib.cs").write_text(LIBRARY)
    (folder.parent / "nuget.config").write_text(NO_FEEDS)
    (folder / "App.cs").write_text(SOURCE)
    output("sn", "-k", folder / "the key.snk")
    return folder


@pytest.fixture(scope="module")
def sdk(dotnet, project, executable):
    """Runs a command of the SDK on the project, and gives what it printed."""
    env = os.environ | {
        "PATH": os.pathsep.join([str(project.parent), os.environ["PATH"]]),
        "DOTNET_CLI_HOME": str(project.parent),
        "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
        "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
        "DOTNET_GENERATE_ASPNET_CERTIFICATE": "0",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
    }
    (project.parent / "ungoto").symlink_to(executable)

    def run(*arguments, status=0):
        command = [dotnet.host, *arguments, "--disable-build-servers", "-warnaserror"]
        ended = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True, timeout=300)
        assert ended.returncode == status, ended.stdout + ended.stderr
        return ended.stdout

    return run


@pytest.mark.slow
def test_a_release_build_is_optimized_once(dotnet, project, sdk):
    sdk("publish", "-c", "Release", "-o", "published")
    built = project / "bin/Release" / dotnet.references.name / "App.dll"
    assert built.read_bytes() == (project / "published/App.dll").read_bytes()
    size, trace = dotnet.call(project / "published/App.dll").split("\n", 1)
    assert size == OPTIMIZED_SIZE and "App.cs:line 9" in trace
    assert "is strongnamed" in output("sn", "-vf", built)

    written = built.stat().st_mtime_ns
    sdk("build", "-c", "Release", "--no-restore")
    assert built.stat().st_mtime_ns == written

    # A failure must not leave the compiler's output as up to date.
    for _ in range(2):
        assert "--wrong" in sdk("build", "-c", "Release", "--no-restore", "-p:UngotoFlags=--wrong", status=1)
    sdk("build", "-c", "Release", "--no-restore", "-p:UngotoEnabled=false")
    assert dotnet.call(built).split()[0] == COMPILED_SIZE


@pytest.mark.slow
def test_a_library_that_ships_is_inlined_anew_when_it_changes(dotnet, project, sdk):
    built = project / "bin/Release" / dotnet.references.name / "App.dll"
    sdk("build", "-c", "Release", "-p:UngotoShipsWith=Lib")
    (project.parent / "Lib/Lib.cs").write_text(LIBRARY.replace("42", "43"))
    sdk("build", "-c", "Release", "-p:UngotoShipsWith=Lib", "--no-restore")
    built.with_name("Lib.dll").unlink()
    assert dotnet.call(built).endswith(" 43")
    assert "names Typo" in sdk("build", "-c", "Release", "-p:UngotoShipsWith=Typo", "--no-restore", status=1)


@pytest.mark.slow
def test_a_debug_build_is_left_alone(sdk):
    assert "Build succeeded" in sdk("build", "-p:UngotoPath=missing")
