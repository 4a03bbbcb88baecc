"""Asking the workers to change the library, and waiting for their verdicts."""

from collections.abc import Mapping

from minutebook.daemon import waiting
from minutebook.daemon.service import lookup, validation
from minutebook.daemon.service.learning import proposing, review
from minutebook.daemon.service.learning.review import Proposals, ProposalView
from minutebook.daemon.service.options import NO_MODEL, LearningOptions
from minutebook.daemon.service.skills.library import redacted
from minutebook.daemon.session import Session
from minutebook.events.errors import CheckFailedError, MinutebookError
from minutebook.events.types.housekeeping import JobFailed
from minutebook.events.types.learning import Change, ProposalMade
from minutebook.memory.skills.skill import ROUTER, SKILL, File, Skill
from minutebook.projections import proposals, skills
from minutebook.projections.store import Transaction
from minutebook.workers import jobs
from minutebook.workers.learning.lessons import REFLECT, LearningConfig
from minutebook.workers.skills import TIDY, TRAIN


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

    def write(tx: Transaction) -> list[Change]:
        standing = lookup.named(tx, tx.version(), item.name, SKILL, None)
        if any(revision.item == item for revision in standing):
            raise CheckFailedError(f"The library already holds {item.name!r} just so.")
        parents = [revision.position for revision in standing]
        return [proposals.write(tx, item, cause=None, derived_from=parents).added()]

    return proposing.submit(session, agent, write, model=model, reasoning=reasoning)


def train(session: Session, agent: str) -> ProposalView:
    """Train the router on the recorded outcomes, and wait for the verdict on its weights."""
    with session.reading(agent) as memory:
        if memory.restraints().blocks([skills.ROUTER_KEY]):
            raise CheckFailedError(
                f"Learning is paused for the router. `minutebook resume {agent}` resumes it."
            )
        config = LearningOptions(NO_MODEL).config(session.facilities.settings, 1)
    return _await(session, agent, TRAIN, config, ROUTER)[-1]


def tidy(session: Session, agent: str, config: LearningConfig | None = None) -> Proposals:
    """Propose to retire the skills that keep failing, and to merge those that say the same."""
    with session.reading(agent) as memory:
        config = config or LearningOptions().config(
            session.facilities.settings, memory.log.size() + 1
        )
    return Proposals(_await(session, agent, TIDY, config, SKILL))


def _await(
    session: Session, agent: str, stage: str, config: LearningConfig, kind: str
) -> list[ProposalView]:
    """Run a job in a lane of its name. Return the proposals of a kind that came of it."""
    publisher = session.facilities.ensure_workers(session.store.find(agent))
    with session.writing(agent) as tx:
        start = tx.log.size() + 1
        # No event asks for the job, so the agent's creation stands in as its cause.
        jobs.request(tx, publisher, stage, stage, 1, config)
    waiting.until_idle(session, tx.agent, stage)
    with session.reading(agent) as memory:
        for failure in memory.log.scan(JobFailed, first=start):
            if failure.cause == 1 and failure.event.stage in (stage, REFLECT):
                raise MinutebookError(failure.event.error)
        return [
            review.outcome(memory, record.position)
            for record in memory.log.scan(ProposalMade, first=start, facts_only=True)
            if record.event.proposer not in ("operator", "outsider")
            and any(change.kind == kind for change in record.event.changes)
        ]


def _file(value: File | str | bytes) -> File:
    if isinstance(value, File):
        return value
    return File(value.encode(errors="replace") if isinstance(value, str) else value)
