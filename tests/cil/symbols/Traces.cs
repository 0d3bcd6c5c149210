// Has each method of `Cases` fail at each of its steps in turn. Prints the line of the step, and that of the trace.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;
using Numbers = System.Collections.Generic.List<int>;
using static Steps;

static class Steps {
    public static int Left, Line;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Step(int value, [CallerLineNumber] int line = 0) {
        Line = line;
        if (Left-- == 0) throw new InvalidOperationException();
        return value + 1;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static Cell Next([CallerLineNumber] int line = 0) {
        Line = line;
        return Left-- == 0 ? null : new Cell();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static bool Fails([CallerLineNumber] int line = 0) {
        Line = line;
        return Left-- == 0;
    }

    static void Main() {
        foreach (var method in typeof(Cases).GetMethods(BindingFlags.Static | BindingFlags.Public)) {
            var run = (Func<int, int>)Delegate.CreateDelegate(typeof(Func<int, int>), method);
            for (int argument = 0; argument < 2; argument++)
                for (int steps = 0; Report(run, argument, steps); steps++) {}
        }
    }

    static bool Report(Func<int, int> run, int argument, int steps) {
        Left = steps;
        try {
            run(argument);
            return false;
        } catch (Exception error) {
            var frames = new StackTrace(error, true).GetFrames();
            var frame = frames.FirstOrDefault(it => it.GetMethod().DeclaringType.FullName.StartsWith("Cases"));
            var file = Path.GetFileName(frame?.GetFileName()) ?? "none";
            Console.WriteLine($"{run.Method.Name} {Line} {frame?.GetFileLineNumber() ?? 0} {file}");
            return true;
        }
    }
}

class Cell {
    public int Field = 3;
    public int Value { get { return Field; } }
}

static partial class Cases {
    static bool Verbose { get { return false; } }

    // The dead branch goes, so the steps move to the offsets of earlier lines.
    public static int Moved(int n) {
        const string Label = "the number is ";
        if (Verbose) {
            Console.Write(Label);
            Console.Write(n);
        }
        Step(n);
        return Step(n * 1);
    }

    public static int Nested(int n) {
        int first = Step(n);
        int second = Step(first | 0);
        return Step(second + first);
    }

    public static int EqualEnds(int n) {
        if (n > 0) {
            Step(n | 0); return Step(7, Line) + Step(8, Line);
        } else {
            Step(n + 1); return Step(7, Line) + Step(8, Line);
        }
    }

    public static int EqualThrows(int n) {
        if (Fails()) throw new InvalidOperationException("equal");
        Step(n | 0);
        if (Fails()) throw new InvalidOperationException("equal");
        return n;
    }

    public static int Inlined(int n) {
        Step(n);
        n += Next().Value;
        n += Next().Value;
        return n;
    }

    public static int Iterated(int n) {
        return Items(n).Sum();
    }

    static IEnumerable<int> Items(int n) {
        foreach (int item in new Numbers { 1, n | 0 }) {
            yield return Step(item);
            Step(item);
        }
    }

    public static int Awaited(int n) {
        return Later(n).GetAwaiter().GetResult();
    }

    static async Task<int> Later(int n) {
        int first = Step(n | 0);
        await Task.FromResult(first);
        return Step(first);
    }

    public static int TwoDocuments(int n) {
        Step(n | 0);
#line 70000 "Dump.cs"
        Step(n);
#line default
        return Step(n);
    }
}
