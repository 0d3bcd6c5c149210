// One method for each optimization that is particular to CIL.
using System;

struct Point { public int X, Y; }

class Passes
{
    int count;
    int Count { get { return count; } }
    int Seven() { return 7; }

    static int Registers(int n) { int a = n + 1; int b = a; int unused = b * 2; return b; }
    static int Fields(int n) { var point = new Point(); point.X = n; return point.X + point.Y; }
    static int Boxes(int n) { object box = n; return (int)box; }
    static int Inlined(Passes other) { return other.Count; }
    static int Checked(Passes other) { return other.Seven(); }
    static int Unchecked(Passes other) { return other.count + (other == null ? 1000 : other.Seven()); }

    static int Vowel(int c)
    {
        switch (c) { case 0: case 4: case 8: case 14: case 20: case 24: case 26: case 28: case 30: return 1; }
        return 0;
    }

    static int Table(int n)
    {
        if (n == 1) return 11; if (n == 2) return 25; if (n == 3) return 31; if (n == 4) return 47;
        if (n == 5) return 53; if (n == 6) return 69; if (n == 0) return 72; if (n == 7) return 85;
        if (n == 8) return 94; if (n == 9) return 98; if (n == 10) return 99; if (n == 11) return 100;
        return 0;
    }

    static void Main()
    {
        var one = new Passes { count = 3 };
        Console.WriteLine(Registers(1) + Fields(2) + Boxes(3) + Inlined(one) + Checked(one) + Unchecked(one));
        for (int n = -1; n < 33; n++) Console.Write(Vowel(n) + Table(n));
    }
}
