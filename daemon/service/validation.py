"""Checks on what users write, which several services share."""

import re

from minutebook.events import subjects
from minutebook.events.errors import MinutebookError
from minutebook.memory.items import INTERNAL_KINDS, Item

LONGEST_NAME = 256


LONGEST_TEXT = 1_000_000


_GATED_KINDS = ("rule", "skill", "schema", "strategy")


_WRITTEN_BY = {"domain": "bank --domain", "router": "skills train"}
_KIND = re.compile(r"[a-z][a-z0-9_-]{0,31}")


def checked(item: Item) -> Item:
    """Return the item with its names normalised, or raise if memory cannot hold it."""
    item = item.normalised()
    if not _KIND.fullmatch(item.kind):
        raise MinutebookError(
            f"{item.kind!r} cannot be a kind. Use one lower-case word, like note."
        )
    if item.kind in INTERNAL_KINDS:
        command = _WRITTEN_BY.get(item.kind, "propose")
        raise MinutebookError(
            f"The {item.kind} cannot be written as text. Use `minutebook {command}`."
        )
    if not item.name or len(item.name) > LONGEST_NAME:
        raise MinutebookError(f"An item's name must have from 1 to {LONGEST_NAME} characters.")
    if not item.text.strip():
        raise MinutebookError("The text is empty. To take an item out, use `minutebook retire`.")
    if len(item.text) > LONGEST_TEXT:
        raise MinutebookError(f"The text has over {LONGEST_TEXT:,} characters. Split it up.")
    if item.subject is not None:
        subjects.check(item.subject)
    return item


def require_ungated(kind: str) -> None:
    """Refuse a kind that has gates of its own, which only an operator may write as text."""
    if kind in _GATED_KINDS:
        raise MinutebookError(
            f"A {kind} must pass gates of its own. Propose a rulebook or a skill, or use a note."
        )


def require_reason(reason: str) -> str:
    if not reason.strip():
        raise MinutebookError(
            "A reason is required. Give --reason, for whoever reads the log later."
        )
    return reason
