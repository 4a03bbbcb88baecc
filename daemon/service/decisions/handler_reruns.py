"""Reruns handlers' decisions: our own in this process, and users' where they can change nothing."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, partial
from typing import Any

from minutebook.daemon.service.decisions import listing, predicting, recording, trust
from minutebook.daemon.service.decisions.code import stored_snapshot
from minutebook.daemon.service.decisions.remote_reruns import RemoteReruns
from minutebook.daemon.service.decisions.sources import LiveSources
from minutebook.daemon.service.learning import review
from minutebook.daemon.service.search import dispatch
from minutebook.daemon.service.skills import routing
from minutebook.daemon.session import Settings
from minutebook.events.errors import SealedError
from minutebook.memory.conversations import responding
from minutebook.memory.decisions import built_in, reruns
from minutebook.memory.decisions.code import Snapshot, has_changed, library_changes
from minutebook.memory.decisions.codec import Trust
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.handlers import Handler
from minutebook.memory.decisions.predictions import Prediction, ToolQuery
from minutebook.memory.decisions.reruns import Code, Rerun
from minutebook.memory.decisions.sources import Hit, Query
from minutebook.workers.isolation.isolator import Isolator

_IMPORTED = "It was imported, so this shows only that it agrees with the file that it came from."
_READS = {op.__name__: op for op in (dispatch.search, routing.route, review.proposals, listing.why)}


@dataclass(frozen=True, slots=True)
class _StoredCode:
    """A decision's code, and how it compares with today's."""

    snapshot: Snapshot | None = None
    """To run in place of today's code."""
    changed: bool = False
    libraries: list[str] = field(default_factory=list)
    trust: Trust = "import"
    """Which classes its recorded values may name."""


class HandlerReruns:
    def __init__(
        self,
        call: Callable[..., Any],
        agent: str,
        settings: Settings,
        isolator: Isolator | RemoteReruns,
        code: Code,
        *,
        may_call_model: bool,
        loaded: Mapping[str, Handler] | None = None,
    ) -> None:
        """`call(operation, agent, *arguments)` calls a function of the service layer.

        `isolator` runs users' handlers: in a child of this process, or on a worker.
        A worker that answers a server gives the handlers that it has `loaded`. Then only trusted
        code runs.
        """
        self._call, self._agent, self._settings = call, agent, settings
        self._isolator, self._code, self._may_call_model = isolator, code, may_call_model
        self._searches: dict[str, tuple[Query, str | None]] = {}
        self._loaded, self._decision = loaded, ""
        self._stored: dict[tuple[int | None, str], _StoredCode] = {}

    def rerun(self, record: DecisionRecord, version: int | None = None) -> Rerun:
        """Replay a decision; or given a version, work out what it would have been there."""
        if record.id != self._decision:
            self._decision, self._searches = record.id, {}
        if record.erased:
            return reruns.erased(record.id)
        if record.code is None:
            detail = "It is a record alone: no handler's code came with it."
            return Rerun(record.id, "unreplayable", detail)
        if isinstance(self._isolator, RemoteReruns) and not built_in.id_of(record.handler):
            answer = self._isolator.rerun(record, version)
            self._searches |= {repr(search): search for search in answer.searches}
            return answer.rerun
        if (key := (record.code_position, record.handler)) not in self._stored:
            try:
                self._stored[key] = self._stored_code(record)
            except (SealedError, trust.UntrustedError) as error:
                return Rerun(record.id, "unreplayable", str(error))
        stored = self._stored[key]
        if record.sealed:
            with suppress(SealedError):  # The rerun says so, if it needs a secret.
                record = self._call(recording.revealed, self._agent, record.id)
        rerun = self._run(record, version, stored)
        if rerun.status == "unreplayable":
            return rerun
        if version is None and record.via == "import" and rerun.identical:
            rerun = replace(rerun, detail=_IMPORTED)
        return replace(rerun, code_changed=stored.changed, libraries=stored.libraries)

    def _run(self, record: DecisionRecord, version: int | None, code: _StoredCode) -> Rerun:
        at = record.version if version is None else version
        predict = partial(self._call, predicting.predict_call, self._agent, record.id, version=at)
        sources = _SourcesAt(self._settings, self._call, self._search, predict, record, at)
        if (identifier := built_in.id_of(record.handler)) is None:
            assert isinstance(self._isolator, Isolator)
            what_if, may_call_model = version is not None, self._may_call_model
            return self._isolator.rerun(
                record,
                sources,
                what_if=what_if,
                may_call_model=may_call_model,
                snapshot=code.snapshot,
                trust=code.trust,
            )[0]
        handler = _built_in(identifier)
        if version is None:
            return reruns.replay(handler, record)
        if identifier == built_in.RESPOND:
            return responding.whatif(record, sources, may_call_model=self._may_call_model)[0]
        return reruns.whatif(handler, record, sources, may_call_model=self._may_call_model)[0]

    def _stored_code(self, record: DecisionRecord) -> _StoredCode:
        identifier = built_in.id_of(record.handler)
        if self._loaded is not None and not identifier:
            return self._trusted_code(record, self._loaded)
        if self._code == "recorded" and not identifier:
            snapshot = self._call(stored_snapshot, self._agent, record.id)
            return _StoredCode(snapshot, libraries=library_changes(snapshot))
        try:
            snapshot = self._call(stored_snapshot, self._agent, record.id)
        except SealedError:  # Today's code runs without it.
            return _StoredCode()
        if identifier:  # Compare texts alone: a server must read no path that a client chose.
            today = _built_in(identifier).tracker.snapshot()
            return _StoredCode(changed=[*snapshot.modules.values()] != [*today.modules.values()])
        return _StoredCode(changed=has_changed(snapshot))

    def _trusted_code(self, record: DecisionRecord, loaded: Mapping[str, Handler]) -> _StoredCode:
        """The decision's own snapshot is only compared: none of its paths is opened."""
        if self._code == "recorded":
            claimed = self._call(stored_snapshot, self._agent, record.id)
            found = self._call(trust.recorded_code, self._agent, record, claimed)
            return _StoredCode(
                found, libraries=library_changes(claimed), trust=frozenset(found.modules)
            )
        today, changed = trust.current_code(loaded, self._agent, record), False
        with suppress(SealedError):
            changed = not trust.same_code(
                self._call(stored_snapshot, self._agent, record.id), today
            )
        return _StoredCode(changed=changed, trust=frozenset(today.modules))

    @property
    def searches(self) -> list[tuple[Query, str | None]]:
        """What the latest decision's reruns have searched for, and for which subject."""
        return list(self._searches.values())

    def recalled_at(self, version: int) -> list[list[int]]:
        """The revisions that the latest decision's searches would find at a version."""
        found = (self._search(*asked, version) for asked in self.searches)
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
        predict: Callable[[ToolQuery], Prediction],
        record: DecisionRecord,
        version: int,
    ) -> None:
        super().__init__(
            settings,
            lambda query: search(query, record.subject, version),
            built_in=built_in.id_of(record.handler) is not None,
        )
        self._call, self._search, self._version = call, search, version
        self._predict = predict

    def predict(self, query: ToolQuery) -> Prediction:
        return self._predict(query)

    def search(self, query: Query, subject: str | None, at: int | datetime | None) -> Sequence[Hit]:
        return self._search(query, subject, self._version if at is None else at)

    def read(
        self, operation: str, agent: str, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Any:
        if operation not in _READS:
            return None
        return self._call(_READS[operation], agent, *args, **kwargs)


@cache
def _built_in(identifier: str) -> Handler:
    if identifier == built_in.RESPOND:
        return responding.handler()
    # Imported here, since a client that reruns only its own handlers needs neither.
    from minutebook.memory.schemas.solver import solve
    from minutebook.memory.skills.acting import perform

    return Handler("", solve if identifier == built_in.SOLVE else perform)
