// What must not be optimized, and shapes that the way back to CIL has got wrong.
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Security.AccessControl;
using System.Threading;
using System.Threading.Tasks;

interface IShape { int Area(); }
struct Square : IShape { public int Side; public int Area() { return Side++; } }
class Circle : IShape { public int Radius; public int Area() { return 3; } public int Size { get { return Radius; } } }
class Blob : IShape { public int Area() { return 4; } }

[StructLayout(LayoutKind.Explicit)]
struct Union { [FieldOffset(0)] public int Whole; [FieldOffset(0)] public byte Low; }

class Lazy
{
    static Lazy() { Console.WriteLine("initialized"); }
    public static int Two() { return 2; }
}

class Secret
{
    int hidden = 5;
    public int Hidden { get { return hidden; } }
    public int Ignores() { return 1; }
    public virtual int Kind { get { return 0; } }
}

class Derived : Secret { public override int Kind { get { return 1; } } }

static class Hazards
{
    static volatile bool isDone;

    static void Show<T>(T value) { Console.WriteLine(value); }

    static void Try(Func<object> work)
    {
        try { Show(work()); } catch (Exception e) { Show(e.GetType().Name); }
    }

    static int Overlap() { var union = new Union(); union.Whole = 0x1234; union.Low = 1; return union.Whole; }

    // The counter is updated after a use of it has been pushed early.
    static int[] Sizes(Circle[] all)
    {
        var sizes = new int[all.Length];
        for (int i = 0; i < all.Length; i++) { var one = all[i]; GC.KeepAlive(one); sizes[i] = one.Size; }
        return sizes;
    }

    class Link { public Link Next; public int Key; }

    // `next` dies on the branch that assigns `parent`, so the two may share a local.
    static int Walk(Link link)
    {
        Link parent = null;
        while (true)
        {
            Link next = link.Next;
            if (next == null) { Show(link.Key); return parent.Key; }
            parent = link;
            link = next;
        }
    }

    static void Chain(object[] items, Type[] types, int i) { types[i] = items[i]?.GetType() ?? typeof(object); }

    static int Merge(int n)
    {
        IShape shape = (IShape)new Square() ?? (IShape)new Circle();
        return shape.Area() + (n == 0 ? new Circle() : n == 1 ? (IShape)new Blob() : shape).Area();
    }

    static object Covariant() { object[] items = new string[1]; items[0] = 1; return items; }

    static AceFlags Foreign(int n) { var flags = (AceFlags)n; flags |= AceFlags.Inherited; return flags; }

    static unsafe int Pinned(byte[] bytes)
    {
        fixed (byte* start = bytes) { GC.Collect(); return start == null ? -1 : start[1]; }
    }

    static unsafe int Zeroed() { int* items = stackalloc int[64]; return items[63]; }

    static int AroundFinally(int n)
    {
        int kept = n * 3;
        try { n++; } finally { int other = n * 7; Show(other); Show(other); }
        return kept;
    }

    static int Retry()
    {
        int turns = 0;
        while (true) try { if (++turns == 3) return turns; } finally { Show("turn"); }
    }

    static int SeenByHandler(int n)
    {
        int before = n + 1;
        try { int inner = n * 5; Show(inner); Show(inner); throw new Exception(); } catch { }
        return before + (n + 1);
    }

    static string Floats(float a, float b, uint big)
    {
        float sum = a + b;
        double wide = sum;
        return (sum == 16777216f) + " " + (wide + b) + " " + (float)big + " " + 1 / -0.0 + " " + !(a < float.NaN);
    }

    static string Longs() { return long.MinValue + " " + long.MaxValue + " " + (3L << 40) + " " + 4294967295L; }

    static int Typed() { int n = 1; __refvalue(__makeref(n), int) = 9; return n; }

    static async Task<int> Later(int n) { try { await Task.Yield(); return n + 1; } finally { Show("awaited"); } }

    static T Pick<T>(List<T> items, T other) where T : class { return items.Count > 0 ? items[0] ?? other : null; }

    static void Main()
    {
        Show("before");
        Show(Lazy.Two());
        Secret none = null, derived = new Derived();
        Try(() => none.Ignores());
        Try(() => none.Hidden);
        Show(derived.Hidden + " " + derived.Kind);
        Show(Overlap());
        Show(Sizes(new[] { new Circle { Radius = 4 }, new Circle { Radius = 6 } })[1]);
        Show(Walk(new Link { Key = 1, Next = new Link { Key = 2, Next = new Link { Key = 3 } } }));
        var types = new Type[2];
        Chain(new object[] { null, 1 }, types, 0);
        Chain(new object[] { null, 1 }, types, 1);
        Show(types[0] + " " + types[1]);
        Show(Merge(0) + " " + Merge(1) + " " + Merge(2));
        Try(Covariant);
        Try(() => (long)(object)1);
        Show((int)Foreign(0x301));
        Show(Pinned(new byte[] { 1, 2 }) + " " + Pinned(null) + " " + Zeroed());
        Show(AroundFinally(2) + " " + Retry() + " " + SeenByHandler(2));
        Show(Floats(16777216f, 1f, 4294967295u));
        Show(Longs());
        Show(Typed());
        Show(Later(1).Result);
        Show(Pick(new List<string> { null }, "other"));
        new Thread(() => isDone = true).Start();
        while (!isDone) { }
        var grid = new int[2, 2];
        grid[1, 1]++;
        Func<int> area = ((IShape)new Blob()).Area;
        Show(grid[1, 1] + area());
    }
}
