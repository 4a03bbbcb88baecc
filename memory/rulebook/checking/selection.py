"""Chooses the episodes that a proposer is given, so that a long history need not fit in memory.

It gets the earliest, where most rules were learned, and the latest. Of those between, it gets the
latest that an executable misses, and the last few wins. The gate still holds its answer to all the
evidence, and what a refused attempt broke is in the next selection.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from minutebook.memory.rulebook.checking.trial import run_trial
from minutebook.memory.rulebook.evidence import BATCH, Episode, Evidence
from minutebook.memory.rulebook.proposer import Miss
from minutebook.memory.sandbox import Sandbox

WINS = 5
"""How many of the latest won episodes are always kept."""


@dataclass(frozen=True, slots=True)
class Selection:
    evidence: Evidence
    misses: list[tuple[Miss, ...]]
    """For each executable, where it fails on these episodes."""
    partial: bool


@dataclass(frozen=True, slots=True)
class _Graded:
    """An episode, with each executable's misses in it."""

    episode: Episode
    misses: list[list[Miss]]

    @property
    def broken(self) -> bool:
        """Whether a later executable misses a step that the first one predicts."""
        first, *others = ({miss.transition.position for miss in one} for one in self.misses)
        return any(other - first for other in others)


class _Latest:
    """A queue of the latest episodes, just long enough to hold `room` transitions."""

    def __init__(self, room: int) -> None:
        self.kept: deque[_Graded] = deque()
        self.room = room

    def add(self, graded: _Graded) -> list[_Graded]:
        """Add an episode, and return the older ones that it pushes out."""
        self.kept.append(graded)
        self.room -= len(graded.episode.transitions)
        displaced = []
        while self.room + len(self.kept[0].episode.transitions) <= 0:
            displaced.append(self.kept.popleft())
            self.room += len(displaced[-1].episode.transitions)
        return displaced


def select(
    sandbox: Sandbox,
    executables: Sequence[str | None],
    batches: Iterable[Evidence],
    share: int = BATCH,
) -> Selection:
    """The first executable is the one in force. Each kind of episode gets `share` transitions."""
    earliest: list[_Graded] = []
    latest, broken, missed = _Latest(share), _Latest(share), _Latest(share)
    won: deque[_Graded] = deque(maxlen=WINS)
    evidence, episodes, room = Evidence((), ()), 0, share
    for evidence in batches:
        episodes += len(evidence.episodes)
        for graded in _graded(sandbox, executables, evidence):
            if graded.episode.won:
                won.append(graded)
            if room > 0:
                earliest.append(graded)
                room -= len(graded.episode.transitions)
                continue
            for between in latest.add(graded):
                if any(between.misses):
                    (broken if between.broken else missed).add(between)
    chosen = (*earliest, *broken.kept, *missed.kept, *won, *latest.kept)
    by_position = {one.episode.position: one for one in chosen}
    kept = [by_position[position] for position in sorted(by_position)]
    return Selection(
        replace(evidence, episodes=tuple(one.episode for one in kept)),
        [tuple(miss for one in kept for miss in one.misses[n]) for n in range(len(executables))],
        partial=len(kept) < episodes,
    )


def _graded(
    sandbox: Sandbox, executables: Sequence[str | None], batch: Evidence
) -> Iterator[_Graded]:
    by_position = [
        {miss.transition.position: miss for miss in run_trial(sandbox, executable, batch).misses}
        for executable in executables
    ]
    for episode in batch.episodes:
        positions = [step.position for step in episode.transitions]
        yield _Graded(episode, [[one[p] for p in positions if p in one] for one in by_position])
