// Each check reaches one place by two ways, and says what it must find there.
using System;
using System.Runtime.InteropServices;

class Cell { public int Value; public int Other; }
class Deep : Cell {}
class Holder<T> {
    public T Item; public int Count; public static int Shared;
    public static int Through(Holder<T> open, Holder<int> closed) { open.Count = 1; closed.Count = 2; return open.Count; }
}
class Bound<T> where T : Cell {
    public static int Write(T one, T other) { Cell cell = one; cell.Value = 3; other.Value = 4; return cell.Value; }
}
interface ICounter { int Next(); }
struct Counter : ICounter { public int Count; public int Next() { return ++Count; } }
class SharedCounter : ICounter { int count; public int Next() { return ++count; } }
[StructLayout(LayoutKind.Explicit)]
class Overlaid { [FieldOffset(0)] public int Whole; [FieldOffset(0)] public short Half; }
[StructLayout(LayoutKind.Explicit)]
struct Union { [FieldOffset(0)] public int Whole; [FieldOffset(0)] public uint Same; }

class Late {
    static Late() { Identity.Watched.Value = 9; }
    public static int One() { return 1; }
}
class LateFor<T> {
    public static int Number;
    static LateFor() { Number = 10; Identity.Watched.Value = 9; }
}
class Broken {
    static Broken() { Identity.Escaped = new Broken(); throw new InvalidOperationException(); }
    static int One() { return 1; }
    public int Ask() { return One(); }
}

static class Identity {
    public static Cell Watched = new Cell();
    public static Broken Escaped;

    static int StoreAfter<T>(T one, T other) where T : Cell {
        Cell cell = one; cell.Value = 1; other.Value = 2; return cell.Value;
    }
    static int LoadTwice<T, U>(T one, U other) where T : Cell where U : T {
        Cell cell = one; int before = cell.Value; other.Value = before + 5; return cell.Value - before;
    }
    static bool SameBox<T>(T value) { object one = value, other = value; return one == other; }
    static bool IsNull<T>(T value) { object boxed = value; return boxed == null; }
    static bool BoxesToNull(int? value) { object boxed = value; return boxed == null; }
    static int Unwrap(int? value) { object boxed = value; return (int)boxed; }
    static int Twice<T>(T counter) where T : ICounter { T copy = counter; copy.Next(); return counter.Next(); }
    static int BoxIsACopy(Counter counter) { object boxed = counter; ((ICounter)boxed).Next(); return ((Counter)boxed).Count * 10 + counter.Count; }
    static int Statics<T>() { Holder<T>.Shared = 1; Holder<int>.Shared = 2; return Holder<T>.Shared; }
    static int ByReference(ref int place, Cell cell) { cell.Value = 1; place = 2; return cell.Value; }
    static int Structs(ref Counter one, ref Counter other) { one.Count = 1; other.Count = 2; return one.Count; }
    static int Covariant(Cell[] cells, Deep[] deep) { cells[0] = null; deep[0] = new Deep(); return cells[0] == null ? 1 : 2; }
    static void Ignore(ref Cell place) {}
    static int Mismatch(Cell[] cells) { Ignore(ref cells[0]); return 0; }
    static int Signs(sbyte[] signed, byte[] unsigned) { unsigned[0] = 255; return signed[0]; }
    static int Overlap(Overlaid both) { both.Whole = 0; both.Half = -1; return both.Whole == 0 ? 1 : 2; }
    static int Split() { Union both = new Union(); both.Whole = 1; both.Same = 2; return both.Whole; }
    static bool Interned() { object one = "text", other = "text"; return one == other; }
    static bool Copied() { object one = "tt", other = new string('t', 2); return one == other; }
    static int Initializes(Cell cell) { cell.Value = 1; int one = Late.One(); return cell.Value + one; }
    static int AddsLate<T>(Cell cell) { cell.Value = 1; cell.Value += LateFor<T>.Number; return cell.Value; }
    static int LoadsFirst<T>(Cell cell) { int early = cell.Value; cell.Value = early + LateFor<T[]>.Number; return cell.Value; }
    static int StartBroken() { new Broken(); return 0; }

    static void Expect(string wanted, Func<object> check) {
        string found;
        try { found = check().ToString(); } catch (Exception error) { found = error.GetType().Name; }
        Console.WriteLine(found);
        if (wanted != null && found != wanted) throw new Exception("expected " + wanted + ", found " + found);
    }

    static void Main() {
        var deep = new Deep(); var holder = new Holder<int>(); var counter = new Counter();
        var array = new Deep[1]; var bytes = new byte[1];
        Expect("2", () => StoreAfter(deep, deep));
        Expect("5", () => LoadTwice<Cell, Deep>(deep, deep));
        Expect("4", () => Bound<Deep>.Write(deep, deep));
        Expect("True", () => SameBox(deep));
        Expect("False", () => SameBox(1));
        Expect("True", () => SameBox<int?>(null));
        Expect("True", () => IsNull<string>(null));
        Expect("True", () => BoxesToNull(null));
        Expect("NullReferenceException", () => Unwrap(null));
        Expect("1", () => Twice(new Counter()));
        Expect("2", () => Twice(new SharedCounter()));
        Expect("10", () => BoxIsACopy(new Counter()));
        Expect("2", () => Holder<int>.Through(holder, holder));
        Expect("2", () => Statics<int>());
        Expect("1", () => Statics<long>());
        Expect("2", () => ByReference(ref deep.Value, deep));
        Expect("2", () => Structs(ref counter, ref counter));
        Expect("2", () => Covariant(array, array));
        Expect("ArrayTypeMismatchException", () => Mismatch(array));
        Expect("-1", () => Signs((sbyte[])(object)bytes, bytes));
        Expect("2", () => Overlap(new Overlaid()));
        Expect("2", () => Split());
        Expect("True", () => Interned());
        Expect("False", () => Copied());
        // Runtimes differ on when a static constructor runs. The optimized program must do as the original does.
        Expect(null, () => Initializes(Watched));
        Expect(null, () => AddsLate<string>(Watched));
        Expect(null, () => { Watched.Value = 1; return LoadsFirst<string>(Watched); });
        Expect("TypeInitializationException", () => StartBroken());
        Expect(null, () => Escaped.Ask());
    }
}
