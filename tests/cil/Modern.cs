// Newer features of C# and .NET, in code that the passes for speed would like to take apart.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

interface IZero<T> where T : IZero<T> { static abstract T Zero { get; } static abstract T operator +(T a, T b); }
record struct Num(int Value) : IZero<Num>
{
    public static Num Zero => new(1);
    public static Num operator +(Num a, Num b) => new(a.Value + b.Value);
}
record Named(string Name, int Age);

interface IGreets { int Count { get; set; } int Greet() => ++Count; }
struct Quiet : IGreets { public int Count { get; set; } }
interface ISource<out T> { string Kind(); }
sealed class Both : ISource<string>, ISource<Named>
{
    string ISource<string>.Kind() => "string";
    string ISource<Named>.Kind() => "named";
}

class Base { public virtual Base Copy() => new(); public virtual string Who() => "base"; public virtual string Of<T>() => "base"; }
class Middle : Base { public override Middle Copy() => new(); public new virtual string Who() => "middle"; }
sealed class Last : Middle
{
    public override Last Copy() => new();
    public override string Who() => "last";
    public override string Of<T>() => typeof(T).Name;
}

[InlineArray(4)] struct Four { int first; }
[StructLayout(LayoutKind.Sequential, Size = 16)] struct Padded { public int First; }
ref struct Cursor(ref int place) { ref int place = ref place; public void Step() => place++; }
struct Tally : IDisposable { public static int Closed; public int Count; public int Next() => ++Count; public void Dispose() => Closed += Count; }
struct Fussy { public int A, B; public Fussy() { A = 5; } public Fussy(int a) { A = a; B = 10 / a; } }
class Frozen { public readonly Tally Tally; }
class Once<T> { public static int Made = ++Modern.Initialized; public static int Get() => Made; }

static class Modern
{
    public static int Initialized;
    static Func<int> kept;

    static T Total<T>(T a, T b) where T : IZero<T> => T.Zero + a + b;
    static int Greets<T>(ref T it) where T : IGreets { it.Greet(); return it.Greet() * 10 + it.Count; }
    static int Peek(in Tally tally) => tally.Next() + tally.Next();
    static int Alias(in int seen, ref int changed) { changed++; return seen; }
    static ref int Larger(ref int a, ref int b) => ref a > b ? ref a : ref b;
    static T Make<T>() where T : new() => new T();
    static bool IsNull<T>(T value) => value == null;
    static object Box<T>(T value) => value;
    static void Put<T>(T[] array, T value) => array[0] = value;
    static void Swap<T>(ref T a, ref T b) => (a, b) = (b, a);
    static byte Cut(int value) => (byte)value;
    static int Wide(sbyte value) => value;
    static int Fresh() { Span<int> span = stackalloc int[2]; return span[0]++; }
    static IEnumerable<int> Yields(int[] a) { foreach (int x in a.Where(x => x > 1)) yield return new Num(x).Value; }
    static async Task<int> Awaits(int[] a) { int sum = 0; foreach (int x in a.Select(x => x + sum)) { await Task.Yield(); sum += x; } return sum; }
    static int Depth<T>(int n) => n == 0 ? typeof(T).Name.Length : Depth<T[]>(n - 1);

    static void Show(Func<object> work)
    {
        try { Console.WriteLine(work()); } catch (Exception e) { Console.WriteLine(e.GetType().Name); }
    }

    static void Main()
    {
        Show(() => Total(new Num(2), new Num(3)) with { Value = 9 } == new Num(9));
        Show(() => new Named("a", 1) with { Age = 2 } == new Named("a", 2));
        Show(() => { var quiet = new Quiet(); return Greets(ref quiet) + quiet.Count; });
        Show(() => { IGreets boxed = new Quiet(); boxed.Greet(); return boxed.Greet(); });
        Show(() => ((ISource<object>)new Both()).Kind() + ((ISource<Named>)new Both()).Kind());
        Show(() => { Base it = new Last(); return it.Copy().GetType().Name + it.Who() + ((Middle)it).Who() + it.Of<Num>(); });
        Show(() => { var four = new Four(); four[2] = 7; var copy = four; return copy[2]; });
        Show(() => { var one = new Padded(); Unsafe.Add(ref one.First, 2) = 7; var copy = one; return Unsafe.Add(ref copy.First, 2); });
        Show(() => { int place = 1; var cursor = new Cursor(ref place); cursor.Step(); cursor.Step(); return place; });
        Show(() => { using (var tally = new Tally()) tally.Next(); return Tally.Closed; });
        Show(() => { var tally = new Tally(); return Peek(tally) * 10 + tally.Count + new Frozen().Tally.Next(); });
        Show(() => { var it = new Fussy(2); try { it = new Fussy(Cut(256)); } catch (DivideByZeroException) { } return it.A * 10 + it.B; });
        Show(() => Make<Fussy>().A * 10 + default(Fussy).A);
        Show(() => { int a = 1, b = 2; Larger(ref a, ref b) += 5; return Alias(in a, ref a) * 10 + b; });
        Show(() => $"{IsNull<int?>(null)}{IsNull<int?>(1)}{IsNull(0)}{Box<int?>(null) == null}{Box<int?>(3) is int}");
        Show(() => $"{Box(DayOfWeek.Monday) is int}{(int)Box(DayOfWeek.Monday)}{Box(1) is int?}{Box(1) is IComparable<int>}");
        Show(() => (long)Box(1));
        Show(() => (int?)Box(1) + (uint)Box(1));
        Show(() => Box(new int[1]) is uint[]);
        Show(() => { Put<object>(new string[1], 1); return 0; });
        Show(() => { object[] array = new string[2]; Swap(ref array[0], ref array[1]); return 0; });
        Show(() => { object[] array = new[] { "a" }; return array.Select(x => x).ToArray().GetType().Name + array.Where(x => true).ToArray().GetType().Name; });
        Show(() => ((int[])(object)new uint[] { uint.MaxValue }).Where(x => x < 0).Sum());
        Show(() => new[] { 1e8f, 1f, -1e8f }.Select(x => x).Sum() + " " + new[] { -0.0 }.Sum(x => x));
        Show(() => new int?[] { 1, null }.Sum(x => x) + new[] { 1m }.Sum(x => x));
        Show(() => new[] { 1 }.FirstOrDefault(x => x > 1, 7) + new[] { 1 }.Where(x => x > 1).FirstOrDefault(8));
        Show(() => { int calls = 0; new[] { 1, 2 }.Select(x => calls++).Count(); new[] { 1, 2 }.Select(x => calls++).Any(); return calls; });
        Show(() => { var a = new[] { 1, 2 }; var query = a.Where(x => x > 1); a[0] = 5; a = null; return query.Sum() + query.Count(); });
        Show(() => { int sum = 0; for (int i = 0; i < 3; i++) sum += Fresh() + Wide((sbyte)Cut(200 + i)); return sum; });
        Show(() => { for (int i = 0; i < 3; i++) { int own = i; Func<int> get = () => own; if (i == 1) kept = get; own += 10; } return kept(); });
        Show(() => { Func<int> one = () => 1; one += () => 2; return one(); });
        Show(() => { var tally = new Tally(); Func<int> next = tally.Next; next(); return next() * 10 + tally.Count; });
        Show(() => { Base none = null; Func<string> who = none.Who; return 0; });
        Show(() => { var gate = new Frozen(); lock (gate) return Monitor.IsEntered(gate); });
        Show(() => Once<int>.Get() + Once<string>.Get() + Once<object>.Get() + Once<string>.Get());
        Show(() => Yields([1, 2, 3]).Sum() + Awaits([1, 2, 3]).Result + Depth<int>(3));
    }
}
