"""The record of an event that has yet to be stored."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar

from minutebook.events.preparing import NewEvent
from minutebook.events.records import Record
from minutebook.events.types import Event

E = TypeVar("E", bound=Event)


class NeedsLockError(Exception):
    """An optimistic write stored nothing, and must be run again under the lock."""


class PendingRecord(Record[E]):
    """Its position is predicted only if someone asks for it. Its time is known once it is stored.

    An append whose position nobody has asked for can go anywhere in the log.
    """

    @classmethod
    def of(cls, event: E, new: NewEvent, predict: Callable[[], int]) -> "PendingRecord[E]":
        record, content = cls.__new__(cls), new.content
        known = {"cause": content.cause, "actor": content.actor, "trace_id": content.trace_id}
        vars(record).update(known, event=event, _predict=predict)
        return record

    def settle(self, position: int, time: datetime) -> None:
        """Fill in where and when the event was stored."""
        vars(self).update(position=position, time=time, _predict=None)

    def __getattr__(self, name: str) -> Any:
        if name == "position":
            return self._predict()
        raise NeedsLockError if name == "time" else AttributeError(name)
