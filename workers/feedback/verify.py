"""The gate's job: rerun past decisions on the user's handler, with and without a proposal."""

import logging
import math
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice

from minutebook.events.encoding import encode
from minutebook.events.errors import MinutebookError
from minutebook.events.redaction import redact
from minutebook.events.types.handling import GOOD
from minutebook.events.types.learning import Change, ProposalMade, ProposalRejected
from minutebook.memory.decisions import handlers
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.sources import Hit, Query, Sources
from minutebook.memory.feedback import gates
from minutebook.memory.feedback.gates import Finding, Trial
from minutebook.memory.model import Reply, Request
from minutebook.projections import feedback, proposals
from minutebook.projections.memory import Memory
from minutebook.workers.feedback.briefing import Case, case_of
from minutebook.workers.feedback.lesson import NO_GATE, Lesson, conclude, try_again
from minutebook.workers.handlers import HandlerHost
from minutebook.workers.isolation.confinement import stack
from minutebook.workers.isolation.isolator import Isolator
from minutebook.workers.metering import MeteredModel
from minutebook.workers.work import Work

_MOST_OF_EACH = 20
"""Besides those that the proposer saw: the latest that went well, and that went badly."""
_FEEDBACK_SEARCHED = 1000

_logger = logging.getLogger(__name__)


def verify(work: Work) -> None:
    lesson, host = Lesson.model_validate(work.job.payload), work.worker.host
    with work.reading() as memory:
        proposal, version = memory.log.get(work.job.cause, ProposalMade), memory.version()
        cases = _cases(memory, lesson) if host else []
    changes = proposal.event.changes
    trials, finding = [], Finding(None, NO_GATE)
    if host:
        with Isolator(lambda: work.worker.sandbox, host.handlers) as isolator:
            sources = (_WhatIfSources(work, host, lesson, case, version, ()) for case in cases)
            trials = [_trial(isolator, without, changes) for without in sources]
        finding = gates.judge(trials)

    with work.finishing() as tx:
        verdicts = []
        if finding.verdict:
            written = tuple(change.revision for change in changes if change.revision)
            verdict = replace(finding.verdict, sources=written)
            verdicts.append(tx.append(verdict.event(), cause=proposal.position))
        settled = proposals.settle(tx, proposal, verdicts, doubt=finding.doubt).event
        if lesson.model is None:
            return
        if not isinstance(settled, ProposalRejected):
            conclude(work, tx, lesson, [trial.feedback for trial in trials if trial.fixed])
        elif settled.ground == "gate":
            try_again(work, tx, lesson, verdicts[0].position)
        else:
            conclude(work, tx, lesson)


def _cases(memory: Memory, lesson: Lesson) -> list[Case]:
    standing = list(islice(feedback.standing(memory.log), _FEEDBACK_SEARCHED))
    others = [given for given in standing if given.position not in lesson.shown]
    chosen = [
        *(given for given in standing if given.position in lesson.shown),
        *[given for given in others if given.event.score < GOOD][:_MOST_OF_EACH],
        *[given for given in others if given.event.score >= GOOD][:_MOST_OF_EACH],
    ]
    cases = (case_of(memory, given) for given in sorted(chosen, key=lambda r: r.position))
    return [case for case in cases if case]


def _trial(isolator: Isolator, without: "_WhatIfSources", changes: Sequence[Change]) -> Trial:
    case = without.case
    before = _score(isolator, without)
    after = None if before is None else _score(isolator, replace(without, changes=changes))
    return Trial(
        case.record.id, case.feedback, case.feedback in without.lesson.shown, before, after
    )


def _score(isolator: Isolator, sources: "_WhatIfSources") -> float | None:
    """None if it cannot be told."""
    record, host = sources.case.record, sources.host
    handler = host.handlers.get(record.handler)
    if record.feedback is None or handler is None or handler.scorer is None:
        return None
    revealed = host.revealed(sources.work.agent.name, record)
    rerun, ending = isolator.rerun(revealed, sources, what_if=True, may_call_model=True)
    if ending is None:
        return None
    if rerun.identical:
        return record.feedback.score
    case = handlers.Case(
        input=handlers.simplified(record.input),
        result=rerun.result,
        effects=list(rerun.effects),
        feedback=record.feedback,
        original=record.ending.result if record.ending else None,
    )
    score = _ask_scorer(handler.scorer, case, revealed)
    # Few scorers expect an exception for a result. A change that causes one must not get by.
    return 0.0 if score is None and ending.failed else score


def _ask_scorer(
    scorer: handlers.Scorer, case: handlers.Case, record: DecisionRecord
) -> float | None:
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


@dataclass(frozen=True)
class _WhatIfSources(Sources):
    """The sources of one rerun: memory as if some changes were adopted, and a metered model."""

    work: Work
    host: HandlerHost
    lesson: Lesson
    case: Case
    version: int
    changes: Sequence[Change]
    replies: dict[bytes, Reply] = field(default_factory=dict)
    """Shared by both reruns of a case, so that only a changed prompt can change the outcome."""
    recalled: set[int] = field(default_factory=set)

    def recall(self, query: Query) -> Sequence[Hit]:
        return self.search(query, self.case.record.subject, None)

    def search(self, query: Query, subject: str | None, at: int | datetime | None) -> Sequence[Hit]:
        """A search of a given version is answered from the record, and never comes here."""
        hits = self.host.search(self.work.agent.name, query, subject, self.version, self.changes)
        self.recalled.update(hit.revision for hit in hits)
        return hits

    def complete(self, model: str | None, request: Request) -> Reply:
        asked = encode([model, [m.as_json() for m in request.messages], dict(request.options)])
        if asked not in self.replies:
            terms = self.host.terms(model, self.work.job.cause) or self.lesson.model
            if terms is None:
                raise MinutebookError("The handlers' worker has no model. Set MINUTEBOOK_MODEL.")
            meter = MeteredModel(self.work, terms, self.case.sources | self.recalled)
            self.replies[asked] = meter.complete(request)
        return self.replies[asked]
