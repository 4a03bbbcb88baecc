"""Fits traits to the examples by local search: repair one failure, and keep what helps overall.

An example is played again only when a trait that it consulted has changed. The work is bounded by
a count of plays, so the result is the same on any machine.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from minutebook.daemon.plugins.pieces.edits import Diagnosis, simplifications
from minutebook.daemon.plugins.pieces.examples import Example, Examples
from minutebook.daemon.plugins.pieces.runtime.board import Key, with_derived
from minutebook.daemon.plugins.pieces.runtime.world import TracedTraits
from minutebook.daemon.plugins.pieces.traits import Edit, Traits, cost

COST_WEIGHT = 0.05
"""Of a unit of cost, against about 1 for an example that is wrong."""
DEPTH, BEAM = 4, 3
"""How many edits one repair may chain, and how many partial repairs it extends."""
EXACT_SHORTLIST, NEAR_SHORTLIST = 24, 8
"""Of the edits that mend an example, and that only help, how many are tried on a sample."""
SAMPLE = 8
FINALISTS = 3
"""How many of those are then tried on every example that they affect."""
MAX_FAILURES = 3
REPAIR_PLAYS = 4_000
"""About the most to spend on one example."""
TIE = 1e-6


class ScoredEdit(NamedTuple):
    """An edit, judged on one example."""

    merit: float
    """Lower is better."""
    distance: float
    edit: Edit


@dataclass(frozen=True)
class Fit:
    traits: Traits
    errors: dict[int, float]
    """By number, the examples that are wrong."""
    traced: list[TracedTraits]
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
        self._reserve = 0
        """The plays that the repair under way must leave to others."""

    def count_errors(self, traits: Traits) -> int:
        trait = with_derived(dict(traits)).get
        return sum(bool(example.predict(trait).distance) for example in self._all)

    def fit(self, start: Traits, kept: Collection[Key], *, warm: bool) -> Fit:
        """Improve on `start`. Traits that no example needs are dropped, unless they are `kept`.

        A `warm` start is the table in force: its latest errors come first, and those that it has
        had all along are left. Otherwise the errors in which least changed come first.
        """
        fit = self._replayed(
            Fit(start, {}, [TracedTraits({})] * len(self._all)), range(len(self._all))
        )
        skipped = {n for n in fit.errors if warm and self._all[n].settled}
        failures_left = MAX_FAILURES - 1 if warm else MAX_FAILURES
        while self._plays > 0 and failures_left and (due := fit.errors.keys() - skipped):
            number = max(due) if warm else min(due, key=lambda n: (len(self._all[n].changed), n))
            self._reserve = max(self._plays - REPAIR_PLAYS, 0)
            better = self._repaired(fit, number)
            if better is fit:
                skipped.add(number)
                failures_left -= 1
            fit = better
        return self._simplified(fit, kept)

    def _simplified(self, fit: Fit, kept: Collection[Key]) -> Fit:
        for key in sorted(fit.traits, key=lambda key: -cost(key, fit.traits[key])):
            if key in fit.traits and key != ("ground",) and key not in kept:
                for edit in simplifications(key, fit.traits[key]):
                    fit = self._amended(fit, edit, fit.score) or fit
        return fit

    def _repaired(self, fit: Fit, number: int, fixed: Collection[Key] = ()) -> Fit:
        """Search sequences of edits for the best that helps this example, or else return `fit`."""
        best, costly = fit, list[Edit]()
        frontier, seen = [Edit()], set[Any]()
        for _ in range(DEPTH):
            options = [t for edit in frontier for t in self._scored_edits(fit, number, edit, seen)]
            options = [option for option in options if option.edit.keys().isdisjoint(fixed)]
            options.sort(key=lambda option: option.merit)
            shortlist = [t for t in options if not t.distance][:EXACT_SHORTLIST]
            shortlist += [t for t in options if t.distance][:NEAR_SHORTLIST]
            shortlist.sort(key=lambda option: self._estimate(fit, option))
            for option in shortlist[:FINALISTS]:
                best = self._amended(fit, option.edit, best.score) or best
            if number not in best.errors and best.errors.keys() <= fit.errors.keys():
                return best
            costly += [option.edit for option in shortlist if not option.distance][:2]
            frontier = [option.edit for option in shortlist if option.distance][:BEAM]
            if self._plays <= self._reserve:
                break
        if number in best.errors and not fixed:
            for edit in costly[:BEAM]:
                if self._plays > self._reserve:
                    forced = self._forced(fit, edit)
                    best = forced if forced.score < best.score - TIE else best
        return best

    def _forced(self, fit: Fit, edit: Edit) -> Fit:
        """A right edit can expose an earlier wrong one, which has to be repaired along with it."""
        forced = self._amended(fit, edit, math.inf) or fit
        for _ in range(2):
            if broken := forced.errors.keys() - fit.errors.keys():
                forced = self._repaired(forced, min(broken), edit)
        return forced

    def _scored_edits(
        self, fit: Fit, number: int, base: Edit, seen: set[Any]
    ) -> Iterable[ScoredEdit]:
        """Yield the extensions of `base` that make a difference to the example."""
        example, traits = self._all[number], _edited(fit.traits, base)
        now, found = example.predict(with_derived(traits).get), with_derived(traits)
        for more in Diagnosis(self._examples, example, traits).edits():
            edit = {k: v for k, v in (base | more).items() if fit.traits.get(k) != v}
            if (identity := frozenset(edit.items())) in seen:
                continue
            seen.add(identity)
            self._plays -= 1
            looks = any(key[0] == "look" for key in more)
            predicted = example.predict(
                (with_derived(_edited(traits, more)) if looks else found | more).get
            )
            if (predicted.tiles, predicted.distance) != (now.tiles, now.distance):
                yield ScoredEdit(
                    predicted.distance + 0.3 * _price(fit, edit), predicted.distance, edit
                )

    def _estimate(self, fit: Fit, option: ScoredEdit) -> float:
        """The change in score, judging by a few of the examples that the edit may affect."""
        trait, change = with_derived(_edited(fit.traits, option.edit)).get, 0.0
        affected = self._affected(fit, option.edit)
        for wrong in (True, False):
            group = [n for n in affected if (n in fit.errors) == wrong]
            sample = group[:: -1 - len(group) // SAMPLE]
            self._plays -= len(sample)
            for n in sample:
                error = _error(self._all[n].predict(trait).distance)
                change += (error - fit.errors.get(n, 0)) * len(group) / len(sample)
        return change + COST_WEIGHT * _price(fit, option.edit) + 0.1 * option.distance

    def _amended(self, fit: Fit, edit: Edit, bar: float) -> Fit | None:
        """Return the fit with this edit made, if its score is below the bar."""
        amended = Fit(_edited(fit.traits, edit), dict(fit.errors), list(fit.traced))
        affected = self._affected(fit, edit)
        self._replayed(amended, [n for n in affected if n in fit.errors])
        score = amended.score
        for number in reversed([n for n in affected if n not in fit.errors]):
            if score >= bar - TIE:
                break
            score += self._replayed(amended, [number]).errors.get(number, 0)
        return amended if score < bar - TIE else None

    def _affected(self, fit: Fit, edit: Edit) -> list[int]:
        looks = [(new, fit.traits.get(key)) for key, new in edit.items() if key[0] == "look"]
        keys = {*edit, *(("stands-for", tile) for pair in looks for tile in pair)}
        return [number for number, traced in enumerate(fit.traced) if traced.keys() & keys]

    def _replayed(self, fit: Fit, numbers: Iterable[int]) -> Fit:
        traits = with_derived(dict(fit.traits))
        for number in numbers:
            self._plays -= 1
            traced = fit.traced[number] = TracedTraits(traits)
            fit.errors.pop(number, None)
            if distance := self._all[number].predict(traced.__getitem__).distance:
                fit.errors[number] = _error(distance)
        return fit


def _price(fit: Fit, edit: Edit) -> float:
    """Removing a trait earns nothing here, or every edit would rather undo than add."""
    return sum(
        0.3 if new is None else cost(key, new) - 0.5 * (key in fit.traits)
        for key, new in edit.items()
    )
