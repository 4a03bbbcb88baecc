"""The team's workspace: the types of artifact that it holds, and the role that owns each."""

import ast
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from pydantic import BaseModel

from minutebook.memory.items import NOTE, Item
from minutebook.memory.rulebook.llm.edits import Named, Text, check_name
from minutebook.memory.rulebook.proposer import Owner, ProposerError

STRATEGY = "strategy"
DEFINES: Mapping[Owner, tuple[str, ...]] = {
    "observer": ("parse", "draw"),
    "simulator": ("init", "step", "render", "outcome"),
}
"""What each owner's part of the executable must define, in the order in which they are joined."""

Sort: TypeAlias = Literal["hypothesis", "abandoned", "question", "summary"]

_HEADING = re.compile(rf"^# ==== The ({'|'.join(DEFINES)})'s part ====\n", re.MULTILINE)
_CODE = re.compile(r"^```python\n(.*)^```\s*\Z", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True, slots=True)
class Library:
    """The workspace beyond the rulebook."""

    notes: tuple[Item, ...] = ()
    strategies: tuple[Item, ...] = ()
    positions: tuple[int, ...] = ()
    """Of their revisions."""
    inherited: frozenset[str] = frozenset()
    """The names of the notes that date from before this epoch."""


class Note(BaseModel):
    name: str
    sort: Sort
    text: Text
    evidence: list[int] = []


class NoteEdits(BaseModel):
    """The part of a role's answer that edits the notes."""

    notes: list[Note] = []
    retire: list[str] = []

    def items(self, role: str) -> list[Item]:
        for note in self.notes:
            check_name(note.name, NOTE)
        return [
            Item(NOTE, n.name, n.text, {"role": role, "sort": n.sort, "evidence": n.evidence})
            for n in self.notes
        ]


def author(item: Item) -> str | None:
    """The role that wrote a rule, a note or a strategy. None if it is not the team's."""
    return item.data.get("role") if isinstance(item.data, dict) else None


def parts(executable: str | None) -> dict[str, str]:
    """An executable's parts, by owner. One that the team did not write has none."""
    _, *found = _HEADING.split(executable or "")
    return {owner: code.strip() + "\n" for owner, code in zip(found[::2], found[1::2], strict=True)}


def joined(by_owner: Mapping[str, str]) -> str:
    return "\n\n".join(f"# ==== The {o}'s part ====\n{by_owner[o].strip()}\n" for o in DEFINES)


def check_part(owner: Owner, code: str) -> None:
    """See that an owner defines what is its own, and nothing that is another's."""
    try:
        body = ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ProposerError(f"the {owner}'s code is not valid Python: {error}") from error
    defined = {node.name for node in body if isinstance(node, ast.FunctionDef)}
    if missing := [name for name in DEFINES[owner] if name not in defined]:
        raise ProposerError(f"the {owner}'s code does not define {', '.join(missing)}")
    for other, names in DEFINES.items():
        if other != owner and (taken := sorted(defined.intersection(names))):
            raise ProposerError(f"the {owner}'s code defines {taken[0]}, which is the {other}'s")


def strategy(named: Named, code: str, role: str) -> Item:
    """Its code is part of its text, so that people read, compare and write the two together."""
    check_name(named.name, STRATEGY)
    text = f"{named.text}\n\n```python\n{code.strip()}\n```"
    return Item(STRATEGY, named.name, text, {"role": role})


def is_malformed(item: Item) -> bool:
    """Whether a strategy seems meant to have code, and has none that `programs` can find."""
    return "def plan(" in item.text and not _CODE.search(item.text)


def programs(strategies: Iterable[Item]) -> dict[str, str]:
    """The code of each strategy, by name. One with none is only advice."""
    return {item.name: found[1] for item in strategies if (found := _CODE.search(item.text))}
