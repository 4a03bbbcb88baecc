"""Ingesting logged transitions, learning a rulebook from them, and scoring it on others."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import compress, groupby, islice, repeat
from typing import Literal, TypeAlias

from minutebook.daemon import waiting
from minutebook.daemon.files.spool import Spool
from minutebook.daemon.files.suspect_values import warnings_about
from minutebook.daemon.service.learning import lessons, review
from minutebook.daemon.service.options import NO_MODEL, LearningOptions
from minutebook.daemon.service.rulebooks import tools
from minutebook.daemon.session import Session
from minutebook.events import bulk, subjects
from minutebook.events.encoding import Json, encode_quickly
from minutebook.events.errors import CheckFailedError, MinutebookError
from minutebook.events.log import Log
from minutebook.events.redaction import redact
from minutebook.events.types.acting import IngestionMade, LessonRequested, TransitionLogged
from minutebook.events.types.control import EpochOpened
from minutebook.events.types.housekeeping import JobFailed
from minutebook.events.types.learning import ProposalMade, ReflectionFailed, ReflectionMade
from minutebook.memory.rulebook.checking import scoring
from minutebook.memory.rulebook.checking.scoring import Score
from minutebook.memory.rulebook.evidence import BATCH, Evidence
from minutebook.memory.rulebook.leniency import Leniency, covers, field_name
from minutebook.memory.rulebook.observations import leaves
from minutebook.memory.rulebook.tools.scoring import ToolScore
from minutebook.projections import counterexamples
from minutebook.projections.rulebook import declarations, evidence, rulebooks
from minutebook.workers.learning import engine, registry
from minutebook.workers.learning.lessons import STAGES
from minutebook.workers.rulebook.learner import RuleLearner

_SAMPLE = 1000
"""How many of a file's transitions are looked at for warnings."""
_LONGEST_EPISODE = 100_000
"""An episode is held in memory to be scored, so a longer one is scored in parts."""

Transitions: TypeAlias = Spool | Sequence[dict[str, Json]]


@dataclass(frozen=True, slots=True)
class Ingested:
    transitions: int
    """How many were added."""
    duplicates: int
    ignored: tuple[str, ...]
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class Learned:
    version: int
    reasoning: str = ""
    proposals: list[review.ProposalView] = field(default_factory=list)
    score: Score | None = None
    """Of the rulebook now in force, on the evidence."""
    tools: dict[str, ToolScore] | None = None
    """The same, for a rulebook of tools."""
    rulebook_from: Literal["transitions", "tool calls"] | None = None
    """What it tried to learn a rulebook from, if anything."""
    feedback_waits: bool = False
    """Whether bad feedback was left for later, for lack of a model."""


def ingest(
    session: Session,
    agent: str,
    transitions: Transitions,
    *,
    ignore: Sequence[str] = (),
    subject: str | None = None,
    source: str = "",
) -> Ingested:
    """Add transitions that `files.transitions` has checked and ordered, all in one commit.

    A row that occurs n times is held n times, however many files it comes in.
    """
    declared = declarations.checked(ignore)
    if subject is not None:
        subjects.check(subject)
    with session.writing(agent, create=True) as tx:
        ignored = declarations.extend(tx, declared).ignored
        is_new = _not_yet_held(tx.log, transitions)
        if added := sum(is_new):
            made = tx.append(IngestionMade(transitions=added, file=source), subject=subject)
            about = (
                [] if subject is None else [subjects.token(tx.connection, tx.agent.family, subject)]
            )
            logged = zip(map(_event, compress(transitions, is_new)), repeat(about))
            bulk.append_after(tx.log, made, logged, cause=made.position)
    warnings = list(_warnings(list(islice(transitions, _SAMPLE)), declared.ignored, ignored))
    return Ingested(added, len(transitions) - added, ignored, warnings)


def learn(session: Session, agent: str, learning: LearningOptions | None = None) -> Learned:
    """Learn from the transitions or tool calls, and the bad feedback. Wait for the verdicts."""
    learning = learning or LearningOptions()
    found = session.store.find(agent)
    with session.store.reading(found) as memory:
        within = evidence.admitted(memory.log, memory.log.size())
    of_tools = not within and tools.gather(session, agent)
    # Feedback needs a model, and can wait for one. That must not keep the inducer from its work.
    inducing = (within or of_tools) and learning.model_name(session.facilities.settings) == NO_MODEL
    others = [] if inducing else lessons.learn_with(session, agent, learning).proposals
    if not (within or of_tools):
        with session.store.reading(found) as memory:
            reasoning = others[-1].reasoning if others else "There is nothing new to learn from."
            return Learned(memory.version(), reasoning, others)

    publisher = session.facilities.ensure_workers(found)
    with session.store.writing(found, session.actor) as tx:
        if tx.restraints().blocks([rulebooks.EXECUTABLE_KEY]):
            raise CheckFailedError("Learning is paused, frozen or pinned. Lift that, then learn.")
        start = tx.append(LessonRequested()).position
        config = learning.config(session.facilities.settings, start)
        engine.request(tx, publisher, RuleLearner().lesson(config), start)
    waiting.until_idle(session, found, RuleLearner.name)

    with session.store.reading(found) as memory:
        log, version = memory.log, memory.version()
        reasoning = _conclusion(log, start, others)
        waits = bool(inducing and counterexamples.queues(memory).get(registry.NOTES))
        made = [r for r in log.scan(ProposalMade, first=start) if rulebooks.is_rulebook(r.event)]
        views = [review.outcome(memory, r.position) for r in made or rulebooks.waiting(memory)]
        source, history = rulebooks.at(memory, version).source, evidence.batches(log, within)
        sandbox = session.facilities.sandbox
        score = scoring.score(sandbox, source, history, version) if source and within else None
    by_tool = tools.score(session, agent).tools if source and of_tools else None
    return Learned(
        version,
        reasoning,
        [*others, *views],
        score,
        by_tool,
        rulebook_from="tool calls" if of_tools else "transitions",
        feedback_waits=waits,
    )


def predict(
    session: Session,
    agent: str,
    transitions: Transitions,
    *,
    ignore: Sequence[str] = (),
) -> Score:
    """Score the rulebook in force, one step at a time. Nothing is recorded."""
    with session.reading(agent) as memory:
        version, leniency = memory.version(), declarations.leniency(memory.log)
        source = rulebooks.at(memory, version).source
    leniency = replace(leniency, ignored=(*leniency.ignored, *declarations.checked(ignore).ignored))
    events = enumerate(_event(redact(row)) for row in transitions)
    parts = groupby(events, key=lambda numbered: numbered[0] // _LONGEST_EPISODE)
    episodes = (episode for _, part in parts for episode in evidence.chained(part))
    batches = evidence.grouped(episodes, BATCH)
    history = (Evidence((), tuple(batch), leniency) for batch in batches)
    outcomes = any(row.get("outcome") for row in transitions)
    return scoring.score(session.facilities.sandbox, source, history, version, outcomes=outcomes)


def _event(row: dict[str, Json]) -> TransitionLogged:
    return TransitionLogged(**(row if row.get("outcome") else row | {"outcome": "playing"}))


def _warnings(
    transitions: Sequence[dict[str, Json]], newly: Sequence[str], ignored: tuple[str, ...]
) -> Iterator[str]:
    paths = {path for row in transitions for path, _ in leaves(row["after"])} if newly else ()
    fields = set(map(field_name, paths))
    for pattern in newly:
        if not any(covers(pattern, name) for name in fields):
            yield f"No field is called {pattern!r}. Name an inner one as outer.inner."
    yield from warnings_about(transitions, Leniency(ignored).ignores)


def _not_yet_held(log: Log, transitions: Transitions) -> bytes:
    """For each transition, 1 if it is new and 0 if the log has it."""
    epoch = log.latest(EpochOpened)
    records = log.scan(TransitionLogged, first=epoch.position if epoch else 1)
    held = Counter(_identity(record.event) for record in records if not record.erased)
    if not held:
        return b"\1" * len(transitions)

    def is_new(identity: bytes) -> bool:
        if not held[identity]:
            return True
        held[identity] -= 1
        return False

    return bytes(is_new(_identity(_event(row))) for row in transitions)


def _identity(event: TransitionLogged) -> bytes:
    """The same for 5 and 5.0, which a spreadsheet does not keep apart."""
    step = redact([event.episode, event.before, event.action, event.after, event.outcome])
    return sha256(
        _SORTING.encode(_ROUNDING.decode(encode_quickly(step).decode())).encode()
    ).digest()


def _whole_if_possible(text: str) -> int | float:
    number = float(text)
    return int(number) if number.is_integer() else number


_ROUNDING = json.JSONDecoder(parse_float=_whole_if_possible)
_SORTING = json.JSONEncoder(sort_keys=True)


def _conclusion(log: Log, start: int, others: Sequence[review.ProposalView]) -> str:
    """Return the last reflection's reasoning, or raise if the rulebook's lesson failed.

    The error also names the `others`, which were proposed before that lesson and still stand.
    """
    fates = ", ".join(f"{one.id} is {one.state}" for one in others)
    sequel = "Try again." + (f" Its other proposals stand: {fates}." if others else "")
    for failure in log.scan(JobFailed, first=start):
        if failure.event.stage in STAGES:
            cause = failure.event.error.rstrip(".")
            raise MinutebookError(f"Learning failed for the rulebook: {cause}. {sequel}")
    made, failed = log.latest(ReflectionMade), log.latest(ReflectionFailed)
    if made and made.position > start:
        return made.event.reasoning
    cause = failed.event.error if failed else "it gave none"
    raise CheckFailedError(f"The model's rulebook could not be used: {cause}. {sequel}")
