"""Numbers as spreadsheets write them. One cell seldom says what its commas mean; a column does."""

import re
import unicodedata
from collections.abc import Collection
from typing import Literal, TypeAlias

Mark: TypeAlias = Literal[".", ","]
"""The decimal mark."""

MARKS: tuple[Mark, ...] = (".", ",")
_LONGEST = 400
"""Longer cells are text, and are not searched."""

# A sign and a currency may each stand before or after the digits.
_SIGNED = re.compile(r"(?P<sign>[-+]?)[$€£¥₹]? ?(?P<digits>.*?) ?[$€£¥₹]?(?P<minus>-?)", re.S)
_DIGITS = {
    mark: re.compile(
        rf"-?(0|[1-9]\d{{0,300}}|[1-9]\d{{0,2}}(?P<gap>[{gaps}' ])\d{{3}}((?P=gap)\d{{3}})*)?"
        rf"([{mark}]\d+)?([eE][-+]?\d{{1,2}})?",
        re.ASCII,
    )
    for mark, gaps in zip(MARKS, ",.", strict=True)
}


def number(text: str, mark: Mark) -> int | float | None:
    """Parse a number with this decimal mark. Return None for others, such as 007 or an IP."""
    if len(text) > _LONGEST:
        return None
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    parts = _SIGNED.fullmatch(text)
    assert parts is not None
    digits, found = parts["digits"], _DIGITS[mark].fullmatch(parts["digits"])
    signs = parts["sign"] + parts["minus"] + ("-" if digits.startswith("-") else "")
    if not (found and re.match(r"-?[.,]?\d", digits)) or len(signs) > 1 or digits.count(".") > 2:
        return None
    plain = digits.lstrip("-").replace(found["gap"] or " ", "").replace(mark, ".")
    value = int(plain) if plain.isdigit() else float(plain)
    return -value if signs == "-" else value


def likeliest(cells: Collection[str]) -> set[Mark]:
    """Return the decimal marks under which the most cells are numbers."""
    counts = {mark: sum(number(cell, mark) is not None for cell in cells) for mark in MARKS}
    return {mark for mark in MARKS if counts[mark] == max(counts.values())}
