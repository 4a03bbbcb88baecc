"""The pieces family: things that slide, fall, span cells, move together or answer to clicks.

One simulator (`runtime`) plays any such world from a table of `traits`. The evidence is turned into
examples (`reading`). A local search fits the table to them, starting from the one in force, and
then the endings are learned (`induction`). Each trait becomes a rule (`writing`).
"""

from collections.abc import Iterator
from typing import Any

from minutebook.daemon.plugins.grid.induction.dynamics import MAX_ODDITIES
from minutebook.daemon.plugins.grid.reading.views import find_views
from minutebook.daemon.plugins.grid.runtime.perception import (
    UNREADABLE,
    View,
    fingerprint,
    frozen,
)
from minutebook.daemon.plugins.grid.writing.lessons import oddity_lessons, view_lesson
from minutebook.daemon.plugins.pieces.induction.addresses import guess_addresses
from minutebook.daemon.plugins.pieces.induction.endings import Endings
from minutebook.daemon.plugins.pieces.induction.fitting import Fit, Fitter, total_cost
from minutebook.daemon.plugins.pieces.induction.gauges import find_gauges, find_limit
from minutebook.daemon.plugins.pieces.induction.steering import guess_steering
from minutebook.daemon.plugins.pieces.reading.examples import Examples
from minutebook.daemon.plugins.pieces.runtime.world import Ending, Key, World, look_up
from minutebook.daemon.plugins.pieces.writing.code import write
from minutebook.daemon.plugins.pieces.writing.lessons import NAME, lessons
from minutebook.memory.rulebook.evidence import Transition
from minutebook.memory.rulebook.inducer.family import Case, Theory, agrees

__all__ = ["NAME", "applies", "theories", "write"]

EXCLUSIVE = False
PLAYS = 16_000
"""For one search, besides playing each example a few times."""
SAMPLE = 80
"""About how many examples a search from nothing starts on."""
MAX_CELLS = 1024
MAX_KINDS = 40
MOST_UNEXPLAINED = 0.3
"""A theory that misses more of the examples than this is about some other kind of world."""
TOLERATED = 40
"""One error in this many examples is not worth a search from nothing."""
DERIVED = ("halts", "blurs", "hopes", "gauge", "runs-out", "markers", "sprites", "dial", "turns")
"""Traits that are worked out afresh each time, and not by the search."""


def applies(case: Case) -> bool:
    return _view(case) is not None


def theories(case: Case) -> Iterator[Theory]:
    is_resting = case.stuck_since and not case.data(NAME, "view")
    if is_resting or (view := _view(case)) is None:
        return
    examples = Examples(case, view)
    if examples.ground is None or len(examples.most) > MAX_KINDS:
        return
    fit = _search(case, examples)
    if fit is None or len(fit.errors) > MOST_UNEXPLAINED * len(examples.all):
        return
    inherited = case.data(NAME, "ending", inherited=True)
    gauges = find_gauges(examples, fit.traits.get(("switch",)))
    endings = Endings(
        examples,
        fit.traits,
        [Ending(data["outcome"], frozen(data["facts"])) for data in inherited],
        find_limit(examples, gauges),
    )
    traits = {**fit.traits, **endings.traits, **examples.lens_traits, **gauges}
    world = World(view, traits, {str(n): rule for n, rule in enumerate(endings.rules)}, {}, {})
    broken, unexplained = _examine(case, world)
    oddities = broken if len(broken) <= MAX_ODDITIES else []
    shared = [view_lesson(view), *oddity_lessons(oddities)]
    yield Theory(
        [
            *(lesson._replace(data=lesson.data | {"family": NAME}) for lesson in shared),
            *lessons(traits, endings.rules, endings.guesses(), len(case.actions)),
        ],
        len(broken) - len(oddities),
        unexplained + endings.flukes(),
        total_cost(traits),
    )


def _view(case: Case) -> View | None:
    if any(isinstance(action, dict) for action in case.actions):
        return None
    view = next(find_views(case), None)
    try:
        return view if view and len(view.grid(case.episodes[0].start).tiles) <= MAX_CELLS else None
    except UNREADABLE:
        return None


def _search(case: Case, examples: Examples) -> Fit | None:
    """Amend the traits in force. If that leaves errors, they may be a dead end: start afresh."""

    def traits(*, inherited: bool) -> dict[Key, Any]:
        rules = case.data(NAME, "trait", inherited=inherited)
        return {frozen(r["key"]): frozen(r["value"]) for r in rules if r["key"][0] not in DERIVED}

    plays, fits = PLAYS + 4 * len(examples.all), []
    current = traits(inherited=False)
    if current.get(("ground",)) in examples.most:
        fitter = Fitter(examples, plays)
        # The ground was first chosen on a step or two, and no single error would correct it.
        regrounded = current | {("ground",): examples.ground}
        if regrounded != current:
            current = min(regrounded, current, key=fitter.count_errors)
        fits.append(fitter.fit(current, traits(inherited=True), warm=True))
    if not fits or (not case.stuck_since and _is_stuck(fits[0], examples)):
        fits += _afresh(examples, plays)
    return min(fits, key=lambda fit: (len(fit.errors), fit.score), default=None)


def _afresh(examples: Examples, plays: int) -> Iterator[Fit]:
    """Fit a sample first, so that a search from nothing costs the same however long the history."""
    sample = examples.sample(SAMPLE)
    ground = {("ground",): examples.ground}
    steering = guess_steering(examples.all, examples.ground)
    fit = Fitter(examples, PLAYS, sample).fit(ground | steering, (), warm=False)
    if fit.errors and not steering and (addresses := guess_addresses(examples.all)):
        other = Fitter(examples, PLAYS, sample).fit(ground | addresses, addresses, warm=False)
        fit = min(fit, other, key=lambda fit: (len(fit.errors), fit.score))
    if len(sample) == len(examples.all):
        yield fit
    elif len(fit.errors) <= MOST_UNEXPLAINED * len(sample):
        yield Fitter(examples, plays // 2).fit(fit.traits, (), warm=False)


def _is_stuck(fit: Fit, examples: Examples) -> bool:
    ask, wrong = look_up(dict(fit.traits)).get, (examples.all[number] for number in fit.errors)
    errors = sum(not (example.settled or example.is_muddled(ask)) for example in wrong)
    return errors > len(examples.all) // TOLERATED


def _examine(case: Case, world: World) -> tuple[list[Transition], int]:
    """Play the evidence as the gate will. Return what gets worse, and count what is wrong."""
    broken, wrong = {}, set()
    for episode in case.episodes:
        state = world.init(episode.start)
        for step in episode.transitions:
            after = world.step(state, step.action)
            shown, outcome = world.render(after), world.outcome(after)
            if shown != step.after or outcome != step.outcome:
                key, standing = fingerprint(step.before, step.action), case.standing(step)
                is_wrong = outcome != step.outcome or not agrees(shown, step.after)
                if is_wrong or state is None:
                    wrong.add(key)
                if standing == "right" or (is_wrong and standing == "unknown"):
                    broken[key] = step
            state = world.sync(after, step.after)
    return list(broken.values()), len(wrong)
