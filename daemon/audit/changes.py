"""What changed between versions, and which version wrote each line of an item."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher, unified_diff
from typing import Literal

from minutebook.events.types.learning import Change
from minutebook.memory.items import Item, Revision
from minutebook.memory.skills.differences import file_differences, file_lines
from minutebook.memory.skills.skill import SKILL, File, Skill
from minutebook.projections.memory import Memory


@dataclass(frozen=True, slots=True)
class ItemChange:
    kind: str
    name: str
    subject: str | None
    change: Literal["added", "changed", "removed"]
    diff: list[str]
    """The hunks of a unified diff, line by line."""


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    version: int
    text: str


def between(memory: Memory, old: int, new: int) -> list[ItemChange]:
    keys = memory.touched(min(old, new), max(old, new))
    return _compare(memory, memory.states(old, keys).values(), memory.states(new, keys).values())


def proposed(memory: Memory, base: int, changes: Collection[Change]) -> list[ItemChange]:
    """Return the diffs that some changes would make to a version."""
    return _compare(memory, memory.states(base, [c.key for c in changes]).values(), changes)


def files_of(item: Item) -> dict[str, File]:
    """Return an item's files, by path. Only a skill has any."""
    return dict(Skill.of(item).files) if item.kind == SKILL else {}


def blame(memory: Memory, revision: Revision, path: str | None = None) -> list[Line]:
    """Return each line with the version that first wrote it, even if a rollback restored it."""
    lines = _lines(revision.item, path)
    versions: dict[int, int] = {}
    places = {number: number for number in range(len(lines))}  # In the revision under study.
    current: Revision | None = revision
    while current and places:
        version = memory.admission(current.position)
        assert version is not None
        parent = memory.revision(version - 1, current.key)
        old = _lines(parent.item, path) if parent else []
        blocks = SequenceMatcher(None, old, _lines(current.item, path), autojunk=False)
        moved = {b + i: a + i for a, b, size in blocks.get_matching_blocks() for i in range(size)}
        versions |= {number: version for number, place in places.items() if place not in moved}
        places = {number: moved[place] for number, place in places.items() if place in moved}
        current = parent
    return [Line(number + 1, versions[number], text) for number, text in enumerate(lines)]


def _lines(item: Item, path: str | None) -> list[str]:
    return item.text.splitlines() if path is None else file_lines(files_of(item).get(path))


def _compare(memory: Memory, old: Iterable[Change], new: Iterable[Change]) -> list[ItemChange]:
    before, after = ({r.key: r.item for r in memory.contents(states)} for states in (old, new))
    changes = []
    for key, item in (before | after).items():
        if before.get(key) == after.get(key):
            continue
        was, now = (side[key].text.splitlines() if key in side else [] for side in (before, after))
        diff = list(unified_diff(was, now, lineterm=""))[2:]  # Less the two lines that name files.
        if item.kind == SKILL:
            diff += file_differences(before.get(key), after.get(key))
        verb: Literal["added", "changed", "removed"] = (
            "added" if key not in before else "removed" if key not in after else "changed"
        )
        changes.append(ItemChange(item.kind, item.name, item.subject, verb, diff))
    return sorted(changes, key=lambda change: (change.kind, change.name, change.subject or ""))
