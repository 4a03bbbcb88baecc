"""Learns the rules for each thing that changes, and marks what they cannot explain as unknown."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from minutebook.daemon.plugins.grid.induction.conditions import Conditions
from minutebook.daemon.plugins.grid.induction.effects import Effects, Target
from minutebook.daemon.plugins.grid.induction.inherited import unrefuted_laws
from minutebook.daemon.plugins.grid.induction.terms import Term
from minutebook.daemon.plugins.grid.reading.examples import Reading
from minutebook.daemon.plugins.grid.rules import Law
from minutebook.daemon.plugins.grid.runtime.perception import LOOK, fingerprint
from minutebook.memory.rulebook.evidence import Transition
from minutebook.memory.rulebook.inducer.covering import (
    RULE_COST,
    Effect,
    Problem,
    Rule,
    Test,
    biased,
    cover,
)
from minutebook.memory.rulebook.inducer.row_sets import select, union

VERB = ("verb",)
MAX_VETO_COST = 4.0
MAX_EXCEPTIONS = 24
MAX_ERROR_SHARE = 0.4
"""A part that goes wrong in this share of the examples is unknown in all of them."""


@dataclass
class Dynamics:
    laws: list[Law] = field(default_factory=list)
    exceptions: list[Transition] = field(default_factory=list)
    """Steps that the old rules got right by luck. Remembering them lets better rules in."""
    broken: int = 0
    unexplained: int = 0
    cost: float = 0.0


def learn(reading: Reading) -> Dynamics:
    finder = _LawFinder(reading)
    conditions, effects = finder.conditions, Effects(reading, finder.conditions)
    if reading.examples:
        held = finder.veto(effects.vetoes(), conditions.vetoes)
        finder.explain(effects.motion(held), conditions.motion, default_subject=VERB)
        for target in effects.changes():
            if target.key[0] == "value" and target.key[1] in reading.clocks:
                # A clock ticks unless something stops it, so negations are as good as any test.
                finder.explain(target, [t._replace(vague=False) for t in conditions.changes])
            else:
                finder.explain(target, conditions.changes, default_subject=VERB)
        finder.explain(effects.outcome(), conditions.ending)
    return finder.conclude()


class _LawFinder:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self.conditions = Conditions(reading)
        self._everything = self.conditions.everything
        self._right = self.conditions.where(lambda example: example.baseline == "right")
        self._wrong = self.conditions.where(lambda example: example.baseline == "wrong")
        self._memorised = self._remembered()
        self._inherited = unrefuted_laws(reading, self.conditions)
        self._rules: list[tuple[Term, Rule]] = []
        self._errors: dict[str | None, int] = defaultdict(int)
        """The examples that the rules get wrong, by part of the observation; None: the outcome."""
        self._errors["grid"] = self.conditions.where(lambda example: example.messy)

    def veto(self, target: Target, tests: list[Test]) -> int:
        """Find rules for when a move is blocked. Return the examples that they apply to."""
        held = self._settled(target.key)
        problem = Problem(
            self._everything, target.changed & ~held, target.effects, tests, default_subject=VERB
        )
        for rule in cover(problem):
            if rule.cost <= MAX_VETO_COST:
                self._rules.append((target.key, rule))
                held |= rule.holds
        return held

    def explain(
        self, target: Target, tests: list[Test], default_subject: Term | None = None
    ) -> None:
        target = target._replace(changed=target.changed & ~self._settled(target.key))
        if not target.changed:
            return
        doubtful = self._everything & ~self._right | self._memorised
        precedents = [rule.tests for _, rule in self._rules] if default_subject else []
        rules = cover(
            Problem(
                self._everything,
                target.changed,
                target.effects,
                biased(tests, self._reading.task.member),
                optional=doubtful,
                excusable=doubtful,
                default_subject=default_subject,
                precedents=precedents,
            )
        )
        missed, errors = target.changed, 0
        for rule in rules:
            self._rules.append((target.key, rule))
            missed &= ~rule.holds
            errors |= rule.holds & ~rule.effect.fits
        self._errors[_part_of(target.key)] |= missed | errors

    def conclude(self) -> Dynamics:
        """Add rules that mark the remaining errors as unknown, and score the result."""
        unexplained = union(self._errors.values())
        wrong, unknown = self._errors.pop(None, 0), 0
        for part, errors in self._errors.items():
            for rule in self._unknown_rules(errors, unexplained):
                self._rules.append((("unknown", part), rule))
                unknown |= rule.holds
                errors &= ~rule.holds
            wrong |= errors
        broken = (wrong | unknown) & self._right | wrong & ~self._wrong
        unreadable = self._reading.unreadable
        exceptions = []
        if broken.bit_count() <= MAX_EXCEPTIONS:
            exceptions = [e.transition for e in select(self._reading.examples, broken)]
            broken = 0
        return Dynamics(
            [*self._inherited, *self._laws()],
            exceptions,
            broken.bit_count() + unreadable.count("right"),
            (unexplained | unknown).bit_count() + len(unreadable),
            sum(RULE_COST + rule.cost for _, rule in self._rules),
        )

    def _settled(self, target: Term) -> int:
        """The examples in which an inherited law says what becomes of this."""
        return union(holds for law, holds in self._inherited.items() if target in dict(law.then))

    def _unknown_rules(self, errors: int, unexplained: int) -> list[Rule]:
        """Find conditions that take in the errors, and nothing that is predicted well today."""
        is_unpredictable = errors.bit_count() > max(
            4, MAX_ERROR_SHARE * self._everything.bit_count()
        )
        if is_unpredictable and self._right.bit_count() <= MAX_EXCEPTIONS:
            return [Rule((), Effect(("const", True), self._everything), self._everything)]
        errors &= ~self._right
        if not errors:
            return []
        doubt = Effect(("const", True), unexplained & ~self._right)
        return cover(
            Problem(
                self._everything,
                errors,
                [doubt],
                self.conditions.changes,
                optional=self._wrong,
                excusable=self._everything & ~self._right,
            )
        )

    def _remembered(self) -> int:
        """The examples that are right today only because they are remembered."""
        data = [rule.data for rule in self._reading.task.rules if isinstance(rule.data, dict)]
        keys = {key for rule in data for key, *_ in rule.get("oddities", ())}
        return self.conditions.where(
            lambda e: keys and fingerprint(e.transition.before, e.transition.action) in keys
        )

    def _laws(self) -> list[Law]:
        laws: dict[Any, list[tuple[Term, Term]]] = defaultdict(list)
        for target, rule in self._rules:
            when = tuple(sorted({test.key for test in rule.tests}, key=_reading_order))
            topic = {"outcome": 1, "unknown": 2}.get(target[0], 0)
            laws[when, topic].append((target, rule.effect.key))
        return [Law(when, tuple(then)) for (when, _), then in laws.items()]


def _part_of(target: Term) -> str | None:
    if target == ("outcome",):
        return None
    return str(target[1]) if target[0] == "value" and target[1] != LOOK else "grid"


def _reading_order(test: Any) -> tuple[int, str]:
    term = test[0][1] if test[0][0] == "part" else test[0]
    order = ("verb", "action", "entered", "cell", "beside", "direction", "moves")
    return order.index(term[0]) if term[0] in order else len(order), repr((term, test))
