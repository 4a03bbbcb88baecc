"""Starting lessons on the workers, and waiting for what comes of them."""

import logging
from collections.abc import Collection

from minutebook.daemon import waiting
from minutebook.daemon.service.learning import review
from minutebook.daemon.service.learning.review import Proposals
from minutebook.daemon.service.options import NO_MODEL, LearningOptions
from minutebook.daemon.service.rulebooks import tools as tool_calls
from minutebook.daemon.session import Session
from minutebook.events.agents import Agent
from minutebook.events.errors import MinutebookError
from minutebook.events.types.housekeeping import JobFailed
from minutebook.events.types.learning import ProposalMade, ReflectionFailed, ReflectionMade
from minutebook.memory.items import NOTE
from minutebook.projections import counterexamples, proposals
from minutebook.projections.memory import Memory
from minutebook.workers import handlers
from minutebook.workers.learning import engine, registry
from minutebook.workers.learning.lessons import STAGES, LearningConfig

_logger = logging.getLogger(__name__)


def learn(session: Session, agent: str, *, tools: bool = False) -> Proposals:
    """Answer all the failures that are waiting, and return the proposals that come of it.

    With `tools`, also learn a rulebook from the tool calls on record.
    """
    more = [registry.RULES] if tools and tool_calls.gather(session, agent) else []
    return learn_with(session, agent, LearningOptions(), more)


def learn_with(
    session: Session, agent: str, learning: LearningOptions, more: Collection[str] = ()
) -> Proposals:
    """Run each learner that has work to do, and those in `more`, and wait for their proposals.

    The work includes judging waiting proposals again, and looking for notes to merge.
    """
    with session.reading(agent) as memory:
        end, queues = memory.log.size(), counterexamples.queues(memory)
        # A lesson under way began after the oldest failure that it has yet to close.
        start = min((failures[0] for failures in queues.values()), default=end)
        waited = [proposal.position for proposal in proposals.waiting(memory)]
        config = learning.config(session.facilities.settings, end + 1)
        tidied = [registry.NOTES] if config.model and NOTE in memory.kinds() else []
        names = {*more, *queues, *tidied, *with_waiting_proposals(memory)}
        unanswered = set(queues.get(registry.NOTES, ())) - proposals.answered(
            memory, proposals.waiting(memory)
        )
        if unanswered and not (more or config.model or memory.restraints().learning_stopped):
            raise MinutebookError("Learning from feedback needs a model. Set MINUTEBOOK_MODEL.")
    _start(session, memory.agent, names, config, end)
    for name in sorted(names):
        waiting.until_idle(session, memory.agent, name)
    with session.reading(agent) as memory:
        for failure in memory.log.scan(JobFailed, first=end + 1):
            if failure.event.stage in STAGES:
                raise MinutebookError(f"Learning failed: {failure.event.error}")
        _require_usable_reply(memory, end)
        made = memory.log.scan(ProposalMade, first=start + 1, facts_only=True)
        learned = {record.position for record in made if record.event.learner in names}
        learned.update(position for position in waited if proposals.is_settled(memory, position))
        return Proposals([review.outcome(memory, position) for position in sorted(learned)])


def start(session: Session, agent: Agent, learners: Collection[str], cause: int) -> list[str]:
    """Have the workers learn from something that has just been recorded. Return any warnings.

    An error is only a warning, since the failure stays in its queue, where `learn` finds it.
    """
    try:
        config = LearningOptions().config(session.facilities.settings, cause)
        _start(session, agent, learners, config, cause)
    except MinutebookError as error:
        _logger.warning("%s", warning := f"It is recorded, but learning did not start. {error}")
        return [warning]
    return []


def read_facts(session: Session, agent: Agent, cause: int) -> None:
    """Have the workers extract facts from a new turn. With no model, the turn waits for `learn`."""
    if session.facilities.settings.model != NO_MODEL:
        start(session, agent, [registry.FACTS], cause)


def with_waiting_proposals(memory: Memory) -> set[str]:
    """Return the learners that have a waiting proposal which feedback could now settle."""
    if not handlers.can_rerun(memory):
        return set()
    names = {registry.name_for(proposal.event) for proposal in proposals.waiting(memory)}
    return {name for name in names if engine.uses_feedback(memory, registry.load(name))}


def _require_usable_reply(memory: Memory, after: int) -> None:
    """Raise if failures are still queued because the model's last reply could not be used."""
    failed, made = memory.log.latest(ReflectionFailed), memory.log.latest(ReflectionMade)
    since = max(after, made.position if made else 0)
    if failed and failed.position > since and counterexamples.queues(memory):
        raise MinutebookError(
            f"Learning failed: the model's reply could not be used, since {failed.event.error}. "
            "The feedback waits."
        )


def _start(
    session: Session, agent: Agent, learners: Collection[str], config: LearningConfig, cause: int
) -> None:
    with session.store.reading(agent) as memory:
        if not learners or memory.restraints().learning_stopped:
            return
    lessons = [registry.load(name).lesson(config) for name in sorted(learners)]
    publisher = session.facilities.ensure_workers(agent)
    with session.store.writing(agent, session.actor) as tx:
        for lesson in lessons:
            engine.request(tx, publisher, lesson, cause)
