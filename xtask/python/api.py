"""Lists the public API of the crate `ungoto`, from rustdoc's JSON.

That JSON doesn't spell out what a crate re-exports from another, so each crate of the workspace is
documented, and a re-export is followed by the path of its definition. The format is unstable, which
`RUSTC_BOOTSTRAP` lets a stable toolchain write.
"""

from __future__ import annotations

import argparse
import difflib
import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
LISTING = ROOT / "crates/ungoto/public-api.txt"
# That of Rust 1.95.
FORMAT_VERSION = 57

STANDARD_CRATES = {"std", "core", "alloc"}
# The only type of another crate that the API may name.
SMALL_VEC = ("smallvec", "SmallVec")
# Traits that are implemented, but that users can't name or rely on.
UNPROMISED = {
    "EntityRef",
    "Freeze",
    "RefUnwindSafe",
    "ReservedValue",
    "StructuralPartialEq",
    "Unpin",
    "UnsafeUnpin",
    "UnwindSafe",
}

Json = Any
# Where an item is defined: its crate, its modules and its name.
Origin = tuple[str, ...]


def tagged(value: Json) -> tuple[str, Json]:
    """The name and the content of a variant of one of rustdoc's enums."""
    if isinstance(value, str):
        return value, None
    ((name, content),) = value.items()
    return name, content


def bracketed(parts: Iterable[str]) -> str:
    text = ", ".join(parts)
    return f"<{text}>" if text else ""


def marks(item: Json) -> str:
    return "#[non_exhaustive] " if "non_exhaustive" in item["attrs"] else ""


class Crate:
    def __init__(self, file: Path) -> None:
        self.json = json.loads(file.read_text("utf-8"))
        if self.json["format_version"] != FORMAT_VERSION:
            print(f"warning: {file.name} is not in format {FORMAT_VERSION}, of Rust 1.95", file=sys.stderr)

    def item(self, number: int) -> Json:
        return self.json["index"][str(number)]

    def origin(self, number: int) -> Origin:
        return tuple(self.json["paths"][str(number)]["path"])


class Workspace:
    def __init__(self, files: Iterable[Path]) -> None:
        self.crates = {file.stem: Crate(file) for file in files}
        self.definitions = {
            tuple(summary["path"]): (crate, crate.item(number))
            for crate in self.crates.values()
            for number, summary in crate.json["paths"].items()
            if summary["crate_id"] == 0 and number in crate.json["index"]
        }

        root = self.crates["ungoto"]
        self.exports = dict(self.walk(root, root.item(root.json["root"]), "ungoto"))
        self.exported = set(self.exports.values())

    def walk(self, crate: Crate, module: Json, prefix: str) -> Iterator[tuple[str, Origin]]:
        """Each path below `module` that users can write, and what it leads to."""
        for number in module["inner"]["module"]["items"]:
            item = crate.item(number)
            name = item["name"]
            if use := item["inner"].get("use"):
                if use["is_glob"]:
                    sys.exit(f"error: {prefix} re-exports `{use['source']}::*`; name each item")
                name, number = use["name"], use["id"]

            origin = crate.origin(number)
            if origin not in self.definitions:
                sys.exit(f"error: {prefix}::{name} is hidden, or is defined outside the workspace")
            home, definition = self.definitions[origin]
            if "module" in definition["inner"]:
                yield from self.walk(home, definition, f"{prefix}::{name}")
            else:
                yield f"{prefix}::{name}", origin


@dataclass
class Speller:
    """Writes the items of one crate as Rust, and notes the types that they name."""

    workspace: Workspace
    crate: Crate
    named: set[Origin] = field(default_factory=set)
    # Inside an alias that is being expanded: the arguments for its parameters.
    substitutions: dict[str, str] = field(default_factory=dict)

    def type(self, ty: Json) -> str:
        match tagged(ty):
            case "primitive", name:
                return "!" if name == "never" else str(name)
            case "generic", name:
                return self.substitutions.get(name) or str(name)
            case "resolved_path", path:
                return self.path(path)
            case "tuple", [only]:
                return f"({self.type(only)},)"
            case "tuple", types:
                return f"({', '.join(map(self.type, types))})"
            case "slice", element:
                return f"[{self.type(element)}]"
            case "array", array:
                return f"[{self.type(array['type'])}; {array['len']}]"
            case "borrowed_ref", reference:
                lifetime = f"{self.lifetime(reference['lifetime'])} " if reference["lifetime"] else ""
                mutable = "mut " if reference["is_mutable"] else ""
                return f"&{lifetime}{mutable}{self.type(reference['type'])}"
            case "impl_trait", bounds:
                return f"impl {self.bounds(bounds)}"
            case "dyn_trait", dynamic:
                parts = [self.path(each["trait"]) for each in dynamic["traits"]]
                if dynamic["lifetime"]:
                    parts.append(self.lifetime(dynamic["lifetime"]))
                return f"dyn {parts[0]}" if len(parts) == 1 else f"(dyn {' + '.join(parts)})"
            case "function_pointer", pointer:
                inputs = [ty for _, ty in pointer["sig"]["inputs"]]
                return "fn" + self.call(inputs, pointer["sig"]["output"])
            case "qualified_path", path:
                return f"{self.type(path['self_type'])}::{path['name']}{self.arguments(path['args'])}"
        raise NotImplementedError(f"api.py can't spell the type {ty}")

    def lifetime(self, name: str) -> str:
        return self.substitutions.get(name, name)

    def path(self, path: Json) -> str:
        origin = self.crate.origin(path["id"])
        if origin not in self.workspace.exported and origin in self.workspace.definitions:
            home, item = self.workspace.definitions[origin]
            if alias := item["inner"].get("type_alias"):
                return self.expand(home, alias, path["args"])
        self.named.add(origin)
        return origin[-1] + self.arguments(path["args"])

    def expand(self, home: Crate, alias: Json, arguments: Json) -> str:
        """Users can't name an alias that is not exported, but they can name what it stands for."""
        given = [self.argument(each) for each in arguments["angle_bracketed"]["args"]] if arguments else []
        inner = Speller(self.workspace, home, self.named)
        for parameter in alias["generics"]["params"]:
            kind, details = tagged(parameter["kind"])
            if kind == "lifetime":
                text = given.pop(0) if given and given[0].startswith("'") else "'_"
            else:
                text = given.pop(0) if given else inner.type(details["default"])
            inner.substitutions[parameter["name"]] = text
        return inner.type(alias["type"])

    def call(self, inputs: list[Json], output: Json) -> str:
        return f"({', '.join(map(self.type, inputs))}){self.result(output)}"

    def result(self, output: Json) -> str:
        return f" -> {self.type(output)}" if output else ""

    def argument(self, argument: Json) -> str:
        kind, content = tagged(argument)
        if kind == "const":
            return str(content["expr"])
        return self.lifetime(content) if kind == "lifetime" else self.type(content)

    def arguments(self, arguments: Json) -> str:
        if arguments is None:
            return ""
        kind, content = tagged(arguments)
        if kind == "parenthesized":
            return self.call(content["inputs"], content["output"])

        parts = [self.argument(each) for each in content["args"]]
        for constraint in content["constraints"]:
            kind, binding = tagged(constraint["binding"])
            value = f" = {self.type(binding['type'])}" if kind == "equality" else f": {self.bounds(binding)}"
            parts.append(constraint["name"] + value)
        return bracketed(parts)

    def bound(self, bound: Json) -> str:
        kind, content = tagged(bound)
        if kind == "outlives":
            return self.lifetime(content)
        if kind == "use":
            return f"use<{', '.join(tagged(each)[1] for each in content)}>"
        return ("?" if content["modifier"] == "maybe" else "") + self.path(content["trait"])

    def bounds(self, bounds: list[Json]) -> str:
        return " + ".join(map(self.bound, bounds))

    def bounded(self, name: str, bounds: list[Json]) -> str:
        return f"{name}: {self.bounds(bounds)}" if bounds else name

    def parameters(self, generics: Json) -> str:
        parts = []
        for parameter in generics["params"]:
            name = parameter["name"]
            kind, details = tagged(parameter["kind"])
            if kind == "lifetime":
                parts.append(self.bounded(name, [{"outlives": each} for each in details["outlives"]]))
            elif kind == "const":
                parts.append(f"const {name}: {self.type(details['type'])}")
            elif not details["is_synthetic"]:
                default = f" = {self.type(details['default'])}" if details["default"] else ""
                parts.append(self.bounded(name, details["bounds"]) + default)
        return bracketed(parts)

    def where(self, generics: Json) -> str:
        parts = []
        for kind, content in map(tagged, generics["where_predicates"]):
            if kind == "lifetime_predicate":
                parts.append(f"{content['lifetime']}: {' + '.join(content['outlives'])}")
            else:
                parts.append(self.bounded(self.type(content["type"]), content["bounds"]))
        return f" where {', '.join(parts)}" if parts else ""

    def input(self, name: str, ty: Json) -> str:
        text = self.type(ty)
        if name == "self" and text.endswith("Self"):
            return text.removesuffix("Self") + "self"
        return f"{name}: {text}"

    def function(self, name: str, function: Json) -> str:
        words = [word for word in ("const", "async", "unsafe") if function["header"][f"is_{word}"]]
        inputs = ", ".join(self.input(*each) for each in function["sig"]["inputs"])
        generics = function["generics"]
        signature = f"{name}{self.parameters(generics)}({inputs}){self.result(function['sig']['output'])}"
        return " ".join([*words, "fn", signature]) + self.where(generics)

    def member(self, item: Json) -> str:
        """A function, a constant or an associated type."""
        kind, content = tagged(item["inner"])
        if kind == "function":
            return self.function(item["name"], content)
        if kind == "assoc_type":
            value = f" = {self.type(content['type'])}" if content["type"] else ""
            return f"type {self.bounded(item['name'], content['bounds'])}{value}"
        return f"const {item['name']}: {self.type(content['type'])}"

    def fields(self, shape: Json, visibility: str) -> str:
        """What follows the name of a struct or a variant."""
        kind, content = tagged(shape)
        if content is None:
            return ""
        if kind == "tuple":
            parts = ["_" if each is None else visibility + self.field_type(each) for each in content]
            return f"({', '.join(parts)})"

        parts = [
            f"{visibility}{self.crate.item(each)['name']}: {self.field_type(each)}"
            for each in content["fields"]
        ]
        if content["has_stripped_fields"]:
            parts.append("..")
        return f" {{ {', '.join(parts)} }}"

    def field_type(self, number: int) -> str:
        return self.type(self.crate.item(number)["inner"]["struct_field"])

    def declaration(self, item: Json) -> Iterator[str]:
        kind, content = tagged(item["inner"])
        if kind in ("function", "constant"):
            yield f"pub {self.member(item)}"
            return

        name = item["name"] + self.parameters(content["generics"])
        where = self.where(content["generics"])
        if kind == "type_alias":
            yield f"pub type {name} = {self.type(content['type'])}"
        elif kind == "struct":
            yield f"{marks(item)}pub struct {name}{where}{self.fields(content['kind'], 'pub ')}"
        elif kind == "enum":
            yield f"{marks(item)}pub enum {name}{where}"
            for variant in map(self.crate.item, content["variants"]):
                fields = self.fields(variant["inner"]["variant"]["kind"], "")
                yield f"  {marks(variant)}{variant['name']}{fields}"
        elif kind == "trait":
            yield f"pub trait {self.bounded(name, content['bounds'])}{where}"
            for member in map(self.crate.item, content["items"]):
                has_default = member["inner"].get("function", {}).get("has_body")
                yield f"  {self.member(member)}{' { ... }' if has_default else ''}"
        else:
            raise NotImplementedError(f"api.py can't spell the {kind} {item['name']}")

    def implementations(self, item: Json) -> Iterator[str]:
        """The inherent members, then the traits."""
        members, plain_traits, other_traits = [], [], []
        # A trait's own arguments and bounds need not be nameable.
        lenient = Speller(self.workspace, self.crate)
        for number in tagged(item["inner"])[1].get("impls", []):
            block = self.crate.item(number)["inner"]["impl"]
            if block["trait"] is None:
                members += [f"pub {self.member(self.crate.item(each))}" for each in block["items"]]
                continue
            name = self.crate.origin(block["trait"]["id"])[-1]
            if block["blanket_impl"] or block["is_negative"] or name in UNPROMISED:
                continue

            trait, owner = lenient.path(block["trait"]), lenient.type(block["for"])
            parameters, where = lenient.parameters(block["generics"]), lenient.where(block["generics"])
            if owner.partition("<")[0] == item["name"] and not where and ":" not in parameters:
                plain_traits.append(trait)
            else:
                other_traits.append(f"impl{parameters} {trait} for {owner}{where}")

        yield from sorted(members)
        if plain_traits:
            yield "impl " + ", ".join(sorted(plain_traits))
        yield from sorted(other_traits)


def document(target: Path) -> list[Path]:
    """Has rustdoc describe each crate, and gives the files."""
    names = sorted(manifest.parent.name for manifest in ROOT.glob("crates/*/Cargo.toml"))
    command = [os.environ.get("CARGO", "cargo"), "doc", "--lib", "--no-deps", "--no-default-features"]
    command += ["--target-dir", str(target), *(f"--package={name}" for name in names)]
    unstable = {"RUSTC_BOOTSTRAP": "1", "RUSTDOCFLAGS": "-Z unstable-options --output-format json"}
    if subprocess.run(command, cwd=ROOT, env=os.environ | unstable).returncode:
        sys.exit("error: rustdoc failed")
    return [target / "doc" / f"{name.replace('-', '_')}.json" for name in names]


def listing(workspace: Workspace) -> str:
    entries, unnameable = [], []
    for path, origin in sorted(workspace.exports.items()):
        crate, item = workspace.definitions[origin]
        speller = Speller(workspace, crate)
        entries.append("\n  ".join([path, *speller.declaration(item), *speller.implementations(item)]) + "\n")
        for named in sorted(speller.named - workspace.exported):
            if named[0] not in STANDARD_CRATES and named != SMALL_VEC:
                unnameable.append(f"{'::'.join(named)}, in {path}")

    if unnameable:
        sys.exit("error: users can reach these types, but not name them:\n  " + "\n  ".join(unnameable))
    return "\n".join(entries)


def main() -> int:
    parser = argparse.ArgumentParser(prog="cargo xtask api", description=__doc__)
    parser.add_argument("--update", action="store_true", help="rewrite the listing")
    parser.add_argument("docs", type=Path, help="where cargo puts the crate's pages: TARGET/doc/ungoto")
    options = parser.parse_args()

    # Build scripts run again when RUSTC_BOOTSTRAP changes, so this build has a folder of its own.
    text = listing(Workspace(document(options.docs.resolve().parents[1] / "api")))
    if options.update:
        LISTING.write_text(text, "utf-8")

    changes = list(
        difflib.unified_diff(LISTING.read_text("utf-8").splitlines(), text.splitlines(), lineterm="")
    )
    if changes:
        print("\n".join(changes[2:]))
        sys.exit("error: the public API has changed. If that breaks no user, run `cargo xtask api --update`")
    return 0


if __name__ == "__main__":
    sys.exit(main())
