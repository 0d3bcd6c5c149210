// What the passes for speed remove, and cases in which they must not.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;

struct Money
{
    public long Cents { get; private set; }
    public Money(long cents) : this() { Cents = cents; }
    public static Money operator +(Money one, Money other) { return new Money(one.Cents + other.Cents); }
}

struct Turn
{
    public readonly float Cos, Sin;
    public Turn(float cos, float sin) { Cos = cos; Sin = sin; }
    public float Norm { get { return Cos * Cos + Sin * Sin; } }
    public Turn Squared() { return new Turn(Cos * Cos - Sin * Sin, 2 * Cos * Sin); }
}

interface IPriced { int Price(); }
sealed class Ticket : IPriced { public int Zones { get; set; } public int Price() { return 3 * Zones; } }
struct Stamp : IPriced { public int Value; public int Price() { return Value++; } }
class Refusal : Exception { public int Code; }

class Placed { protected int place = 4; public int Place { get { return place; } } }
class Finalized { public static int Made; public int Size; public Finalized() { Made++; } ~Finalized() { } }
class Announced { static Announced() { Console.WriteLine("initialized"); } public static int One() { return 1; } }

static class Speed
{
    static object kept;

    static long Query(int[] numbers, int factor)
    {
        long sum = 0;
        foreach (int number in numbers.Where(x => x > 1).Select(x => x * factor)) sum += number;
        return sum + numbers.Count(x => x > factor) + numbers.Sum(x => x * 2);
    }

    static int OverList(List<int> numbers) { return numbers.Where(x => x > 1).Select(x => x + 1).Sum(); }

    static long Structs(int count)
    {
        var total = new Money(0);
        for (int i = 0; i < count; i++) total += new Money(i);
        return total.Cents;
    }

    static int Floats(float start)
    {
        int steps = 0;
        for (var turn = new Turn(start, 0.9f); turn.Norm < 1e6f && steps < 9; turn = turn.Squared()) steps++;
        return steps;
    }

    static int Unboxed(int value) { object box = value; return box is int ? (int)box : -1; }
    static int Objects(int zones) { IPriced priced = new Ticket { Zones = zones }; return priced.Price(); }
    static int Boxes(int value) { IPriced priced = new Stamp { Value = value }; return priced.Price() + priced.Price(); }

    static T Twice<T>(Func<T, T> function, T value) { return function(function(value)); }
    static int Closures(int step) { int calls = 0; return Twice(x => x + step + calls++, 1) + calls; }

    static int InTry(int value) { try { return Half(value); } catch (DivideByZeroException) { return -1; } }
    static int Half(int value) { return value > 4 ? value / 2 : 4 / value; }

    static int Recursive(int count, int sum) { return count == 0 ? sum : Recursive(count - 1, sum + count); }

    static int Caught(int value)
    {
        try { if (value > 2) throw new Refusal { Code = value }; return 0; }
        catch (Refusal refusal) { return refusal.Code; }
    }

    // The same object must come out wherever it has escaped.
    static bool SometimesKept(int zones)
    {
        var ticket = new Ticket { Zones = zones };
        if (zones > 2) kept = ticket;
        ticket.Zones++;
        return zones > 2 && ((Ticket)kept).Zones == ticket.Zones;
    }

    static int PlaceOf(object value) { return value is Placed ? ((Placed)value).Place : 0; }
    static int Sibling(object value) { return PlaceOf(value) + 1; }

    static unsafe long Bits(double value) { return *(long*)&value; }
    static bool IsNegative(double value) { return Bits(value) < 0; }

    // Its private state is in reach of a class two levels down, but not as a generic argument on Mono.
    struct Hidden { public int Value; }
    [MethodImpl(MethodImplOptions.NoInlining)]
    static string NameOf<T>() { return typeof(T).Name; }
    static string Named() { return NameOf<Hidden>(); }
    class Outer { public class Inner { [MethodImpl(MethodImplOptions.NoInlining)] public static string Ask() { return Named(); } } }

    static string Own() { return MethodBase.GetCurrentMethod().Name; }
    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Caller() { return new StackFrame(1).GetMethod().Name; }
    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Traced()
    {
        try { throw new Refusal(); } catch (Refusal refusal) { return refusal.TargetSite.Name; }
    }

    static void Show(Func<object> work)
    {
        try { Console.WriteLine(work()); } catch (Exception e) { Console.WriteLine(e.GetType().Name + " " + e.Message); }
    }

    static void Main()
    {
        foreach (int n in new[] { 0, 3, 9 })
        {
            Console.WriteLine(string.Join(" ", Query(new[] { 1, 2, n }, n), OverList(new List<int> { n, 2 }), Structs(n)));
            Console.WriteLine(string.Join(" ", Objects(n), Boxes(n), Closures(n), InTry(n), Recursive(n, 0), Caught(n)));
            Console.WriteLine(string.Join(" ", SometimesKept(n), Floats(n), Unboxed(n)));
        }
        Show(() => Query(null, 1));
        Show(() => Query(new[] { int.MaxValue / 2, 9 }, 1));
        Show(() => new int[0].First(x => x > 0));
        Show(() => new[] { 1 }.Where(x => x > 1).First());
        Show(() => { var list = new List<int> { 1, 2 }; foreach (int x in list.Where(y => y > 0)) list.Add(x); return 0; });
        Show(() => IsNegative(-0.0));
        Show(Outer.Inner.Ask);
        Show(() => Sibling(new Placed()));
        Show(() => new Finalized { Size = 2 }.Size + Finalized.Made);
        Show(() => { Console.WriteLine("before"); return kept == null ? 0 : Announced.One(); });
        Console.WriteLine(Own() + " " + Caller() + " " + Traced());
    }
}
