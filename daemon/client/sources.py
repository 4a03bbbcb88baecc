"""How a live decision reaches memory: through the client's backend."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from minutebook.daemon.client.binding import BoundHandler
from minutebook.daemon.service.control import items
from minutebook.daemon.service.control.items import Remembered
from minutebook.daemon.service.decisions import predicting
from minutebook.daemon.service.decisions.sources import LiveSources
from minutebook.daemon.service.search import dispatch
from minutebook.events.encoding import Json
from minutebook.events.redaction import redact
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.predictions import Prediction, ToolQuery
from minutebook.memory.decisions.sources import Hit, Query
from minutebook.memory.decisions.tapes.base import known_secrets
from minutebook.memory.decisions.tapes.live import catch_up_callers

_logger = logging.getLogger(__name__)


class DecisionSources(LiveSources):
    """The sources of a live decision. No other sources write to memory."""

    def __init__(self, binding: BoundHandler, subject: str | None, record: DecisionRecord) -> None:
        self._call, self._agent = binding.backend.call, binding.handler.agent
        find = partial(self.search, subject=subject, at=record.version)
        self._decision = record.id
        super().__init__(binding.settings, find, built_in=binding.handler.is_built_in)

    def search(self, query: Query, subject: str | None, at: int | datetime | None) -> Sequence[Hit]:
        query = replace(query, text=redact(query.text, known_secrets()))
        return self._call(dispatch.search, self._agent, query, subject, at).hits

    def predict(self, query: ToolQuery) -> Prediction:
        catch_up_callers()
        query = replace(query, request=redact(query.request, known_secrets()))
        return self._call(predicting.predict_call, self._agent, self._decision, query)

    def remember(
        self, name: str, text: str, kind: str, subject: str | None, *, initial: bool
    ) -> dict[str, Json]:
        catch_up_callers()
        name, text = (redact(part, known_secrets()) for part in (name, text))
        report = self._call(
            items.remember,
            self._agent,
            name,
            text,
            kind=kind,
            subject=subject,
            initial=initial,
            as_agent=True,
            compare=False,
        )
        return {"version": warn_if_waiting(report).version, "revision": report.revision}


def warn_if_waiting(report: Remembered) -> Remembered:
    if report.state == "waiting":
        _logger.warning("The item is not in memory yet: it waits for a gate or a person.")
    return report
