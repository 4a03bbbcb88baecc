"""Sets up a worker that has users' handlers, for the gate that reruns their decisions."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

from minutebook.daemon.service.decisions import code, recording
from minutebook.daemon.service.options import LearningOptions
from minutebook.daemon.service.search import dispatch, recall
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError, SealedError
from minutebook.events.redaction import environment_secrets
from minutebook.events.types.handling import HandlersRegistered
from minutebook.events.types.learning import Change
from minutebook.memory.decisions import loading
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.handlers import Handler
from minutebook.memory.decisions.sources import Hit, Query
from minutebook.workers.metering import ModelConfig


@dataclass(frozen=True)
class LoadedHandlers:
    session: Session
    handlers: Mapping[str, Handler]

    @classmethod
    def load(cls, session: Session, modules: Sequence[str]) -> "LoadedHandlers":
        """Import modules that the operator has named, from the current folder."""
        handlers: dict[str, Handler] = {}
        for module in modules:
            name = module.removesuffix(".py").replace("/", ".")
            if not (found := loading.load(name, track_code=True)):
                raise MinutebookError(
                    f"Module {module!r} defines no handler. Mark one with @agent.decides."
                )
            handlers |= {path: handler for path, handler in found.items() if handler.agent}
        return cls(session, handlers)

    def register(self) -> list[int]:
        """Put the handlers and their code on their agents' records. Return the agents' ids."""
        for handler in self.handlers.values():
            snapshot = handler.tracker.snapshot()
            known = environment_secrets(asdict(snapshot))
            code.store_snapshot(self.session, handler.agent, snapshot, known)
        ids = []
        for name in sorted({handler.agent for handler in self.handlers.values()}):
            paths = tuple(path for path, one in self.handlers.items() if one.agent == name)
            with self.session.writing(name, create=True) as tx:
                tx.append(HandlersRegistered(handlers=paths))
                ids.append(tx.agent.id)
        return ids

    def revealed(self, agent: str, record: DecisionRecord) -> DecisionRecord:
        if record.sealed:
            with suppress(SealedError):
                return recording.revealed(self.session, agent, record.id)
        return record

    def search(
        self, agent: str, query: Query, subject: str | None, at: int, supposing: Sequence[Change]
    ) -> Sequence[Hit]:
        if query.by == "subject":
            return recall.own_items(self.session, agent, subject, at, supposing).hits
        if query.by != "text":  # This gate checks notes, which no other method returns.
            return dispatch.search(self.session, agent, query, subject, at).hits
        return recall.recall(
            self.session,
            agent,
            query.text,
            k=query.k,
            kind=query.kind,
            subject=subject,
            at=at,
            supposing=supposing,
        ).hits

    def model_config(self, model: str | None, since: int) -> ModelConfig | None:
        return LearningOptions(model).config(self.session.facilities.settings, since).model
