"""Laps: all that an arm has solved since it last started afresh, over any number of streams."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types.schemas import Arm, EpisodeGraded, StreamStarted

Lap: TypeAlias = Sequence[Record[StreamStarted]]


def latest(log: Log) -> dict[Arm, Lap]:
    laps: dict[Arm, Lap] = {}
    for record in log.scan(StreamStarted):
        started = record.event
        same = (r for r in laps.get(started.arm, ()) if r.event.lap == started.lap)
        laps[started.arm] = [*same, record]
    return laps


def episodes(log: Log, lap: Lap, *, facts_only: bool = False) -> Iterator[Record[EpisodeGraded]]:
    streams = {record.position for record in lap}
    found = log.scan(EpisodeGraded, first=lap[0].position, facts_only=facts_only)
    return (record for record in found if record.event.stream in streams)
