"""Whether a proposal that has passed its gates may still be adopted."""

from collections.abc import Collection, Set
from dataclasses import dataclass

from minutebook.events.types.control import LearningPolicy
from minutebook.events.types.learning import ProposalRejected
from minutebook.memory.items import Item


@dataclass(frozen=True, slots=True)
class Restraints:
    """The limits that operators have set on learning."""

    policy: LearningPolicy = "automatic"
    paused: bool = False
    paused_keys: Set[str] = frozenset()
    """Items that a rollback or revert changed."""
    pinned_keys: Set[str] = frozenset()
    barred: Set[int] = frozenset()
    """Revisions that a rollback or revert took out."""

    @property
    def learning_stopped(self) -> bool:
        """Whether learning is paused or frozen for the whole agent."""
        return self.paused or self.policy == "frozen"

    def blocks(self, keys: Collection[str]) -> bool:
        """Whether any of these items is one that learning may not change."""
        return self.learning_stopped or any(
            key in self.paused_keys or key in self.pinned_keys for key in keys
        )


@dataclass(frozen=True, slots=True)
class Conflicts:
    """What a proposal changes, and what has happened since its base version that bears on that."""

    changed_keys: Set[str]
    written: Collection[Item]
    stale: bool
    """An item that it read or changes has new content."""
    undone: bool
    """Memory has been rolled back, or an undo has touched an item that it read or changes."""
    erased: bool
    """Something that it read is erased."""
    restraints: Restraints
    barred: Collection[Item]


def rejection_for(conflicts: Conflicts) -> ProposalRejected | None:
    """Return the rejection that a conflict calls for. New observations and statistics are none."""
    restraints = conflicts.restraints
    if conflicts.erased:
        return ProposalRejected(ground="erased", reason="Something that it read has been erased.")
    if conflicts.undone:
        return ProposalRejected(ground="undone", reason="A rollback or revert came between.")
    if conflicts.stale:
        return ProposalRejected(ground="stale", reason="An item that it read has changed since.")
    if conflicts.changed_keys & restraints.pinned_keys:
        return ProposalRejected(ground="pinned", reason="It changes an item that is pinned.")
    if restraints.blocks(conflicts.changed_keys):
        return ProposalRejected(ground="paused", reason="Learning is paused for what it changes.")
    if any(new.says_the_same_as(old) for new in conflicts.written for old in conflicts.barred):
        return ProposalRejected(ground="barred", reason="It brings back what an operator undid.")
    return None
