"""Writes random methods for `random_csharp.py` that make small objects, structs, boxes and closures.

These are copied, aliased, passed to small methods and sometimes let out, in loops and in protected regions.
"""

import re

# These go inside the class `Program`, which has no right to their private members.
PRELUDE = """
    struct Vec : IShape {
        short low;
        public int High { get; private set; }
        public int Low { get { return low; } }
        public Vec(int low, int high) : this() { this.low = (short)low; High = high; }
        public static Vec operator +(Vec a, Vec b) { return new Vec(a.low + b.low, a.High + b.High); }
        public Vec Swapped() { return new Vec(High, low); }
        public void Shift(int by) { low += (short)by; High = High / by; }
        public void Take(ref Vec other) { low = (short)other.High; High = other.low; }
        public int Area() { return ++High + low; }
    }
    struct Span2 {
        public Vec From, To; public Tally Owner;
        public Span2(Vec from, Vec to) { From = from; Owner = null; To = to; }
        public int Length() { From.Shift(1); return To.Low - From.Low; }
    }
    class Tally : IShape {
        protected int count; readonly byte step = 3;
        public Vec Spot; public Tally Other;
        public Tally() { }
        public Tally(int start) { count = 60 / start; step = (byte)start; }
        public int Count { get { return count; } }
        public Tally Add(int amount) { count += amount + step; return this; }
        public virtual int Area() { return count++; }
        public Func<int, int> Adder() { return value => count += value; }
        public int Walk(int steps, int sum) {
            return steps <= 0 ? sum : (Other ?? this).Walk(steps - 1, sum + count);
        }
    }
    sealed class Doubler : Tally {
        public Doubler(int start) : base(start) { count *= 2; }
        public override int Area() { return base.Area() * 2; }
        public int Peek(Tally other) { return other.Count + count; }
    }
    class Slot<X> {
        public X Item { get; set; }
        public X Swap(X item) { var old = Item; Item = item; return old; }
    }
    class Late { static int seen; static Late() { Log(77); } public static int Get() { return seen + 1; } }
    struct Guard : IDisposable { public void Dispose() { } }
    class Trouble : Exception { public int Code; public Trouble(int code) { Code = code; } }
    static object kept;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Keep(object value) { kept = value; return 1; }
    [MethodImpl(MethodImplOptions.NoInlining)] static int Touch(ref Vec value) { return value.Area(); }
    static int Kept() { var shape = kept as IShape; return shape == null ? 0 : shape.Area(); }
    static int Apply(Func<int, int> function, int value) { return function(function(value)); }
    static int AreaOf<X>(X shape) where X : IShape { shape.Area(); return shape.Area(); }
    static X Pick<X>(bool first, X one, X other) { return first ? one : other; }
    static void Exchange<X>(ref X one, ref X other) { var old = one; one = other; other = old; }
    static int Check(int value) { if ((value & 3) == 0) throw new Trouble(value); return value; }
    static int Unset(int value) { var pair = new Pair(); if (value > 2) pair.X = value; return pair.Area(); }
    static int Gcd(int a, int b) { return b == 0 ? a : Gcd(b, a % b); }
    static int Turn(int n, Vec a, Vec b) { return n <= 0 ? a.Low - b.High : Turn(n - 1, b, a + b); }
"""
VARIABLES = {"int": "ij", "Vec": "uv", "Span2": "s", "Tally": "tw", "IShape": "h", "Func<int, int>": "f"}
# Each `{kind}` becomes a value of that kind, and each `[kind]` a variable.
PLACEHOLDER = re.compile(r"\{({0})\}|\[({0})\]".replace("{0}", "|".join(VARIABLES)))
SIMPLE = {
    "int": ["[int]", "[int]", "1", "2", "0", "70000"],
    "Vec": ["[Vec]", "[Vec]", "new Vec(1, 2)", "default(Vec)"],
    "Span2": ["[Span2]", "default(Span2)"],
    "Tally": ["[Tally]", "[Tally]", "new Tally()", "new Doubler(2)"],
    "IShape": ["[IShape]", "new Tally()", "new Vec(3, 4)"],
    "Func<int, int>": ["[Func<int, int>]", "Twice"],
}
COMPOUND = {
    "int": [
        "unchecked(Log({int}) + {int})",
        "{int} % 7",
        "(int)((uint)Log({int}) % 10)",
        "{Vec}.Low",
        "{Vec}.High",
        "[Vec].Area()",
        "{Span2}.To.High",
        "[Span2].Length()",
        "[Span2].From.Area()",
        "{Tally}.Count",
        "{Tally}.Area()",
        "{Tally}.Spot.Area()",
        "{Tally}.Walk({int} & 3, {int})",
        "new Doubler({int}).Peek({Tally})",
        "{IShape}.Area()",
        "({IShape} is Doubler ? 1 : 2)",
        "((object){Tally} == {Tally} ? 1 : 2)",
        "{Func<int, int>}({int})",
        "Apply({Func<int, int>}, {int})",
        "AreaOf({Vec})",
        "AreaOf({Tally})",
        "new Slot<int> { Item = {int} }.Swap({int})",
        "Check({int})",
        "Unset({int})",
        "Gcd({int} & 255, {int} & 63)",
        "Turn({int} & 3, {Vec}, {Vec})",
        "double.IsNaN(Log({int}) % 2 / (double){int}) ? 1 : 2",
        "double.IsInfinity((Log({int}) % 3 - 1) / (double){int}) ? 1 : 2",
        "char.IsWhiteSpace((char)(Log({int}) * 32 + {int} * 4 - 27)) ? 1 : 2",
        "char.IsDigit((char)(Log({int}) + ({int} > 1 ? 44 : 1630))) ? 1 : 2",
        "string.IsNullOrEmpty(Pick(Test({int}), null, new string('a', {int} & 1))) ? 1 : 2",
        "Late.Get()",
        "Kept()",
    ],
    "Vec": [
        "new Vec({int}, {int})",
        "{Vec} + {Vec}",
        "{Vec}.Swapped()",
        "{Span2}.From",
        "{Tally}.Spot",
        "Pick(Test({int}), {Vec}, {Vec})",
        "Test({int}) ? {Vec} : {Vec}",
        "new Slot<Vec> { Item = {Vec} }.Swap({Vec})",
        "(Vec)(object){Vec}",
    ],
    "Span2": ["new Span2({Vec}, {Vec})", "new Span2 { To = {Vec}, Owner = {Tally} }"],
    "Tally": [
        "new Tally({int})",
        "new Doubler({int})",
        "new Tally { Spot = {Vec}, Other = {Tally} }",
        "{Tally}.Add({int})",
        "{Tally}.Other ?? {Tally}",
        "{Span2}.Owner",
        "Pick(Test({int}), {Tally}, {Tally})",
    ],
    "IShape": ["{Vec}", "{Tally}"],
    "Func<int, int>": [
        "{Tally}.Adder()",
        "@ => @ + [int]",
        "@ => [int] += @",
        "@ => [Vec].Area() - @",
        "@ => @ * 3",
    ],
}
STATEMENTS = [
    "Log({int});",
    "Log({int});",
    "Log({int});",
    "[Vec].Shift({int});",
    "[Vec].Take(ref [Vec]);",
    "[Span2].To = {Vec};",
    "[Span2].From.Take(ref [Span2].To);",
    "[Tally].Add({int});",
    "[Tally].Spot = {Vec};",
    "Exchange(ref [Vec], ref [Vec]);",
    "Exchange(ref [int], ref [int]);",
    "if (Test({int})) Keep([Tally]);",
    "if (Test({int})) Keep([IShape]);",
    "if (Test({int})) Touch(ref [Vec]);",
    "using (new Guard()) Log({int});",
    "try { Log(Check({int})); } catch (Trouble @) { Log(@.Code); }",
    "if (Test({int})) throw new Trouble({int});",
]
CATCHES = ["catch (Trouble @) { Log(@.Code); ! }", "catch (Exception) { ! }", "finally { ! }"]


class Method:
    def __init__(self, rng):
        self.rng = rng
        self.names = 0

    def fill(self, template, depth):
        """Gives each `@` of `template` one new name, and fills its values and variables."""
        self.names += 1
        text = template.replace("@", f"n{self.names}")
        return PLACEHOLDER.sub(
            lambda found: self.value(found[1], depth - 1) if found[1] else self.variable(found[2]), text
        )

    def variable(self, kind):
        return self.rng.choice(VARIABLES[kind])

    def value(self, kind, depth):
        choices = COMPOUND if depth > 0 and self.rng.random() < 0.7 else SIMPLE
        text = self.fill(self.rng.choice(choices[kind]), depth)
        return f"unchecked(({kind})({text}))"

    def block(self, depth):
        return " ".join(self.statement(depth) for _ in range(self.rng.randint(1, 3)))

    def cases(self):
        """A `switch`, or the tree of tests that a compiler might make of one."""
        rng = self.rng
        cases = sorted(rng.sample(range(-3, 20), rng.randint(4, 10)))
        if rng.random() < 0.5:
            arms = [f"case {case}: " + rng.choice(["", f"Log({case % 3}); break;"]) for case in cases]
            tests = f"switch (@) {{ {' '.join(arms)} default: shared++; break; }}"
        else:
            low, high = (" || ".join(f"@ == {case}" for case in half) for half in (cases[:2], cases[2:]))
            tests = f"if (@ <= {cases[1]}) {{ if ({low}) Log(@); }} else if ({high}) shared++;"
        return self.fill(f"for (int @ = -5; @ < 22; @++) {tests}", 0)

    def statement(self, depth):
        rng = self.rng
        roll = rng.random() * (1 if depth > 0 else 0.7)
        if roll < 0.25:
            kind = rng.choice(list(VARIABLES))
            return f"{self.variable(kind)} = {self.value(kind, 2)};"
        if roll < 0.7:
            return self.fill(rng.choice(STATEMENTS), 3)
        if roll < 0.78:
            return f"if (Test({self.value('int', 1)})) {{ {self.block(depth - 1)} }}"
        if roll < 0.88:
            return self.fill("for (int @ = 0; @ < 3; @++) ", 0) + f"{{ {self.block(depth - 1)} }}"
        if roll < 0.94:
            return self.cases()
        handler = self.fill(rng.choice(CATCHES), 0).replace("!", self.block(0))
        return f"try {{ {self.block(depth - 1)} }} {handler}"

    def write(self, name):
        """The method, and calls of it."""
        rng = self.rng
        lines = [
            "int j = 2; Vec u = new Vec(i, 5), v = default(Vec); var s = new Span2(u, v);",
            "Tally t = new Tally(4), w = new Doubler(i); IShape h = u; Func<int, int> f = Twice;",
            *(self.statement(rng.randint(0, 2)) for _ in range(rng.randint(2, 5))),
            "Log(u.Low); Log(v.High); Log(s.From.Low); Log(t.Count); Log(w.Spot.High); Log(Kept());",
        ]
        body = "\n        ".join([*lines, "return i + j;"])
        return f"    static int {name}(int i) {{\n        {body}\n    }}\n", [
            f"{name}({i})" for i in (1, 3, 6)
        ]
