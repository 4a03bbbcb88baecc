"""Orders transitions so that the first few are as varied as possible."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from minutebook.memory.rulebook.evidence import Evidence, Transition
from minutebook.memory.rulebook.llm.structure import (
    Change,
    Grid,
    changes,
    is_grid,
    literal,
    parts,
)

_FOCUS_CELLS = 4
_NEIGHBOURS = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))


@dataclass(frozen=True)
class ShownStep:
    """A transition, in its place in an episode."""

    transition: Transition
    source: int
    """The position of the event that recorded `before`."""
    changes: tuple[Change, ...]
    focus: tuple[Change, ...]
    """The latest changes to a grid. When nothing moves, the reason is likely to be near them."""
    number: int = 0
    """Its place in the episode, from 1; 0 if that is not known."""

    @cached_property
    def effect(self) -> Hashable:
        """What the step changed, regardless of where in a grid."""
        cells = frozenset((c.path, repr(c.old), repr(c.new)) for c in self.changes if c.cell)
        fields = frozenset(c.path for c in self.changes if not c.cell)
        return literal(self.transition.action), self.transition.outcome, cells, fields

    @cached_property
    def circumstances(self) -> frozenset[Hashable]:
        """Facts that held before the action, each paired with its effect."""
        facts: set[Hashable] = set()
        for path, value in parts(self.transition.before):
            if not is_grid(value):
                facts.add((path, literal(value)))
                continue
            for change in self.focus[:_FOCUS_CELLS]:
                if change.cell and change.path == path:
                    facts.update(_surroundings(value, *change.cell))
        return frozenset((self.effect, fact) for fact in facts)


def _surroundings(grid: Grid, i: int, j: int) -> Iterator[Hashable]:
    if i < len(grid) and j < len(grid[0]):
        for di, dj in _NEIGHBOURS:
            if 0 <= i + di < len(grid) and 0 <= j + dj < len(grid[0]):
                yield repr(grid[i][j]), di, dj, repr(grid[i + di][j + dj])


def steps(evidence: Evidence) -> Iterator[ShownStep]:
    for episode in evidence.episodes:
        source = episode.position
        focus: tuple[Change, ...] = ()
        for number, transition in enumerate(episode.transitions, 1):
            changed = tuple(changes(transition.before, transition.after))
            focus = tuple(change for change in changed if change.cell) or focus
            yield ShownStep(transition, source, changed, focus, number)
            source = transition.position


def diverse(candidates: Iterable[ShownStep]) -> Iterator[ShownStep]:
    """Yield the most telling step that is left, until the rest would only repeat.

    First come a win and a loss. Then come new effects, with the actions taking turns, and then
    known effects in new circumstances. Ties go to the earlier step.
    """
    distinct: dict[Hashable, ShownStep] = {}
    for step in candidates:
        distinct.setdefault((step.effect, step.circumstances), step)
    left = [(literal(step.transition.action), step) for step in distinct.values()]
    outcomes: Counter[str] = Counter()
    actions: Counter[str] = Counter()
    effects: set[Hashable] = set()
    circumstances: set[Hashable] = set()

    def priority(entry: tuple[str, ShownStep]) -> tuple[int, ...]:
        action, step = entry
        outcome = step.transition.outcome
        return (
            # A second and third ending help to tell its cause from its setting.
            0 if outcome == "playing" else max(0, 3 - outcomes[outcome]),
            step.effect not in effects,
            -actions[action],
            len(step.circumstances - circumstances),
        )

    while left:
        action, step = max(left, key=priority)
        yield step
        outcomes[step.transition.outcome] += 1
        actions[action] += 1
        effects.add(step.effect)
        circumstances |= step.circumstances
        left = [
            (action, step)
            for action, step in left
            if step.effect not in effects or not step.circumstances <= circumstances
        ]
