"""One problem after another: solve it, grade it, and let the workers learn."""

from dataclasses import asdict, dataclass, replace

from minutebook.daemon import waiting
from minutebook.daemon.client.agent import Agent as Client
from minutebook.daemon.client.deciding import Decision
from minutebook.daemon.experiments.monitor import Monitor
from minutebook.daemon.files.problems import ProblemRow
from minutebook.daemon.service.schemas import grading
from minutebook.daemon.service.schemas.features import Extracted, extracted
from minutebook.daemon.session import Session
from minutebook.events.agents import Agent
from minutebook.events.records import Record
from minutebook.events.types.schemas import EpisodeGraded, StreamStarted
from minutebook.memory.schemas import solver
from minutebook.memory.schemas.arms import KINDS
from minutebook.memory.schemas.episodes import BANK_ARMS, Episode, similar_failures
from minutebook.memory.schemas.features import extract
from minutebook.memory.schemas.tools import Toolbox
from minutebook.memory.schemas.tuning import Tuning
from minutebook.memory.schemas.verifiers import Verifier
from minutebook.projections import decisions
from minutebook.projections.schemas import banks, runs
from minutebook.projections.spending import Usage
from minutebook.workers.metering import ModelConfig
from minutebook.workers.schemas import upkeep


@dataclass(frozen=True, slots=True)
class StreamEntry:
    """A problem at its place in the stream."""

    problem: ProblemRow
    task: str
    occurrence: int
    """1 the first time that the file holds this problem, 2 the second, and so on."""
    probe: bool = False


class Stream:
    def __init__(
        self,
        session: Session,
        agent: Agent,
        started: Record[StreamStarted],
        verifier: Verifier,
        tuning: Tuning,
        model: ModelConfig,
        *,
        frozen: bool,
        waits: bool,
    ) -> None:
        self.domain, self._arm = verifier.domain, started.event.arm
        self.monitor = Monitor(session, agent, model)
        self._session, self._agent, self._started = session, agent, started
        self._verifier, self._frozen, self._waits = verifier, frozen, waits
        self._config = solver.SolverConfig.of(self._arm, model.name, self.domain, tuning)
        self._decide = Client.of(session, agent.name).decides(solver.solve)
        self._toolbox = Toolbox(
            verifier, lambda text: self._features(text).features, self._failures
        )
        self._learner = None
        if self._arm in KINDS and not frozen:
            self._learner = grading.Workers.summon(session, agent, tuning, model)
            self.wait_for_workers()  # They may have jobs from an interrupted stream.
        with session.store.reading(agent) as memory:
            restraints = memory.restraints()
            run = runs.latest(memory.log)[self._arm]
            self._done = {
                r.event.ticket: r for r in runs.episodes(memory.log, run, facts_only=True)
            }
        if self._learner and (restraints.stop(()) or restraints.paused_keys):
            self.monitor.warn(
                "Learning is paused or frozen, in whole or part. See `minutebook resume`."
            )

    def has_solved(self, entry: StreamEntry) -> bool:
        return self._ticket(entry) in self._done

    def solve(self, entry: StreamEntry) -> Record[EpisodeGraded] | None:
        """Return None if the model will not take the problem."""
        ticket = self._ticket(entry)
        if ticket in self._done:
            return self._done[ticket]
        self.monitor.check_jobs()
        if (decision := self._decision(entry.problem, ticket)) is None:
            return None
        problem, solution = entry.problem, decision.result
        attempt = grading.GradedAnswer(
            decision=decision.id,
            arm=self._arm,
            problem=problem.text,
            extracted=self._features(problem.text),
            solution=solution.work,
            answer=solution.answer,
            gold=problem.answer,
            outcome=self._verifier.grade(problem.answer, solution.answer),
            task=entry.task,
            stream=self._started.position,
            ticket=ticket,
            probe=entry.probe,
        )
        learner = None if entry.probe else self._learner
        if learner:
            config = learner.config.model_copy(update={"model": self.monitor.model_for_workers()})
            learner = replace(learner, config=config)
        with self._session.store.writing(self._agent, self._session.actor) as tx:
            episode = grading.record(tx, attempt, learner)
        self.monitor.own_usage += Usage.of_call(episode.event)
        if learner and self._waits:
            waiting.until_idle(self._session, self._agent, upkeep.LANE)
        return episode

    def wait_for_workers(self) -> None:
        if self._learner:
            waiting.until_idle(self._session, self._agent, upkeep.LANE)
            self.monitor.check_jobs()

    def _ticket(self, entry: StreamEntry) -> str:
        """An entry's key, by which a resumed stream knows that it has been solved.

        An entry that learns nothing measures one version of memory, so its key names that version.
        """
        with self._session.store.reading(self._agent) as memory:
            version = memory.version() if entry.probe or self._frozen else None
            place = self._arm, self._started.event.lap, entry.occurrence, entry.probe, version
            return decisions.key_hash(memory.log, f"{place} {entry.problem.text}")

    def _decision(self, problem: ProblemRow, ticket: str) -> Decision[solver.Solution] | None:
        """Solve a problem. A decision that was cut off is resumed, if its config is the same."""
        with self._session.store.reading(self._agent) as memory:
            key = decisions.key_hash(memory.log, f"{ticket} {asdict(self._config)}")
        with self._toolbox.in_use():
            return self.monitor.decide(
                problem.line, lambda: self._decide(problem.text, self._config, key=key)
            )

    def _features(self, problem: str) -> Extracted:
        if self._arm not in BANK_ARMS:
            return Extracted(extract(self.domain, problem))
        found = extracted(self._session.facilities.settings, self.domain, problem)
        if found.fault:
            self.monitor.warn(f"The bank goes on without embeddings. {found.fault}")
        return found

    def _failures(self, topic: str) -> list[Episode]:
        with self._session.store.reading(self._agent) as memory:
            past = banks.general(memory.log, banks.evidence(memory.log))
        found = self._features(topic)
        return similar_failures(past, found.features, found.embedder, found.vector)
