"""The impact of the changes that an undo names. For a revert it is that of `impact`."""

from dataclasses import dataclass

from minutebook.daemon.audit.impact import NO_IMPACT, Impact, impact_of, impact_since
from minutebook.daemon.session import Session
from minutebook.events.agents import END
from minutebook.projections.undo import RollbackScope

MAX_SEARCHED = 20_000
"""How many events after the change are searched, unless the whole is asked for."""


@dataclass(frozen=True, slots=True)
class UndoImpact:
    found: Impact
    partial: bool
    """Whether the log goes on past the events that were searched."""


def impact(
    session: Session, agent: str, target: int, scope: RollbackScope | None, *, whole: bool
) -> UndoImpact:
    """With a scope, of all that was added in it after `target`. With none, of that version."""
    with session.reading(agent) as memory:
        oldest = memory.resolve(target) + (1 if scope else 0)
        if not 1 <= oldest <= memory.version():
            return UndoImpact(NO_IMPACT, partial=False)
        last = END if whole else memory.version_event(oldest).position + MAX_SEARCHED
        found = (
            impact_since(memory, target, scope, last) if scope else impact_of(memory, target, last)
        )
        return UndoImpact(found, partial=last < memory.log.size())
