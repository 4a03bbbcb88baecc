"""Asks the workers for lessons and meetings on the loop's behalf, and waits for them."""

import logging
from collections import Counter
from collections.abc import Hashable

from minutebook.daemon import waiting
from minutebook.daemon.acting.schedule import Schedule
from minutebook.daemon.environments.base import Step
from minutebook.daemon.session import Session
from minutebook.events.agents import Agent
from minutebook.events.errors import MinutebookError
from minutebook.events.records import Record
from minutebook.events.types.acting import AgentStuck, CounterexampleFound
from minutebook.events.types.housekeeping import JobFailed
from minutebook.events.types.learning import ModelCalled
from minutebook.events.types.meetings import MeetingHeld
from minutebook.memory.rulebook import population
from minutebook.memory.rulebook.policy_client import Choice
from minutebook.projections import counterexamples
from minutebook.projections.memory import Memory
from minutebook.projections.rulebook.rulebooks import EXECUTABLE_KEY
from minutebook.projections.store import Transaction
from minutebook.workers import jobs
from minutebook.workers.learning import engine, registry
from minutebook.workers.learning.lessons import LearningConfig
from minutebook.workers.rulebook.learner import RuleLearner
from minutebook.workers.rulebook.meeting import MEETING

_MAX_SKIPPED = 255

_logger = logging.getLogger(__name__)


class _Backoff:
    """Skips twice as many requests of one kind after each one that changed nothing."""

    def __init__(self) -> None:
        self._failures: Counter[Hashable] = Counter()
        self._skipped: Counter[Hashable] = Counter()

    def allows(self, kind: Hashable) -> bool:
        due = self._skipped[kind] >= min(2 ** self._failures[kind] - 1, _MAX_SKIPPED)
        self._skipped[kind] = 0 if due else self._skipped[kind] + 1
        return due

    def record(self, kind: Hashable, *, helped: bool) -> None:
        self._failures[kind] = 0 if helped else self._failures[kind] + 1


class LessonRequester:
    """Decides when a miss starts a lesson.

    If lessons on one kind of miss keep changing nothing, it asks less and less often about that
    kind, so that noise in the environment does not stall the run.
    """

    def __init__(
        self,
        session: Session,
        agent: Agent,
        config: LearningConfig,
        *,
        waits: bool,
        patience: int = 0,
        bulky: bool = False,
    ) -> None:
        self._session, self._agent, self._config, self._waits = session, agent, config, waits
        self._publisher = session.facilities.ensure_workers(agent)
        self._members = range(1, config.population + 1)
        self._schedule = Schedule(patience)
        self._batches_misses = bulky and config.model is None
        self._asked: tuple[Hashable, set[int | None]] | None = None
        """The kind of miss last asked about, and the executables that were then in force."""
        self._pending: Record[CounterexampleFound] | None = None
        """The latest counterexample, if no lesson has been asked for since."""
        self._at_fault: set[int] = set()
        """The members that have missed since the last lesson."""
        self._backoff = _Backoff()
        self._out_of_budget = False
        with session.store.reading(agent) as memory:
            self._started = self._checked = self._last_asked = memory.log.size()
        self.warnings: list[str] = []

    def on_observation(
        self,
        tx: Transaction,
        taken: Choice,
        step: Step,
        counterexample: Record[CounterexampleFound] | None,
        *,
        small: bool,
    ) -> None:
        """Call this in the transaction that records an observation and any counterexample.

        Without a model, lessons start here. In a `bulky` environment they start only after a win,
        or once the log has doubled in length. With a model, they start in `on_choice`.
        """
        by_model = self._config.model is not None
        if counterexample:
            self._pending = counterexample
            self._at_fault.update(counterexample.event.members or self._members)
        self._schedule.on_observation(taken, missed=bool(counterexample), small=small and by_model)
        if step.over:
            self._schedule.on_episode_end()
        if by_model or self._pending is None:
            return
        if self._batches_misses:
            if step.outcome == "won" or self._pending.position >= 2 * self._last_asked:
                self._ask(tx, self._pending)
        elif due := self._take_due():
            self._ask(tx, due)

    def on_episode_start(self) -> None:
        """End the last episode's schedule, in case that episode was cut short."""
        if self._config.model:
            self._schedule.on_episode_end()

    def on_choice(self, choice: Choice) -> bool:
        """Ask a model for any lesson that is due before a decision. Return whether it is asked."""
        if not self._config.model:
            return False
        self._schedule.on_choice(choice)
        if due := self._take_due():
            with self._session.store.writing(self._agent, self._session.actor) as tx:
                self._ask(tx, due)
        return due is not None

    def on_stuck(self, tx: Transaction, stuck: Record[AgentStuck], version: int) -> bool:
        """Start a lesson on being stuck and on any pending misses. Return whether it asked."""
        if not self._config.model or self._out_of_budget:
            return False
        summary = f"stuck. {stuck.event.searched}"
        found = counterexamples.record(tx, stuck.position, version, summary, [registry.RULES])
        self._at_fault.add(stuck.event.member)
        self._ask(tx, found)
        return True

    def wait(self) -> None:
        """Wait for the verdicts on what was last asked, unless the agent is to keep acting."""
        asked, self._asked = self._asked, None
        if asked is None:
            return
        for member in self._members if self._waits else ():
            waiting.until_idle(self._session, self._agent, RuleLearner(member).lane)
        with self._session.store.reading(self._agent) as memory:
            self._check_failures(memory)
            if self._waits:
                kind, executables = asked
                self._backoff.record(kind, helped=self._executables(memory) != executables)

    def finish(self) -> None:
        """Start a lesson for any counterexample that has had none, and wait for it."""
        if self._pending:
            with self._session.store.writing(self._agent, self._session.actor) as tx:
                self._ask(tx, self._pending)
            self.wait()

    def call_meeting(self, tx: Transaction, called: int) -> bool:
        """Have the workers put a meeting to the model. Return whether they will."""
        if not self._config.model or self._out_of_budget or not self._backoff.allows(MEETING):
            return False
        payload = RuleLearner().lesson(self._config)
        jobs.follow(tx, self._publisher, MEETING, MEETING, called, payload)
        return True

    def await_meeting(self, called: int) -> Record[MeetingHeld] | None:
        """Wait for a meeting to end. None if it could not be held."""
        waiting.until_idle(self._session, self._agent, MEETING)
        with self._session.store.reading(self._agent) as memory:
            self._check_failures(memory)
            held = next(iter(memory.log.caused_by([called], MeetingHeld)), None)
        self._backoff.record(MEETING, helped=held is not None and held.event.chosen is not None)
        return held

    def _take_due(self) -> Record[CounterexampleFound] | None:
        """Return the counterexample to ask about now, unless none is due or its kind is skipped."""
        if self._pending is None or not self._schedule.is_due():
            return None
        self._schedule.clear()
        return self._pending if self._backoff.allows(_kind(self._pending.event)) else None

    def _ask(self, tx: Transaction, counterexample: Record[CounterexampleFound]) -> None:
        self._last_asked = counterexample.position
        self._schedule.clear()
        members, self._at_fault, self._pending = sorted(self._at_fault), set(), None
        if tx.restraints().blocks([EXECUTABLE_KEY]):
            self.warn(f"Learning is paused. `minutebook resume {self._agent.name}` resumes it.")
        elif not self._out_of_budget:
            for member in members:
                lesson = RuleLearner(member).lesson(self._config)
                engine.request(tx, self._publisher, lesson, counterexample.position)
            self._asked = _kind(counterexample.event), self._executables(tx)

    def _executables(self, memory: Memory) -> set[int | None]:
        keys = [population.executable_key(member) for member in self._members]
        return {state.revision for state in memory.states(memory.version(), keys).values()}

    def _check_failures(self, memory: Memory) -> None:
        """Warn of each job that has newly failed. Raise if the model cannot be used at all."""
        for failure in memory.log.scan(JobFailed, first=self._checked + 1):
            self._checked = failure.position
            if failure.cause is None or failure.cause < self._started:
                continue  # An earlier run's job.
            error = failure.event.error.rstrip(".")
            if failure.event.fault == "credit":
                raise MinutebookError(failure.event.error)
            if failure.event.fault == "model" and not self._model_has_answered(memory):
                raise MinutebookError(
                    f"The model cannot be used: {error}. Check its name, key and address."
                )
            self._out_of_budget |= failure.event.fault == "budget"
            self.warn(f"Learning failed: {error}.")

    def _model_has_answered(self, memory: Memory) -> bool:
        calls = memory.log.scan(ModelCalled, first=self._started, facts_only=True)
        return any(call.event.finish != "error" for call in calls)

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)
            _logger.warning("%s", warning)


def _kind(counterexample: CounterexampleFound) -> Hashable:
    """Return the key by which misses back off together. Being stuck has a key of its own."""
    return counterexample.match, counterexample.members, counterexample.learners
