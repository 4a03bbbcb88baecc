"""Finds short rules that account for every change to one thing.

A set of examples is an integer, with one bit for each. A rule is a conjunction of tests and an
effect. It is sound if its effect is what happened in every example that passes its tests, so
sound rules need no order. Where no rule applies, nothing changes.

Rules are grown one at a time around an example that is not yet covered. Then two rules are
replaced by one wherever that is shorter, which is how they generalise.
"""

import itertools
import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import Any, NamedTuple

from minutebook.memory.rulebook.inducer.row_sets import union
from minutebook.memory.rulebook.population import bias

RULE_COST = 1.0
COVERAGE_WEIGHT = 0.35
"""How much cost is forgiven for each e-fold more examples that a rule covers."""
MERGE_ALLOWANCE = 1.25
"""How much more than the costlier of two rules the one that replaces them may cost."""
MAX_COST = 8.0
MAX_DOUBTFUL_COST = 2.6
"""For a rule that rests on one or two examples, in evidence that is not all explicable."""
MAX_RULES = 60
MAX_FAILURES = 6
BEAM = 8


class Test(NamedTuple):
    """A condition that a rule may have."""

    key: Any
    holds: int
    """The examples that pass it."""
    cost: float
    subject: Hashable
    pins: bool = False
    """Whether it fixes its subject's value, as `x == 3` does."""
    vague: bool = False
    """Whether it is a negation, as `x != 3` is. Merging rules never introduces one."""
    firm: bool = False
    """Whether a rule with this test may be merged only with another that has it."""


class Effect(NamedTuple):
    key: Any
    fits: int
    """The examples in which this is what happened, or in which it does not matter."""
    cost: float = 0.0
    subjects: tuple[Hashable, ...] = ()
    """A rule with this effect must say what each of these is, even if no example calls for one."""


@dataclass(frozen=True)
class Rule:
    tests: tuple[Test, ...]
    effect: Effect
    holds: int

    @property
    def cost(self) -> float:
        return self.effect.cost + sum(test.cost for test in self.tests)


@dataclass(frozen=True)
class Problem:
    everything: int
    changed: int
    """The examples to cover."""
    effects: Sequence[Effect]
    tests: Sequence[Test]
    optional: int = 0
    """Changed examples that may be left uncovered."""
    excusable: int = 0
    """Examples that a rule may get wrong, if there is no good way to get them right."""
    default_subject: Hashable = None
    """A subject that every new rule tests, until generalising shows that it need not."""
    precedents: Sequence[tuple[Test, ...]] = ()
    """Other rules' conditions. Reusing one lets effects that happen together share a law."""


def biased(tests: list[Test], member: int) -> list[Test]:
    """Scale each test's cost by a member's bias, so that members choose different rules."""
    return [test._replace(cost=test.cost * bias(member, test.key[0])) for test in tests]


def cover(problem: Problem) -> list[Rule]:
    """Find a few short rules that together cover the changed examples."""
    rules: list[Rule] = []
    uncovered, failures = problem.changed, 0
    noisy = (problem.changed & problem.optional).bit_count() > 12
    while uncovered and failures < MAX_FAILURES and len(rules) < MAX_RULES:
        required = uncovered & ~problem.optional
        seed = required & -required if required else 1 << uncovered.bit_length() - 1
        rule = _grow(problem, seed, uncovered)
        if rule and noisy and not required and _is_doubtful(rule, uncovered):
            rule = None
        if rule is None:
            uncovered ^= seed
            failures += 1
            continue
        noisy |= bool(rule.holds & ~rule.effect.fits)
        rules.append(rule)
        uncovered &= ~rule.holds
    return _generalise(problem, _prune(rules, problem.changed))


def _is_doubtful(rule: Rule, wanted: int) -> bool:
    return rule.cost > MAX_DOUBTFUL_COST and (rule.holds & wanted).bit_count() < 3


def _grow(problem: Problem, seed: int, wanted: int) -> Rule | None:
    """Find the best rule that covers the seed."""
    tests = [test for test in problem.tests if test.holds & seed]
    effects = [effect for effect in problem.effects if effect.fits & seed]
    rule = _search(problem, tests, effects, wanted, default_subject=problem.default_subject)
    excusable = problem.excusable & ~seed
    if excusable.bit_count() >= (3 if rule else 1):
        lenient = _search(
            problem,
            tests,
            effects,
            wanted,
            default_subject=problem.default_subject,
            excused=excusable,
        )
        if lenient and _is_worth_its_errors(lenient, rule, wanted, seed & ~problem.optional):
            return lenient
    if rule is None:
        return None
    for precedent in problem.precedents:
        holds = _holds(problem, precedent)
        pinned = set(rule.effect.subjects) <= {test.subject for test in precedent if test.pins}
        if pinned and not rule.holds & wanted & ~holds and not holds & ~rule.effect.fits:
            return Rule(precedent, rule.effect, holds)
    return rule


def _is_worth_its_errors(lenient: Rule, sound: Rule | None, wanted: int, required: int) -> bool:
    right = (lenient.holds & wanted).bit_count()
    errors = (lenient.holds & ~lenient.effect.fits).bit_count()
    if sound is None:
        return bool(required) or right > errors
    return right > errors >= 3 and right > 3 * (sound.holds & wanted).bit_count()


def _search(
    problem: Problem,
    tests: list[Test],
    effects: list[Effect],
    wanted: int,
    *,
    default_subject: Hashable = None,
    excused: int = 0,
    ceiling: float = MAX_COST,
) -> Rule | None:
    """Beam search over conjunctions of `tests`, for the sound rule with the lowest score."""
    best, lowest = None, math.inf
    narrowest = _holds(problem, tests)
    for effect in effects:
        against = problem.everything & ~effect.fits & ~excused
        if narrowest & against:
            continue
        good = wanted & effect.fits
        frontier = [
            (effect.cost + sum(test.cost for test in start), start, _holds(problem, start))
            for start in _starts(tests, (*effect.subjects, default_subject))
        ]
        while frontier:
            unsound: dict[int, tuple[float, float, tuple[Test, ...], int]] = {}
            for cost, chosen, holds in frontier:
                score = cost - COVERAGE_WEIGHT * math.log((holds & good).bit_count())
                if cost > ceiling or score >= lowest - 1e-9:
                    continue
                if wrong := (holds & against).bit_count():
                    estimate = score + 0.4 * math.log(wrong)
                    if holds not in unsound or estimate < unsound[holds][0]:
                        unsound[holds] = estimate, cost, chosen, holds
                else:
                    best, lowest = Rule(chosen, effect, holds), score
            frontier = [
                (cost + test.cost, (*chosen, test), holds & test.holds)
                for _, cost, chosen, holds in sorted(unsound.values(), key=lambda u: u[0])[:BEAM]
                for test in tests
                if holds & against & ~test.holds
            ]
    return best


def _holds(problem: Problem, tests: Sequence[Test]) -> int:
    return reduce(and_, (test.holds for test in tests), problem.everything)


def _starts(tests: list[Test], subjects: tuple[Hashable, ...]) -> Iterator[tuple[Test, ...]]:
    choices = [[t for t in tests if t.subject == s and t.pins] for s in subjects if s]
    return itertools.product(*choices)


def _prune(rules: list[Rule], changed: int) -> list[Rule]:
    """Drop the rules that others have made needless, costliest first."""
    for rule in sorted(rules, key=lambda rule: -rule.cost):
        others = [other for other in rules if other is not rule]
        if not rule.holds & changed & ~union(other.holds for other in others):
            rules = others
    return rules


def _generalise(problem: Problem, rules: list[Rule]) -> list[Rule]:
    failed: set[tuple[int, int]] = set()
    while True:
        for one, other in itertools.combinations(rules, 2):
            if (one.holds, other.holds) in failed:
                continue
            if merged := _merge(problem, one, other):
                kept = [rule for rule in rules if rule is not one and rule is not other]
                rules = _prune([merged, *kept], problem.changed)
                break
            failed.add((one.holds, other.holds))
        else:
            return rules


def _merge(problem: Problem, one: Rule, other: Rule) -> Rule | None:
    wanted = problem.changed & (one.holds & one.effect.fits | other.holds & other.effect.fits)
    effects = [effect for effect in problem.effects if not wanted & ~effect.fits]
    if not effects or any(test.firm for test in {*one.tests} ^ {*other.tests}):
        return None
    used = {test.key for test in (*one.tests, *other.tests)}
    subjects = {test.subject for test in one.tests}
    # Rules that ask about the same things may not be joined by a coincidence about another.
    anything = subjects != {test.subject for test in other.tests}
    tests = [
        test
        for test in problem.tests
        if not wanted & ~test.holds
        and (test.key in used or (not test.vague and (anything or test.subject in subjects)))
    ]
    ceiling = min(max(one.cost, other.cost) + MERGE_ALLOWANCE, MAX_COST)
    return _search(problem, tests, effects, wanted, ceiling=ceiling)
