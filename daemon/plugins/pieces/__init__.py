"""The pieces family: things that slide, fall, span cells, move together or answer to clicks.

One simulator (`runtime`) plays any such world from a table of `traits`. The evidence is turned into
`examples`. A local search (`fitting`) fits the table to them by `edits`, starting from the one in
force, and then the `endings` are learned. Each trait and ending becomes one of the `rules`.
"""

from collections.abc import Iterator

from minutebook.daemon.plugins.grid.induction.dynamics import MAX_EXCEPTIONS
from minutebook.daemon.plugins.grid.reading.views import find_views
from minutebook.daemon.plugins.grid.runtime.perception import UNREADABLE, View, fingerprint
from minutebook.daemon.plugins.grid.writing.items import exception_items, view_item
from minutebook.daemon.plugins.pieces.endings import Endings
from minutebook.daemon.plugins.pieces.examples import Examples
from minutebook.daemon.plugins.pieces.fitting import Fit, Fitter, total_cost
from minutebook.daemon.plugins.pieces.rules import NAME, PieceRules, rule_items, write
from minutebook.daemon.plugins.pieces.runtime.world import World
from minutebook.memory.rulebook.evidence import Transition
from minutebook.memory.rulebook.inducer.family import InductionTask, Theory, agrees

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


def applies(task: InductionTask) -> bool:
    return _view(task) is not None


def theories(task: InductionTask) -> Iterator[Theory]:
    is_waiting = task.last_failed_search and not task.data(NAME)
    if is_waiting or (view := _view(task)) is None:
        return
    examples = Examples(task, view)
    if examples.ground is None or len(examples.most) > MAX_KINDS:
        return
    fit = _search(task, examples)
    if fit is None or len(fit.errors) > MOST_UNEXPLAINED * len(examples.all):
        return
    inherited = PieceRules(task.data(NAME, inherited=True))
    endings = Endings(examples, fit.traits, list(inherited.endings().values()))
    traits = {**fit.traits, **endings.traits}
    world = World(view, traits, {str(n): rule for n, rule in enumerate(endings.rules)}, {}, {})
    broken, unexplained = _examine(task, world)
    exceptions = broken if len(broken) <= MAX_EXCEPTIONS else []
    yield Theory(
        [
            view_item(NAME, view),
            *exception_items(NAME, exceptions),
            *rule_items(traits, endings.rules, endings.guesses(), len(task.actions)),
        ],
        len(broken) - len(exceptions),
        unexplained + endings.coincidences(),
        total_cost(traits),
    )


def _view(task: InductionTask) -> View | None:
    if any(isinstance(action, dict) for action in task.actions):
        return None
    view = next(find_views(task), None)
    try:
        return view if view and len(view.grid(task.episodes[0].start).tiles) <= MAX_CELLS else None
    except UNREADABLE:
        return None


def _search(task: InductionTask, examples: Examples) -> Fit | None:
    """Amend the traits in force. If that leaves errors, they may be a dead end: start afresh."""
    plays, fits = PLAYS + 4 * len(examples.all), []
    # Whether last frames are unknown is worked out afresh each time, and not by the search.
    current = {k: v for k, v in PieceRules(task.data(NAME)).traits().items() if k[0] != "blurs"}
    if current.get(("ground",)) in examples.most:
        fitter = Fitter(examples, plays)
        # The ground was first chosen on a step or two, and no single error would correct it.
        regrounded = current | {("ground",): examples.ground}
        if regrounded != current:
            current = min(regrounded, current, key=fitter.count_errors)
        inherited = PieceRules(task.data(NAME, inherited=True)).traits()
        fits.append(fitter.fit(current, inherited, warm=True))
    if not fits or (not task.last_failed_search and _is_stuck(fits[0], examples)):
        fits += _from_nothing(examples, plays)
    return min(fits, key=lambda fit: (len(fit.errors), fit.score), default=None)


def _from_nothing(examples: Examples, plays: int) -> Iterator[Fit]:
    """Fit a sample first, so that a search from nothing costs the same however long the history."""
    sample = examples.sample(SAMPLE)
    fit = Fitter(examples, PLAYS, sample).fit({("ground",): examples.ground}, (), warm=False)
    if len(sample) == len(examples.all):
        yield fit
    elif len(fit.errors) <= MOST_UNEXPLAINED * len(sample):
        yield Fitter(examples, plays // 2).fit(fit.traits, (), warm=False)


def _is_stuck(fit: Fit, examples: Examples) -> bool:
    errors = sum(not examples.all[number].settled for number in fit.errors)
    return errors > len(examples.all) // TOLERATED


def _examine(task: InductionTask, world: World) -> tuple[list[Transition], int]:
    """Play the evidence as the gate will. Return what gets worse, and count what is wrong."""
    broken, wrong = {}, set()
    for episode in task.episodes:
        state = world.init(episode.start)
        for step in episode.transitions:
            after = world.step(state, step.action)
            shown, outcome = world.render(after), world.outcome(after)
            if shown != step.after or outcome != step.outcome:
                key, baseline = fingerprint(step.before, step.action), task.baseline(step)
                is_wrong = outcome != step.outcome or not agrees(shown, step.after)
                if is_wrong or state is None:
                    wrong.add(key)
                if baseline == "right" or (is_wrong and baseline == "unknown"):
                    broken[key] = step
            state = world.sync(after, step.after)
    return list(broken.values()), len(wrong)
