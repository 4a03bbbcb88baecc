"""Drafts: the change that a proposer suggests, before it is recorded as a proposal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from minutebook.memory.items import Item, Revision


@dataclass(frozen=True)
class Draft:
    """A change to memory, with the reasoning behind it. It may change nothing."""

    reasoning: str = ""
    write: Sequence[Item] = ()
    """New items, and new content for existing ones."""
    retire: Sequence[Revision] = ()
    derived_from: Sequence[int] = ()
    """The revisions that the written items are made from."""
    attribution: Literal["item", "gap", "transient"] | None = None
    """What the failures are attributed to: an item in memory, the lack of one, or chance."""
    blamed: Sequence[Revision] = ()
    """The items at fault. If one of them changes before the verdict, the proposal is stale."""
    evidence: Sequence[int] | None = None
    """The events that it rests on. By default, the failures that its proposer was shown."""
    repair: bool = False
    """Whether it mends how an item works, and not what memory claims."""
    owners: tuple[Literal["observer", "simulator"], ...] = ()
    """In a team, the roles that the failures were routed to."""

    @property
    def choice(self) -> Literal["keep", "revise", "repair"]:
        if not (self.write or self.retire):
            return "keep"
        return "repair" if self.repair else "revise"
