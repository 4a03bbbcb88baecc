"""Turns the evidence, under one view and avatar, into scenes whose results are known."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from minutebook.daemon.plugins.grid.reading.directions import find_controls
from minutebook.daemon.plugins.grid.reading.drifts import find_drifts, legs, stages
from minutebook.daemon.plugins.grid.reading.inherited import InheritedRules
from minutebook.daemon.plugins.grid.reading.occlusion import OccludedTiles, commonest_tile
from minutebook.daemon.plugins.grid.reading.sweeps import (
    LINE,
    Sweep,
    changed_cells,
    find_sweeps,
    swept_cells,
)
from minutebook.daemon.plugins.grid.reading.views import EpisodeFrames
from minutebook.daemon.plugins.grid.runtime.perception import (
    LOOK,
    Avatar,
    Percept,
    Tile,
    View,
    frozen,
)
from minutebook.daemon.plugins.grid.runtime.scene import TALLY, Scene, State, Tally
from minutebook.events.types.acting import Match
from minutebook.memory.rulebook.evidence import Transition
from minutebook.memory.rulebook.inducer.family import InductionTask


@dataclass
class Example:
    scene: Scene
    """With `to` and `after` as they really were."""
    transition: Transition
    baseline: Match
    hidden: int | None = None
    """A cell whose tile after the step was never seen."""
    sweeps: dict[Sweep, Tile] = field(default_factory=dict)
    changes: dict[int, Tile] = field(default_factory=dict)
    """What the sweeps leave to other rules."""
    messy: bool = False
    """Whether the grid changed in a way that no rule can express."""


@dataclass
class _Stretch:
    """Consecutive frames in which the avatar can be found."""

    percepts: list[Percept]
    transitions: list[Transition] = field(default_factory=list)


class Reading:
    """The evidence under one view and one avatar."""

    def __init__(
        self,
        task: InductionTask,
        view: View,
        avatar: Avatar,
        episodes: list[EpisodeFrames],
        *,
        drifting: bool,
        tally: Tally | None = None,
        inherited: InheritedRules | None = None,
    ) -> None:
        self.inherited = inherited
        self.task, self.view, self.avatar = task, view, avatar
        self.unreadable: list[Match] = []
        runs = [run for episode in episodes for run in self._runs(episode)]
        steps = [
            (before, frozen(transition.action), after)
            for run in runs
            for (before, after), transition in zip(
                itertools.pairwise(run.percepts), run.transitions, strict=False
            )
        ]
        self.controls = find_controls(steps)
        if inherited:
            self.controls = inherited.controls_for(self.controls, steps)
        self.clocks = _clocks(steps) - {self.controls.value}
        percepts = [run.percepts for run in runs]
        self.ground = commonest_tile(percepts)
        if inherited and inherited.ground in percepts[-1][0].grid.counts:
            self.ground = inherited.ground
        if drifting:
            drifts = inherited.controls.drifts if inherited else {}
            drifts = drifts | find_drifts(self.controls, steps, self.ground)
            self.controls = replace(self.controls, drifts=drifts)
        self.starts_on: dict[Tile, Tile] = {}
        if avatar.opaque:
            occluded = OccludedTiles(percepts, self.clocks | {self.controls.value or LOOK})
            self.starts_on = occluded.starts_on
            percepts = occluded.fill(self.usual_start)
        if tally:
            self.controls = replace(self.controls, tally=tally)
            self._count(tally, runs, percepts)
        self.runs = self._examples(runs, percepts)
        """For each run, the examples that each of its steps amounts to. Like steps share them."""
        self.examples = list({id(e): e for run in self.runs for step in run for e in step}.values())
        _attribute_changes(self.examples)

    @property
    def usual_start(self) -> Tile:
        return next(reversed(self.starts_on.values()), self.ground)

    def _runs(self, episode: EpisodeFrames) -> list[_Stretch]:
        seen = [frame and self.avatar.find(*frame) for frame in episode.frames]
        runs = [_Stretch([seen[0]])] if seen[0] else []
        for number, transition in enumerate(episode.transitions):
            before, after = seen[number], seen[number + 1]
            if before and after and len(before.grid.tiles) == len(after.grid.tiles):
                runs[-1].percepts.append(after)
                runs[-1].transitions.append(transition)
            else:
                self.unreadable.append(self.task.baseline(transition))
                runs += [_Stretch([after])] if after else []
        return runs

    def _count(self, tally: Tally, runs: list[_Stretch], percepts: list[list[Percept]]) -> None:
        for run, seen in zip(runs, percepts, strict=True):
            seen[0].values[TALLY] = 0
            for before, step, after in zip(seen, run.transitions, seen[1:], strict=False):
                scene = Scene(self.controls, State(*before, before, None), frozen(step.action))
                after.values[TALLY] = tally.after(scene)

    def _examples(
        self, runs: list[_Stretch], percepts: list[list[Percept]]
    ) -> list[list[list[Example]]]:
        examples: dict[Any, list[Example]] = {}
        found: list[list[list[Example]]] = []
        for run, seen in zip(runs, percepts, strict=True):
            found.append([])
            last_move = max(
                (n for n in range(1, len(seen)) if seen[n].at != seen[n - 1].at), default=0
            )
            for number, transition in enumerate(run.transitions, 1):
                before, after = seen[number - 1], seen[number]
                action, baseline = frozen(transition.action), self.task.baseline(transition)
                hidden = after.at if self.avatar.opaque and number >= last_move else None
                ends = [(s.grid.tiles, s.at, *s.values.values()) for s in (before, after)]
                identity = (*ends, action, transition.outcome, baseline, hidden)
                if identity not in examples:
                    scenes = list(self._scenes(before, action, after, seen[0]))
                    last = scenes[-1]
                    last.after = last.after._replace(outcome=transition.outcome)
                    examples[identity] = [Example(s, transition, baseline, hidden) for s in scenes]
                found[-1].append(examples[identity])
        return found

    def _scenes(
        self, before: Percept, action: Any, after: Percept, start: Percept
    ) -> Iterator[Scene]:
        """Yield the action's own scene, and one for each move that the avatar was carried on to."""
        scene = Scene(self.controls, State(*before, start, None), action)
        carried = self.controls.drifts and scene.verb == "move"
        route = legs(self.controls, scene, after.at) if carried else []
        path = [scene.cell("ahead"), *(cell for _, cell in route)]
        early = {TALLY, *self.clocks, self.controls.value}
        for number, reached in enumerate(stages(before, after, path, early) if route else [after]):
            if number:
                scene = Scene(self.controls, scene.after, action, route[number - 1][0])
            scene.to, scene.after = reached.at, State(*reached, start, None)
            yield scene


def _clocks(steps: list[tuple[Percept, Any, Percept]]) -> set[str | None]:
    """Return the values that change by one same amount on most moves."""
    moves = [(before.values, after.values) for before, _, after in steps if before.at != after.at]
    ticks = Counter(
        (name, after[name] - value)
        for before, after in moves
        for name, value in before.items()
        if type(value) is type(after[name]) is int and after[name] != value
    )
    return {name for (name, _), count in ticks.items() if count > max(2, 0.7 * len(moves))}


def _attribute_changes(examples: list[Example]) -> None:
    """Split each change to the grid between sweeps and rules about single cells."""
    busy = [e for e in examples if e.scene.state.grid.tiles != e.scene.after.grid.tiles]
    known: set[tuple[Sweep, Tile]] = set()
    for _ in range(2):
        for example in busy:
            scene = example.scene
            before, after = scene.state.grid, scene.after.grid
            example.sweeps = find_sweeps(scene, known)
            swept = {c: new for s, new in example.sweeps.items() for c in swept_cells(scene, s)}
            cells = changed_cells(before.changed(swept), after)
            example.changes = {c: after.tiles[c] for c in cells if c != example.hidden}
            example.messy = not example.changes.keys() <= {scene.cell(name) for name in LINE}
        known = {pair for e in busy if not e.messy for pair in e.sweeps.items()}
        if not known:
            return
