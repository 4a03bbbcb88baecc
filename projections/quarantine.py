"""Reads which events are in quarantine. No learner may use them as evidence."""

from minutebook.events import ranges
from minutebook.events.log import Log
from minutebook.events.ranges import Ranges
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.control import EvidenceQuarantined, EvidenceReleased


def quarantined(log: Log) -> Ranges:
    held: Ranges = ()
    record: Record[Event]
    for record in log.scan(EvidenceQuarantined, EvidenceReleased, facts_only=True):
        match record.event:
            case EvidenceQuarantined(positions=positions):
                held = ranges.merge(held + positions)
            case EvidenceReleased(positions=positions):
                held = ranges.subtract(held, positions)
    return held
