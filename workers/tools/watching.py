"""Has the workers follow the tool calls of each agent that learns a rulebook from them."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

import sqlalchemy as sa

from minutebook.events import agents
from minutebook.events.errors import DatabaseError
from minutebook.events.storage.statements import Statement
from minutebook.memory.rulebook.tools.predicting import Predictor
from minutebook.projections.folding.fold import TOOLS, Mark
from minutebook.projections.rulebook import tools
from minutebook.projections.store import Store
from minutebook.workers import jobs
from minutebook.workers.jobs import Publisher
from minutebook.workers.learning import engine
from minutebook.workers.learning.lessons import LearningConfig
from minutebook.workers.rulebook.learner import RuleLearner
from minutebook.workers.tools import observing
from minutebook.workers.work import ACTOR, Work

OBSERVE = "observe"

_LONGEST_WAIT = 30
"""How many checks, one a second, to wait for a pause in an agent's work."""
_LATEST = "(SELECT max(position) FROM minutebook.events WHERE agent = marks.agent AND type = '{}')"
_GROWN = Statement(f"""
    SELECT agent, {_LATEST.format("decision.closed")} FROM minutebook.marks
    WHERE mark = '{Mark.FEATURE}' AND target = '{TOOLS}'
""")


class Watcher:
    """Each call starts a job for each such agent that has ended a decision since the last job.

    It waits a while for a pause in the agent's work, so as not to compete for its lock.
    """

    def __init__(
        self, database: sa.Engine, publisher: Publisher, configure: Callable[[int], LearningConfig]
    ) -> None:
        self._store, self._publisher, self._configure = Store(database), publisher, configure
        self._seen: dict[int, int] = {}
        self._busy: dict[int, list[int]] = defaultdict(list)
        """Where an agent's latest ending was at each call since its last job."""

    def __call__(self) -> None:
        with suppress(DatabaseError):
            self._start_jobs()

    def _start_jobs(self) -> None:
        with self._store.engine.connect() as connection:
            rows = _GROWN(connection)
            grown = {agent: end for agent, end in rows if end and self._seen.get(agent) != end}
            due = (
                [one for one in agents.list_agents(connection) if one.id in grown] if grown else ()
            )
        for agent in due:
            end, earlier = grown[agent.id], self._busy[agent.id]
            if earlier[-1:] != [end] and len(earlier) < _LONGEST_WAIT:
                earlier.append(end)
                continue
            earlier.clear()
            with self._store.reading(agent) as memory:
                behind = observing.read_up_to(memory) < end and tools.is_world(memory)
            if behind:
                with self._store.writing(agent, ACTOR) as tx:
                    jobs.request(tx, self._publisher, OBSERVE, OBSERVE, end, self._configure(end))
            self._seen[agent.id] = end


def observe(work: Work) -> None:
    with Predictor(lambda: work.worker.sandbox) as predictor:
        missed = observing.catch_up(work.worker.store, work.agent, predictor)
    with work.finishing() as tx:
        if missed:
            lesson = RuleLearner().lesson(LearningConfig.model_validate(work.job.payload))
            engine.request(tx, work.worker.publisher, lesson, work.job.cause)
