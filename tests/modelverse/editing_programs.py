"""Seeded random programs whose functions edit themselves as they run. `python editing_programs.py SEED`."""

import random
import re
import sys

from random_programs import Generator

# `poke` never removes a call from an expression, so `tick` ends whatever loop an edit has made endless.
EDITOR = """
Integer ticks = 0
Integer state = 1
Element function tick(value : Element):
	ticks = ticks + 1
	if ticks > 150:
		exit(0)
	return value!
Integer function draw(count : Integer):
	state = (state * 1103515245 + 12345) % 2147483648
	return state / 256 % count!
Element function any_of(list : Element):
	return list[draw(list_len(list))]!
Void function gather(node : Element, statements : Element, holders : Element, is_statement : Boolean):
	if is_statement:
		list_append(statements, node)
	Element keys = string_split("then else body next cond value params next_param", " ")
	Integer index = 0
	while index < 8:
		if dict_in(node, keys[index]):
			Element part = node[keys[index]]
			if index == 5 and not dict_in(part, "func"):
				list_append(holders, node)
			gather(part, statements, holders, index < 4)
		index = index + 1
Element function changed(value : Element):
	if is_physical_int(value):
		return value + 1!
	if is_physical_string(value):
		return value + "!"!
	if is_physical_boolean(value):
		return not value!
	return value!
Element function poke(target : Element, seed : Integer, value : Element):
	state = state + seed
	Integer choice = draw(24)
	if choice > 11:
		return value!
	Element statements = create_node()
	Element holders = create_node()
	gather(target["body"], statements, holders, True)
	if list_len(holders) == 0:
		return value!
	Element statement = any_of(statements)
	Element holder = any_of(holders)
	Element leaf = holder["value"]
	if choice < 5 and dict_in(leaf, "node"):
		if choice < 2:
			leaf["node"] = changed(leaf["node"])
		else:
			holder["value"] = create_action("constant")
			holder["value"]["node"] = changed(leaf["node"])
	elif choice < 9:
		Element added = create_action("output")
		added["value"] = create_action("constant")
		added["value"]["node"] = state
		if draw(6) == 0:
			added["value"] = leaf
		if draw(2) == 0 and dict_in(statement, "__debug"):
			added["__debug"] = statement["__debug"]
		if dict_in(statement, "next"):
			added["next"] = statement["next"]
		statement["next"] = added
	elif choice == 9 and dict_in(statement, "__debug"):
		if draw(2) == 0:
			statement["__debug"]["line"] = state % 1000
		else:
			dict_delete(statement, "__debug")
	elif choice == 10 and dict_in(statement, "else"):
		Element other = statement["else"]
		statement["else"] = statement["then"]
		statement["then"] = other
	elif draw(8) == 0:
		holder["value"] = any_of(holders)["value"]
	elif draw(8) == 0:
		delete_element(any_of(statements))
	elif draw(8) == 0:
		target["name"] = "renamed"
	return value!
"""


class EditingGenerator(Generator):
    def __init__(self, choices):
        super().__init__(choices)
        self.edits = choices.choice([0, 0.02, 0.05, 0.15])
        self.risk /= 4

    def value(self, kind, depth=2):
        value = super().value(kind, depth)
        return f"poke(SELF, {self.random.randrange(99)}, {value})" if self.chance(self.edits) else value

    def program(self):
        lines, name = [], None
        for line in super().program().split("\n"):
            if header := re.match(r"(\w+) (?:mutable )?function (fv\d+|main)(.*)", line):
                result, name, rest = header.groups()
                line = f"{result} mutable function {name}{rest}"
            elif name is not None:
                line = re.sub(r"^(\t*)while (.*):$", r"\1while tick(\2):", line)
                line = re.sub(r"\b(fv\d+\)?)\((fuel - 1|\d)", r"\1(tick(\2)", line)
            # Each function gets hot again after it has been edited.
            is_repeated = name == "main" and line.startswith("\tshow(fv")
            lines += [line.replace("SELF", name or "main")] * (4 if is_repeated else 1)
        return "\n".join(lines) + EDITOR


def editing_program(seed):
    return EditingGenerator(random.Random(seed)).program()


if __name__ == "__main__":
    sys.stdout.buffer.write(editing_program(int(sys.argv[1])).encode())
