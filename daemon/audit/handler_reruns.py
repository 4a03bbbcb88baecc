"""Reruns handlers' decisions: our own in this process, and users' where they can change nothing."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Literal, TypeAlias

from minutebook.events.errors import SealedError
from minutebook.memory.decisions import built_in, reruns
from minutebook.memory.decisions.code import Snapshot, has_changed, library_changes
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.handlers import Handler
from minutebook.memory.decisions.reruns import Rerun
from minutebook.memory.decisions.sources import Sources

if TYPE_CHECKING:
    from minutebook.workers.isolation.isolator import Isolator

Code: TypeAlias = Literal["current", "recorded"]


@dataclass(frozen=True, slots=True)
class _StoredCode:
    """A decision's code, and how it compares with today's."""

    snapshot: Snapshot | None = None
    """To run in place of today's code."""
    changed: bool = False
    libraries: list[str] = field(default_factory=list)


@dataclass
class HandlerRerunner:
    snapshot: Callable[[DecisionRecord], Snapshot]
    revealed: Callable[[DecisionRecord], DecisionRecord]
    sources: Callable[[DecisionRecord, int], Sources]
    """Live recall at a version, and a live model."""
    isolator: "Isolator | None"
    """None refuses to run any code but our own, as a server must."""
    code: Code = "current"
    may_call_model: bool = False
    _stored: dict[int | None, _StoredCode] = field(default_factory=dict)

    def rerun(self, record: DecisionRecord, version: int | None = None) -> Rerun:
        """Replay a decision; or given a version, work out what it would have been there."""
        if record.erased:
            return reruns.erased(record.id)
        if record.code is None:
            detail = "It is a record alone: no handler's code came with it."
            return Rerun(record.id, "unreplayable", detail)
        if self.isolator is None and not built_in.id_of(record.handler):
            detail = "The server runs no handler. Replay it where the handler's code is."
            return Rerun(record.id, "unreplayable", detail)
        if record.code_position not in self._stored:
            try:
                self._stored[record.code_position] = self._stored_code(record)
            except SealedError as error:
                return Rerun(record.id, "unreplayable", str(error))
        stored = self._stored[record.code_position]
        if record.sealed:
            with suppress(SealedError):  # The rerun says so, if it needs a secret.
                record = self.revealed(record)
        rerun = self._run(record, version, stored.snapshot)
        if rerun.status == "unreplayable":
            return rerun
        return replace(rerun, code_changed=stored.changed, libraries=stored.libraries)

    def _run(self, record: DecisionRecord, version: int | None, code: Snapshot | None) -> Rerun:
        sources = self.sources(record, record.version if version is None else version)
        if (identifier := built_in.id_of(record.handler)) is None:
            assert self.isolator
            what_if, may_call_model = version is not None, self.may_call_model
            return self.isolator.rerun(
                record, sources, what_if=what_if, may_call_model=may_call_model, snapshot=code
            )[0]
        handler = _built_in(identifier)
        if version is None:
            return reruns.replay(handler, record)
        return reruns.whatif(handler, record, sources, may_call_model=self.may_call_model)[0]

    def _stored_code(self, record: DecisionRecord) -> _StoredCode:
        identifier = built_in.id_of(record.handler)
        if self.code == "recorded" and not identifier:
            snapshot = self.snapshot(record)
            return _StoredCode(snapshot, libraries=library_changes(snapshot))
        try:
            snapshot = self.snapshot(record)
        except SealedError:  # Today's code runs without it.
            return _StoredCode()
        if identifier:  # Compare texts alone: a server must read no path that a client chose.
            today = _built_in(identifier).tracker.snapshot()
            return _StoredCode(changed=[*snapshot.modules.values()] != [*today.modules.values()])
        return _StoredCode(changed=has_changed(snapshot))


@cache
def _built_in(identifier: str) -> Handler:
    # Imported here, since a client that reruns only its own handlers needs neither.
    from minutebook.memory.schemas.solver import solve
    from minutebook.memory.skills.acting import perform

    return Handler("", solve if identifier == built_in.SOLVE else perform)
