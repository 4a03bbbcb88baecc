"""Whether a proposal that has passed its gates may still be adopted."""

from collections.abc import Collection, Set
from dataclasses import dataclass

from minutebook.events.types.control import LearningPolicy
from minutebook.events.types.learning import ProposalRejected
from minutebook.memory.items import Item


@dataclass(frozen=True, slots=True)
class Restraints:
    """What operators have put out of learning's reach."""

    policy: LearningPolicy = "automatic"
    paused: bool = False
    paused_keys: Set[str] = frozenset()
    """Items that a rollback or revert changed."""
    pinned_keys: Set[str] = frozenset()
    barred: Set[int] = frozenset()
    """Revisions that a rollback or revert took out."""

    def stop(self, keys: Collection[str]) -> bool:
        """Whether learning is stopped for any of these items; given none, for the whole agent."""
        everything = self.paused or self.policy == "frozen"
        return everything or any(k in self.paused_keys or k in self.pinned_keys for k in keys)


@dataclass(frozen=True, slots=True)
class Standing:
    """A proposal, set against all that has happened since its base version."""

    changed_keys: Set[str]
    written: Collection[Item]
    overtaken: bool
    """An item that it read or changes has new content."""
    undone: bool
    """Memory has been rolled back, or an undo has touched an item that it read or changes."""
    erased: bool
    """Something that it read is erased."""
    restraints: Restraints
    barred: Collection[Item]


def objection(standing: Standing) -> ProposalRejected | None:
    """Why the proposal loses, if it does. New observations and statistics never defeat it."""
    restraints = standing.restraints
    if standing.erased:
        return ProposalRejected(ground="erased", reason="Something that it read has been erased.")
    if standing.undone:
        return ProposalRejected(ground="undone", reason="A rollback or revert came between.")
    if standing.overtaken:
        return ProposalRejected(ground="stale", reason="An item that it read has changed since.")
    if standing.changed_keys & restraints.pinned_keys:
        return ProposalRejected(ground="pinned", reason="It changes an item that is pinned.")
    if restraints.stop(standing.changed_keys):
        return ProposalRejected(ground="paused", reason="Learning is paused for what it changes.")
    if any(new.says_the_same_as(old) for new in standing.written for old in standing.barred):
        return ProposalRejected(ground="barred", reason="It brings back what an operator undid.")
    return None
