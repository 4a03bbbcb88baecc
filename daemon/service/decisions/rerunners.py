"""Reruns handlers on this host: our own in this process, and users' in a confined child."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

from minutebook.daemon.service.decisions import recording, trust
from minutebook.daemon.service.decisions.code import stored_snapshot
from minutebook.daemon.service.decisions.handler_reruns import Answer, RerunContext, RerunSources
from minutebook.events.errors import SealedError
from minutebook.memory.conversations import responding
from minutebook.memory.decisions import built_in, reruns
from minutebook.memory.decisions.code import Snapshot, has_changed, library_changes
from minutebook.memory.decisions.codec import Trust
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.handlers import Handler
from minutebook.memory.decisions.reruns import Code, Rerun
from minutebook.workers.isolation.isolator import Isolator

_IMPORTED = "It was imported, so this shows only that it agrees with the file that it came from."


@dataclass(frozen=True, slots=True)
class _ChosenCode:
    """The code that a rerun uses, and how that compares with the decision's own."""

    snapshot: Snapshot | None = None
    """The code to run in place of today's, if any."""
    changed: bool = False
    libraries: list[str] = field(default_factory=list)
    trust: Trust = "import"
    """Which classes the recorded values may name."""


@dataclass
class _LocalRerunner(ABC):
    context: RerunContext
    _chosen: dict[tuple[int | None, str], _ChosenCode] = field(default_factory=dict, init=False)

    def rerun(self, record: DecisionRecord, version: int | None) -> Answer:
        if (key := (record.code_position, record.handler)) not in self._chosen:
            try:
                self._chosen[key] = self._choose_code(record)
            except (SealedError, trust.UntrustedError) as error:
                return Answer(Rerun(record.id, "unreplayable", str(error)))
        code, context = self._chosen[key], self.context
        if record.sealed:
            with suppress(SealedError):  # The rerun says so, if it needs a secret.
                record = context.call(recording.revealed, context.agent, record.id)
        sources = RerunSources(context, record, record.version if version is None else version)
        rerun = self._run(record, sources, code, what_if=version is not None)
        if version is None and record.via == "import" and rerun.identical:
            rerun = replace(rerun, detail=_IMPORTED)
        if rerun.status != "unreplayable":
            rerun = replace(rerun, code_changed=code.changed, libraries=code.libraries)
        return Answer(rerun, sources.searches)

    @abstractmethod
    def _choose_code(self, record: DecisionRecord) -> _ChosenCode: ...

    @abstractmethod
    def _run(
        self, record: DecisionRecord, sources: RerunSources, code: _ChosenCode, *, what_if: bool
    ) -> Rerun: ...

    def _snapshot(self, record: DecisionRecord) -> Snapshot:
        snapshot: Snapshot = self.context.call(stored_snapshot, self.context.agent, record.id)
        return snapshot


class BuiltInRerunner(_LocalRerunner):
    """Runs Minutebook's own handlers in this process, always on today's code."""

    def _choose_code(self, record: DecisionRecord) -> _ChosenCode:
        # Compare texts alone: a server must read no path that a client chose.
        today = _built_in(built_in.id_of(record.handler)).tracker.snapshot().modules
        with suppress(SealedError):
            return _ChosenCode(
                changed=[*self._snapshot(record).modules.values()] != [*today.values()]
            )
        return _ChosenCode()

    def _run(
        self, record: DecisionRecord, sources: RerunSources, code: _ChosenCode, *, what_if: bool
    ) -> Rerun:
        identifier, may_call_model = built_in.id_of(record.handler), self.context.may_call_model
        handler = _built_in(identifier)
        if not what_if:
            return reruns.replay(handler, record)
        if identifier == built_in.RESPOND:
            return responding.whatif(record, sources, may_call_model=may_call_model)[0]
        return reruns.whatif(handler, record, sources, may_call_model=may_call_model)[0]


@dataclass
class ChildRerunner(_LocalRerunner):
    """Runs users' handlers in a child of this process, on their recorded code or on today's."""

    isolator: Isolator
    code: Code

    def _choose_code(self, record: DecisionRecord) -> _ChosenCode:
        if self.code == "recorded":
            snapshot = self._snapshot(record)
            return _ChosenCode(snapshot, libraries=library_changes(snapshot))
        with suppress(SealedError):  # Today's code runs without the snapshot.
            return _ChosenCode(changed=has_changed(self._snapshot(record)))
        return _ChosenCode()

    def _run(
        self, record: DecisionRecord, sources: RerunSources, code: _ChosenCode, *, what_if: bool
    ) -> Rerun:
        return self.isolator.rerun(
            record,
            sources,
            what_if=what_if,
            may_call_model=self.context.may_call_model,
            snapshot=code.snapshot,
            trust=code.trust,
        )[0]


@dataclass
class TrustedRerunner(ChildRerunner):
    """Runs users' handlers for a server, and so only on code that an operator has trusted.

    The decision's own snapshot is only compared: none of its paths is opened.
    """

    loaded: Mapping[str, Handler]
    """The handlers that this worker has loaded, by path."""

    def _choose_code(self, record: DecisionRecord) -> _ChosenCode:
        context = self.context
        if self.code == "recorded":
            claimed = self._snapshot(record)
            found = context.call(trust.recorded_code, context.agent, record, claimed)
            libraries = library_changes(claimed)
            return _ChosenCode(found, libraries=libraries, trust=frozenset(found.modules))
        today, changed = trust.current_code(self.loaded, context.agent, record), False
        with suppress(SealedError):
            changed = not trust.same_code(self._snapshot(record), today)
        return _ChosenCode(changed=changed, trust=frozenset(today.modules))


@cache
def _built_in(identifier: str | None) -> Handler:
    if identifier == built_in.RESPOND:
        return responding.handler()
    # Imported here, since a client that reruns only its own handlers needs neither.
    from minutebook.memory.schemas.solver import solve
    from minutebook.memory.skills.acting import perform

    return Handler("", solve if identifier == built_in.SOLVE else perform)
