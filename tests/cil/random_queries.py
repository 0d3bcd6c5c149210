"""Writes random LINQ queries for `random_csharp.py`.

Their functions log, throw, capture variables and change the source, so that any other order of effects shows.
"""

# These go inside the class `Program`.
PRELUDE = """
    class Backwards : List<int>, IEnumerable<int> {
        IEnumerator<int> IEnumerable<int>.GetEnumerator() {
            for (int i = Count; i > 0; i--) yield return this[i - 1];
        }
    }
    static int[] Numbers(int count) {
        var numbers = new int[count];
        for (int i = 0; i < count; i++) numbers[i] = i * 7 % 11 - 2;
        return numbers;
    }
    static int Grow(List<int> list) { if (list.Count < 9) list.Add(1); return 0; }
    static bool IsOdd(int value) { return (value & 1) != 0; }
    static int Fail(int value) { if (value == 5) throw new ArithmeticException(); return value; }
"""
ARRAYS = ["Numbers(6)", "Numbers(70)", "Numbers(0)", "null", "new[] { int.MaxValue, 1, 5 }"]
LISTS = ["new List<int>(Numbers(7))", "new List<int>()", "null", "new Backwards { 1, 2, 3, 4 }"]
PREDICATES = ["IsOdd", "IsOdd", "null"]
# How an element becomes an `int`, and an `int` an element.
ELEMENTS = {
    "int": ("{}", "{}"),
    "long": ("(int){}", "{} * 5000000000L"),
    "byte": ("{}", "(byte)({})"),
    "double": ("(int)({} * 4)", "({} & 255) / 4.0"),
    "float": ("(int)({} * 3)", "({} & 255) / 8f"),
    "bool": ("({} ? 1 : 0)", "{} > 2"),
    "string": ('({} ?? "").Length', "({}).ToString()"),
    "Pair": ("{}.X", "new Pair {{ X = {} }}"),
    "Node": ("(int)Of({})", "(Node)new Leaf {{ Count = {} }}"),
}


class Method:
    def __init__(self, rng):
        self.rng = rng
        self.is_quiet = rng.random() < 0.5
        self.names = 0

    def name(self):
        self.names += 1
        return f"x{self.names}"

    def number(self, text):
        quiet = ["{}", "{} * 3", "{} % 3", "{} + k", "Twice({})", "Fail({})", "12 / {}"]
        loud = ["Log({})", "{} + k++", "(shared += {})", "(a[1] += {})", "({} + Grow(l))"]
        return f"({self.rng.choice(quiet if self.is_quiet else quiet + loud).format(text)})"

    def function(self, kind, result, may_take_index=False):
        """A lambda from an element of `kind`. `result` makes its body from a number."""
        element, index = self.name(), self.name()
        number = ELEMENTS[kind][0].format(element)
        if may_take_index and self.rng.random() < 0.2:
            return f"({element}, {index}) => {result(self.number(f'({number} + {index})'))}"
        return f"{element} => {result(self.number(number))}"

    def predicate(self, kind, may_take_index=False):
        rng = self.rng
        if kind == "int" and rng.random() < 0.2:
            return rng.choice(["IsOdd", "p"])
        test = rng.choice(["{} > 1", "({} & 1) == 0", "{} != k", "{} > 900"])
        return self.function(kind, test.format, may_take_index)

    def query(self):
        rng = self.rng
        text, kind = rng.choice(["a", "a", "l", "own"]), "int"
        for _ in range(rng.randint(0, 3)):
            if rng.random() < 0.5:
                text += f".Where({self.predicate(kind, True)})"
            else:
                result = rng.choice(["int", "int", *ELEMENTS])
                text += f".Select({self.function(kind, ELEMENTS[result][1].format, True)})"
                kind = result
        return text, kind

    def statement(self):
        rng = self.rng
        query, kind = self.query()
        before = ""
        if rng.random() < 0.25:
            name = self.name()
            before = f"var {name} = {query}; Log({self.number('2')}); "
            query = name

        item = self.name()
        number = ELEMENTS[kind][0].format
        predicate = self.predicate(kind) if rng.random() < 0.6 else ""
        summed = rng.choice(["int", "long", "double", "float"])
        leaving = rng.choice(
            ["", "", "if (Test(k)) break;", "if (Test(k)) continue;", "if (Test(k)) return 3;"]
        )
        loop = f"{{ Log({self.number(number(item))}); {leaving} k ^= 1; }}"
        collected = rng.choice(["ToArray()", "ToList()"])
        return before + rng.choice(
            [
                f"foreach (var {item} in {query}) {loop}",
                f"foreach (var {item} in {query}) {loop}",
                f"foreach (var {item} in {query}.{collected}) {loop}",
                f"Log(Bits({query}.Sum({self.function(kind, ELEMENTS[summed][1].format)})));",
                f"Log({query}.Sum());"
                if kind in ("int", "long")
                else f"Log({query}.LongCount({predicate}));",
                f"Log({query}.Count({predicate}));",
                f"Log({query}.Any({predicate}) ? 1 : 2);",
                f"Log({query}.All({self.predicate(kind)}) ? 1 : 2);",
                f"Log({number(f'{query}.First({predicate})')});",
                f"Log({number(f'{query}.FirstOrDefault({predicate})')});",
            ]
        )

    def write(self, name):
        """The method, and calls of it."""
        rng = self.rng
        lines = ["var own = new List<int> { 3, 5, 8, k };"]
        for _ in range(rng.randint(1, 3)):
            line = self.statement()
            if rng.random() < 0.7:
                line = f"try {{ {line} }} catch (Exception e) {{ Log(e.Message.Length); }}"
            lines.append(line)
        body = "\n        ".join([*lines, "return k;"])
        calls = [
            f"{name}({rng.choice(arrays)}, {rng.choice(lists)}, {rng.choice(PREDICATES)}, {k})"
            for k, (arrays, lists) in enumerate([(ARRAYS[:2], LISTS[:1]), (ARRAYS, LISTS), (ARRAYS, LISTS)])
        ]
        signature = "int[] a, List<int> l, Func<int, bool> p, int k"
        return f"    static int {name}({signature}) {{\n        {body}\n    }}\n", calls
