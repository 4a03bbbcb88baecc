"""Reruns the decisions that a gate has chosen, except where an earlier look has the result."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from minutebook.events.types.learning import CaseResult
from minutebook.memory.comparison import Trial
from minutebook.memory.rulebook.tools.predicting import Predictor
from minutebook.projections import feedback
from minutebook.workers.handlers import HandlerHost
from minutebook.workers.isolation.isolator import Isolator
from minutebook.workers.learning.protocols import Candidate
from minutebook.workers.learning.reruns.reach import AffectedDecision
from minutebook.workers.learning.reruns.runner import CaseRunner
from minutebook.workers.tools.simulator import Simulator


@dataclass(frozen=True, eq=False)
class Case:
    runner: CaseRunner
    result: CaseResult
    trial: Trial
    why_unknown: str
    """Why its outcome with the change cannot be told, if it cannot."""


class Cases:
    """The reruns of one candidate."""

    def __init__(
        self,
        candidate: Candidate,
        host: HandlerHost,
        isolator: Isolator,
        predictor: Predictor,
        version: int,
        earlier: Iterable[CaseResult],
    ) -> None:
        self._candidate, self._host = candidate, host
        self._isolator, self._predictor, self._version = isolator, predictor, version
        with candidate.work.reading() as memory:
            trusted = Simulator(memory, predictor).trusted()
        self._tried = _tried(candidate.work.agent.uuid, candidate.proposal.position, trusted)
        self.results = {result.feedback: result for result in earlier}
        """Every result so far, by feedback."""

    def rerun(self, chosen: Sequence[AffectedDecision]) -> list[Case]:
        reaches = {reach.feedback: reach for reach in chosen}
        with self._candidate.work.reading() as memory:
            scored = feedback.scored(memory.log, reaches)
        cases = []
        for decision in scored:
            reach = reaches[decision.position]
            runner = CaseRunner(
                self._candidate,
                self._host,
                self._isolator,
                self._version,
                decision,
                self._predictor,
            )
            result = self.results[reach.feedback] = self._result(runner, reach)
            trial = Trial(
                decision.record.id,
                result.before,
                result.after,
                subject=reach.subject,
                confirmed=decision.feedback.reviewer,
                weight=reach.weight,
                off_record=result.off_record,
            )
            why_unknown = self._tried[reach.feedback] if result.after is None else ""
            cases.append(Case(runner, result, trial, why_unknown))
        return cases

    def _result(self, runner: CaseRunner, reach: AffectedDecision) -> CaseResult:
        """Reuse or compute a result. An unknown one is retried after a restart, or if more tools
        can be simulated.
        """
        earlier = self.results.get(reach.feedback)
        settled = earlier and (earlier.after is not None or reach.feedback in self._tried)
        if earlier and settled and earlier.recalled == reach.recalled:
            return earlier
        before = runner.succeeds(())
        after = runner.succeeds(self._candidate.proposal.event.changes)
        off_record = before is not None and runner.off_record
        if before is None and after is not None:
            before = not runner.scored.feedback.bad
        self._tried[reach.feedback] = runner.why_unknown
        return CaseResult(
            feedback=reach.feedback,
            recalled=reach.recalled,
            before=before,
            after=after,
            off_record=off_record,
            simulated=bool(runner.simulated),
        )


@lru_cache(maxsize=256)
def _tried(*proposal: Hashable) -> dict[int, str]:
    """The feedback whose decisions this process has rerun for one proposal, with `why_unknown`."""
    return {}
