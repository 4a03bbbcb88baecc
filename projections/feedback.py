"""Reads the feedback that counts, and that which still waits for reflection."""

from collections.abc import Iterator

from minutebook.events import ranges
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types.handling import FeedbackGiven
from minutebook.projections.folding.fold import Mark
from minutebook.projections.memory import Memory
from minutebook.projections.quarantine import quarantined


def standing(log: Log, first: int = 1) -> Iterator[Record[FeedbackGiven]]:
    """The facts of each decision's latest feedback, newest first, unless it is in quarantine."""
    held, seen = quarantined(log), set()
    for record in log.scan(FeedbackGiven, first=first, backwards=True, facts_only=True):
        if record.cause not in seen and not ranges.contains(held, record.position):
            yield record
        seen.add(record.cause)


def unconsidered(memory: Memory) -> list[int]:
    """The bad feedback that reflection has yet to look at, oldest first."""
    return sorted(map(int, memory.marked(Mark.UNCONSIDERED)))
