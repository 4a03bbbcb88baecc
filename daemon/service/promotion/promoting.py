"""Proposes one agent's general items to another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

from minutebook.daemon.service.learning import review
from minutebook.daemon.service.learning.review import ProposalView
from minutebook.daemon.service.options import LearningOptions
from minutebook.daemon.service.promotion import comparison
from minutebook.daemon.service.promotion.comparison import Difference, Side
from minutebook.daemon.service.promotion.copying import Copier
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError
from minutebook.events.log import Log
from minutebook.memory.gates import Verdict
from minutebook.memory.items import NOTE
from minutebook.memory.rulebook.proposer import RULE
from minutebook.projections import promotions, proposals
from minutebook.projections.erasure import screening
from minutebook.projections.memory import Memory
from minutebook.workers import handlers

Outcome: TypeAlias = Literal["checking", "waiting", "adopted", "rejected", "conflict", "refused"]
"""Its proposal's state. For the last two, no proposal was made."""

_NO_EXECUTABLE = "The rule has no executable to replay, so a person must judge it."


@dataclass(frozen=True, slots=True)
class Promoted:
    kind: str
    """An item's kind, or "rulebook" for the rules with their executable."""
    name: str
    state: Outcome
    reason: str
    proposal: ProposalView | None = None
    repeated: bool = False
    """Whether the proposal is that of an earlier promotion."""


@dataclass(frozen=True, slots=True)
class Promotion:
    sender: str
    version: int
    """The sender's."""
    receiver: str
    ok: bool
    """Whether every item is adopted or waits."""
    items: list[Promoted]


def promote(
    session: Session,
    agent: str,
    to: str,
    *,
    items: Sequence[str] = (),
    reason: str = "",
    force: bool = False,
    model: str | None = None,
) -> Promotion:
    """Propose the agent's changes, or the named items, to another agent. Wait for the verdicts.

    With `force`, also propose what the receiver has changed meanwhile, or has rejected before.
    """
    source, target = session.store.find(agent), session.store.find(to)
    if source == target:
        raise MinutebookError("An agent cannot promote to itself. Name two different agents.")
    (learning := LearningOptions(model)).model_name(session.facilities.settings)
    with session.store.reading(source) as memory:
        theirs = Memory(Log(memory.connection, target))
        sender, receiver = Side.at(memory, memory.version()), Side.at(theirs, theirs.version())
        copier = Copier(sender, receiver, reason)
        found = comparison.differences(sender, receiver, items)
        obstacles = _obstacles(sender, receiver, found, force=force)
        can_rerun = handlers.can_rerun(theirs)

    def send(difference: Difference) -> Promoted:
        propose = partial(copier.propose, difference)
        if not (unchecked := _no_gate(difference, can_rerun)):
            return _outcome(difference, review.through_gates(session, target, propose, learning))
        with session.store.writing(target, session.actor) as tx:
            proposals.settle(tx, made := propose(tx), [unchecked])
            return _outcome(difference, review.outcome(tx, made.position))

    results = [result or send(one) for one, result in zip(found, obstacles, strict=True)]
    ok = all(result.state in ("adopted", "waiting", "checking") for result in results)
    return Promotion(source.name, sender.version, target.name, ok, results)


def _obstacles(
    sender: Side, receiver: Side, found: Sequence[Difference], *, force: bool
) -> list[Promoted | None]:
    """Return, for each difference, the result that stands in place of a new proposal, if any."""
    memory, name = receiver.memory, receiver.memory.agent.name
    offered = [revision for difference in found for revision in difference.offered]
    quoted = screening.quotations(memory.log, offered, written_here=False)
    quoted |= screening.quotations(sender.memory.log, offered, written_here=True)
    received = promotions.received(memory.log, sender.memory.agent)
    earlier = {frozenset((i.key, i.original) for i in r.event.items): r.cause for r in received}
    restraints = memory.restraints()

    def stop(difference: Difference) -> Promoted | None:
        result = partial(Promoted, difference.kind, difference.name)
        for revision in (one for one in difference.offered if one.position in quoted):
            fault = f"{revision.item.name!r} quotes {quoted[revision.position]}."
            return result("refused", f"{fault} Say it without that, and promote it again.")
        same = earlier.get(frozenset((p.key, p.original) for p in difference.pairs))
        view = review.outcome(memory, same) if same else None
        if view and view.state in ("waiting", "checking"):
            return _outcome(difference, view, repeated=True)
        if difference.receiver_changed and not force:
            fault = f"Agent {name!r} has changed it since the two last agreed."
            return result("conflict", f"{fault} --force proposes to overwrite that.")
        if view and view.state == "rejected" and not force:
            return _outcome(difference, view, repeated=True)
        if restraints.blocks(difference.changed_keys):
            fault = f"In agent {name!r}, learning is frozen, paused or pinned for it."
            return result("refused", f"{fault} Lift that, and promote it again.")
        return None

    return list(map(stop, found))


def _no_gate(difference: Difference, can_rerun: bool) -> Verdict | None:
    """Return the verdict on a change that no gate could check, for which no worker need start."""
    if difference.kind == RULE:
        return Verdict.unchecked("replay", _NO_EXECUTABLE)
    if difference.kind == NOTE and not can_rerun:
        return Verdict.unchecked("rerun", handlers.ABSENT)
    return None


def _outcome(difference: Difference, view: ProposalView, *, repeated: bool = False) -> Promoted:
    return Promoted(difference.kind, difference.name, view.state, view.reason, view, repeated)
