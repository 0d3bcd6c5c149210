"""Aliases and effects that need IL by hand or a recent C#. `programs/Identity.cs` has the others."""

import shutil

import pytest
from runtimes import output

# `Check` names a static field in an instruction for instances. The static constructor sets `started`.
STATIC_FIELDS = """
.assembly extern mscorlib {}
.assembly fields {}
.class Plain extends [mscorlib]System.Object {
    .field public static int32 number
    .method static specialname rtspecialname void .cctor() { call void Main::Start() ret }
}
.class Generic`1<T> extends [mscorlib]System.Object {
    .field public static int32 number
    .method static specialname rtspecialname void .cctor() { call void Main::Start() ret }
}
.class Main extends [mscorlib]System.Object {
    .field public static class Main watched
    .field public int32 started
    .method public specialname rtspecialname instance void .ctor() {
        ldarg.0 call instance void [mscorlib]System.Object::.ctor() ret
    }
    .method public static void Start() {
        ldsfld class Main Main::watched ldc.i4.1 stfld int32 Main::started ret
    }
    .method static int32 Check(class Main) noinlining {
        ldarg.0 ldfld int32 Main::started
        ldnull INSTRUCTION pop
        ldarg.0 ldfld int32 Main::started
        add ret
    }
    .method static void Run() {
        .entrypoint
        newobj instance void Main::.ctor() dup stsfld class Main Main::watched
        call int32 Main::Check(class Main)
        call void [mscorlib]System.Console::Write(int32)
        ret
    }
}
"""


@pytest.mark.parametrize("instruction", ["ldfld", "ldflda"])
@pytest.mark.parametrize("owner", ["Plain", "class Generic`1<int32>"])
def test_a_static_field_may_run_its_constructor(mono, dotnet, optimize, tmp_path, instruction, owner):
    if not shutil.which("ilasm"):
        pytest.skip("there is no ilasm: install mono-devel")
    source, path = tmp_path / "fields.il", tmp_path / "fields.exe"
    source.write_text(STATIC_FIELDS.replace("INSTRUCTION", f"{instruction} int32 {owner}::number"))
    output("ilasm", f"/output:{path}", source)

    out, _ = optimize(path)
    assert mono.listing(out, "Main::Check") == mono.listing(path, "Main::Check")
    assert dotnet.run(out) == dotnet.run(path) == "1"


def test_a_ref_struct_is_boxed_only_as_it_came(dotnet, optimize, tmp_path):
    (tmp_path / "Refs.cs").write_text("""
        ref struct Window { public int Size; }
        class Refs {
            static int Has<T>(T value, int n) where T : allows ref struct {
                if (value != null) n++;
                return value != null ? n : 0;
            }
            static void Main() { System.Console.Write(Has(new Window(), 4) + " " + Has<string>(null, 4)); }
        }""")
    for flag in ("-optimize+", "-optimize-"):
        out, stats = optimize(dotnet.build(tmp_path / "Refs.cs", tmp_path, flag))
        assert stats["kept, unsupported: a `box` of what may be a ref struct"] == "1"
        assert dotnet.run(out) == "5 0"
