"""Slots: the places in the state that an action writes, some of them named by its arguments."""

from collections.abc import Iterator
from dataclasses import dataclass

from minutebook.events.encoding import Json
from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.inducer.fields import terms
from minutebook.memory.rulebook.inducer.fields.features import Features
from minutebook.memory.rulebook.inducer.fields.runtime import UNKNOWN
from minutebook.memory.rulebook.inducer.fields.terms import ABSENT, OLD, OUTCOME, Term, at
from minutebook.memory.rulebook.leniency import Leniency, field_name, is_close

_MAX_NAMED = 24
"""An inner object in which more keys change is data, which cannot be learned key by key."""


@dataclass(frozen=True)
class Slot:
    """A place in the state, with its value before and after the action in each row."""

    place: Term
    old: list[Json]
    new: list[Json]
    path: tuple[str, ...]
    leniency: Leniency

    @property
    def tolerance(self) -> float:
        return self.leniency.tolerance(field_name(self.path))

    def fits(self, values: list[Json]) -> int:
        """The rows in which these values are right as far as they go, as a set of bits."""
        tolerance, rows = self.tolerance, 0
        for row, (value, new) in enumerate(zip(values, self.new, strict=True)):
            if isinstance(value, dict | list) and new is not ABSENT and value != new:
                excused = self.leniency.excuse(value, new, self.path)
                right = all(d.old == UNKNOWN for d in observations.differences(excused, new))
            else:
                right = same(value, new) or is_close(value, new, tolerance)
            rows |= right << row
        return rows


def same(one: Json, other: Json) -> bool:
    if one == other:
        return isinstance(one, bool) == isinstance(other, bool)
    return bool(one != one and other != other)  # Both are NaN.


def find_slots(features: Features) -> list[Slot]:
    slots = list(_within(features, OLD, (), list(range(len(features)))))
    outcomes: list[Json] = [transition.outcome for transition in features.transitions]
    if set(outcomes) != {"playing"}:
        slots.append(Slot(OUTCOME, ["playing"] * len(features), outcomes, (), Leniency()))
    return slots


def _within(
    features: Features, place: Term, path: tuple[str, ...], rows: list[int]
) -> Iterator[Slot]:
    """The slots at or below a place. In other rows than `rows`, an outer slot has the change."""
    old, new = features.values(place), features.values(terms.renewed(place))
    excuse = features.leniency.excuse
    changed = [r for r in rows if not same(excuse(old[r], new[r], path), new[r])]
    if not changed or (path and features.leniency.ignores(field_name(path))):
        return
    inner = {row: found for row in changed if (found := _changed_keys(old[row], new[row]))}
    keys = _naming_terms(features, place, inner) if inner else []
    if not keys:  # Lists are replaced whole, as is an object that is emptied.
        inner = {r: found for r, found in inner.items() if isinstance(new[r], dict) and new[r]}
    values = [features.values(key) for key in keys]
    named = sorted({k for r, found in inner.items() for k in found - {v[r] for v in values}})
    if place != OLD and (len(named) > _MAX_NAMED or (not keys and _is_swept(old, inner))):
        inner, keys, named = {}, [], []

    if whole := set(changed) - inner.keys():
        target = [new[r] if r in whole else old[r] for r in range(len(features))]
        yield Slot(place, old, target, path, features.leniency)
    for key in keys:
        step = ("*",) if isinstance(old[next(iter(inner))], dict) else ()
        yield from _within(features, ("at", place, key), (*path, *step), list(inner))
    for name in named:
        step = (name,) if isinstance(name, str) else ()
        own = [row for row in inner if all(name != v[row] for v in values)]
        yield from _within(features, at(place, name), (*path, *step), own)


def _is_swept(containers: list[Json], changes: dict[int, set[Json]]) -> bool:
    """Whether several records change at once, in a collection whose members vary."""
    held = [containers[row] for row in changes]
    shapes = {frozenset(c) if isinstance(c, dict) else len(c) for c in held}
    members = (m for c in held for m in (c.values() if isinstance(c, dict) else c))
    several = sum(len(keys) > 1 for keys in changes.values()) > len(changes) / 4
    return len(shapes) > 1 and several and all(isinstance(member, dict) for member in members)


def _changed_keys(old: Json, new: Json) -> set[Json]:
    if isinstance(old, dict) and isinstance(new, dict):
        return {k for k in {*old, *new} if not same(old.get(k, ABSENT), new.get(k, ABSENT))}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return {index for index, pair in enumerate(zip(old, new, strict=True)) if not same(*pair)}
    return set()


def _naming_terms(features: Features, place: Term, changes: dict[int, set[Json]]) -> list[Term]:
    """A few terms that between them name the keys that change, but for a fixed one or two."""
    left = {(row, key) for row, keys in changes.items() for key in keys}
    reach = {
        term: {(row, key) for row, key in left if same(values[row], key)}
        for term in features.keys_of(place)
        for values in [features.values(term)]
    }
    chosen, named = [], set()
    while left and reach:
        term = max(reach, key=lambda term: len(reach[term] & left))
        covered = reach.pop(term) & left
        if len(covered) < max(1, len(changes) / 4):
            break
        chosen.append(term)
        named |= {key for _, key in covered}
        left -= covered
    errors = sum(key in named for _, key in left)
    return chosen if errors <= len(changes) // 20 else []
