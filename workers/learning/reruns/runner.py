"""Reruns one scored decision on memory as it would be with some changes, and scores the outcome."""

import logging
import math
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from minutebook.events.encoding import encode
from minutebook.events.errors import MinutebookError
from minutebook.events.redaction import redact
from minutebook.events.types.handling import GOOD
from minutebook.events.types.learning import Change
from minutebook.memory.conversations import history, responding
from minutebook.memory.decisions import built_in, handlers
from minutebook.memory.decisions.codec import Trust
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.predictions import Prediction, Simulated, ToolQuery
from minutebook.memory.decisions.reruns import Rerun
from minutebook.memory.decisions.sources import Hit, Query, Sources
from minutebook.memory.feedback import scoring
from minutebook.memory.model import ModelError, Reply, Request
from minutebook.memory.rulebook.observations import leaves
from minutebook.memory.rulebook.tools.predicting import Predictor
from minutebook.projections import decisions
from minutebook.projections.feedback import ScoredDecision
from minutebook.workers.handlers import HandlerHost
from minutebook.workers.isolation.confinement import stack
from minutebook.workers.isolation.isolator import Isolator
from minutebook.workers.learning.protocols import Candidate
from minutebook.workers.metering import MeteredModel
from minutebook.workers.tools.simulator import Simulator

_logger = logging.getLogger(__name__)


@dataclass
class CaseRunner(Sources):
    """Reruns one decision, and serves its recalls and model calls.

    Replies and scores are shared between its reruns, so only a changed prompt can change the
    outcome, and nothing is paid for twice.
    """

    candidate: Candidate
    host: HandlerHost
    isolator: Isolator
    version: int
    scored: ScoredDecision
    predictor: Predictor
    simulated: Sequence[Simulated] = ()
    """The calls that the rulebook answered in the last rerun."""
    off_record: bool = False
    """Whether the last rerun needed a call that is not on record."""
    why_unknown: str = ""
    """Why the outcome could not be told, the last time that it could not."""
    _changes: Sequence[Change] = ()
    _recalled: set[int] = field(default_factory=set)
    _replies: dict[bytes, Reply] = field(default_factory=dict)
    _scores: dict[bytes, float | None] = field(default_factory=dict)

    def succeeds(self, changes: Sequence[Change]) -> bool | None:
        """Whether the decision comes out well with these changes. None if that cannot be told."""
        try:
            return self._rerun(changes)
        except ModelError as error:
            if error.bad_request:  # Such as a content filter's, which other decisions do not meet.
                self.why_unknown = "the model refused the request"
                return None
            raise

    def _rerun(self, changes: Sequence[Change]) -> bool | None:
        record = self.scored.record
        handler = self.host.handlers.get(record.handler)
        if handler is None and record.handler != built_in.RESPOND:
            self.why_unknown = "the worker has not loaded the handler"
            return None
        self._changes = changes
        revealed = self.host.revealed(self.candidate.work.agent.name, record)
        if handler:
            # The gate runs unattended, so a remote caller must not choose what a worker imports.
            own_modules = frozenset(handler.tracker.snapshot().modules)
            trust: Trust = own_modules if self.scored.remote else "import"
            rerun, ending = self.isolator.rerun(
                revealed, self, what_if=True, may_call_model=True, trust=trust
            )
        else:
            rerun, ending = responding.rerun(revealed, self)
        self.off_record, self.simulated = ending is None, rerun.simulated
        if ending is None:
            self.why_unknown = "the rerun could not be finished from the record"
            return None
        if rerun.identical:
            return not self.scored.feedback.bad
        if _action_would_fail(rerun, is_handler=handler is not None):
            return False  # Whatever it says that it did, it would not have.
        case = handlers.Case(
            input=history.shown_input(record),
            result=rerun.result,
            effects=list(rerun.effects),
            feedback=self.scored.feedback,
            original=record.ending.result if record.ending else None,
            simulated=rerun.simulated,
        )
        if (outcome := encode([case.result, case.effects])) not in self._scores:
            if handler and handler.scorer:
                self._scores[outcome] = ask_scorer(handler.scorer, case, revealed)
            elif not ending.failed:
                judge = self._model(None, judging=True)
                self._scores[outcome] = scoring.score(case, record, judge)
        if (score := self._scores.get(outcome)) is None:
            self.why_unknown = self._why_unscored(handler)
            # Few scorers expect an exception for a result. A change that causes one must not pass.
            return False if ending.failed else None
        return score >= GOOD

    def _why_unscored(self, handler: handlers.Handler | None) -> str:
        if handler and handler.scorer:
            return "the scorer raised or gave no score"
        if self._model(None, judging=True):
            return "the judging model gave no usable verdict"
        return "there is no scorer, and no model to judge the result"

    def recall(self, query: Query) -> Sequence[Hit]:
        return self.search(query, self.scored.record.subject, None)

    def search(self, query: Query, subject: str | None, at: int | datetime | None) -> Sequence[Hit]:
        """Search memory with the changes applied. A search with `at` is answered by the record."""
        agent = self.candidate.work.agent.name
        hits = self.host.search(agent, query, subject, self.version, self._changes)
        self._recalled.update(hit.revision for hit in hits)
        return hits

    def predict(self, query: ToolQuery) -> Prediction:
        (decision,) = decisions.positions_of(self.scored.record.id)
        with self.candidate.work.reading() as memory:
            return Simulator(memory, self.predictor).predict(decision, query, self.version)

    def complete(self, model: str | None, request: Request) -> Reply:
        asked = encode([model, [m.as_json() for m in request.messages], dict(request.options)])
        if asked not in self._replies:
            if (metered := self._model(model)) is None:
                raise MinutebookError("The handlers' worker has no model. Set MINUTEBOOK_MODEL.")
            self._replies[asked] = metered.complete(request)
        return self._replies[asked]

    def _model(self, name: str | None, *, judging: bool = False) -> MeteredModel | None:
        """A handler gets this worker's model and a judge gets the lesson's, if each has one."""
        candidate = self.candidate
        own, lessons = self.host.model_config(name, candidate.log_size), candidate.config.model
        if config := (lessons or own) if judging else (own or lessons):
            return MeteredModel(candidate.work, config, self.scored.sources | self._recalled)
        return None


def _action_would_fail(rerun: Rerun, *, is_handler: bool) -> bool:
    """Whether the simulator fails a call that a model asks for, or a handler's last try at one.

    Tries at one effect have the same name and first argument.
    """
    failing = [{"name": one.name, "request": one.request} for one in rerun.simulated if one.fails]
    last = {encode([one["name"], [*leaves(one["request"])][:1]]): one for one in rerun.effects}
    return any(one in last.values() or not is_handler for one in failing)


def ask_scorer(
    scorer: handlers.Scorer, case: handlers.Case, record: DecisionRecord
) -> float | None:
    """Return the user's score for a case. If the scorer raises, log where, and return None."""
    try:
        score = scorer(case)
        return None if score is None or math.isnan(float(score)) else float(score)
    except Exception as error:  # noqa: BLE001 - the user's code may raise anything.
        frames = traceback.extract_tb(error.__traceback__)
        place = next((f for f in frames[::-1] if not stack.is_library(f.filename)), frames[-1])
        _logger.warning(
            "The scorer raised on decision %s, at %s:%s: %s",
            *(record.id, place.filename, place.lineno),
            redact(f"{type(error).__name__}: {error}", record.secrets),
        )
        return None
