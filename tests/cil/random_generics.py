"""Writes random generic methods for `random_csharp.py`, and calls that pass one object in several ways.

Each method is a short run of loads and stores through names that may or may not stand for the same place.
"""

# These go inside the class `Program`.
PRELUDE = """
    class Holder<X> { public X Item; public int Count; public static int Total; }
    class Lazy<X> { public static int Seen; static Lazy() { Seen = World.Last.First.Count += 100; } }
    class Once { public static int Seen; static Once() { Seen = World.Last.First.Count += 100; } }
    [System.Runtime.InteropServices.StructLayout(System.Runtime.InteropServices.LayoutKind.Explicit)]
    class Overlay {
        [System.Runtime.InteropServices.FieldOffset(0)] public int Whole;
        [System.Runtime.InteropServices.FieldOffset(0)] public int Twin;
    }
    class World {
        public static World Last;
        public Leaf First = new Leaf { Count = 1 }, Second = new Leaf { Count = 2 };
        public Holder<int> Numbers = new Holder<int>();
        public Holder<Node> Nodes = new Holder<Node>();
        public Holder<Leaf> Leaves = new Holder<Leaf>();
        public Overlay Both = new Overlay();
        public Leaf[] Row;
        public Pair Loose;
        public volatile int Flag;
        public World() { Last = this; Row = new[] { First, Second }; First.Next = Second.Next = First; }
        public int Digest(int result) {
            Log(First.Count); Log(First.Low); Log(First.Inner.X); Log(Second.Count); Log(Second.Inner.X);
            Log(Numbers.Count); Log(Numbers.Item); Log(Nodes.Count); Log(Leaves.Count); Log(Both.Whole);
            Log(Loose.X); Log(Flag); Log(Of(Row[0])); Log(Holder<int>.Total); Log(Holder<Leaf>.Total);
            return result;
        }
    }
"""
CONSTRAINTS = "where T : Node where U : T where S : IShape"
LEAVES = ["w.First", "w.First", "w.First", "w.Second"]
# For each parameter's type, what a call may pass. `S` and `V` have theirs with their type arguments.
ARGUMENTS = {
    "T": LEAVES,
    "U": LEAVES,
    "Node": [*LEAVES, *LEAVES, "null"],
    "Node[]": ["w.Row", "new Node[] { w.First, w.First }"],
    "T[]": ["w.Row"],
    "Holder<int>": ["w.Numbers"],
    "ref int": [
        f"ref {place}"
        for place in ("w.First.Count", "w.First.Inner.X", "w.Numbers.Count", "w.Loose.X", "Holder<int>.Total")
    ],
    "ref Pair": ["ref w.First.Inner", "ref w.Loose"],
    "int?": ["null", "3"],
    "World": ["w"],
}
SHAPES = {"Pair": ["w.Loose"], "Leaf": LEAVES, "IShape": ["w.First", "w.Loose"]}
# For each argument of `V`: its values, and a `Holder<V>`.
ANYTHING = {
    "int": (["7"], "w.Numbers"),
    "Leaf": ([*LEAVES, "null"], "w.Leaves"),
    "Node": (LEAVES, "w.Nodes"),
    "int?": (["null", "5"], "new Holder<int?>()"),
    "Pair": (["w.Loose"], "new Holder<Pair>()"),
    "string": (['"a"', "null"], "new Holder<string>()"),
}
PARAMETER_TYPES = [*ARGUMENTS, "T", "T", "U", "ref int", "S", "V", "V", "Holder<V>"]


class Method:
    def __init__(self, rng):
        self.rng = rng
        # With few names, the same place comes up again soon.
        kinds = [rng.choice(["T", "U"]), *rng.choices(PARAMETER_TYPES, k=rng.randint(1, 4))]
        self.params = [(kind, f"p{index}") for index, kind in enumerate(kinds)]
        self.variables = [*self.params, ("Node", "node"), ("int", "sum")]
        self.fields = rng.choice([["Count"], ["Count"], ["Count", "Inner.X", "Number", "Next.Count"]])
        self.labels = 0
        # A method that names a generic one keeps its bytes.
        self.lazy = rng.choice(["Lazy<V>.Seen", "Once.Seen"])

    def names(self, *kinds):
        return [name for kind, name in self.variables if kind in kinds]

    def node(self):
        options = [*self.names("T", "U", "Node"), "node"]
        options += [f"((Node){name}[{self.rng.randint(0, 1)}])" for name in self.names("Node[]", "T[]")]
        return self.rng.choice(options)

    def place(self):
        rng = self.rng
        options = self.names("ref int")
        options += [f"{name}.X" for name in self.names("ref Pair")]
        options += [f"{name}.Count" for name in self.names("Holder<int>", "Holder<V>")]
        options += [f"{name}.Item" for name in self.names("Holder<int>")]
        for name in self.names("World"):
            options += [f"{name}.Both.Whole", f"{name}.Both.Twin", f"{name}.Flag"]
        if rng.random() < 0.1:
            return rng.choice(["Holder<V>.Total", "Holder<T>.Total", "Holder<int>.Total", self.lazy])
        if options and rng.random() < 0.5:
            return rng.choice(options)
        return f"{self.node()}.{rng.choice(self.fields)}"

    def reference(self):
        options = self.names("T", "U", "Node", "S", "V", "V", "int?", "object")
        options += [f"{name}.Item" for name in self.names("Holder<V>")]
        return f"(object){self.rng.choice(options)}"

    def test(self):
        return self.rng.choice(
            [
                f"{self.reference()} == {self.reference()}",
                f"{self.reference()} != null",
                f"{self.reference()} is {self.rng.choice(['T', 'U', 'V', 'int', 'IShape'])}",
                f"{self.place()} < {self.place()}",
            ]
        )

    def number(self):
        rng = self.rng
        if rng.random() < 0.7:
            return rng.choice([self.place(), self.place(), str(rng.randint(3, 99)), "sum"])
        options = [f"({self.test()} ? 1 : 2)", f"{self.place()}++", f"(int)Of({self.reference()})"]
        options += [f"{name}.Area()" for name in self.names("S", "T", "ref Pair")]
        options += [f"((IShape){name}).Area()" for name in self.names("S")]
        options += [f"((S)(object){name}).Area()" for name in self.names("S")]
        options += [f"(((int?)(object){name}) ?? 9)" for name in self.names("int?")]
        options += [f"(int)Of((V)(object){name})" for name in self.names("V")]
        return rng.choice(options)

    def rebinding(self):
        """Makes a name stand for something else."""
        rng = self.rng
        options = [f"node = {self.node()};", f"node = ({self.reference()} as Node) ?? node;"]
        options += [f"{name} = {rng.choice(self.names('T', 'U'))};" for name in self.names("T")]
        options += [
            f"{name}[0] = {rng.choice([self.node(), 'new Node()'])};" for name in self.names("Node[]")
        ]
        options += [f"{name}[0] = {rng.choice(self.names('T', 'U'))};" for name in self.names("T[]")]
        options += [f"{name} = {self.node()}.Inner;" for name in self.names("ref Pair")]
        options += [f"{name} = {self.reference()};" for name in self.names("object")]
        for name in self.names("V"):
            options += [f"{name} = default(V);"]
            options += [f"{holder}.Item = {name};" for holder in self.names("Holder<V>")]
        return rng.choice(options)

    def sandwich(self):
        """Two uses of a place, with a store between them that only an alias makes matter."""
        rng = self.rng
        start, place, other = "", self.place(), self.place()
        if rng.random() < 0.6:
            # A compiler keeps so brief a variable on the stack, and both uses then go through one `box`.
            self.labels += 1
            brief = f"t{self.labels}"
            start = f"Node {brief} = {rng.choice(self.names('T', 'U'))}; "
            place, other = f"{brief}.Count", rng.choice([other, f"{self.node()}.Count"])

        first = rng.choice([f"{place} = {rng.randint(3, 99)};", f"sum += {place};"])
        last = rng.choice(
            [f"sum = {place} + sum;", f"sum = {place} + sum;", f"{place} = {rng.randint(3, 99)};"]
        )
        return f"{{ {start}{first} {other} = {rng.choice([self.number(), '1'])}; {last} }}"

    def block(self, depth):
        return "{ " + " ".join(self.statement(depth) for _ in range(self.rng.randint(1, 3))) + " }"

    def statement(self, depth):
        rng = self.rng
        roll = rng.random() * (1 if depth > 0 else 0.85)
        if roll < 0.35:
            return f"{self.place()} {rng.choice(['=', '=', '+='])} {self.number()};"
        if roll < 0.55:
            return f"sum = sum * 3 + {self.number()};"
        if roll < 0.72:
            return self.sandwich()
        if roll < 0.85:
            return self.rebinding()
        if roll < 0.92:
            return f"if ({self.test()}) {self.block(depth - 1)} else {self.block(depth - 1)}"
        if roll < 0.96:
            self.labels += 1
            turn = f"t{self.labels}"
            return f"for (int {turn} = 0; {turn} < 2; {turn}++) {self.block(depth - 1)}"
        return f"try {self.block(depth - 1)} {rng.choice(['finally', 'catch'])} {self.block(depth - 1)}"

    def call(self, name, is_in_class):
        rng = self.rng
        shape, anything = rng.choice(list(SHAPES)), rng.choice(list(ANYTHING))
        values, holder = ANYTHING[anything]
        choices = ARGUMENTS | {"S": SHAPES[shape], "V": values, "Holder<V>": [holder]}

        types = f"{rng.choice(['Node', 'Leaf'])}, Leaf, {shape}, {anything}"
        callee = f"{name}<{types}>.Go" if is_in_class else f"{name}<{types}>"
        arguments = ", ".join(rng.choice(choices[kind]) for kind, _ in self.params)
        return f"{{ var w = new World(); return w.Digest({callee}({arguments})); }}"

    def write(self, name):
        """The method, which is generic or is in a generic class, and calls of it."""
        rng = self.rng
        lines = ["Node node = p0;", "int sum = 0;"]
        if rng.random() < 0.3:
            lines.append(f"object boxed = {self.reference()};")
            self.variables.append(("object", "boxed"))
        lines += [self.statement(2) for _ in range(rng.randint(1, 5))]
        body = "\n        ".join([*lines, f"return sum + {self.number()};"])

        signature = ", ".join(" ".join(param) for param in self.params)
        is_in_class = rng.random() < 0.3
        if is_in_class:
            method = f"public static int Go({signature}) {{\n        {body}\n    }}"
            text = f"    class {name}<T, U, S, V> {CONSTRAINTS} {{ {method} }}\n"
        else:
            text = (
                f"    static int {name}<T, U, S, V>({signature}) {CONSTRAINTS} {{\n        {body}\n    }}\n"
            )
        return text, [self.call(name, is_in_class) for _ in range(4)]
