"""Fits traits to the examples by local search: repair one failure, and keep what helps overall.

An example is played again only when a trait that it consulted has changed. The work is bounded by
a count of plays, so the result is the same on any machine.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from minutebook.memory.rulebook.inducer.pieces.edits import Edit, Suspicion, Traits, simplifications
from minutebook.memory.rulebook.inducer.pieces.examples import Asked, Example, Examples
from minutebook.memory.rulebook.inducer.pieces.runtime.world import Key, look_up
from minutebook.memory.rulebook.inducer.pieces.traits import cost

COST_WEIGHT = 0.05
"""Of a unit of cost, against about 1 for an example that is wrong."""
DEPTH, BEAM = 4, 3
EXACT_SHORTLIST, NEAR_SHORTLIST, FINALISTS = 24, 8, 3
SAMPLE = 8
MAX_FAILURES = 3


class Trial(NamedTuple):
    """An edit, judged on one example."""

    merit: float
    distance: float
    edit: Edit


@dataclass(frozen=True)
class Fit:
    traits: Traits
    errors: dict[int, float]
    """By number, the examples that are wrong."""
    asked: list[Asked]
    """The traits that each example consulted."""

    @property
    def score(self) -> float:
        return sum(self.errors.values()) + COST_WEIGHT * total_cost(self.traits)


def total_cost(traits: Traits) -> float:
    return sum(cost(key, value) for key, value in traits.items())


def _edited(traits: Traits, edit: Edit) -> dict[Key, Any]:
    return {key: value for key, value in {**traits, **edit}.items() if value is not None}


def _error(distance: float) -> float:
    return 0.6 + 0.25 * math.log1p(distance) if distance else 0.0


class Fitter:
    def __init__(self, examples: Examples, plays: int, only: Sequence[Example] = ()) -> None:
        self._examples = examples
        self._all = only or examples.all
        self._plays = plays

    def count_errors(self, traits: Traits) -> int:
        ask = look_up(dict(traits)).get
        return sum(bool(example.attempt(ask).distance) for example in self._all)

    def fit(self, start: Traits, kept: Collection[Key], *, warm: bool) -> Fit:
        """Improve on `start`. Traits that no example needs are dropped, unless they are `kept`."""
        fit = self._replayed(Fit(start, {}, [Asked({})] * len(self._all)), range(len(self._all)))
        hopeless = {n for n in fit.errors if warm and self._all[n].settled}
        allowed = len(hopeless) + MAX_FAILURES - warm
        while self._plays > 0 and len(hopeless) < allowed and fit.errors.keys() - hopeless:
            number = min(
                fit.errors.keys() - hopeless,
                key=lambda n: -n if warm else len(self._all[n].changed) * len(self._all) + n,
            )
            if self._all[number].is_muddled(look_up(dict(fit.traits)).get):
                hopeless.add(number)
                allowed += 1
                continue
            better = self._repaired(fit, number)
            if better is fit:
                hopeless.add(number)
            fit = better
        for key in sorted(fit.traits, key=lambda key: -cost(key, fit.traits[key])):
            is_free = key in fit.traits and key != ("ground",) and key not in kept
            for edit in simplifications(key, fit.traits[key]) if is_free else ():
                fit = self._amended(fit, edit, fit.score) or fit
        return fit

    def _repaired(self, fit: Fit, number: int, fixed: Collection[Key] = ()) -> Fit:
        """Search sequences of edits for the best that helps this example, or else return `fit`."""
        best, costly = fit, list[Edit]()
        frontier, seen = [Edit()], set[Any]()
        for _ in range(DEPTH):
            trials = [t for edit in frontier for t in self._trials(fit, number, edit, seen)]
            trials = sorted(
                (t for t in trials if t.edit.keys().isdisjoint(fixed)), key=lambda t: t[0]
            )
            shortlist = [t for t in trials if not t.distance][:EXACT_SHORTLIST]
            shortlist += [t for t in trials if t.distance][:NEAR_SHORTLIST]
            shortlist.sort(key=lambda trial: self._estimate(fit, trial))
            for trial in shortlist[:FINALISTS]:
                best = self._amended(fit, trial.edit, best.score) or best
            if number not in best.errors and best.errors.keys() <= fit.errors.keys():
                return best
            costly += [trial.edit for trial in shortlist if not trial.distance][:2]
            frontier = [trial.edit for trial in shortlist if trial.distance][:BEAM]
            if self._plays <= 0:
                break
        # A right edit can expose an earlier wrong one, which has to be repaired along with it.
        for edit in costly[:3] if number in best.errors and not fixed and self._plays > 0 else ():
            risky = self._amended(fit, edit, math.inf) or fit
            for _ in range(2):
                if broken := risky.errors.keys() - fit.errors.keys():
                    risky = self._repaired(risky, min(broken), edit)
            best = min(best, risky, key=lambda fit: fit.score + 1e-6 * (fit is not best))
        return best

    def _trials(self, fit: Fit, number: int, base: Edit, seen: set[Any]) -> Iterable[Trial]:
        """Yield the extensions of `base` that make a difference to the example."""
        example, traits = self._all[number], _edited(fit.traits, base)
        now, found = example.attempt(look_up(traits).get), look_up(traits)
        for more in Suspicion(self._examples, example, traits).edits():
            edit = {k: v for k, v in (base | more).items() if fit.traits.get(k) != v}
            if (identity := frozenset(edit.items())) in seen:
                continue
            seen.add(identity)
            self._plays -= 1
            looks = any(key[0] == "look" for key in more)
            attempt = example.attempt(
                (look_up(_edited(traits, more)) if looks else found | more).get
            )
            if attempt.tiles != now.tiles:
                yield Trial(attempt.distance + 0.3 * _price(fit, edit), attempt.distance, edit)

    def _estimate(self, fit: Fit, trial: Trial) -> float:
        """The change in score, judging by a few of the examples that the edit may affect."""
        ask, change = look_up(_edited(fit.traits, trial.edit)).get, 0.0
        affected = self._affected(fit, trial.edit)
        for wrong in (True, False):
            group = [n for n in affected if (n in fit.errors) == wrong]
            sample = group[:: -1 - len(group) // SAMPLE]
            self._plays -= len(sample)
            for n in sample:
                error = _error(self._all[n].attempt(ask).distance)
                change += (error - fit.errors.get(n, 0)) * len(group) / len(sample)
        return change + COST_WEIGHT * _price(fit, trial.edit) + 0.1 * trial.distance

    def _amended(self, fit: Fit, edit: Edit, bar: float) -> Fit | None:
        """Return the fit with this edit made, if its score is below the bar."""
        amended = Fit(_edited(fit.traits, edit), dict(fit.errors), list(fit.asked))
        affected = self._affected(fit, edit)
        self._replayed(amended, [n for n in affected if n in fit.errors])
        score = amended.score
        for number in reversed([n for n in affected if n not in fit.errors]):
            if score >= bar - 1e-9:
                break
            score += self._replayed(amended, [number]).errors.get(number, 0)
        return amended if score < bar - 1e-9 else None

    def _affected(self, fit: Fit, edit: Edit) -> list[int]:
        looks = [(new, fit.traits.get(key)) for key, new in edit.items() if key[0] == "look"]
        keys = {*edit, *(("stands-for", tile) for pair in looks for tile in pair)}
        return [number for number, asked in enumerate(fit.asked) if asked.keys() & keys]

    def _replayed(self, fit: Fit, numbers: Iterable[int]) -> Fit:
        traits = look_up(dict(fit.traits))
        for number in numbers:
            self._plays -= 1
            asked = fit.asked[number] = Asked(traits)
            fit.errors.pop(number, None)
            if distance := self._all[number].attempt(asked.__getitem__).distance:
                fit.errors[number] = _error(distance)
        return fit


def _price(fit: Fit, edit: Edit) -> float:
    """Removing a trait earns nothing here, or every edit would rather undo than add."""
    return sum(
        0.3 if new is None else cost(key, new) - 0.5 * (key in fit.traits)
        for key, new in edit.items()
    )
