"""One problem after another: solve it, grade it, and let the workers learn."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

from minutebook.daemon.client.agent import Agent
from minutebook.daemon.experiments.monitor import Monitor
from minutebook.daemon.files.problems import ProblemRow
from minutebook.daemon.service.options import LearningOptions
from minutebook.daemon.service.schemas import bank, grading
from minutebook.daemon.service.schemas.features import Extracted, extracted
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError
from minutebook.events.records import Record
from minutebook.events.types.schemas import Arm, EpisodeGraded, StreamStarted
from minutebook.memory.schemas import solver
from minutebook.memory.schemas.answers import Checker, require_math
from minutebook.memory.schemas.arms import KINDS
from minutebook.memory.schemas.bank.configuration import Configuration, validated
from minutebook.memory.schemas.episodes import BANK_ARMS, Episode, similar_failures
from minutebook.memory.schemas.features import extract
from minutebook.memory.schemas.tools import Toolbox
from minutebook.memory.schemas.tuning import MAINTENANCE, Tuning
from minutebook.memory.schemas.verifiers import Verifier
from minutebook.projections import decisions
from minutebook.projections.schemas import banks, runs
from minutebook.projections.spending import Usage
from minutebook.workers.schemas import upkeep


@dataclass(frozen=True, slots=True)
class SolveRequest:
    problems: Sequence[ProblemRow]
    arm: Arm = "ism"
    learning: LearningOptions = field(default_factory=LearningOptions)
    constants: Mapping[str, object] = field(default_factory=dict)
    """For this stream, in place of the agent's own."""
    without: Sequence[str] = ()
    domain: str | None = None
    """TOML, to configure the bank with first."""
    probes: int = 0
    """How many problems of each task to solve again at the end, to measure transfer."""
    frozen: bool = False
    wait: bool = True
    again: bool = False

    @property
    def learns(self) -> bool:
        return self.arm in KINDS and not self.frozen

    def tuning(self, own: Tuning) -> Tuning:
        """Return the agent's own constants with this stream's changes."""
        without = {*own.without, *self.without, *(MAINTENANCE if self.arm == "passive" else ())}
        return validated(Tuning, own.model_dump() | {"without": sorted(without), **self.constants})


@dataclass(frozen=True, slots=True)
class StreamEntry:
    """A problem at its place in the stream."""

    problem: ProblemRow
    task: str
    occurrence: int
    """1 the first time that the file holds this problem, 2 the second, and so on."""
    probe: bool = False


class Stream:
    """Records that a stream starts or resumes, and then solves its entries."""

    def __init__(
        self, session: Session, monitor: Monitor, request: SolveRequest, checker: Checker
    ) -> None:
        self._session, self._monitor, self._request = session, monitor, request
        self._agent, arm, model = monitor.agent, request.arm, monitor.model.name
        with session.store.writing(self._agent, session.actor) as tx:
            configured = banks.configured(tx, tx.version())
            require_verifier(configured)
            self.domain, self._tuning = configured.domain, request.tuning(configured.tuning)
            if arm in BANK_ARMS and request.learns:
                bank.seed(tx)
            run = runs.latest(tx.log).get(arm)
            started = StreamStarted(
                arm=arm,
                lap=run[-1].event.lap + int(request.again) if run else 1,
                tuning=self._tuning.model_dump(exclude={"without"}),
                without=self._tuning.without,
                model=model,
            )
            self._started = tx.append(started)
        with session.store.reading(self._agent) as memory:
            done = runs.episodes(memory.log, runs.latest(memory.log)[arm], facts_only=True)
            self._done = {record.event.ticket: record for record in done}
        self._config = solver.SolverConfig.of(arm, model, self.domain, self._tuning)
        self._decide = Agent.of(session, self._agent.name).decides(solver.solve)
        verifier = Verifier(self.domain, checker)
        self._toolbox = Toolbox(verifier, lambda t: self._features(t).features, self._failures)
        self._publisher = session.facilities.ensure_workers(self._agent) if request.learns else None

    def has_solved(self, entry: StreamEntry) -> bool:
        return self._ticket(entry) in self._done

    def solve(self, entry: StreamEntry) -> Record[EpisodeGraded] | None:
        """Return the entry's episode, or None if the model will not take the problem."""
        problem, ticket, monitor = entry.problem, self._ticket(entry), self._monitor
        if ticket in self._done:
            return self._done[ticket]
        # A decision that was cut off is resumed, if its config is the same.
        with self._session.store.reading(self._agent) as memory:
            key = decisions.key_hash(memory.log, f"{ticket} {asdict(self._config)}")
        with self._toolbox.in_use():
            made = monitor.decide(
                problem.line, lambda: self._decide(problem.text, self._config, key=key)
            )
        if made is None:
            return None
        outcome = self._toolbox.verifier.grade(problem.answer, made.result.answer)
        found, scheduler = self._features(problem.text), None
        if self._publisher and not entry.probe:
            scheduler = upkeep.Scheduler(self._publisher, monitor.config(), self._tuning)
        with self._session.store.writing(self._agent, self._session.actor) as tx:
            episode = grading.record(
                tx,
                made.id,
                self._request.arm,
                found,
                scheduler,
                problem=problem.text,
                solution=made.result.work,
                answer=made.result.answer,
                gold=problem.answer,
                outcome=outcome,
                task=entry.task,
                stream=self._started.position,
                ticket=ticket,
                probe=entry.probe,
            )
        monitor.own_usage += Usage.of_call(episode.event)
        if scheduler and self._request.wait:
            monitor.wait(upkeep.LANE)
        return episode

    def _ticket(self, entry: StreamEntry) -> str:
        """Return the key by which a resumed stream knows that an entry has been solved.

        An entry that learns nothing measures one version of memory, so its key names that version.
        """
        started = self._started.event
        with self._session.store.reading(self._agent) as memory:
            version = memory.version() if entry.probe or self._request.frozen else None
            place = started.arm, started.lap, entry.occurrence, entry.probe, version
            return decisions.key_hash(memory.log, f"{place} {entry.problem.text}")

    def _features(self, problem: str) -> Extracted:
        if self._request.arm not in BANK_ARMS:
            return Extracted(extract(self.domain, problem))
        found = extracted(self._session.facilities.settings, self.domain, problem)
        if found.fault:
            self._monitor.warn(f"The bank goes on without embeddings. {found.fault}")
        return found

    def _failures(self, topic: str) -> list[Episode]:
        """Find wrong answers on a topic, leaving out any that belong to a subject."""
        with self._session.store.reading(self._agent) as memory:
            past = {episode.position: episode for episode in banks.evidence(memory.log)}
            general = [past[position] for position in memory.log.unerased(past, general=True)]
        found = self._features(topic)
        return similar_failures(general, found.features, found.embedder, found.vector)


def require_verifier(configured: Configuration) -> None:
    if not configured.domain.is_verifiable:
        raise MinutebookError("The domain has no verifier to grade answers with. Give it one.")
    if configured.domain.verifier == "math":
        require_math()
