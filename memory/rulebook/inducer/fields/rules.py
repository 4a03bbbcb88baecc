"""Rules: an action's slots, grouped where they change under the same guards."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from minutebook.events.encoding import Json, decode, encode
from minutebook.memory.rulebook.inducer.fields import terms
from minutebook.memory.rulebook.inducer.fields.branches import Branch
from minutebook.memory.rulebook.inducer.fields.conditions import Guard
from minutebook.memory.rulebook.inducer.fields.runtime import UNKNOWN, copied
from minutebook.memory.rulebook.inducer.fields.terms import DROP, KEEP, NEW, OUTCOME, UNSURE, Term

NAME = "fields"


@dataclass
class Rule:
    action: Json
    order: int
    places: list[Term]
    branches: list[tuple[Guard, list[Term]]]
    """Each has an effect for every place. The last has an empty guard."""

    @classmethod
    def of(cls, data: Json) -> Self:
        branches = [(guard, list(effects)) for guard, effects in terms.thawed(data["branches"])]
        return cls(data["action"], data["order"], list(terms.thawed(data["places"])), branches)

    @property
    def data(self) -> Json:
        return decode(encode({"family": NAME, **vars(self)}))

    @property
    def writes(self) -> list[list[str]]:
        return [terms.fixed_path(place) for place in self.places if place != OUTCOME]

    @property
    def unsure(self) -> list[Term]:
        """The places that it leaves unknown, in whole or in part, in some branch."""
        return [
            place
            for index, place in enumerate(self.places)
            if any(UNSURE in terms.parts(effects[index]) for _, effects in self.branches)
        ]

    @property
    def wins(self) -> bool:
        won = terms.constant("won")
        return self.places == [OUTCOME] and any(effects == [won] for _, effects in self.branches)

    def apply(self, old: Json, args: Json, new: Json) -> Any:
        """Do what the rule's code does. The inducer may not run code that it writes."""
        scope = {"old": old, "args": args, "new": new}
        taken = (e for guard, e in self.branches if all(terms.evaluate(t, scope) for t in guard))
        for place, effect in zip(self.places, next(taken), strict=True):
            if effect == KEEP:
                continue
            if place == OUTCOME:
                return UNKNOWN if effect == UNSURE else terms.literal(effect)
            _, container, key = terms.renewed(place)
            if effect == DROP:
                terms.evaluate(container, scope).pop(terms.evaluate(key, scope), None)
            else:
                value = copied(terms.evaluate(effect, scope))
                terms.evaluate(container, scope)[terms.evaluate(key, scope)] = value
        return None


def grouped(action: Json, chains: Iterable[tuple[Term, tuple[Branch, ...]]]) -> list[Rule]:
    """One action's rules, in the order in which they run, from a chain for each place."""
    rules: list[Rule] = []
    for place, branches in chains:
        if place != OUTCOME and (rule := _to_join(rules, branches)):
            rule.places.append(place)
            for (_, effects), branch in zip(rule.branches, branches, strict=True):
                effects.append(branch.effect)
        else:
            rules.append(Rule(action, len(rules), [place], [(g, [e]) for g, e in branches]))
    return rules or [Rule(action, 0, [], [((), [])])]


def _to_join(rules: list[Rule], branches: tuple[Branch, ...]) -> Rule | None:
    """The first rule with the same guards that runs no sooner than those whose results it reads.

    Where there is no guard, what is unknown is kept apart from what is known.
    """
    guards = [branch.guard for branch in branches]
    read = {part for b in branches for part in terms.within((*b.guard, b.effect))}
    needed = [r.order for r in rules if NEW in read and read & set(map(terms.renewed, r.places))]
    is_unsure = any(branch.effect == UNSURE for branch in branches)
    for rule in rules[max(needed, default=0) :]:
        is_alike = len(guards) > 1 or is_unsure == bool(rule.unsure)
        if is_alike and guards == [guard for guard, _ in rule.branches]:
            return rule
    return None
