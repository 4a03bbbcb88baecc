"""What changed between versions, and which version wrote each line of an item."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher, unified_diff
from typing import Literal

from minutebook.events.names import ERASED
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
    erased: bool = False
    """Whether the old or the new text has been erased. The diff takes that text as empty."""


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    version: int
    text: str


def between(memory: Memory, old: int, new: int) -> list[ItemChange]:
    """Return a diff of each item whose content differs between two versions."""
    keys = memory.touched(min(old, new), max(old, new))
    return _compare(memory, memory.states(old, keys).values(), memory.states(new, keys).values())


def proposed(memory: Memory, base: int, changes: Collection[Change]) -> list[ItemChange]:
    """Return the diffs that some changes would make to a version."""
    return _compare(memory, memory.states(base, [c.key for c in changes]).values(), changes)


def files_of(item: Item) -> dict[str, File]:
    """Return an item's files, by path. Only a skill has any."""
    return dict(Skill.of(item).files) if item.kind == SKILL else {}


def blame(memory: Memory, revision: Revision, path: str | None = None) -> tuple[list[Line], bool]:
    """Return each line with the version that first wrote it, even if a rollback restored it.

    Also return whether the search stopped at an erased text, in which some lines may have stood.
    """
    lines = _lines(revision.item, path)
    versions: dict[int, int] = {}
    places = {number: number for number in range(len(lines))}  # In the revision under study.
    current: Revision | None = revision
    met_erasure = False
    while current and places:
        version = memory.first_version(current.position)
        assert version is not None
        state = memory.states(version - 1, [current.key]).get(current.key)
        parent = next(iter(memory.contents([state] if state else [])), None)
        met_erasure = bool(state and state.revision and not parent)
        old = _lines(parent.item, path) if parent else []
        blocks = SequenceMatcher(None, old, _lines(current.item, path), autojunk=False)
        moved = {b + i: a + i for a, b, size in blocks.get_matching_blocks() for i in range(size)}
        versions |= {number: version for number, place in places.items() if place not in moved}
        places = {number: moved[place] for number, place in places.items() if place in moved}
        current = parent
    return [Line(n + 1, versions[n], text) for n, text in enumerate(lines)], met_erasure


def _lines(item: Item, path: str | None) -> list[str]:
    return item.text.splitlines() if path is None else file_lines(files_of(item).get(path))


def _compare(memory: Memory, old: Iterable[Change], new: Iterable[Change]) -> list[ItemChange]:
    before, after = ({c.key: c for c in states if c.revision} for states in (old, new))
    was, now = ({r.key: r.item for r in memory.contents(s.values())} for s in (before, after))
    erased = (before.keys() - was.keys()) | (after.keys() - now.keys())
    changes = []
    for key, state in (before | after).items():
        verb: Literal["added", "changed", "removed"] = (
            "added" if key not in before else "removed" if key not in after else "changed"
        )
        if was.get(key) != now.get(key):
            item, diff = now.get(key) or was[key], _diff(was.get(key), now.get(key))
            changes.append(
                ItemChange(item.kind, item.name, item.subject, verb, diff, key in erased)
            )
        elif key in erased and (verb != "changed" or before[key].revision != state.revision):
            changes.append(ItemChange(state.kind, ERASED, None, verb, [], erased=True))
    return sorted(changes, key=lambda change: (change.kind, change.name, change.subject or ""))


def _diff(old: Item | None, new: Item | None) -> list[str]:
    was, now = (item.text.splitlines() if item else [] for item in (old, new))
    diff = list(unified_diff(was, now, lineterm=""))[2:]  # Less the two lines that name files.
    if any(item and item.kind == SKILL for item in (old, new)):
        diff += file_differences(old, new)
    return diff
