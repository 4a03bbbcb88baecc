"""Joins a handlers' rerunner to the service layer, in this process or on a server."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

from minutebook.daemon.audit.handler_reruns import Code, HandlerRerunner
from minutebook.daemon.service.decisions import listing, recording
from minutebook.daemon.service.decisions.code import stored_snapshot
from minutebook.daemon.service.decisions.sources import LiveSources
from minutebook.daemon.service.learning import review
from minutebook.daemon.service.search import dispatch
from minutebook.daemon.service.skills import routing
from minutebook.daemon.session import Settings
from minutebook.memory.decisions import built_in
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.reruns import Rerun
from minutebook.memory.decisions.sources import Hit, Query
from minutebook.workers.isolation.isolator import Isolator

_READS = {op.__name__: op for op in (dispatch.search, routing.route, review.proposals, listing.why)}


class HandlerReruns:
    def __init__(
        self,
        call: Callable[..., Any],
        agent: str,
        settings: Settings,
        isolator: Isolator | None,
        code: Code,
        *,
        may_call_model: bool,
    ) -> None:
        """`call(operation, agent, *arguments)` calls a function of the service layer."""
        self._call, self._agent = call, agent
        self._searches: dict[str, tuple[Query, str | None]] = {}
        self._decision = ""
        self._rerunner = HandlerRerunner(
            snapshot=lambda record: call(stored_snapshot, agent, record.id),
            revealed=lambda record: call(recording.revealed, agent, record.id),
            sources=lambda record, at: _SourcesAt(settings, call, self._search, record, at),
            isolator=isolator,
            code=code,
            may_call_model=may_call_model,
        )

    def rerun(self, record: DecisionRecord, version: int | None) -> Rerun:
        if record.id != self._decision:
            self._decision, self._searches = record.id, {}
        return self._rerunner.rerun(record, version)

    def recalled_at(self, version: int) -> list[list[int]]:
        """The revisions that the latest decision's searches would find at a version."""
        found = (self._search(*asked, version) for asked in list(self._searches.values()))
        return [[r for hit in hits for r in (hit.revision, *hit.relied_on)] for hits in found]

    def _search(self, query: Query, subject: str | None, at: int | datetime) -> Sequence[Hit]:
        self._searches[repr((query, subject))] = query, subject
        hits: Sequence[Hit] = self._call(dispatch.search, self._agent, query, subject, at).hits
        return hits


class _SourcesAt(LiveSources):
    """To a rerun, its own version is the latest."""

    def __init__(
        self,
        settings: Settings,
        call: Callable[..., Any],
        search: Callable[[Query, str | None, int | datetime], Sequence[Hit]],
        record: DecisionRecord,
        version: int,
    ) -> None:
        super().__init__(
            settings,
            lambda query: search(query, record.subject, version),
            built_in=built_in.id_of(record.handler) is not None,
        )
        self._call, self._search, self._version = call, search, version

    def search(self, query: Query, subject: str | None, at: int | datetime | None) -> Sequence[Hit]:
        return self._search(query, subject, self._version if at is None else at)

    def read(
        self, operation: str, agent: str, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Any:
        if operation not in _READS:
            return None
        return self._call(_READS[operation], agent, *args, **kwargs)
