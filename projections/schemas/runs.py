"""Runs of `solve`. A run is an arm's first stream, or one with `--again`, and those that resume it.

`StreamStarted.lap` holds the run's number.
"""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types.schemas import Arm, EpisodeGraded, StreamStarted

Run: TypeAlias = Sequence[Record[StreamStarted]]


def latest(log: Log) -> dict[Arm, Run]:
    runs: dict[Arm, Run] = {}
    for record in log.scan(StreamStarted):
        started = record.event
        same = (r for r in runs.get(started.arm, ()) if r.event.lap == started.lap)
        runs[started.arm] = [*same, record]
    return runs


def episodes(log: Log, run: Run, *, facts_only: bool = False) -> Iterator[Record[EpisodeGraded]]:
    streams = {record.position for record in run}
    found = log.scan(EpisodeGraded, first=run[0].position, facts_only=facts_only)
    return (record for record in found if record.event.stream in streams)
