"""What undos have paused, barred and quarantined, and lifting each on its own."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from minutebook.daemon.service.validation import require_reason
from minutebook.daemon.session import Session
from minutebook.events.errors import ConflictError
from minutebook.events.ranges import Ranges
from minutebook.events.types.control import (
    EvidenceQuarantined,
    EvidenceReleased,
    LearningPaused,
    RestraintsLifted,
    UndoMade,
)
from minutebook.memory.items import Item
from minutebook.projections.folding.fold import WHOLE
from minutebook.projections.memory import Memory
from minutebook.projections.quarantine import quarantined
from minutebook.projections.tables import spans

Sort = Literal["agent", "pauses", "bars", "quarantine"]
"""What to lift: the pause of all learning, items' pauses, bars on undone texts, or quarantine."""

_RESTRAINING = UndoMade, LearningPaused, EvidenceQuarantined


@dataclass(frozen=True, slots=True)
class Restrained:
    target: str
    """A paused item's key, or a barred revision's position."""
    item: Item | None
    """None if it has been erased."""


@dataclass(frozen=True, slots=True)
class RestraintsView:
    as_of: int
    """The position of the last event that added a restraint."""
    all_paused: bool
    paused: int
    barred: int
    paused_items: list[Restrained]
    barred_texts: list[Restrained]
    quarantined: Ranges


def restraints(session: Session, agent: str, limit: int | None = 0) -> RestraintsView:
    """Count what is paused and barred, and list up to `limit` of each. None lists all."""
    with session.reading(agent) as memory:
        as_of, held = memory.log.last_position(*_RESTRAINING), memory.restraints()
        paused = _revisions_of(memory, sorted(held.paused_keys)[:limit])
        barred = {str(one): one for one in sorted(held.barred, reverse=True)[:limit]}
        written = {r.position: r.item for r in memory.written([*paused.values(), *barred.values()])}
        return RestraintsView(
            as_of,
            held.paused,
            len(held.paused_keys),
            len(held.barred),
            [Restrained(key, written.get(one)) for key, one in paused.items()],
            [Restrained(target, written.get(one)) for target, one in barred.items()],
            quarantined(memory.log),
        )


def lift(
    session: Session, agent: str, sort: Sort, reason: str, *, expect: int, only: str | None = None
) -> None:
    """Lift the restraints of one sort, or `only` the pause or bar with that target.

    Refuse if any has been added since `expect`, the `as_of` of a view.
    """
    with session.writing(agent) as tx:
        require_none_added(tx, expect)
        held = tx.restraints()
        keys = [key for key in held.paused_keys if sort == "pauses" and only in (None, key)]
        barred = [one for one in held.barred if sort == "bars" and only in (None, str(one))]
        if sort == "quarantine" and (positions := quarantined(tx.log)):
            tx.append(EvidenceReleased(positions=positions, reason=require_reason(reason)))
        elif sort == "agent" and held.paused:
            tx.append(RestraintsLifted(paused=(WHOLE,), barred=(), reason=reason))
        elif keys or barred:
            # A reason for lifting what concerns a subject may well speak of them.
            written = tx.written([*barred, *_revisions_of(tx, keys).values()])
            lifted = RestraintsLifted(
                paused=tuple(sorted(keys)),
                barred=tuple(sorted(barred)),
                reason=reason,
                sources=tuple(r.position for r in written if r.item.subject is not None),
            )
            tx.append(lifted)
        else:
            raise ConflictError("That has already been lifted, so nothing was done.")


def require_none_added(memory: Memory, expect: int | None) -> None:
    if expect is not None and memory.log.last_position(*_RESTRAINING) != expect:
        raise ConflictError(
            "More has been paused, barred or quarantined since you looked, "
            "so nothing was done. Look again."
        )


def _revisions_of(memory: Memory, keys: Iterable[str]) -> dict[str, int]:
    """Return the last revision that each item had, whether or not it is still in memory."""
    had = sa.select(spans.c.revision).where(
        spans.c.agent == memory.agent.id, spans.c.revision.is_not(None)
    )
    last = had.order_by(spans.c.until.desc()).limit(1)
    return {key: memory.connection.scalars(last.where(spans.c.key == key)).one() for key in keys}
