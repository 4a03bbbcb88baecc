"""The search for one action's rules: a chain of branches for each slot that it writes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.fields import conditions, terms
from minutebook.memory.rulebook.inducer.fields.branches import Branch, BranchSearch, Chain
from minutebook.memory.rulebook.inducer.fields.conditions import Conditions, Guard
from minutebook.memory.rulebook.inducer.fields.effects import Effect, EffectSearch, unexplained
from minutebook.memory.rulebook.inducer.fields.features import Features, is_number
from minutebook.memory.rulebook.inducer.fields.slots import Slot, find_slots
from minutebook.memory.rulebook.inducer.fields.terms import ABSENT, OUTCOME, UNSURE, Term

_SHARED_GUARD_BITS, _SHARED_TEST_BITS, _FAMILIAR_TEST_BITS = 1.0, 2.5, 4.0
"""For a guard of another slot; for one test of it; and for a test that another action makes."""
_NEW_VALUE_BITS = 3.5
_MAX_FORMULAS = 12
_MAX_PLAIN_EFFECTS = 6
"""A slot that needs more is taken to change by chance."""
_PLAIN_BITS = 9.0
"""Effects as short as this are not sought again among the new values of other slots."""


@dataclass
class SlotFit:
    slot: Slot
    effects: list[Effect]
    own: Conditions
    """The tests that only this slot's guards may make."""
    chain: Chain


class ActionSearch:
    def __init__(self, features: Features, words: Counter[Json], noise: Set[Term]) -> None:
        """`noise` has the places that other actions were found to change at random."""
        self._features, self._words, self._noise = features, words, noise
        slots = find_slots(features)
        for slot in slots:
            features.favour(slot.place)
        first_effects = [
            (
                slot,
                EffectSearch(features, features.cheapest(), slot, words).effects(
                    noisy=slot.place in noise
                ),
            )
            for slot in slots
        ]
        for slot, effects in first_effects:
            if (
                _unexplained(features, effects) > len(features) / 2
                or len(effects) > _MAX_PLAIN_EFFECTS
            ):
                features.penalise(slot.place)
        self._columns = features.cheapest()
        self._basic = Conditions(len(features), conditions.basic(features, self._columns))
        self._amounts = _formulas(effects for _, effects in first_effects)
        self.slot_fits: list[SlotFit] = []
        """In the order in which they apply: each may read the new values of those before."""
        for slot, effects in sorted(first_effects, key=lambda pair: self._difficulty(*pair)):
            self.slot_fits.append(self._find(slot, effects))

    def noise(self) -> list[Term]:
        """Return the places for which no rule was found."""
        return [f.slot.place for f in self.slot_fits if f.chain.branches == (Branch((), UNSURE),)]

    def tests(self) -> Iterator[Term]:
        """Yield its guards' tests, other than those that read values which it has written."""
        for guard in _guards(self.slot_fits):
            yield from (test for test in guard if terms.NEW not in terms.parts(test))

    def reconsider(self, familiar: Iterable[Term]) -> None:
        """Shorten each chain with what other slots and other actions are now known to test."""
        tests = _with_opposites(familiar)
        known = conditions.known_guards(self._features, tests, _FAMILIAR_TEST_BITS)
        for index, fit in enumerate(self.slot_fits):
            if fit.chain.branches[1:]:
                earlier, later = self.slot_fits[:index], self.slot_fits[index + 1 :]
                free = [g for g in _guards(later) if terms.NEW not in terms.within(g)]
                shared = self._shared([*_guards(earlier), *free], known)
                fit.chain = self._branch_search(fit.effects, fit.own, shared).shortest(fit.chain)

    def branches(self, fit: SlotFit) -> tuple[Branch, ...]:
        """A fit's branches, with the tests marked that may meet a null or a missing field."""

        def marked(before: Guard, test: Term) -> Term:
            reached = (
                s for s in self._features.scopes if all(terms.attempt(t, s) is True for t in before)
            )
            fails = any(terms.attempt(test, scope) is ABSENT for scope in reached)
            return ("maybe", test) if fails else test

        branches = []
        for unordered, effect in fit.chain.branches:
            guard = _sorted_guard(unordered)
            branches.append(
                Branch(tuple(marked(guard[:i], t) for i, t in enumerate(guard)), effect)
            )
        return tuple(branches)

    def _difficulty(self, slot: Slot, effects: list[Effect]) -> tuple[object, ...]:
        """Order slots so that simple numbers come first, since the others may depend on them."""
        numeric = any(is_number(value) or isinstance(value, list) for value in slot.new)
        unsure = _unexplained(self._features, effects) > len(self._features) / 20
        bits = round(sum(effect.bits for effect in effects) / _PLAIN_BITS)
        return slot.place == OUTCOME, unsure, not numeric, bits, effects[0].rows.bit_count()

    def _find(self, slot: Slot, effects: list[Effect]) -> SlotFit:
        features = self._features
        sure = [
            f.slot
            for f in self.slot_fits
            if UNSURE not in terms.within(branch.effect for branch in f.chain.branches)
        ]
        new = [features.column(terms.renewed(s.place), _NEW_VALUE_BITS) for s in sure]
        if new and (sum(e.bits for e in effects) > _PLAIN_BITS or _unexplained(features, effects)):
            columns = sorted([*self._columns, *new], key=lambda column: column.bits)
            effects = EffectSearch(features, columns, slot, self._words).effects(
                noisy=slot.place in self._noise
            )
        sizes = [features.column(("len", c.term), c.bits + 0.5) for c in new if c.holding(list)]
        amounts = list(dict.fromkeys([*_formulas([effects]), *self._amounts]))[:_MAX_FORMULAS]
        extra = [*new, *sizes, *(features.column(term, _NEW_VALUE_BITS + 1) for term in amounts)]
        changes = [(("==", terms.renewed(s.place), s.place), _NEW_VALUE_BITS + 1) for s in sure]
        blocks = [
            *conditions.derived(features, extra, self._columns),
            conditions.listed(features, changes),
        ]
        own = Conditions(len(features), blocks)
        chain = self._branch_search(effects, own, self._shared(_guards(self.slot_fits))).shortest()
        return SlotFit(slot, effects, own, chain)

    def _shared(self, guards: Sequence[Guard], *more: conditions.Block) -> Conditions:
        tests = _with_opposites(test for guard in guards for test in guard)
        blocks = (
            conditions.known_guards(self._features, guards, _SHARED_GUARD_BITS),
            conditions.known_guards(self._features, tests, _SHARED_TEST_BITS),
        )
        return Conditions(len(self._features), (*blocks, *more))

    def _branch_search(self, effects: list[Effect], *more: Conditions) -> BranchSearch:
        return BranchSearch(len(self._features), effects, (*more, self._basic))


def _sorted_guard(guard: Guard) -> Guard:
    """Memberships and equalities first: they read best so, and shield the tests after them."""
    rank = {"in": 0, "not in": 0, "==": 1, "!=": 1}
    return tuple(sorted(dict.fromkeys(guard), key=lambda test: (rank.get(test[0], 2), str(test))))


def _formulas(slots: Iterable[list[Effect]]) -> list[Term]:
    """Return the arithmetic in some effects. A guard often checks the amount to be written."""
    found = (
        part
        for effects in slots
        if len(effects) <= _MAX_PLAIN_EFFECTS
        for effect in effects[:4]
        for part in terms.parts(effect.term)
    )
    return [part for part in found if part[0] in ("+", "-", "*", "//", "places", "table")]


def _guards(slot_fits: Iterable[SlotFit]) -> list[Guard]:
    found = (branch.guard for fit in slot_fits for branch in fit.chain.branches)
    return list(dict.fromkeys(filter(None, found)))


def _with_opposites(tests: Iterable[Term]) -> list[Guard]:
    both = (t for test in tests for t in (test, (terms.OPPOSITES[test[0]], *test[1:])))
    return [(test,) for test in dict.fromkeys(both)]


def _unexplained(features: Features, effects: list[Effect]) -> int:
    return unexplained(effects, (1 << len(features)) - 1).bit_count()
