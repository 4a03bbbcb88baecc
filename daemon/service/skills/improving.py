"""Asking the workers to change the library, and waiting for their verdicts."""

from collections.abc import Mapping

from pydantic import BaseModel

from minutebook.daemon import waiting
from minutebook.daemon.service import lookup, validation
from minutebook.daemon.service.learning import review
from minutebook.daemon.service.learning.review import Proposals, ProposalView
from minutebook.daemon.service.skills.library import redacted
from minutebook.daemon.service.terms import Learning
from minutebook.daemon.session import Session
from minutebook.events.errors import CheckFailedError, MinutebookError
from minutebook.events.types.housekeeping import JobFailed
from minutebook.events.types.learning import ProposalMade
from minutebook.memory.skills.skill import ROUTER, SKILL, File, Skill
from minutebook.projections import proposals, skills
from minutebook.workers import jobs
from minutebook.workers.skills.lesson import (
    CHECK,
    ROUTER_LANE,
    TIDY,
    TRAIN,
    Embedding,
    Lesson,
    Tidying,
)


def propose_skill(
    session: Session,
    agent: str,
    files: Mapping[str, File | str | bytes],
    *,
    reasoning: str = "",
    model: str | None = None,
    default_name: str = "",
) -> ProposalView:
    """Propose a skill, given as its files by path, and wait for the verdict."""
    given = {path: _file(value) for path, value in files.items()}
    item = validation.checked(redacted(Skill.from_files(given, default_name)).item())
    found = session.store.find_or_create(agent, session.actor)
    with session.store.reading(found) as memory:
        terms = lesson(session, Learning(model), since=memory.log.size() + 1)
    publisher = session.facilities.summon_workers(found)
    with session.store.writing(found, session.actor) as tx:
        standing = lookup.named(tx, tx.version(), item.name, SKILL, None)
        if any(revision.item == item for revision in standing):
            raise CheckFailedError(f"The library already holds {item.name!r} just so.")
        revision = proposals.write(
            tx, item, cause=None, derived_from=[r.position for r in standing]
        )
        made = ProposalMade(
            proposer="outsider", base=tx.version(), changes=(revision.added(),), reasoning=reasoning
        )
        position = tx.append(made, cause=revision.position).position
        lane = f"proposal:{position}"
        jobs.follow(tx, publisher, lane, CHECK, position, terms)
    waiting.until_idle(session, found, lane)
    with session.store.reading(found) as memory:
        return review.outcome(memory, position)


def train(session: Session, agent: str) -> ProposalView:
    """Train the router on the recorded outcomes, and wait for the verdict on its weights."""
    with session.reading(agent) as memory:
        if memory.restraints().stop([skills.ROUTER_KEY]):
            raise CheckFailedError(
                f"Learning is paused for the router. `minutebook resume {agent}` resumes it."
            )
    made = _await(session, agent, ROUTER_LANE, TRAIN, _embedding(session), ROUTER)
    return made[-1]


def tidy(session: Session, agent: str, terms: Lesson | None = None) -> Proposals:
    """Propose to retire the skills that keep failing, and to merge those that say the same."""
    with session.reading(agent) as memory:
        terms = terms or lesson(session, Learning(), since=memory.log.size() + 1)
    order = Tidying(embedding=_embedding(session), lesson=terms)
    return Proposals(_await(session, agent, "tidying", TIDY, order, SKILL))


def lesson(session: Session, learning: Learning, *, since: int) -> Lesson:
    """Spending counts from position `since`."""
    model = learning.terms(session.facilities.settings, since).model
    return Lesson(model=model, tries=learning.rounds)


def request(
    session: Session, agent: str, lane: str, stage: str, order: BaseModel, cause: int = 1
) -> None:
    """Where no event asks for the job, the agent's creation stands in as its cause."""
    publisher = session.facilities.summon_workers(session.store.find(agent))
    with session.writing(agent) as tx:
        jobs.request(tx, publisher, lane, stage, cause, order)


def _await(
    session: Session, agent: str, lane: str, stage: str, order: BaseModel, kind: str
) -> list[ProposalView]:
    with session.reading(agent) as memory:
        start = memory.log.size() + 1
    request(session, agent, lane, stage, order)
    waiting.until_idle(session, memory.agent, lane)
    with session.reading(agent) as memory:
        for failure in memory.log.scan(JobFailed, first=start):
            if failure.event.stage == stage:
                raise MinutebookError(failure.event.error)
        return [
            review.outcome(memory, record.position)
            for record in memory.log.scan(ProposalMade, first=start, facts_only=True)
            if record.event.proposer not in ("operator", "outsider")
            and any(change.kind == kind for change in record.event.changes)
        ]


def _embedding(session: Session) -> Embedding:
    settings = session.facilities.settings
    return Embedding(embedder=settings.embedder, timeout=settings.model_timeout)


def _file(value: File | str | bytes) -> File:
    if isinstance(value, File):
        return value
    return File(value.encode(errors="replace") if isinstance(value, str) else value)
