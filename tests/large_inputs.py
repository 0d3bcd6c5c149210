"""Inputs that grow in one direction. Each takes a size and gives its text and what it prints."""


def each(count, form, separator=" "):
    return separator.join(form.format(i=index, next=index + 1) for index in range(count))


def exporting(body, declarations=""):
    return f'(module {declarations} (func (export "run") (result i32) {body}))'


WEBASSEMBLY = {
    "folded expression": lambda n: (
        exporting("(i32.add (global.get 0) " * n + "(i32.const 0)" + ")" * n, ONE),
        n,
    ),
    "named blocks": lambda n: (
        exporting(each(n, "block $b{i}") + " global.get 0 br_if $b0 end" * n + " i32.const 5", ONE),
        5,
    ),
    "nested handlers": lambda n: (
        exporting(
            "block try_table (catch_all 0) " * n
            + "call $fail "
            + "end end call $count " * n
            + "global.get 0",
            ONE + "(tag) (func $fail throw 0) (func $count global.get 0 i32.const 1 i32.add global.set 0)",
        ),
        n + 1,
    ),
    "legacy handlers": lambda n: (
        exporting(
            "try (result i32) " * n
            + "throw 0 "
            + "catch 1 i32.const 0 end " * (n - 1)
            + "catch 0 i32.const 3 end",
            "(tag) (tag)",
        ),
        3,
    ),
    "constant expression": lambda n: (
        exporting("global.get 0", "(global i32 i32.const 0" + " i32.const 1 i32.add" * n + ")"),
        n,
    ),
    "chain of globals": lambda n: (
        exporting(
            f"global.get {n}",
            "(global i32 i32.const 0)" + each(n, "(global i32 global.get {i} i32.const 1 i32.add)"),
        ),
        n,
    ),
    "constant list": lambda n: (
        exporting(
            "global.get 0 ref.is_null",
            "(type (struct (field anyref))) (global anyref ref.null any" + " struct.new 0" * n + ")",
        ),
        0,
    ),
    "chain of types": lambda n: (
        exporting(
            f"(ref.test (ref {n}) (struct.new_default {n}))",
            "(type (struct))" + each(n, "(type (struct (field (ref null {i}) (ref null {i}))))"),
        ),
        1,
    ),
    "group of types": lambda n: (
        exporting(
            "(ref.test (ref 1) (struct.new_default 0))",
            "(rec" + each(n, "(type (struct (field (ref null {next}))))") + "(type (struct)))",
        ),
        0,
    ),
    "exports": lambda n: (
        exporting("i32.const 1", each(n, '(func (export "f{i}") (result i32) i32.const {i})')),
        1,
    ),
    "segments": lambda n: (
        exporting(
            f"(i32.add (i32.load8_u (i32.const {n - 1})) (call_indirect (result i32) (i32.const {n - 1})))",
            f"(memory 2) (table {n} funcref) (func $f (result i32) i32.const 1)"
            + each(n, '(data (i32.const {i}) "a") (elem (i32.const {i}) $f)'),
        ),
        98,
    ),
    "tables": lambda n: (exporting(f"table.size {n - 1}", "(table 2 funcref)" * n), 2),
}
ONE = "(global (mut i32) (i32.const 1))"


def program(lines, declarations=""):
    body = "".join(f"\t{line}\n" for line in ["Integer x = input()", *lines.split("\n"), "output(x)"])
    return f'include "primitives.alh"\n{declarations}\nVoid function main():\n{body}'


# The input is 1.
ACTION_CODE = {
    "statements": lambda n: (program(each(n, "x = x + 1", "\n")), n + 1),
    "operators": lambda n: (program("x = x" + " + x" * n), n + 1),
    "elifs": lambda n: (
        program("if x < 0:\n\tx = 0\n" + each(n, f"elif x * {n} == {{next}}:\n\tx = {{next}}", "\n")),
        n,
    ),
    "ifs": lambda n: (program(each(n, "if x > {i}:\n\tx = x + 1", "\n")), n + 1),
    "loops": lambda n: (program(each(n, "while x < {next}:\n\tx = x + 1", "\n")), n),
    "locals": lambda n: (program(each(n, "Integer v{i} = x * 1", "\n") + "\nx = 0" + each(n, " + v{i}")), n),
    "indices": lambda n: (
        program("Element d = create_node()\nd[0] = d\nd[1] = x\nx = d" + "[0]" * n + "[1]"),
        1,
    ),
    "globals": lambda n: (
        program(f"x = g{n}", "Integer g0 = 0\n" + each(n, "Integer g{next} = g{i} + 1", "\n")),
        n,
    ),
    "functions": lambda n: (
        program(
            f"x = f{n}(x)",
            "Integer function f0(a : Integer):\n\treturn a!\n"
            + each(n, "Integer function f{next}(a : Integer):\n\treturn f{i}(a) + 1!", "\n"),
        ),
        n + 1,
    ),
    "digits": lambda n: (program("x = (x + 1" + "0" * n + ") % 10"), 1),
}
