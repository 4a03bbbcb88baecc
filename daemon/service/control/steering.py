"""Controls whether an agent learns, and from which evidence."""

from dataclasses import dataclass

from minutebook.daemon.service.control import settings
from minutebook.daemon.service.control.restraints import require_none_added
from minutebook.daemon.service.validation import require_reason
from minutebook.daemon.session import Session
from minutebook.events import ranges
from minutebook.events.errors import MinutebookError
from minutebook.events.ranges import Ranges
from minutebook.events.types import control
from minutebook.events.types.control import LearningPolicy
from minutebook.memory.adoption import Restraints
from minutebook.projections import counterexamples
from minutebook.projections.folding.fold import FACTS, Mark
from minutebook.projections.quarantine import quarantined
from minutebook.projections.store import Transaction


@dataclass(frozen=True, slots=True)
class Steering:
    version: int
    policy: LearningPolicy
    paused: bool
    barred: int
    """How many undone revisions may not be learned again."""
    quarantined: Ranges
    facts: bool


def pause(session: Session, name: str, reason: str = "") -> Steering:
    with session.writing(name) as tx:
        tx.append(control.LearningPaused(reason=reason))
        return _state(tx)


def resume(
    session: Session,
    name: str,
    reason: str = "",
    *,
    keep_barred: bool = False,
    expect: int | None = None,
) -> Steering:
    with session.writing(name) as tx:
        require_none_added(tx, expect)
        tx.append(control.LearningResumed(keep_barred=keep_barred, reason=reason))
        return _state(tx)


def set_policy(
    session: Session,
    name: str,
    policy: LearningPolicy | None,
    reason: str = "",
    *,
    facts: bool | None = None,
    expect: int | None = None,
) -> Steering:
    """Set how changes are adopted, whether subjects' facts are learned, or both."""
    if policy is None and facts is None:
        raise MinutebookError("Give a policy, or switch facts on or off.")
    with session.writing(name, create=True) as tx:
        settings.require_unchanged(tx.log, settings.POLICY, expect)
        if policy is not None:
            tx.append(control.PolicySet(policy=policy, reason=reason))
        if facts is not None:
            tx.append(control.FactsSet(on=facts, reason=reason))
        if facts is False:
            unread = counterexamples.queues(tx).get(FACTS, [])
            counterexamples.close(tx, FACTS, set(unread), cause=tx.log.size())
        return _state(tx)


def quarantine(
    session: Session, name: str, positions: Ranges, reason: str, *, release: bool = False
) -> Steering:
    with session.writing(name) as tx:
        size = tx.log.size()
        for first, last in positions:
            if not 1 <= first <= last <= size:
                raise MinutebookError(
                    f"The log has no positions {first} to {last}. Choose some from 1 to {size}."
                )
        kind = control.EvidenceReleased if release else control.EvidenceQuarantined
        tx.append(kind(positions=ranges.merge(positions), reason=require_reason(reason)))
        return _state(tx)


def open_epoch(session: Session, name: str, reason: str) -> Steering:
    with session.writing(name) as tx:
        tx.append(control.EpochOpened(reason=require_reason(reason)))
        return _state(tx)


def is_paused(restraints: Restraints) -> bool:
    """Whether learning is paused, for all of memory or for the items of an undo."""
    return restraints.paused or bool(restraints.paused_keys)


def _state(tx: Transaction) -> Steering:
    restraints = tx.restraints()
    return Steering(
        tx.version(),
        restraints.policy,
        is_paused(restraints),
        len(restraints.barred),
        quarantined(tx.log),
        bool(tx.marked(Mark.FEATURE, FACTS)),
    )
