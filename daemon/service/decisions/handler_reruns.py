"""Sends each decision to the rerunner for its handler, and serves memory to the rerun."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol, TypeAlias

from minutebook.daemon.service.decisions import listing, predicting
from minutebook.daemon.service.decisions.sources import LiveSources
from minutebook.daemon.service.learning import review
from minutebook.daemon.service.search import dispatch
from minutebook.daemon.service.skills import routing
from minutebook.daemon.session import Settings
from minutebook.memory.decisions import built_in, reruns
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.predictions import Prediction, ToolQuery
from minutebook.memory.decisions.reruns import Rerun
from minutebook.memory.decisions.sources import Hit, Query

_READS = {op.__name__: op for op in (dispatch.search, routing.route, review.proposals, listing.why)}

SubjectQuery: TypeAlias = tuple[Query, str | None]
"""A query, and the subject that it was made for."""


@dataclass(frozen=True, slots=True)
class Answer:
    rerun: Rerun
    searches: Sequence[SubjectQuery] = ()
    """What the rerun searched for. `bisect` repeats these searches at other versions."""


class Rerunner(Protocol):
    def rerun(self, record: DecisionRecord, version: int | None) -> Answer:
        """Replay a decision; or given a version, work out what it would have been there."""


@dataclass(frozen=True, slots=True)
class RerunContext:
    """What all the reruns of one batch share."""

    call: Callable[..., Any]
    """`call(operation, agent, *arguments)` calls a function of the service layer."""
    agent: str
    settings: Settings
    may_call_model: bool

    def search(self, query: Query, subject: str | None, at: int | datetime) -> Sequence[Hit]:
        hits: Sequence[Hit] = self.call(dispatch.search, self.agent, query, subject, at).hits
        return hits


class HandlerReruns:
    def __init__(self, context: RerunContext, built_ins: Rerunner, users: Rerunner) -> None:
        """`built_ins` reruns Minutebook's own handlers, and `users` all others."""
        self._context, self._built_ins, self._users = context, built_ins, users
        self._decision = ""
        self._searches: dict[str, SubjectQuery] = {}

    def rerun(self, record: DecisionRecord, version: int | None = None) -> Rerun:
        """Replay a decision; or given a version, work out what it would have been there."""
        if record.id != self._decision:
            self._decision, self._searches = record.id, {}
        if record.erased:
            return reruns.erased(record.id)
        if record.code is None:
            detail = "It is a record alone: no handler's code came with it."
            return Rerun(record.id, "unreplayable", detail)
        rerunner = self._built_ins if built_in.id_of(record.handler) else self._users
        answer = rerunner.rerun(record, version)
        self._searches |= {repr(search): search for search in answer.searches}
        return answer.rerun

    @property
    def searches(self) -> list[SubjectQuery]:
        """What the latest decision's reruns have searched for."""
        return list(self._searches.values())

    def recalled_at(self, version: int) -> list[list[int]]:
        """Return the revisions that the latest decision's searches would find at a version."""
        found = (self._context.search(*search, version) for search in self.searches)
        return [[r for hit in hits for r in (hit.revision, *hit.relied_on)] for hits in found]


class RerunSources(LiveSources):
    """Serves one rerun as if `version` were the latest, and notes what it searches for."""

    def __init__(self, context: RerunContext, record: DecisionRecord, version: int) -> None:
        super().__init__(
            context.settings,
            lambda query: self.search(query, record.subject, None),
            built_in=built_in.id_of(record.handler) is not None,
        )
        self._context, self._decision, self._version = context, record.id, version
        self.searches: list[SubjectQuery] = []

    def search(self, query: Query, subject: str | None, at: int | datetime | None) -> Sequence[Hit]:
        self.searches.append((query, subject))
        return self._context.search(query, subject, self._version if at is None else at)

    def predict(self, query: ToolQuery) -> Prediction:
        call, agent = self._context.call, self._context.agent
        prediction: Prediction = call(
            predicting.predict_call, agent, self._decision, query, version=self._version
        )
        return prediction

    def read(
        self, operation: str, agent: str, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Any:
        if operation not in _READS:
            return None
        return self._context.call(_READS[operation], agent, *args, **kwargs)
