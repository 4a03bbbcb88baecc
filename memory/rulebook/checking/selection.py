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
class _Marked:
    episode: Episode
    misses: list[list[Miss]]

    @property
    def broken(self) -> bool:
        """Whether a later executable misses a step that the first one predicts."""
        first, *others = ({miss.transition.position for miss in one} for one in self.misses)
        return any(other - first for other in others)


class _Latest:
    """As few of the latest episodes as hold so many transitions."""

    def __init__(self, room: int) -> None:
        self.kept: deque[_Marked] = deque()
        self.room = room

    def add(self, marked: _Marked) -> list[_Marked]:
        """Return those that it displaces."""
        self.kept.append(marked)
        self.room -= len(marked.episode.transitions)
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
    earliest: list[_Marked] = []
    latest, broken, missed = _Latest(share), _Latest(share), _Latest(share)
    won: deque[_Marked] = deque(maxlen=WINS)
    evidence, episodes, room = Evidence((), ()), 0, share
    for evidence in batches:
        episodes += len(evidence.episodes)
        for marked in _marked(sandbox, executables, evidence):
            if marked.episode.won:
                won.append(marked)
            if room > 0:
                earliest.append(marked)
                room -= len(marked.episode.transitions)
                continue
            for between in latest.add(marked):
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


def _marked(
    sandbox: Sandbox, executables: Sequence[str | None], batch: Evidence
) -> Iterator[_Marked]:
    by_position = [
        {miss.transition.position: miss for miss in run_trial(sandbox, executable, batch).misses}
        for executable in executables
    ]
    for episode in batch.episodes:
        positions = [step.position for step in episode.transitions]
        yield _Marked(episode, [[one[p] for p in positions if p in one] for one in by_position])
