"""Exporting decisions or a whole agent, checking such a bundle, and importing an agent."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from minutebook.daemon.audit.meetings import meeting_events
from minutebook.daemon.audit.provenance import admission
from minutebook.daemon.service.control import retention
from minutebook.daemon.service.integrity import checkpointing
from minutebook.daemon.service.integrity.proofs import verified_snapshot
from minutebook.daemon.service.integrity.signing_keys import protect_keys, signing_key
from minutebook.daemon.service.webhooks import messages
from minutebook.daemon.session import Session
from minutebook.events import ranges
from minutebook.events.bundles.checking import BundleChecker
from minutebook.events.bundles.reading import open_bundle
from minutebook.events.bundles.restoring import restore
from minutebook.events.bundles.writing import ExportSelection, write_bundle
from minutebook.events.errors import CheckFailedError, DamagedError, MinutebookError
from minutebook.events.log import Log
from minutebook.events.proofs.checkpoints import Checkpoint
from minutebook.events.proofs.signing import PublicKey
from minutebook.events.records import Record
from minutebook.events.types import TYPES, Event
from minutebook.events.types.acting import Decision, DecisionMade, RunStarted
from minutebook.events.types.handling import CallMade, DecisionOpened
from minutebook.events.types.learning import PromotionMade
from minutebook.memory.skills.skill import SKILL
from minutebook.projections import code, keys, skills
from minutebook.projections.decisions import decision_id, find
from minutebook.projections.derivation import ancestry
from minutebook.projections.erasure import erasing
from minutebook.projections.folding.rebuild import rebuild
from minutebook.projections.memory import Memory
from minutebook.projections.store import Transaction


@dataclass(frozen=True, slots=True)
class ExportReport:
    file: str
    whole: bool
    events: int
    public_key: str


@dataclass(frozen=True, slots=True)
class BundleVerification:
    ok: bool
    problem: str | None = None
    agent: str | None = None
    whole: bool = False
    events: int = 0
    decisions: list[str] = field(default_factory=list)
    erased: int = 0
    withheld: int = 0
    """With `erased`, counts the events that come without their bodies."""
    extends: int | None = None
    """The size of the earlier checkpoint that its log was found to extend."""


@dataclass(frozen=True, slots=True)
class ImportReport:
    agent: str
    events: int
    version: int
    left_out: int
    """Bodies that this database had erased."""
    public_key: str
    """The signer's."""
    granted: list[str]
    """The skills that had grants in the bundle. They have none here."""


def export(
    session: Session, name: str, path: Path, ids: Sequence[str] = (), since: Path | None = None
) -> ExportReport:
    protect_keys(session.facilities.settings, path)
    with verified_snapshot(session, name) as (memory, _):
        log, key = memory.log, signing_key(session.facilities.settings)
        earlier = Checkpoint.read(since, key.public) if since else None
        decisions = [find(log, identifier) for identifier in ids]
        selection = _select(memory, decisions) if decisions else None
        write_bundle(log, key, path, selection, earlier)
        events = len(selection.positions) if selection else log.size()
    return ExportReport(str(path), selection is None, events, str(key.public))


def verify_bundle(path: Path, key: PublicKey, checkpoint: Path | None = None) -> BundleVerification:
    """Verify a bundle. It reads only these files, and needs no database."""
    events = absent = 0
    decisions = []
    try:
        earlier = Checkpoint.read(checkpoint, key) if checkpoint else None
        with open_bundle(path, key) as bundle:
            check = BundleChecker(bundle, earlier)
            for envelope, _, body in check.events():
                events += 1
                absent += envelope.body_hash is not None and body is None
                if issubclass(TYPES.get(envelope.type, Event), Decision):
                    decisions.append(decision_id(envelope.position))
    except CheckFailedError as error:
        return BundleVerification(ok=False, problem=str(error))
    return BundleVerification(
        ok=True,
        agent=bundle.manifest.agent,
        whole=bundle.manifest.whole,
        events=events,
        decisions=decisions,
        erased=absent - check.withheld,
        withheld=check.withheld,
        extends=earlier.size if earlier else None,
    )


def import_agent(
    session: Session, path: Path, name: str | None = None, key: PublicKey | None = None
) -> ImportReport:
    """Import a bundle as an agent. Without `key`, its integrity is checked but not its signer."""
    key = _check_importable(path, key)
    with open_bundle(path, key) as bundle, session.store.engine.begin() as connection:
        agent, left_out = restore(
            connection, bundle, bundle.manifest.agent if name is None else name
        )
        tx = Transaction(connection, agent, session.actor)
        rebuild(tx.log)
        erasing.inherit(tx, left_out)
        keys.repair(tx.log, keys.missing(tx.log, session.keyring))
        dropped = sum(1 for _ in ranges.positions(left_out))
        version, grants = tx.version(), skills.grants(tx)
        granted = [r.item.name for r in tx.revisions(version, SKILL) if r.position in grants]
        skills.revoke_grants(tx, "It was granted in another installation.", keep={})
        retention.end_on_import(tx)
        messages.skip_history(tx.log)
        report = ImportReport(agent.name, tx.log.size(), version, dropped, str(bundle.key), granted)
    checkpointing.begin_imported(session.store.engine, session.facilities.settings.home, agent)
    return report


def _check_importable(path: Path, key: PublicKey | None) -> PublicKey:
    """Read a bundle through before any agent is locked for it. Return its signer's key."""
    with open_bundle(path, key) as bundle:
        if not bundle.manifest.whole:
            raise MinutebookError(
                f"{path} holds some decisions, and not a whole agent. "
                "Ask for a bundle exported without decision ids."
            )
        for stored in BundleChecker(bundle).events():
            try:
                stored.decoded()
            except DamagedError:
                position = stored.envelope.position
                raise bundle.damaged(f"position {position}: the event cannot be read") from None
        return bundle.key


def _select(memory: Memory, decisions: Collection[Record[Decision]]) -> ExportSelection:
    """Choose the events that explain some decisions, and the subjects whose text may go along."""
    log = memory.log
    positions = {decision.position for decision in decisions}
    records = [*decisions, *_consequences(log, positions)]
    readers = (r.event for r in records if isinstance(r.event, Decision | CallMade))
    revisions = set(ancestry(log, {used for event in readers for used in event.used}))
    return ExportSelection(
        positions={
            *(record.position for record in records),
            *(position for decision in decisions for position in _context(log, decision)),
            *revisions,
            *_admissions(memory, revisions),
        },
        subjects=frozenset(
            token
            for first, last in ranges.of(positions)
            for stored in log.stored(None, first, last)
            for token in (stored.body.subjects if stored.body else ())
        ),
    )


def _context(log: Log, decision: Record[Decision]) -> Iterator[int]:
    """Yield the positions of a decision's cause, its run or meeting, and its code."""
    in_run = isinstance(decision.event, DecisionMade)
    maker = (log.latest(RunStarted, last=decision.position) if in_run else None) or decision
    yield from filter(None, (decision.cause, maker.position, getattr(maker.event, "code", None)))
    if isinstance(decision.event, DecisionOpened):
        yield from code.positions_for(log, decision.holding(decision.event))
    if isinstance(decision.event, DecisionMade) and decision.event.meeting:
        yield from (one.position for one in meeting_events(log, decision.event.meeting) if one)


def _consequences(log: Log, causes: set[int]) -> Iterator[Record[Event]]:
    """Yield all the events that followed from some, except further decisions."""
    while causes:
        caused = log.caused_by(causes, Event, facts_only=True)
        effects = [record for record in caused if not isinstance(record.event, Decision)]
        yield from effects
        causes = {record.position for record in effects}


def _admissions(memory: Memory, revisions: set[int]) -> set[int]:
    """Return the events that first adopted these revisions, with proposals and verdicts."""
    found: set[int] = set()
    for version in filter(None, set(map(memory.first_version, revisions))):
        made, admitted = memory.version_event(version), admission(memory, version)
        found.update(filter(None, (made.position, made.cause)))
        found.update(verdict.position for verdict in admitted.verdicts)
        promoted = memory.log.caused_by([made.cause or 0], PromotionMade, facts_only=True)
        found.update(record.position for record in promoted)
    return found
