"""Watches feedback for an adoption that made things worse, and reverts it if policy allows."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import islice

from minutebook.events.records import Record
from minutebook.events.types.handling import GOOD, AlertRaised, FeedbackGiven
from minutebook.events.types.learning import AdoptionMade, ProposalMade
from minutebook.memory.feedback.alerts import WINDOW, Worsening, worsening
from minutebook.projections import feedback, undo
from minutebook.projections.memory import Memory
from minutebook.projections.store import Transaction

_ACTOR = "watcher"
_LOOK_BACK = 4 * WINDOW


def watch(tx: Transaction, latest: FeedbackGiven) -> Record[AlertRaised] | None:
    """Raise an alert if outcomes have worsened, and revert a learned change if policy allows."""
    suspects = _suspects(tx, latest)
    recent = list(islice(feedback.effective(tx.log), _LOOK_BACK)) if suspects else []
    if (finding := _worst(suspects, recent)) is None:
        return None
    # One customer's scores raise one alert, and revert only a change to their own items.
    shared = _worst(suspects, feedback.capped(tx.log, recent))
    found, adoption = shared or finding
    lone = not (shared or _is_personal(tx, adoption.event))
    if lone and tx.log.caused_by([adoption.position], AlertRaised, facts_only=True):
        return None
    version, caller = adoption.event.version, tx.actor
    reason = f"Outcomes are worse since version {version}: {found}"
    tx.actor = _ACTOR
    raised = AlertRaised(
        version=version, figures=asdict(found) | {"lone": int(lone)}, reason=reason
    )
    alert = tx.append(raised, cause=adoption.position)
    if not lone and _may_revert(tx, adoption):
        plan = undo.plan_revert(tx, version)
        if plan.replaced and not (plan.conflicts or plan.recompile):
            undo.commit(tx, plan, reason, (), cause=alert.position)
    tx.actor = caller
    return alert


def _suspects(memory: Memory, latest: FeedbackGiven) -> list[Record[AdoptionMade]]:
    """Return the adoptions of what the decision used, and the last adoption before it.

    Those before the last alert are left out, so that one worsening raises one alert.
    """
    versions = {memory.first_version(revision) for revision in latest.used} | {latest.version}
    alerts = memory.log.scan(AlertRaised, backwards=True, facts_only=True)
    last_alert = next((alert for alert in alerts if not alert.event.figures.get("lone")), None)
    return [
        made.holding(made.event)
        for made in (memory.version_event(version) for version in versions if version)
        if isinstance(made.event, AdoptionMade)
        and (last_alert is None or made.position > last_alert.position)
    ]


def _worst(
    suspects: Sequence[Record[AdoptionMade]], recent: Sequence[Record[FeedbackGiven]]
) -> tuple[Worsening, Record[AdoptionMade]] | None:
    scores = [record.event for record in recent]
    findings = [(found, one) for one in suspects if (found := _worsening_since(one.event, scores))]
    return min(findings, key=lambda finding: finding[0].chance, default=None)


def _is_personal(memory: Memory, adoption: AdoptionMade) -> bool:
    written = memory.contents(adoption.changes)
    return bool(written) and all(revision.item.subject for revision in written)


def _worsening_since(adoption: AdoptionMade, recent: list[FeedbackGiven]) -> Worsening | None:
    """Compare the scores before and after an adoption.

    If it removed nothing, the later scores count only for decisions that used what it added.
    """
    added = {change.revision for change in adoption.changes}
    only_adds = None not in added
    before = [given for given in recent if given.version < adoption.version]
    after = [
        given
        for given in recent
        if given.version >= adoption.version and not (only_adds and added.isdisjoint(given.used))
    ]
    return worsening(_bad_flags(before), _bad_flags(after))


def _bad_flags(newest_first: list[FeedbackGiven]) -> list[bool]:
    return [given.score < GOOD for given in newest_first[:WINDOW]]


def _may_revert(memory: Memory, adoption: Record[AdoptionMade]) -> bool:
    """Whether policy allows an automatic revert. It never undoes an operator's change or pin."""
    assert adoption.cause is not None
    restraints = memory.restraints()
    return (
        restraints.policy == "automatic"
        and memory.log.get(adoption.cause, ProposalMade).event.proposer != "operator"
        and not restraints.blocks([change.key for change in adoption.event.changes])
    )
