"""Reads evidence out of the log: the episodes that proposers and gates may use."""

import heapq
import marshal
import sys
from collections.abc import Collection, Iterable, Iterator
from itertools import islice, pairwise

from minutebook.events import ranges
from minutebook.events.agents import END
from minutebook.events.encoding import Json, encode
from minutebook.events.log import Log
from minutebook.events.ranges import Ranges
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.acting import (
    EpisodeStarted,
    IngestionMade,
    ObservationMade,
    RunStarted,
    TransitionLogged,
)
from minutebook.events.types.control import EpochOpened
from minutebook.events.types.housekeeping import ErasureMade
from minutebook.memory.rulebook.evidence import BATCH, Episode, Evidence, Transition, action_name
from minutebook.projections.quarantine import quarantined
from minutebook.projections.rulebook import declarations

_STEPS: tuple[type[Event], ...] = (ObservationMade, TransitionLogged)


def epoch_start(log: Log, end: int) -> int:
    """Return the first position of the epoch that position `end` is in."""
    epoch = log.latest(EpochOpened, last=end)
    return epoch.position if epoch else 1


def admitted(log: Log, end: int) -> Ranges:
    """Return the ranges of evidence up to `end`: in this epoch, not quarantined, not frozen."""
    first = epoch_start(log, end)
    under_way = log.latest(RunStarted, last=first)
    runs = list(log.scan(RunStarted, first=under_way.position if under_way else 1, last=end))
    starts = [*(run.position for run in runs), end + 1]
    learning = ranges.merge(
        (max(start, first), following - 1)
        for run, (start, following) in zip(runs, pairwise(starts), strict=True)
        if run.event.learning
    )
    ingested = (
        (made.position, made.position + made.event.transitions)
        for made in log.scan(IngestionMade, first=first, last=end, facts_only=True)
    )
    return ranges.subtract(ranges.merge([*learning, *ingested]), quarantined(log))


def among(log: Log, positions: Collection[int]) -> set[int]:
    """Return the positions that hold evidence: a transition, or the start of an episode."""
    within = admitted(log, log.size()) if positions else ()
    held = log.unerased([p for p in positions if ranges.contains(within, p)])
    records = log.many(held, Event, facts_only=True)
    return {r.position for r in records if isinstance(r.event, (EpisodeStarted, *_STEPS))}


def latest(log: Log, within: Ranges, transitions: int) -> Ranges:
    """Narrow `within` to about its last so many transitions, cutting between episodes."""
    backwards = (
        record
        for first, last in reversed(within)
        for record in log.scan(*_STEPS, first=first, last=last, backwards=True, facts_only=True)
    )
    oldest = next(islice(backwards, transitions, None), None)
    return ranges.clip(within, _episode_start(oldest), END) if oldest else within


def arrived(log: Log, after: int) -> Ranges:
    """Return the ranges of the episodes that have gained a transition after a position."""
    first = next(log.scan(*_STEPS, first=after + 1, facts_only=True), None)
    if first is None:
        return ()
    return ranges.clip(admitted(log, log.size()), min(_episode_start(first), after + 1), END)


def _episode_start(step: Record[Event]) -> int:
    return step.event.episode if isinstance(step.event, ObservationMade) else step.position


def any_erased(log: Log, within: Ranges, *, since: int) -> bool:
    """Whether an erasure made after position `since` took an observation from `within`."""
    erased = ranges.merge(
        bounds for r in log.scan(ErasureMade, first=since) for bounds in r.event.positions
    )
    observed = EpisodeStarted.type_name, ObservationMade.type_name, TransitionLogged.type_name
    return any(
        next(log.stored(observed, first, last, facts_only=True), None)
        for first, last in ranges.subtract(erased, ranges.subtract(erased, ranges.merge(within)))
    )


def read(log: Log, within: Ranges) -> Evidence:
    """Read all the evidence in some ranges as one batch."""
    (whole,) = batches(log, within, size=sys.maxsize)
    return whole


def opening(log: Log, end: int) -> Episode | None:
    """Return the episode that has begun by `end` and has no transition yet, if it is evidence."""
    last = log.latest(EpisodeStarted, last=end)
    if last is None or last.erased or not ranges.contains(admitted(log, end), last.position):
        return None
    stepped = next(log.scan(*_STEPS, first=last.position, last=end, facts_only=True), None)
    return None if stepped else Episode(last.position, last.event.observation, ())


def batches(log: Log, within: Ranges, size: int = BATCH) -> Iterator[Evidence]:
    """Yield batches of whole episodes, oldest first, of `size` to twice `size` transitions.

    There is always one batch, however little evidence there is. Where a transition is left out or
    erased, its episode breaks, and restarts after it.
    """
    newest = log.latest(EpisodeStarted, last=within[-1][1]) if within else None
    leniency, examples = declarations.leniency(log), dict[bytes, Json]()

    def logged() -> Iterator[tuple[int, TransitionLogged]]:
        for first, last in within:
            for record in log.scan(TransitionLogged, first=first, last=last):
                if not record.erased:
                    examples[encode(action_name(record.event.action))] = record.event.action
                    yield record.position, record.event

    played = (episode for first, last in within for episode in _episodes(log, first, last))
    episodes = heapq.merge(played, chained(logged()), key=lambda episode: episode.position)
    for batch in grouped(episodes, size):
        # A log does not say what the world offers, so one example of each action has to do.
        actions = newest.event.actions if newest else tuple(examples.values())
        yield Evidence(actions, tuple(batch), leniency, logged=bool(examples))


def grouped(episodes: Iterable[Episode], size: int) -> Iterator[list[Episode]]:
    """Group episodes by `size` transitions. A short remainder joins the last full group."""
    full: list[Episode] = []
    filling: list[Episode] = []
    count = 0
    for episode in episodes:
        filling.append(episode)
        count += len(episode.transitions)
        if count >= size:
            if full:
                yield full
            full, filling, count = filling, [], 0
    yield full + filling


def chained(logged: Iterable[tuple[int, TransitionLogged]]) -> Iterator[Episode]:
    """Join logged transitions where one starts from the last one's end. Others stand alone."""
    steps: list[Transition] = []
    label: Json = None
    for position, event in logged:
        continuing = event.episode, event.before, "playing"
        if steps and (label, steps[-1].after, steps[-1].outcome) != continuing:
            yield Episode(steps[0].position, steps[0].before, tuple(steps))
            steps = []
        label = event.episode
        steps.append(Transition(position, event.before, event.action, event.after, event.outcome))
    if steps:
        yield Episode(steps[0].position, steps[0].before, tuple(steps))


def _share_rows(old: Json, new: Json) -> Json:
    """Return `new`, reusing the unchanged rows of `old` to save memory."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: _share_rows(old.get(key), value) for key, value in new.items()}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [was if _same(was, now) else now for was, now in zip(old, new, strict=True)]
    return new


def _same(one: Json, other: Json) -> bool:
    """Unlike `==`, this tells 1 from 1.0 and from true."""
    return bool(one == other) and marshal.dumps(one, 2) == marshal.dumps(other, 2)


def _episodes(log: Log, first: int, last: int) -> Iterator[Episode]:
    start: tuple[int, Json] | None = None
    steps: list[Transition] = []
    record: Record[Event]
    for record in log.scan(EpisodeStarted, ObservationMade, first=first, last=last):
        event = record.event
        assert isinstance(event, EpisodeStarted | ObservationMade)
        if start and isinstance(event, ObservationMade) and not record.erased:
            before = steps[-1].after if steps else start[1]
            after = _share_rows(before, event.observation)
            steps.append(
                Transition(
                    record.position, before, event.action, after, event.outcome, event.reward
                )
            )
            continue
        if start and steps:
            yield Episode(*start, tuple(steps))
        start, steps = None if record.erased else (record.position, event.observation), []
    if start and steps:
        yield Episode(*start, tuple(steps))
