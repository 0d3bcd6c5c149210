"""Lists the public API of the crate `ungoto`, from the pages that rustdoc has made of it.

Those pages show what is re-exported as users see it, and need no nightly toolchain.
"""

from __future__ import annotations

import argparse
import difflib
import html
import re
import sys
from collections.abc import Iterator
from pathlib import Path

LISTING = Path(__file__).resolve().parents[2] / "crates/ungoto/public-api.txt"

# `SmallVec` is the only type of another crate that the API may name. `Engine` is exported as `ActionEngine`.
NAMEABLE = {"Self", "SmallVec", "Engine"}
# Traits that are implemented, but that users can't name or rely on.
UNPROMISED = re.compile(
    r"\b(EntityRef|ReservedValue|StructuralPartialEq|Freeze|Unpin|UnsafeUnpin|\w*UnwindSafe)\b"
)
OTHERS = re.compile(r'id="(?:blanket-implementations|implementors|foreign-impls|aliased-type|deref-methods)')
HEADER = re.compile(r'<(h3|h4) class="code-header">(.*?)</\1>', re.DOTALL)


def plain(markup: str) -> str:
    markup = re.sub(r"<summary.*?</summary>|<a [^>]*tooltip.*?</a>", "", markup)
    text = html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</?div[^>]*>", " ", markup)))
    return re.sub(r"\( | ?,? (?=\))", lambda gap: gap[0].strip(" ,"), " ".join(text.split())).rstrip(",")


def declaration(page: str) -> str:
    markup = page.split('<pre class="rust item-decl">')[1].split("</pre>")[0]
    text = plain(re.sub(r"// (Required|Provided) [\w ]*", "", markup))
    # A trait's members get lines of their own.
    return (
        re.sub(r"(;|\{ \.\.\. \}|\{) (?=fn |type |const )", r"\1\n    ", text)
        if "pub trait " in text
        else text
    )


def members(page: str) -> Iterator[str]:
    """The inherent items, then the traits."""
    inherent, traits, is_inherent = set(), set(), False
    for level, markup in HEADER.findall(page):
        text = plain(markup)
        if level == "h3":
            is_inherent = " for " not in text
            traits.add(text)
        elif is_inherent:
            inherent.add(text)
    yield from sorted(inherent)
    promised = sorted(text for text in traits if " for " in text and not UNPROMISED.search(text))
    plain_ones = {text: match[1] for text in promised if (match := re.fullmatch(r"impl (\S+) for \w+", text))}
    if plain_ones:
        yield "impl " + ", ".join(plain_ones.values())
    yield from (text for text in promised if text not in plain_ones)


def pages(docs: Path) -> Iterator[tuple[str, str]]:
    """Each item's path, and the part of its page that is about the item itself."""
    for link in set(re.findall(r'<li><a href="([\w/]+\.\w+\.html)"', (docs / "all.html").read_text("utf-8"))):
        *modules, file = link.split("/")
        page = OTHERS.split((docs / link).read_text("utf-8"))[0]
        yield "::".join(["ungoto", *modules, file.split(".")[1]]), page


def named_types(page: str) -> set[str]:
    """The types in an item's declaration and inherent methods, but for those of the standard library."""
    page = re.sub(r'<a [^>]*href="https://doc\.rust-lang\.org[^>]*>\w+</a>', "", page)
    text = " ".join([declaration(page), *(line for line in members(page) if line.startswith("pub "))])
    own = re.findall(r'id="(?:variant|associatedtype)\.(\w+)"', page)
    generics = re.search(r"(?:enum|struct|trait) \w+(<[^>]*>)?", text)
    own += re.findall(r"\w+", generics[0] if generics else "")
    return set(re.findall(r"(?<!::)\b[A-Z][a-z]\w*\b(?! =)", text)).difference(own)


def main() -> int:
    parser = argparse.ArgumentParser(prog="cargo xtask api", description=__doc__)
    parser.add_argument("docs", type=Path)
    parser.add_argument("--update", action="store_true", help="rewrite the listing")
    options = parser.parse_args()
    found = dict(sorted(pages(options.docs)))
    nameable = {path.split("::")[-1] for path in found} | NAMEABLE
    if unnamed := [
        f"{name}, in {path}" for path, page in found.items() for name in named_types(page) - nameable
    ]:
        sys.exit("error: users can reach these types, but not name them:\n  " + "\n  ".join(unnamed))
    text = "\n".join(
        "\n  ".join([path, declaration(page), *members(page)]) + "\n" for path, page in found.items()
    )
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
