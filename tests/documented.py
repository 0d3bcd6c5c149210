"""Reads the examples in the docs."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE
    )
