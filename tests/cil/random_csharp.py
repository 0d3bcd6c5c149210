"""Writes random C# programs that end, and that print a digest of everything they do.

They mix what an optimizer of CIL can get wrong: integers of each width, effects in the middle of expressions,
values on the stack at branches, aliases, structs, boxes, and handlers that see variables change.
The other `random_` files add generic methods whose arguments alias, small objects, and LINQ queries.
"""

import random
import sys

import random_generics
import random_objects
import random_queries

INTEGERS = ["int", "int", "int", "long", "uint", "ulong", "byte", "sbyte", "short", "ushort", "char"]
NUMBERS = [*INTEGERS, "float", "double"]
# `AceFlags` is a byte, which only its own assembly knows.
ENUMS = ["Small", "AceFlags", "DayOfWeek"]
REFERENCES = ["string", "object", "IShape", "Node"]
TYPES = [*NUMBERS, "bool", "bool", "Pair", *ENUMS, *REFERENCES]
EDGES = [0, 1, 2, 3, 7, 8, 31, 32, 100, 127, 128, 255, 256, 65535, 2**31 - 1, 2**31, 2**32, 2**40, 2**63 - 1]
FLOATS = ["0.0", "-0.0", "1.0", "0.1", "-3.0", "300.5", "16777217.0", "double.NaN"]
EXCEPTIONS = ["ArithmeticException", "IndexOutOfRangeException", "NullReferenceException", "Exception"]

PRELUDE = """
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Security.AccessControl;
enum Small : sbyte { A, B }
interface IShape { int Area(); }
struct Pair : IShape {
    public int X; public byte Y;
    public int Sum { get { return X + Y; } }
    public int First { get { return X; } set { X = value; } }
    public int Area() { return ++X; }
}
class Node : IShape {
    public int Count; public short Low; public Node Next; public Pair Inner;
    public int Number { get { return Count; } set { Count = value; } }
    public byte Hidden { get; set; }
    public int Seven() { return 7; }
    public virtual int Area() { return Count++; }
}
class Leaf : Node { public override int Area() { return -Count; } }
class Other : IShape { public int Area() { return 5; } }
static class Program {
    static long digest; static int shared; static int[] table = new int[8];
    static int Log(long value) { digest = digest * 31 + value; return (int)(digest >> 7) & 15; }
    static bool Test(long value) { return (Log(value) & 1) == 0; }
    static int Bump(ref int place) { return place += 3; }
    static int Twice(int value) { return value * 2; }
    static int Three(int a, long b, int c) { return Log(a * 3 + b * 5 + c * 7); }
    static long Bits(double value) { return value != value ? 1 : BitConverter.DoubleToInt64Bits(value); }
    static long Of(object value) {
        return value == null ? -1 : value is int ? (int)value : value is Pair ? ((Pair)value).Sum
            : value is Node ? ((Node)value).Count + ((Node)value).Low : value.ToString().Length;
    }
"""


class Method:
    def __init__(self, rng):
        self.rng = rng
        # Variables of few types compete for locals, and are copied to each other.
        self.is_crowded = rng.random() < 0.5
        types = (
            [rng.choice(["int", "long", "Node", "byte"]), *["int"] * rng.randint(0, 1)]
            if self.is_crowded
            else TYPES
        )
        self.variables = [(rng.choice(types), f"v{index}") for index in range(rng.randint(1, 7))]
        self.labels = 0

    def choose(self, *options):
        return self.rng.choice(options)()

    def variable(self, kind):
        names = [name for other, name in self.variables if other == kind]
        return self.rng.choice(names) if names else None

    def place(self, kind, depth):
        places = [self.variable(kind)] * 4
        if kind == "int":
            pair, node = self.variable("Pair"), self.variable("Node")
            places += ["shared", pair and f"{pair}.X", node and f"{node}.Count", node and f"{node}.Inner.X"]
            places.append(
                depth > 0 and f"table[{self.value('int', depth - 1)} & {self.rng.choice([7, 7, 15])}]"
            )
        elif kind in ("byte", "short"):
            owner = self.variable("Pair" if kind == "byte" else "Node")
            places.append(owner and f"{owner}.{'Y' if kind == 'byte' else 'Low'}")
        places = [place for place in places if place]
        return self.rng.choice(places) if places else None

    def constant(self, kind):
        rng = self.rng
        if kind in ("float", "double"):
            return f"(({kind}){rng.choice(FLOATS)})"
        if kind in INTEGERS or kind in ENUMS:
            return f"unchecked(({kind})({rng.choice(['', '', '-'])}{rng.choice(EDGES)}L))"
        options = {
            "bool": ["true", "false"],
            "Pair": ["new Pair()", "new Pair { X = 4, Y = 200 }"],
            "string": ['"a"', '"bcd"', "null"],
            "object": ["null", "12", '"text"'],
            "IShape": ["new Other()", "new Leaf()", "new Pair()", "null"],
            "Node": ["new Node()", "new Leaf { Count = 9 }", "new Node { Next = new Leaf() }", "null"],
        }
        return f"(({kind}){rng.choice(options[kind])})"

    def value(self, kind, depth):
        rng, place = self.rng, self.place(kind, depth)

        def sub(other=kind):
            return self.value(other, depth - 1)

        if depth <= 0 or rng.random() < 0.15:
            return place if place and rng.random() < 0.8 else self.constant(kind)
        roll = rng.random()
        if roll < 0.14:
            return f"({sub('bool')} ? {sub()} : {sub()})"
        if roll < 0.22 and place:
            return f"({place} = {sub()})"
        if kind == "bool":
            compared = rng.choice([*NUMBERS, *ENUMS])
            return self.choose(
                lambda: f"({sub(compared)} {rng.choice(['<', '<=', '>', '>=', '==', '!='])} {sub(compared)})",
                lambda: f"({sub(compared)} {rng.choice(['<', '>=', '==', '!='])} {self.constant(compared)})",
                lambda: f"({sub()} {rng.choice(['&&', '||', '&&', '||', '&', '^', '=='])} {sub()})",
                lambda: f"!{sub()}",
                lambda: f"Test({sub('int')})",
                lambda: f"({sub(rng.choice(REFERENCES))} {rng.choice(['==', '!='])} null)",
            )
        if kind in ENUMS:
            return self.choose(lambda: f"({sub()} | {sub()})", lambda: f"unchecked(({kind})({sub('int')}))")
        if kind in REFERENCES:
            narrower = {
                "object": rng.choice(["int", "Pair", "Node", "string"]),
                "IShape": rng.choice(["Pair", "Node"]),
            }
            return self.choose(
                lambda: f"({sub()} ?? {sub()})",
                lambda: f"(({kind}){sub(narrower.get(kind, kind))})",
                lambda: f"({sub('object')} as {kind})",
                lambda: f"new Node {{ Count = {sub('int')}, Next = {sub()} }}" if kind == "Node" else sub(),
            ).join([f"(({kind})", ")"])
        if kind == "Pair":
            return self.choose(lambda: f"new Pair {{ X = {sub('int')} }}", lambda: f"((Pair)(object){sub()})")
        return self.number(kind, place, sub)

    def number(self, kind, place, sub):
        rng = self.rng
        if kind in ("float", "double"):
            return self.choose(
                lambda: f"({sub()} {rng.choice('+-*/')} {sub()})",
                lambda: f"(({kind}){sub(rng.choice(NUMBERS))})",
            )
        # An effect keeps the C# compiler from folding, and from refusing, what would throw.
        opaque = f"unchecked(({kind})Log({sub('int')}))"
        options = [
            lambda: f"{sub()} {rng.choice('+-*&|^')} {sub()}",
            lambda: f"{sub()} {rng.choice('+-*&|^')} {self.constant(kind)}",
            lambda: f"{sub()} {rng.choice(['<<', '>>'])} {sub('int')}",
            lambda: f"{sub()} {rng.choice('/%')} {rng.choice([opaque, '2', '8', '3'])}",
            lambda: f"checked({opaque} {rng.choice('+-*')} {sub()})",
            lambda: sub(rng.choice(INTEGERS + ENUMS)),
            lambda: f"~{sub()}",
        ]
        if place:
            options += [
                lambda: rng.choice([f"{place}++", f"--{place}"]),
                lambda: f"{place} {rng.choice('+^&')}= {sub()}",
            ]
        if kind == "int":
            options += [
                lambda: f"Three({sub()}, {sub('long')}, {sub()})",
                lambda: f"Twice({sub()})",
                lambda: f"Bump(ref {place})",
                lambda: f"{sub('Node')}.{rng.choice(['Number', 'Hidden', 'Seven()', 'Area()'])}",
                lambda: f"{sub('Node')}?.Count ?? {sub()}",
                lambda: f"{sub('Pair')}.{rng.choice(['Sum', 'First', 'Area()'])}",
                lambda: f"{sub('IShape')}.Area()",
                lambda: f"(int)(object){sub()}",
            ]
        return f"unchecked(({kind})({self.choose(*options)}))"

    def observe(self, kind, text):
        if kind in ("float", "double"):
            return f"Log(Bits({text}));"
        if kind in REFERENCES or kind == "Pair":
            return f"Log({text}.Sum);" if kind == "Pair" else f"Log(Of({text}));"
        return f"Log({text} ? 1 : 0);" if kind == "bool" else f"Log(unchecked((long)({text})));"

    def block(self, depth, exits):
        return "{ " + " ".join(self.statement(depth, exits) for _ in range(self.rng.randint(1, 3))) + " }"

    def shuffle(self, kind, exits):
        """Moves values round, as a walk of a tree does."""
        rng = self.rng
        names = [self.variable(kind) for _ in range(rng.randint(2, 4))]
        self.labels += 1
        saved = f"t{self.labels}"
        steps = [f"{one} = {other};" for one, other in zip(names, [*names[1:], saved], strict=True)]
        leaving = f"if (Test(Of({saved}))) {rng.choice(exits)}" if exits and rng.random() < 0.5 else ""
        return f"{{ {kind} {saved} = {self.value(kind, rng.randint(0, 1))}; {leaving} {' '.join(steps)} }}"

    def statement(self, depth, exits):
        rng = self.rng
        kind, name = rng.choice(self.variables)
        roll = rng.random() * (1 if depth > 0 else 0.62)
        if self.is_crowded and rng.random() < 0.4:
            return self.shuffle(kind, exits)
        if self.is_crowded and depth > 0 and rng.random() < 0.4:
            roll = rng.uniform(0.62, 0.82)
        if roll < 0.3:
            return f"{name} = {self.value(kind, rng.randint(0, 3))};"
        if roll < 0.48:
            return self.observe(kind, self.value(kind, rng.randint(0, 3)))
        if roll < 0.54:
            owner = self.variable("Node") or "new Node()"
            return f"{owner}.Number {rng.choice(['=', '+='])} {self.value('int', 2)};"
        if roll < 0.62:
            leaving = rng.choice([*exits, *exits, "throw new ArithmeticException();"])
            return f"if ({self.value('bool', 1)}) {leaving}"
        if roll < 0.74:
            otherwise = f" else {self.block(depth - 1, exits)}" if rng.random() < 0.5 else ""
            return f"if ({self.value('bool', 2)}) {self.block(depth - 1, exits)}{otherwise}"
        self.labels += 1
        turn = f"t{self.labels}"
        if roll < 0.82:
            body = self.block(depth - 1, [*exits, "break;", "continue;"])
            return rng.choice(
                [
                    f"for (int {turn} = 0; {turn} < 3; {turn}++) {body}",
                    f"{{ int {turn} = 3; while ({turn}-- > 0) {body} }}",
                    f"{{ int {turn} = 0; do {body} while (++{turn} < 2); }}",
                ]
            )
        if roll < 0.88:
            selector = rng.choice(["int", "long", "DayOfWeek"])
            cases = rng.sample([*range(-2, 12), 40, 100, 1000], rng.randint(1, 9))
            arms = [
                f"case ({selector})({case}): "
                + (f"{self.block(0, exits)} break;" if rng.random() < 0.6 else "")
                for case in cases
            ]
            tested = f"({selector})(Log({self.value('int', 1)}) - 2)"
            return f"switch ({tested}) {{ {' '.join(arms)} default: break; }}"
        handlers = ""
        for caught in EXCEPTIONS:
            if rng.random() < 0.3:
                when = f" when (Test(1) | {self.value('bool', 2)})" if rng.random() < 0.4 else ""
                handlers += f" catch ({caught}){when} {self.block(depth - 1, [*exits, 'throw;'])}"
        if not handlers or rng.random() < 0.3:
            handlers += f" finally {self.block(depth - 1, [])}"
        return f"try {self.block(depth - 1, exits)}{handlers}"

    def write(self, name):
        """The method, and a call of it."""
        rng = self.rng
        count = rng.randint(0, min(3, len(self.variables)))
        params, locals_ = self.variables[:count], self.variables[count:]
        lines = [f"{kind} {local} = {self.constant(kind)};" for kind, local in locals_]
        lines += [
            self.statement(rng.randint(0, 3), [f"return {rng.randint(0, 9)};"])
            for _ in range(rng.randint(1, 4))
        ]
        lines += [self.observe(*variable) for variable in self.variables if rng.random() < 0.6]
        signature = ", ".join(" ".join(param) for param in params)
        body = "\n        ".join([*lines, f"return {self.value('int', 2)};"])
        calls = [f"{name}({', '.join(self.constant(kind) for kind, _ in params)})" for _ in range(3)]
        return f"    static int {name}({signature}) {{\n        {body}\n    }}\n", calls


def program(seed):
    rng = random.Random(seed)
    kinds = [
        (Method, "M", 60),
        (random_generics.Method, "G", 40),
        (random_objects.Method, "O", 40),
        (random_queries.Method, "Q", 20),
    ]
    written = [kind(rng).write(f"{letter}{index}") for kind, letter, count in kinds for index in range(count)]
    preludes = random_generics.PRELUDE + random_objects.PRELUDE + random_queries.PRELUDE
    declarations = preludes + "".join(text for text, _ in written)
    calls = "".join(
        f"        Run({index}, () => {call});\n" for index, (_, calls) in enumerate(written) for call in calls
    )
    return f"""{PRELUDE}{declarations}
    static void Run(int index, Func<int> call) {{
        digest = index;
        try {{ Log(call()); }} catch (Exception e) {{ Log(e.GetType().Name.Length); }}
        Console.WriteLine(index + " " + digest + " " + shared + " " + string.Join(",", table));
    }}
    static void Main() {{
{calls}    }}
}}
"""


if __name__ == "__main__":
    sys.stdout.write(program(int(sys.argv[1])))
