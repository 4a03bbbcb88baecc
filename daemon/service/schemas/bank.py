"""The schema bank, for any agent: configure it, search it, and report how its advice fared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from pydantic import ValidationError

from minutebook.daemon import waiting
from minutebook.daemon.service.options import LearningOptions
from minutebook.daemon.service.schemas import grading
from minutebook.daemon.service.schemas.features import extracted
from minutebook.daemon.service.search.recall import Recalled
from minutebook.daemon.session import Session
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.events.limits import check_value
from minutebook.events.redaction import redact
from minutebook.events.types.schemas import Outcome
from minutebook.memory.decisions.sources import Hit, Query
from minutebook.memory.embedder import EmbedderError
from minutebook.memory.items import Item, item_key
from minutebook.memory.schemas.answers import Checker
from minutebook.memory.schemas.bank import configuration, retrieval
from minutebook.memory.schemas.bank.configuration import DOMAIN
from minutebook.memory.schemas.bank.schema import SCHEMA, Health
from minutebook.memory.schemas.episodes import FEATURES, as_json
from minutebook.memory.schemas.features import Features, extract
from minutebook.memory.schemas.verifiers import Verifier
from minutebook.projections import decisions, proposals
from minutebook.projections.schemas import banks
from minutebook.projections.schemas.centroids import Centroids
from minutebook.projections.store import Transaction
from minutebook.workers.schemas import upkeep


@dataclass(frozen=True, slots=True)
class SchemaView:
    name: str
    operator: str | None
    health: Health
    rate: float
    uses: int
    wins: int
    corrections: int


@dataclass(frozen=True, slots=True)
class BankView:
    version: int
    domain: str
    verifier: str
    schemas: list[SchemaView]


@dataclass(frozen=True, slots=True)
class Graded:
    decision: str
    episode: int
    outcome: Outcome
    version: int


def search(
    session: Session, agent: str, query: Query, subject: str | None, at: int | datetime | None
) -> Recalled:
    """Rank the schemas for a problem, any of whose features `query.hints` may give."""
    if not query.text.strip() or query.k < 1:
        raise MinutebookError("The bank cannot be searched so. Give a problem, and k of 1 or more.")
    with session.reading(agent) as memory:
        version = memory.resolve(at)
        bank = banks.schemas(memory, version, subject) if query.kind in (None, SCHEMA) else []
        if not bank:
            return Recalled(version, [], [])
        configured = banks.configured(memory, version)
        found = extracted(session.facilities.settings, configured.domain, query.text)
        features = _hinted(found.features, query.hints)
        bank = retrieval.candidates(bank, features.operator)
        hooks = {schema.revision.position: banks.weighted(memory.log, schema) for schema in bank}
        cosines, fault = {}, found.fault
        try:
            if found.embedder and found.vector is not None:
                placed = Centroids(session.store, memory, hooks, found.embedder, len(found.vector))
                cosines = placed.cosines_to(found.vector)
        except EmbedderError as error:
            fault = str(error)
    hits = []
    for schema in bank:
        item, position = schema.revision.item, schema.revision.position
        parts = retrieval.similarity(
            features, extract(configured.domain, item.text), hooks[position]
        )
        parts |= {"embedding": cosines.get(position, 0.0), "rate": schema.stats.rate}
        score = retrieval.score(parts, configured.weights)
        data = {"features": as_json(features), "parts": parts}
        hits.append(Hit(item.kind, item.name, item.text, score, item.subject, position, data))
    hits.sort(key=lambda hit: -hit.score)
    warnings = [f"Schemas were scored without embeddings. {fault}"] if fault else []
    return Recalled(version, hits[: query.k], warnings)


def view(session: Session, agent: str, at: int | datetime | None = None) -> BankView:
    with session.reading(agent) as memory:
        version = memory.resolve(at)
        configured, bank = banks.configured(memory, version), banks.schemas(memory, version)
    schemas = [
        SchemaView(
            name=s.name,
            operator=s.content.operator,
            health=s.stats.health(configured.tuning),
            rate=s.stats.rate,
            uses=s.stats.uses,
            wins=s.stats.wins,
            corrections=s.stats.corrections,
        )
        for s in bank
    ]
    return BankView(version, configured.domain.name, configured.domain.verifier, schemas)


def configure(session: Session, agent: str, domain: str) -> BankView:
    """Set the domain from TOML, and give a first schema to each operator that has none."""
    check_value(domain, "The domain")
    item = Item(DOMAIN, DOMAIN, redact(domain))
    configured = configuration.parse(item.text)
    with session.writing(agent, create=True) as tx:
        current = tx.revision(tx.version(), banks.DOMAIN_KEY)
        if current is None or current.item != item:
            bank = banks.schemas(tx, tx.version())
            served = {name for schema in bank for name in (schema.name, schema.content.operator)}
            seeds = [seed for seed in configured.seeds() if seed.name not in served]
            _adopt(tx, [item, *seeds], "")
    return view(session, agent)


def seed(tx: Transaction) -> None:
    """Give an empty bank its first schemas, unless an operator has stopped that."""
    seeds = banks.configured(tx, tx.version()).seeds()
    stopped = tx.restraints().blocks([item_key(seed.kind, seed.name) for seed in seeds])
    if not (stopped or banks.schemas(tx, tx.version())):
        _adopt(tx, seeds, "the bank's first schemas")


def report(
    session: Session,
    agent: str,
    identifier: str,
    answer: str,
    *,
    expected: str | None = None,
    success: bool | None = None,
    solution: str = "",
    note: str = "",
    wait: bool = False,
) -> Graded:
    """Say how a decision that searched the bank came out.

    Without `success`, the verifier compares `answer` with `expected`. The gate always does.
    """
    texts: list[object] = [answer, "" if expected is None else expected, solution, note]
    if not all(isinstance(text, str) for text in texts) or not isinstance(success, bool | None):
        raise MinutebookError("A report's answers and notes are text, and `success` is a boolean.")
    check_value(texts, "The report")
    with session.reading(agent) as memory:
        decided = decisions.record_of(memory.log, decisions.find_handled(memory.log, identifier))
        configured, since = banks.configured(memory, memory.version()), memory.log.size() + 1
    if (recall := grading.bank_recall(decided)) is None:
        raise MinutebookError(
            f'Decision {identifier} did not search the bank. Call d.recall(..., by="bank") in it.'
        )
    outcome: Outcome = "right" if success else "wrong"
    if success is None:
        if expected is None or not configured.domain.is_verifiable:
            raise MinutebookError(
                "The outcome cannot be worked out. Give `success`; or `expected`, with a verifier."
            )
        with Checker(session.facilities.sandbox) as checker:
            outcome = Verifier(configured.domain, checker).grade(expected, answer)
    settings, problem = session.facilities.settings, recall.request["query"]
    found = extracted(settings, configured.domain, problem)
    found = replace(found, features=_hinted(found.features, recall.request["hints"]))
    publisher = session.facilities.ensure_workers(memory.agent)
    scheduler = upkeep.Scheduler(
        publisher, LearningOptions().config(settings, since), configured.tuning
    )
    said = {"problem": problem, "solution": solution, "answer": answer, "gold": expected}
    with session.writing(agent) as tx:
        graded = grading.record(
            tx, identifier, "ism", found, scheduler, outcome=outcome, note=note, **said
        ).event
    if wait:
        waiting.until_idle(session, memory.agent, upkeep.LANE)
    with session.reading(agent) as memory:
        return Graded(identifier, graded.number, graded.outcome, memory.version())


def _adopt(tx: Transaction, items: Sequence[Item], reason: str) -> None:
    proposals.adopt_as_operator(
        tx, [proposals.write(tx, item, cause=None).added() for item in items], reason
    )


def _hinted(features: Features, hints: Json) -> Features:
    known = as_json(features)
    try:
        if hints is None or (isinstance(hints, dict) and hints.keys() <= known.keys()):
            return FEATURES.validate_python(known | (hints or {}))
    except ValidationError:
        pass
    raise MinutebookError(
        "The hints are not a problem's features. Give a dict with any of `operator` and "
        "`structure` (text), and `heuristics` and `quantities` (lists of text)."
    )
