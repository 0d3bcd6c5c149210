"""Seeded random programs in the action language. `python random_programs.py SEED` prints one.

Each seed turns on its own few features, because one use of a graph primitive or a mutable function
changes how the whole program is compiled. Programs always end, and about half of them with an error.
"""

import random
import sys

SCALARS = ["Integer", "Integer", "Float", "String", "Boolean"]
FEATURES = [
    *["containers"] * 2,
    "identity",
    "graph",
    "values",
    "mutable",
    "unset",
    "dynamic",
    "root",
    "built",
]
LITERALS = {
    "Integer": ["0", "1", "1", "2", "3", "7", "12", "(-1)", "(-5)", "9223372036854775807", "1" + "0" * 30],
    "Float": ["0.0", "1.0", "0.5", "2.5", "(-0.0)", "(-3.25)", "1e16", "1e-3"],
    "String": ['""', '"a"', '"1"', '"12"', '"a,b,,c"', '"é\\n\\"\\\\"', '"-7"'],
    "Boolean": ["True", "False"],
}
# A placeholder is an expression of a type; `risky` ones are forms that can fail.
FORMS = {
    "Integer": [
        "({Integer} + 1)", "(0 + {Integer} - {Integer})", "(1 * {Integer} * {Integer} % 1000003)",
        "({Integer} / 3)", "({Integer} % -7)", "({Integer} / -2)", "(-({Integer} + 0))",
        "string_len({String})", "cast_b2i({Boolean})", "cast_s2i(cast_i2s({Integer}))",
    ],
    "Float": [
        "float_addition({Float}, {Float})", "({Float} - 1.0 * {Float})", "({Float} * 0.5)", "({Float} / 4.0)",
        "float_neg({Float})", "cast_i2f({Integer})", "({Integer} % 9 + 0.25)", "cast_b2f({Boolean})",
    ],
    "String": [
        '({String} + "x")', "cast_i2s({Integer})", "cast_f2s({Float})", "cast_b2s({Boolean})",
        "cast_v2s({Float})", 'cast_v2s(string_get({String} + "yz", 1))',
        'string_substr({String} + "yz", 0, 2)',
    ],
    "Boolean": [
        "({Integer} + 0 < {Integer})", "integer_gte({Integer}, {Integer})", "float_lte({Float}, {Float})",
        "({Boolean} and {Boolean})", "({Boolean} or {Boolean})", "(not {Boolean})",
        "({Integer} == {Integer})",
        "value_eq({Any}, {Any})", "value_neq({Any}, {Scalar})", "string_startswith({String}, {String})",
        "is_physical_int({Any})", "is_physical_string({Any})", "has_value({Any})", "cast_i2b({Integer})",
    ],
    "List": ["create_node()", 'string_split({String}, ",")'],
    "Dict": ["create_node()"],
}  # fmt: skip
FEATURE_FORMS = {
    "containers": {
        "Integer": ["list_len({List})", "dict_len({Dict})", "set_len(dict_keys({Dict}))"],
        "Boolean": ["dict_in({Dict}, {Any})", "set_in({List}, {Scalar})", "dict_in({List}, {Integer})"],
        "Dict": ["dict_keys({Dict})"],
    },
    "identity": {"Boolean": ["element_eq({Any}, {Any})", "element_neq({Integer}, {Integer})"]},
    "graph": {"Integer": ["read_nr_out({Dict})", "read_nr_in({Scalar})"], "Boolean": ["is_edge({Any})"]},
    "root": {"Dict": ["read_root()"]},
}
RISKY_FORMS = {
    "Integer": [
        "integer_division({Integer}, {Integer})",
        "cast_f2i({Float})",
        "cast_s2i({String})",
        "same({Any})",
    ],
    "Float": [
        "float_division({Float}, {Float})",
        "cast_s2f({String})",
        "(1e308 * {Float})",
        "same({Scalar})",
    ],
    "String": [
        "string_get({String}, {Integer})",
        "string_substr({String}, {Integer}, 2)",
        "cast_v2s({Dict})",
    ],
    "Boolean": ["same({Any})", "dict_in({Any}, 1)"],
    "List": ["same({Dict})"],
    "Dict": ["same({Any})", "same({List})"],
}
# `$d` and `$l` are a container each, `$i` an Integer, `$k` a key, and `$n` a new name.
STATEMENTS = {
    "containers": [
        "$d[$k] = {Any}", "set_add($d, $k)", "list_append($l, {Any})", "list_append($l, {Integer})",
        "if not dict_in($d, $k):\n\tdict_add($d, $k, {Any})", "if dict_in($d, $k):\n\tshow($d[$k])",
        "if dict_in($d, $k):\n\tdict_delete($d, $k)", "if set_len($d) > 0:\n\tshow(set_pop($d))",
        "list_insert($l, {Scalar}, list_len($l) / 2)", "if list_len($l) > 0:\n\tlist_delete($l, 0)",
        "if list_len($l) > 0:\n\tshow(list_read($l, {Integer} % list_len($l)))",
        "if list_len($l) > 1:\n\t$l[0] = $l[1]",
        "Element $n = dict_keys($d)\nwhile set_len($n) > 0:\n\tshow($d[set_pop($n)])",
        "Element $n = dict_keys($l)\nwhile set_len($n) > 0:\n\tshow(set_pop($n))",
    ],
    "identity": [
        "Element $n = {Any}\noutput(element_eq($n, same($n)))", "output(element_eq($k, create_value(1)))",
        # Two variables that may come out of a loop with a new node, an old one, or each other's.
        "Integer $n = $i\nInteger $nb = {Integer}\nInteger $nc = {Integer} % 4\n"
        "while $nc > 0:\n\t$nc = $nc - 1\n"
        "\tif {Boolean}:\n\t\t$n = $nb\n\telif {Boolean}:\n\t\t$nb = $n + 1\n"
        "output(element_eq($n, $i))\nshow($n)",
    ],
    "graph": [
        "create_edge({Scalar}, $k)", "delete_element({Scalar})", "create_edge({Scalar}, {Scalar})",
        "if read_nr_out($d) > 0:\n\tshow(read_edge_dst(read_out(read_out($d, 0), 0)))",
        "if read_nr_out($d) > 1:\n\tdelete_element(read_out($d, 1))", "delete_element($d)",
        "Element $n = create_edge($k, $d)\nshow(read_edge_src($n))\noutput(read_nr_in($d))",
    ],
    "built": [
        "show(constant({Any})())",
        'Element $n = constant($k)\n$n["body"]["value"]["node"] = {Any}\nshow($n())',
    ],
    "risky": [
        "show($d[$k])", "dict_add($d, $k, 1)", "set_remove($d, $k)", "show(set_pop($d))", "output({Any})",
        "show($l[{Integer}])", "list_insert($d, 1, {Integer} % 3)", "list_delete($l, {Integer})",
        "$l[{Integer}] = 1", "list_append($d, 1)", "same({Any})(1)", "show(input())",
    ],
}  # fmt: skip
PRELUDE = """include "primitives.alh"
Element function same(value : Element):
	return value!
Void function show(value : Element):
	if has_value(value):
		output(value)
	else:
		output("a node")
Element function constant(value : Element):
	Element built = create_node()
	built["name"] = "built"
	built["params"] = create_node()
	built["body"] = create_action("return")
	built["body"]["value"] = create_action("constant")
	built["body"]["value"]["node"] = value
	return built!
"""
INPUT = b'3\n2.5\n"text"\ntrue\n-4\n'


def declared(kind):
    return kind if kind in LITERALS else "Element"


class Generator:
    def __init__(self, choices):
        self.random = choices
        self.features = set(self.random.sample(FEATURES, self.random.randint(0, 4)))
        self.risk = self.random.choice([0, 0.003, 0.01, 0.03])
        self.kinds = SCALARS + (["List", "Dict"] * 2 if self.features & {"containers", "graph"} else [])
        self.functions = []
        self.scope = []
        self.names = 0
        # Roughly how many statements the function being written runs, and how often this one is run.
        self.cost = 0
        self.weight = 1

    def chance(self, probability):
        return self.random.random() < probability

    def fresh(self):
        self.names += 1
        return f"v{self.names}"

    def fill(self, form, depth):
        parts = form.replace("}", "{").split("{")
        return "".join(self.value(part, depth) if index % 2 else part for index, part in enumerate(parts))

    def value(self, kind, depth=2):
        pick = self.random.choice
        if kind == "Any" and "values" in self.features and self.chance(0.1):
            return pick(["same", "show", "cast_i2s"])
        if kind in ("Any", "Scalar"):
            kind = pick(self.kinds if kind == "Any" else SCALARS)
        variables = [name for name, other in self.scope if other == kind]
        if self.chance(self.risk):
            return self.fill(pick(RISKY_FORMS[kind]), depth - 1)
        if variables and self.chance(0.45 if depth > 0 and kind in LITERALS else 0.8):
            name = pick(variables)
            return f"same({name})" if "dynamic" in self.features and self.chance(0.1) else name
        if depth <= 0 or self.chance(0.15):
            return pick(LITERALS.get(kind, ["create_node()"]))
        if self.chance(0.3) and (call := self.call(kind, depth - 1)):
            return call
        extra = [FEATURE_FORMS.get(feature, {}).get(kind, []) for feature in sorted(self.features)]
        return self.fill(pick(pick([FORMS[kind], *filter(None, extra)])), depth - 1)

    def call(self, kind, depth):
        affordable = [it for it in self.functions if it[1] == kind and self.cost + self.weight * it[3] < 300]
        if not affordable:
            return None
        name, _, params, cost = self.random.choice(affordable)
        self.cost += self.weight * cost
        arguments = [str(self.random.randint(0, 2)), *(self.value(param, depth) for param in params)]
        if "values" in self.features and self.chance(0.4):
            name = f"same({name})"
        return f"{name}({', '.join(arguments)})"

    def declare(self, kind):
        name, value = self.fresh(), self.value(kind)
        header = f"{declared(kind)} {name}"
        lines = [f"{header} = {value}"]
        if "unset" in self.features and self.chance(0.3):
            condition = self.value("Boolean") if self.chance(0.2) else "fuel > -1"
            lines = [header, f"if {condition}:", f"\t{name} = {value}"]
        self.scope.append((name, kind))
        return lines

    def special(self, group):
        lines, form = [], self.random.choice(STATEMENTS[group])
        for placeholder, kinds in (
            ("$d", ["Dict"]),
            ("$l", ["List"]),
            ("$i", ["Integer"]),
            ("$k", self.kinds),
        ):
            if placeholder in form:
                if self.chance(0.1) or not any(kind in kinds for _, kind in self.scope):
                    lines += self.declare(self.random.choice(kinds))
                names = [name for name, kind in self.scope if kind in kinds]
                form = form.replace(placeholder, self.random.choice(names))
        return lines + self.fill(form.replace("$n", self.fresh()), 1).split("\n")

    def block(self, result, depth, in_loop):
        outer = len(self.scope)
        lines = []
        for _ in range(self.random.randint(1, 3 + 2 * depth)):
            lines += self.statement(result, depth, in_loop)
        if depth < 2 and self.chance(0.25):
            jumps = ["break!", "continue!"] * 2 if in_loop else []
            lines.append(self.random.choice([*jumps, self.returning(result)]))
        if depth == 2:
            lines += [f"show({name})" for name, _ in self.scope[-3:]]
            lines += [] if self.chance(self.risk) else [self.returning(result)]
        del self.scope[outer:]
        return ["\t" + line for line in lines]

    def returning(self, result):
        return f"return {self.value(result)}!" if result else "return!"

    def statement(self, result, depth, in_loop):
        self.cost += self.weight
        groups = sorted(self.features & STATEMENTS.keys())
        choice = self.random.random()
        if self.chance(self.risk):
            return self.special("risky")
        if groups and self.chance(0.35):
            return self.special(self.random.choice(groups))
        if choice < 0.25 or not self.scope:
            return self.declare(self.random.choice(self.kinds))
        if choice < 0.5:
            name, kind = self.random.choice(self.scope)
            return [f"{name} = {self.value(kind)}"]
        if choice < 0.7 or depth == 0:
            return [f"show({self.value('Scalar', 3)})"]
        if choice < 0.87:
            lines = []
            for keyword in ["if"] + ["elif"] * self.random.choice([0, 0, 1, 2]):
                lines += [f"{keyword} {self.value('Boolean')}:", *self.block(result, depth - 1, in_loop)]
            return lines + (["else:", *self.block(result, depth - 1, in_loop)] if self.chance(0.5) else [])
        counter = self.fresh()
        self.weight *= 3
        condition = f" and {self.value('Boolean')}" if self.chance(0.2) else ""
        body = self.block(result, depth - 1, True)
        self.weight //= 3
        head = [f"Integer {counter} = 0", f"while {counter} < 3{condition}:", f"\t{counter} = {counter} + 1"]
        return head + body

    def function(self):
        name, result = "f" + self.fresh(), self.random.choice(self.kinds)
        params = [(self.fresh(), self.random.choice(self.kinds)) for _ in range(self.random.randint(0, 3))]
        outer, self.cost = len(self.scope), 0
        self.scope += params
        modifier = "mutable " if "mutable" in self.features and self.chance(0.4) else ""
        header = "".join(f", {param} : {declared(kind)}" for param, kind in params)
        lines = [f"{declared(result)} {modifier}function {name}(fuel : Integer{header}):"]
        recurses = self.chance(0.4)
        if recurses:
            again = f"{name}(fuel - 1{''.join(', ' + self.value(kind) for _, kind in params)})"
            lines += ["\tif fuel > 0:", "\t\t" + self.random.choice([f"return {again}!", f"show({again})"])]
        if self.chance(0.3):
            lines.append("\t" + self.returning(result))
        else:
            lines += self.block(result, 2, False)
        del self.scope[outer:]
        self.functions.append(
            (name, result, [kind for _, kind in params], (self.cost + 1) * (1 + 2 * recurses))
        )
        return lines

    def program(self):
        lines = []
        for _ in range(self.random.randint(0, 3)):
            name, kind = "g" + self.fresh(), self.random.choice(self.kinds)
            lines.append(f"{declared(kind)} {name} = {self.value(kind)}")
            self.scope.append((name, kind))
        for _ in range(self.random.randint(1, 5)):
            lines += self.function()
        lines += ["Void function main():", "\tInteger fuel = input()", "\tFloat real = input()"]
        self.scope.append(("real", "Float"))
        for name, _, params, _ in self.functions:
            lines.append(f"\tshow({name}(fuel - 1{''.join(', ' + self.value(kind) for kind in params)}))")
        self.cost = 0
        return PRELUDE + "\n".join(lines + self.block(None, 2, False)) + "\n"


def random_program(seed):
    return Generator(random.Random(seed)).program()


if __name__ == "__main__":
    sys.stdout.buffer.write(random_program(int(sys.argv[1])).encode())
