"""Marks the words that differ between a diff's removed lines and those that replace them."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from typing import TypeAlias

Pieces: TypeAlias = list[tuple[str, bool]]
"""A line's text in order, each piece with whether it is marked."""

_MIN_LIKENESS, _MAX_WORDS = 0.5, 600


def highlight(diff: Sequence[str]) -> list[Pieces]:
    lines: list[Pieces] = [[(line, False)] for line in diff]
    runs = [list(run) for _, run in groupby(range(len(diff)), key=lambda n: diff[n][:1])]
    for removed, added in pairwise(runs):
        if (diff[removed[0]][:1], diff[added[0]][:1]) == ("-", "+"):
            for old, new in zip(removed, added, strict=False):
                if marked := _compare(diff[old][1:], diff[new][1:]):
                    lines[old], lines[new] = [("-", False), *marked[0]], [("+", False), *marked[1]]
    return lines


def _compare(old: str, new: str) -> tuple[Pieces, Pieces] | None:
    before, after = (re.findall(r"\w+|\W", line) for line in (old, new))
    if len(before) + len(after) > _MAX_WORDS:
        return None
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    if matcher.ratio() < _MIN_LIKENESS:
        return None
    edits = matcher.get_opcodes()
    return (
        [("".join(before[i:j]), tag != "equal") for tag, i, j, _, _ in edits if i < j],
        [("".join(after[i:j]), tag != "equal") for tag, _, _, i, j in edits if i < j],
    )
