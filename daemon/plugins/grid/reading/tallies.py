"""Finds tallies: hidden counts of some kind of step, that explain why like steps differ."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from minutebook.daemon.plugins.grid.reading.examples import Example, Reading
from minutebook.daemon.plugins.grid.runtime.perception import LOOK
from minutebook.daemon.plugins.grid.runtime.scene import Scene, Tally

SCALES = {(1, False): 0.8, (1, True): 0.9, (2, True): 1.8, (4, False): 2.0, (3, True): 2.2}
"""The highest count and whether it wraps round to zero, with what each costs."""
UNPLACED_COST = 0.2
"""For counting steps wherever they are taken."""
MIN_STEPS = 4
MAX_TALLIES = 3

Event = tuple[Any, str | None, Any]
PastAndResult = tuple[Counter[Event], Any]
"""What had happened earlier in the episode, and what came of the step."""


def tally_cost(tally: Tally | None) -> float:
    return SCALES[tally.top, tally.wraps] + UNPLACED_COST * (not tally.cell) if tally else 0


def find_tallies(reading: Reading) -> list[Tally]:
    """Return tallies that tell apart steps that look alike and end unalike, the most steps first.

    Of those that tell apart the same steps, only the cheapest is kept.
    """
    results: dict[Any, set[Any]] = defaultdict(set)
    for step in {id(step): step for run in reading.runs for step in run}.values():
        results[_context(step[0].scene, reading)].add(_result(step, reading))
    # On open ground, results differ mostly because the directions are not yet understood.
    conflicts: dict[Any, list[PastAndResult]] = {
        key: [] for key, ends in results.items() if len(ends) > 1 and key[1] != reading.ground
    }
    events: dict[Event, None] = {}
    for run in reading.runs if conflicts else ():
        past: Counter[Event] = Counter()
        for step in run:
            if (context := _context(step[0].scene, reading)) in conflicts:
                conflicts[context].append((past.copy(), _result(step, reading)))
                events |= dict.fromkeys(past)
            past.update(_events(step[0].scene, reading))
    tallies = [Tally(*event, *scale) for event in events for scale in SCALES]
    solvers: dict[tuple[Any, ...], Tally] = {}
    for tally in sorted(tallies, key=tally_cost):
        solved = tuple(key for key, steps in conflicts.items() if _separates(tally, steps))
        solvers.setdefault(solved, tally)
    gains = {tally: sum(len(conflicts[key]) for key in solved) for solved, tally in solvers.items()}
    ranked = sorted(gains, key=lambda tally: -gains[tally])
    return [tally for tally in ranked[:MAX_TALLIES] if gains[tally] >= MIN_STEPS]


def _shown(values: dict[str, Any], reading: Reading) -> tuple[Any, ...]:
    ignored = LOOK, reading.controls.value, *reading.clocks
    return tuple(value for name, value in values.items() if name not in ignored)


def _context(scene: Scene, reading: Reading) -> Any:
    tile = scene.ahead if scene.direction else scene.here
    return scene.verb, tile, _shown(scene.values, reading)


def _result(step: list[Example], reading: Reading) -> Any:
    first = step[0]
    changes = bool(first.changes or first.sweeps) and not first.scene.moves
    return first.scene.moves, changes, step[-1].scene.after.outcome


def _events(scene: Scene, reading: Reading) -> Iterator[Event]:
    yield None, None, None
    yield scene.verb, None, None
    near = [("ahead", scene.ahead), ("here", scene.here)]
    if not scene.direction:
        near += dict.fromkeys(("beside", scene.state.grid.padded[c]) for c in scene.neighbours)
    yield from ((scene.verb, *pair) for pair in near if pair[1] not in (None, reading.ground))


def _separates(tally: Tally, steps: list[PastAndResult]) -> bool:
    seen: dict[int, Any] = {}
    event = tally[:3]
    return all(seen.setdefault(tally.scaled(past[event]), end) == end for past, end in steps)
