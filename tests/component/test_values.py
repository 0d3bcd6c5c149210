"""Seeded random types and values make the round trip through a guest."""

import functools
import operator
import random
import struct

import pytest

INTEGERS = [f"{sign}{bits}" for sign in "us" for bits in (8, 16, 32, 64)]
GUEST = """
  (core module $heap (memory (export "memory") 40) (global $top (mut i32) (i32.const 16))
    (func (export "realloc") (param i32 i32 i32 i32) (result i32)
      (global.get $top)
      (global.set $top
        (i32.and (i32.add (i32.add (global.get $top) (local.get 3)) (i32.const 7)) (i32.const -8))))
    (func (export "echo") (param i32 i32) (result i32)
      (i32.store (i32.const 0) (local.get 0)) (i32.store (i32.const 4) (local.get 1)) (i32.const 0)))
  (core instance $heap (instantiate $heap))
  (alias core export $heap "memory" (core memory $memory))
  (alias core export $heap "realloc" (core func $realloc))"""


class World:
    """A type is its text, and a function from the generated module to a random value of it."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.lines = []

    def primitive(self):
        chance = self.chance
        name = chance.choice([*INTEGERS, "bool", "f32", "f64", "char", "string"])

        def letter():
            return chr(chance.choice([0, 65, 0xE9, 0x2603, 0x10FFFF]))

        def make(_):
            if name in INTEGERS:
                span = 1 << int(name[1:])
                return chance.choice([0, span - 1, chance.randrange(span)]) - (
                    span // 2 if name[0] == "s" else 0
                )
            if name[0] == "f":
                return struct.unpack("f", struct.pack("f", chance.uniform(-1e9, 1e9)))[0] / (
                    1 if name == "f32" else 3
                )
            if name == "bool":
                return chance.random() < 0.5
            return "".join(letter() for _ in range(1 if name == "char" else chance.randrange(4)))

        return name, make

    def named(self, text):
        number = len(self.lines)
        self.lines.append(f'(type $d{number} {text}) (import "t{number}" (type $t{number} (eq $d{number})))')
        return f"$t{number}", f"T{number}"

    def type(self, depth):
        chance = self.chance
        kind = chance.choice(
            ["list", "tuple", "option", "result", "record", "variant", "enum", "flags", None]
        )
        if kind is None or not depth:
            return self.primitive()
        parts = [self.type(depth - 1) for _ in range(chance.randrange(2, 6))]
        (first, make_first), (second, make_second) = parts[:2]

        if kind == "list":
            return f"(list {first})", lambda m: (bytes if first == "u8" else list)(
                make_first(m) for _ in range(chance.randrange(3))
            )
        if kind == "tuple":
            return f"(tuple {' '.join(text for text, _ in parts)})", lambda m: tuple(
                make(m) for _, make in parts
            )
        if kind == "option":
            nests = first.startswith("(option")
            return f"(option {first})", lambda m: chance.choice(
                [None, m.Some(make_first(m)) if nests else make_first(m)]
            )
        if kind == "result":
            return f"(result {first} (error {second}))", lambda m: chance.choice(
                [m.Ok(make_first(m)), m.Err(make_second(m))]
            )
        if kind == "record":
            text, name = self.named(
                "(record " + " ".join(f'(field "f{n}" {part[0]})' for n, part in enumerate(parts)) + ")"
            )
            return text, lambda m: getattr(m, name)(*(make(m) for _, make in parts))
        if kind == "variant":
            cases = " ".join(f'(case "c{n}" {part[0]})' for n, part in enumerate(parts))
            text, name = self.named(f'(variant {cases} (case "empty"))')
            makers = [lambda m, n=n: getattr(m, f"{name}_C{n}")(parts[n][1](m)) for n in range(len(parts))]
            return text, lambda m: chance.choice([*makers, lambda m: getattr(m, f"{name}_Empty")()])(m)

        count = chance.choice([1, 8, 9, 17, 32] if kind == "flags" else [1, 256, 257])
        text, name = self.named(f"({kind} " + " ".join(f'"n{n}"' for n in range(count)) + ")")
        if kind == "enum":
            return text, lambda m: getattr(m, name)[f"N{chance.choice([0, count - 1])}"]
        return text, lambda m: functools.reduce(operator.or_, chance.choices(list(getattr(m, name)), k=3))


@pytest.mark.slow(quick_cases=10)
@pytest.mark.parametrize("seed", range(40))
def test_a_value_comes_back_unchanged(load, seed):
    world = World(seed)
    ty, make = world.type(depth=1 + seed % 3)
    encoding = ["utf8", "utf16", "latin1+utf16"][seed // 3 % 3]
    options = f"string-encoding={encoding} (memory $memory) (realloc $realloc)"
    # `echo` goes through memory. `pass-on` gives the core values of its argument straight to the host.
    module = load(f"""(component {" ".join(world.lines)} {GUEST}
      (import "seen" (func $seen (param "value" {ty})))
      (core func $lowered (canon lower (func $seen) {options}))
      (func (export "pass-on") (param "value" {ty}) (canon lift (core func $lowered) {options}))
      (func (export "echo") (param "values" (list (tuple u8 {ty}))) (result (list (tuple u8 {ty})))
        (canon lift (core func $heap "echo") {options})))""")

    seen = []
    exports = module.instantiate({"seen": seen.append}).exports
    values = [make(module) for _ in range(20)]
    for value in values:
        exports.pass_on(value)
    assert repr(seen) == repr(values)
    assert exports.echo(list(enumerate(values))) == list(enumerate(values))
