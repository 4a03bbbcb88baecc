"""Grades answers, and detects a skill that has only memorised one."""

import json
import re
from contextlib import suppress

from minutebook.events.extras import MissingExtraError
from minutebook.memory.schemas.answers import Checker
from minutebook.memory.skills.skill import Skill

_UNITS = re.compile(r"[$%]|(?<=\d),(?=\d{3}\b)")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
_SPACING = re.compile(r"(?<!\d) | (?!\d)")
"""Not that between two digits: "1 23" is not "12 3"."""
_SHORTEST_QUESTION, _SHORTEST_NUMBER, _SHORTEST_PHRASE = 40, 4, 20
"""In characters. A shorter question or answer may well stand in a skill by chance."""


def is_right(checker: Checker, expected: str, answer: str) -> bool:
    """Compare answers as GAIA does, ignoring case and spacing; or as JSON; or as mathematics.

    Without the `math` extra, expressions are equal only if they are written alike.
    """
    if not answer.strip():
        return False
    if _items(expected) == _items(answer):
        return True
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(expected), list | dict):
            return bool(value == json.loads(answer))
    # The checker would take the last line for the whole, and a list for a set.
    if "\n" in expected.strip() or re.search(r"^[^\\(\[{]*[,;]", _UNITS.sub("", expected)):
        return False
    try:
        return checker.check(expected, answer) == "equal"
    except MissingExtraError:
        return False


def memorises(candidate: Skill, before: Skill | None, question: str, expected: str) -> bool:
    """Whether a change adds the task, or its distinctive answer, to what the agent can read."""
    question, expected = _folded(question), _folded(expected)
    quotes = [question] if len(question) >= _SHORTEST_QUESTION else []
    shortest = _SHORTEST_NUMBER if re.search(r"\d", expected) else _SHORTEST_PHRASE
    if len(expected) >= shortest and expected not in question:
        quotes.append(expected)
    patterns = [re.compile(rf"(?<!\w){re.escape(quote)}(?!\w)") for quote in quotes]
    new, old = _readable(candidate), _readable(before) if before else ""
    return any(pattern.search(new) and not pattern.search(old) for pattern in patterns)


def _items(answer: str) -> list[str]:
    items = re.split("[,;]", _UNITS.sub("", answer.strip().rstrip(".")))
    return [_item(item) for item in items]


def _item(text: str) -> str:
    """Normalise one part of an answer: drop case, spacing, quotes and trailing zeros."""
    text = _SPACING.sub("", _folded(text)).strip("\"'")
    return text.rstrip("0").rstrip(".") if _NUMBER.fullmatch(text) and "." in text else text


def _readable(skill: Skill) -> str:
    return _folded(" ".join([skill.text, *(f.text or "" for f in skill.resources.values())]))


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
