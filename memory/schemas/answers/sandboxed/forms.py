"""The outer form of an answer: a list, a named value, a tuple, a set or a matrix."""

import re

from .notation import bracketed, split, ungroup
from .relations import RELATION

_LIST = r"[,;] ?(?:(?:and|or)\b)?|\b(?:and|or)\b"
_NAME = r"(?:(?:m? ?\\(?:angle|triangle) ?)?[a-zA-Z]+|\\(?!pi)[a-z]+|\\text\{[a-zA-Z ]+\})"
_LABEL = re.compile(rf"{_NAME}(?:_\{{?\w+\}}?)?(?:(?:\^\{{-1\}})?\(\w+\))?|\([a-z](?:, ?[a-z])+\)")
_MATRIX = re.compile(r"[(\[]? ?\\begin\{([pb]?matrix|array)\}(?:\{[lcr]+\})?(.*)\\end\{\1\} ?[])]?")


def listed(text: str) -> list[str]:
    """The values of a bare list, such as "1, 2 and 3"."""
    parts = [part for part in split(ungroup(text), _LIST) if part]
    return [signed for part in parts for signed in signs(part)]


def signs(text: str) -> list[str]:
    """The two values that a plus-or-minus stands for, or else the text alone."""
    if r"\pm" not in text or (bracketed(text) or "(")[0] == "{}":
        return [text]
    return [text.replace(r"\pm", a).replace(r"\mp", b).lstrip("+ ") for a, b in ("+-", "-+")]


def members(inside: str) -> list[str]:
    return [signed for part in split(inside, ",") for signed in signs(part)]


def labelled(text: str) -> tuple[str, str]:
    """Part `x = 1/3 ≈ 0.33` into the name "x" and the value "1/3". Without a name, it is ""."""
    exact, *rounded = split(text, r"\\approx")
    sides = split(exact, "=")
    if len(sides) == 1 and rounded and (not exact or _LABEL.fullmatch(exact)):
        return exact, rounded[0]
    if len(sides) > 1 and (not sides[0] or _LABEL.fullmatch(sides[0])):
        return sides[0].replace(" ", ""), sides[-1]
    return "", exact


def _matrix(text: str) -> list[list[str]] | None:
    if (found := _MATRIX.fullmatch(text)) and r"\begin" not in found[2]:
        return [split(row, "&") for row in split(found[2], r"\\\\") if row]
    if (found_brackets := bracketed(text)) and found_brackets[0] == "[]":
        rows = [bracketed(row) for row in split(found_brackets[1], ",")]
        if all(row and row[0] == "[]" for row in rows):
            return [split(row[1], ",") for row in rows if row]
    return None


def collection(text: str) -> tuple[str, list[str]] | None:
    """Its brackets, or its shape if it is a matrix; and its members."""
    if rows := _matrix(text):
        return f"{len(rows)}x{len(rows[0])}", [cell for row in rows for cell in row]
    if found := bracketed(text):
        parts = members(found[1])
        if len(parts) > 1 or text.startswith(r"\{"):
            return found[0], parts
    return None


def cells(text: str) -> list[str]:
    """The parts of any compound answer: a matrix, a list, a relation or a union."""
    if rows := _matrix(text):
        return [cell for row in rows for cell in row]
    inside = found[1] if (found := bracketed(text)) else ungroup(text)
    return split(inside, rf"{_LIST}|{RELATION}|\\cup|\\approx")
