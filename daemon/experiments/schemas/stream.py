"""One problem after another: solve it, grade it, and let the workers learn."""

import logging
from dataclasses import asdict, dataclass, replace

from minutebook.daemon import waiting
from minutebook.daemon.client.agent import Agent as Client
from minutebook.daemon.client.deciding import Decision
from minutebook.daemon.files.problems import ProblemRow
from minutebook.daemon.service.schemas import grading
from minutebook.daemon.service.schemas.features import Extracted, extracted
from minutebook.daemon.session import Session
from minutebook.events.agents import Agent
from minutebook.events.errors import MinutebookError
from minutebook.events.records import Record
from minutebook.events.redaction import redact
from minutebook.events.types.housekeeping import JobFailed
from minutebook.events.types.schemas import EpisodeGraded, StreamStarted
from minutebook.memory.model import ModelError
from minutebook.memory.schemas import solver
from minutebook.memory.schemas.arms import KINDS
from minutebook.memory.schemas.episodes import BANK_ARMS, Episode, similar_failures
from minutebook.memory.schemas.features import extract
from minutebook.memory.schemas.tools import Toolbox
from minutebook.memory.schemas.tuning import Tuning
from minutebook.memory.schemas.verifiers import Verifier
from minutebook.projections import decisions
from minutebook.projections.schemas import banks, runs
from minutebook.projections.spending import Usage, usage_since
from minutebook.workers.metering import BudgetError, ModelConfig
from minutebook.workers.schemas import rounds

_MOST_REFUSALS = 3
_RESUME = "Then run the same command to go on from here."

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Step:
    problem: ProblemRow
    task: str
    occurrence: int
    """A file may hold a problem more than once."""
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
        self.warnings: list[str] = []
        self._session, self._agent, self._started = session, agent, started
        self._verifier, self._frozen, self._waits = verifier, frozen, waits
        self._terms = solver.Terms.of(self._arm, model.name, self.domain, tuning)
        self._decide = Client.of(session, agent.name).decides(solver.solve)
        self._toolbox = Toolbox(verifier, lambda text: self._read(text).features, self._failures)
        self._left = model
        """The run's caps, less what solving has used. The workers may use the rest."""
        self._watched, self._refusals = started.position, 0
        self._learner = None
        if self._arm in KINDS and not frozen:
            self._learner = grading.Learner.summon(session, agent, tuning, model)
            self.settle()  # What an interrupted stream left to the workers comes first.
        with session.store.reading(agent) as memory:
            restraints = memory.restraints()
            run = runs.latest(memory.log)[self._arm]
            self._done = {
                r.event.ticket: r for r in runs.episodes(memory.log, run, facts_only=True)
            }
        if self._learner and (restraints.stop(()) or restraints.paused_keys):
            self._warn("Learning is paused or frozen, in whole or part. See `minutebook resume`.")

    def has_solved(self, step: Step) -> bool:
        return self._ticket(step) in self._done

    def solve(self, step: Step) -> Record[EpisodeGraded] | None:
        """Return None if the model will not take the problem."""
        ticket = self._ticket(step)
        if ticket in self._done:
            return self._done[ticket]
        self._watch()
        self._check_caps()
        if (decision := self._decision(step.problem, ticket)) is None:
            return None
        problem, solution = step.problem, decision.result
        attempt = grading.Attempt(
            decision=decision.id,
            arm=self._arm,
            problem=problem.text,
            extracted=self._read(problem.text),
            solution=solution.work,
            answer=solution.answer,
            gold=problem.answer,
            outcome=self._verifier.grade(problem.answer, solution.answer),
            task=step.task,
            stream=self._started.position,
            ticket=ticket,
            probe=step.probe,
        )
        learner = None if step.probe else self._learner
        if learner:
            terms = learner.terms.model_copy(update={"model": self._left})
            learner = replace(learner, terms=terms)
        with self._session.store.writing(self._agent, self._session.actor) as tx:
            episode = grading.record(tx, attempt, learner)
        used = Usage.of_call(episode.event)
        tokens, cost = self._left.max_tokens - used.tokens, self._left.max_cost - used.known_cost
        self._left = self._left.model_copy(update={"max_tokens": tokens, "max_cost": cost})
        if learner and self._waits:
            waiting.until_idle(self._session, self._agent, rounds.LANE)
        return episode

    def settle(self) -> None:
        """Wait for the workers."""
        if self._learner:
            waiting.until_idle(self._session, self._agent, rounds.LANE)
            self._watch()

    def _ticket(self, step: Step) -> str:
        """A key for a step, by which a stream that was cut off knows what it has done.

        A step that learns nothing measures one version of memory, so its key names that version.
        """
        with self._session.store.reading(self._agent) as memory:
            version = memory.version() if step.probe or self._frozen else None
            place = self._arm, self._started.event.lap, step.occurrence, step.probe, version
            return decisions.key_hash(memory.log, f"{place} {step.problem.text}")

    def _decision(self, problem: ProblemRow, ticket: str) -> Decision[solver.Solution] | None:
        """One that was cut off is taken up again, if its terms are the same."""
        with self._session.store.reading(self._agent) as memory:
            key = decisions.key_hash(memory.log, f"{ticket} {asdict(self._terms)}")
        try:
            with self._toolbox.in_use():
                decision = self._decide(problem.text, self._terms, key=key)
        except ModelError as error:
            self._refusals += 1
            if not error.bad_request or self._refusals >= _MOST_REFUSALS:
                raise MinutebookError(
                    f"Line {problem.line} was not solved: {error}. Check the model. {_RESUME}"
                ) from error
            self._warn(f"Line {problem.line} is left out: {error}.")
            return None
        self._refusals = 0
        return decision

    def _read(self, problem: str) -> Extracted:
        if self._arm not in BANK_ARMS:
            return Extracted(extract(self.domain, problem))
        found = extracted(self._session.facilities.settings, self.domain, problem)
        if found.fault:
            self._warn(f"The bank goes on without embeddings. {found.fault}")
        return found

    def _failures(self, topic: str) -> list[Episode]:
        with self._session.store.reading(self._agent) as memory:
            past = banks.general(memory.log, banks.evidence(memory.log))
        found = self._read(topic)
        return similar_failures(past, found.features, found.embedder, found.vector)

    def _watch(self) -> None:
        """Report the jobs that have failed since the last look."""
        with self._session.store.reading(self._agent) as memory:
            for record in memory.log.scan(JobFailed, first=self._watched + 1):
                self._watched = record.position
                match record.event:
                    case JobFailed(fault="credit", error=error):
                        raise MinutebookError(error)
                    case JobFailed(stage=stage, error=error) if stage.startswith(rounds.LANE):
                        self._warn(f"The job {stage} failed: {error}")

    def _check_caps(self) -> None:
        with self._session.store.reading(self._agent) as memory:
            learning = usage_since(memory.log, self._left.since)
        if learning.known_cost >= self._left.max_cost:
            raise BudgetError(f"The spending cap is reached. Raise --max-cost. {_RESUME}")
        if learning.tokens >= self._left.max_tokens:
            raise BudgetError(f"The cap on tokens is reached. Raise --max-tokens. {_RESUME}")

    def _warn(self, warning: str) -> None:
        if (warning := redact(warning)) not in self.warnings:
            self.warnings.append(warning)
            _logger.warning("%s", warning)
