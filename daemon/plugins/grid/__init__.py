"""The grid family: one avatar on a grid of tiles, and rules about the cells near it.

The evidence is read in stages, each choosing among its own hypotheses: where the grid is, what the
avatar is, which way each action works, which tiles carry the avatar on, and what is counted unseen
(`reading`). Laws are then found for all that changes (`induction`), and written out (`writing`).
After a new epoch, the old reading and its laws are tried first.

It cannot explain things that move by themselves, several things steered at once, bodies of more
than one cell, jumps, ladders, joined edges, views that scroll, a status bar inside the grid, a grid
given as one flat list, contents that nothing in sight gives away, or more than one hidden count.
"""

from collections.abc import Callable, Iterator
from functools import partial

from minutebook.daemon.plugins.grid.induction.dynamics import learn
from minutebook.daemon.plugins.grid.reading.avatars import find_avatars
from minutebook.daemon.plugins.grid.reading.examples import Reading
from minutebook.daemon.plugins.grid.reading.inherited import InheritedRules, find_inherited
from minutebook.daemon.plugins.grid.reading.tallies import find_tallies, tally_cost
from minutebook.daemon.plugins.grid.reading.views import find_views, read_frames
from minutebook.daemon.plugins.grid.rules import NAME
from minutebook.daemon.plugins.grid.runtime.perception import View
from minutebook.daemon.plugins.grid.runtime.scene import Controls
from minutebook.daemon.plugins.grid.writing.code import write
from minutebook.daemon.plugins.grid.writing.items import rule_items
from minutebook.memory.rulebook.inducer.family import InductionTask, Theory

__all__ = ["NAME", "applies", "theories", "write"]

EXCLUSIVE = False
DRIFT_COST = 1.5
FEW_TRANSITIONS = 60
"""With fewer transitions than this, a reading can fit by luck, so several are compared."""


def applies(task: InductionTask) -> bool:
    return any(find_views(task))


def theories(task: InductionTask) -> Iterator[Theory]:
    is_few, inherited = len(task.transitions) < FEW_TRANSITIONS, find_inherited(task)
    for view in find_views(task):
        found = list(_inherited(task, view, inherited)) if inherited else []
        frames = [] if _explains(found) else read_frames(task, view)
        for avatar in find_avatars(frames)[: 4 if is_few else 2]:
            # Only the rules can tell which of two coordinates is the row.
            if _explains(found) and not is_few and (avatar.marks or avatar.layer):
                break
            found += _readings(partial(Reading, task, view, avatar, frames))
        yield from found
        if _explains(found):
            return


def _explains(found: list[Theory]) -> bool:
    return any(not theory.unexplained for theory in found)


def _inherited(task: InductionTask, found: View, inherited: InheritedRules) -> Iterator[Theory]:
    view, avatar = inherited.view_for(found), inherited.avatar
    if view and set(avatar.coordinates) <= set(view.names):
        frames = read_frames(task, view)
        if all(episode.frames[0] and avatar.find(*episode.frames[0]) for episode in frames):
            yield from _readings(partial(Reading, task, view, avatar, frames, inherited=inherited))


def _readings(read: Callable[..., Reading]) -> Iterator[Theory]:
    """With and without drifts, and with and without hidden state."""
    for drifting in (True, False):
        reading = read(drifting=drifting)
        old = reading.inherited.controls.tally if reading.inherited else None
        for tally in dict.fromkeys([old, None, *find_tallies(reading)]):
            theory = _theory(read(drifting=drifting, tally=tally) if tally else reading)
            yield theory
            if tally not in (None, old) and not theory.unexplained:
                break
        if not reading.controls.drifts:
            return


def _theory(reading: Reading) -> Theory:
    dynamics, new = learn(reading), reading.controls
    old = reading.inherited.controls if reading.inherited else Controls()
    cost = dynamics.cost + DRIFT_COST * len(new.drifts.keys() - old.drifts.keys())
    cost += tally_cost(new.tally) if new.tally != old.tally else 0
    return Theory(rule_items(reading, dynamics), dynamics.broken, dynamics.unexplained, cost)
