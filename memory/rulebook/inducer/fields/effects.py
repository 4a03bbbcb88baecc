"""Effects: a few terms that between them give every value that an action writes to a slot."""

import itertools
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from minutebook.events.encoding import Json
from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.inducer.fields.arithmetic import MAX_OPERANDS, FormulaSearch
from minutebook.memory.rulebook.inducer.fields.features import (
    Column,
    Features,
    is_date,
    is_label,
    is_number,
)
from minutebook.memory.rulebook.inducer.fields.runtime import days_between
from minutebook.memory.rulebook.inducer.fields.slots import Slot
from minutebook.memory.rulebook.inducer.fields.terms import (
    ABSENT,
    DROP,
    KEEP,
    OUTCOME,
    UNSURE,
    Term,
    constant,
    literal,
)
from minutebook.memory.rulebook.inducer.row_sets import indices, union

_MAX_EFFECTS = 8
_MAX_KEYS = 6
_LABEL_BITS, _COMPOSITE_BITS = 10.0, 30.0
"""What an unexplained word costs, and an unexplained list or object."""
_MAX_PLACES = 9
_LONG_BITS = 20.0
"""A term longer than this may be several short ones in disguise."""
_NOISE = 0.75
"""If more than this share of a slot's changes is unexplained, all of them are."""


class Effect(NamedTuple):
    term: Term
    rows: int
    """Those in which it gives the right value, as a set of bits."""
    bits: float


def unexplained(effects: Iterable[Effect], rows: int) -> int:
    """Those of the rows in which none of the effects is right."""
    return rows & ~union(effect.rows for effect in effects)


@dataclass(frozen=True)
class EffectSearch:
    """Proposes terms for one slot, and keeps those that explain more than they cost."""

    features: Features
    columns: Sequence[Column]
    slot: Slot
    words: Counter[Json]
    """How often each string occurs in the evidence. One that hardly does is no constant."""

    def effects(self, *, noisy: bool = False) -> list[Effect]:
        """Keeping the old value comes first. Rows that no term explains are in no effect.

        For a slot that is known to be `noisy`, only one short term for all rows is sought.
        """
        keep = Effect(KEEP, self.slot.fits(self.slot.old), 0.0)
        changed = (1 << len(self.features)) - 1 & ~keep.rows
        if noisy and not keep.rows:
            best = self._best(changed, deep=False)
            return [keep, best] if best and best.rows == changed else [keep]
        found = self._cover(changed)
        if unexplained(found, changed).bit_count() > _NOISE * changed.bit_count():
            return [keep]  # What explains a few values of an id does so by chance.
        if any(effect.bits > _LONG_BITS for effect in found) and found[1:]:
            # One long term may have taken rows from several short ones.
            plain = self._cover(changed, deep=False)
            found += [] if unexplained(plain, changed) else plain
        for _ in range(2):
            found += self._clamps(found, changed)
        # A shorter term may fit the changes, where constants fit the rows that stay the same too.
        values = Counter(constant(v) for v in self._written(indices(changed)) if self._is_word(v))
        if len(values) <= _MAX_EFFECTS:
            found += map(self._effect, values)
        return list({effect.term: effect for effect in [keep, *found]}.values())

    def _cover(self, left: int, *, deep: bool = True) -> list[Effect]:
        found: list[Effect] = []
        while left and len(found) < _MAX_EFFECTS and (best := self._best(left, deep=deep)):
            found.append(best)
            left &= ~best.rows
        return found

    def _best(self, left: int, *, deep: bool = True) -> Effect | None:
        def gain(effect: Effect) -> tuple[float, int]:
            explained = (effect.rows & left).bit_count()
            return round(explained * self._value_bits - effect.bits, 6), effect.rows.bit_count()

        rows = indices(left)
        tried = self._tried([*self._simple(rows), *self._numeric(rows, deep=False)])
        if deep and not any(effect.rows & left == left for effect in tried):
            tried += self._tried([*self._composite(rows), *self._numeric(rows, deep=True)])
        best = max(tried, key=gain, default=None)
        return best if best and gain(best)[0] > 0 else None

    def _tried(self, guesses: Iterable[Term]) -> list[Effect]:
        return [self._effect(term) for term in dict.fromkeys(guesses)]

    def _effect(self, term: Term) -> Effect:
        if term == DROP:
            return Effect(DROP, self.slot.fits([ABSENT] * len(self.features)), 1.0)
        # A term that fails is wrong, even where the field ends up absent.
        values = [object() if value is ABSENT else value for value in self.features.values(term)]
        return Effect(term, self.slot.fits(values), self.features.bits(term))

    @cached_property
    def _value_bits(self) -> float:
        """About how surprising one value is, if nothing explains it."""
        numbers = [value for value in self.slot.new if is_number(value)]
        if not numbers:
            is_composite = any(isinstance(value, list | dict) for value in self.slot.new)
            return _COMPOSITE_BITS if is_composite else _LABEL_BITS
        spread = (max(numbers) - min(numbers)) * 10 ** min(_decimal_places(numbers), 2)
        return min(16.0, max(7.5, math.log2(1 + spread)))

    def _written(self, rows: list[int]) -> list[Json]:
        return [self.slot.new[row] for row in rows if self.slot.new[row] is not ABSENT]

    def _is_word(self, value: Json) -> bool:
        if isinstance(value, str):
            return (self.words[value] > 2 and not is_date(value)) or self.slot.place == OUTCOME
        return value is None or isinstance(value, bool) or value in ([], {})

    def _simple(self, rows: list[int]) -> Iterator[Term]:
        new, place = self.slot.new, self.slot.place
        if any(new[row] is ABSENT for row in rows):
            yield DROP
        written = self._written(rows)
        counts = Counter(map(constant, written))
        for term, value in list({constant(value): value for value in written}.items())[:40]:
            if counts[term] > 1 or self._is_word(value) or value in (0, 1):
                yield term
        if place == OUTCOME:
            return
        for column in self.columns:
            if any(column.values[row] == new[row] for row in rows):
                yield column.term
            if column.holding(bool) and isinstance(new[rows[0]], bool):
                yield "not", column.term

    def _numeric(self, rows: list[int], *, deep: bool) -> Iterator[Term]:
        rows = [row for row in rows if is_number(self.slot.new[row])]
        if not rows:
            return
        place = self.slot.place
        own = [place, ("count", *place[1:])]
        numeric = sorted((c for c in self.columns if c.is_numeric), key=lambda c: c.term not in own)
        target = Column(place, self.slot.new, 0.0).numbers
        places = _decimal_places([self.slot.new[row] for row in rows])
        search = FormulaSearch(
            operands=numeric[:MAX_OPERANDS],
            own=own,
            keys=self._keys,
            target=target,
            places=places,
            tolerance=self.slot.tolerance,
            value_bits=self._value_bits,
        )
        yield from search.guesses(rows, deep=deep)

    @cached_property
    def _keys(self) -> list[Column]:
        found = [column for column in self.columns if column.is_categorical]
        small = [c for c in found if not c.is_numeric or len(c.labels) <= 6]
        return sorted(small, key=lambda column: column.is_numeric)[:_MAX_KEYS]

    def _composite(self, rows: list[int]) -> Iterator[Term]:
        old, new = self.slot.old, self.slot.new
        if dates := [row for row in rows if is_date(new[row])]:
            yield from self._dates(dates[len(dates) // 2])
        if words := [row for row in rows if isinstance(new[row], str)]:
            yield from self._texts(words)
            yield from self._tables(words)
        if objects := [row for row in rows if isinstance(new[row], dict) and new[row]]:
            yield from self._records(objects)
        if lists := [row for row in rows if isinstance(new[row], list)]:
            yield from self._lists(lists)
        if held := [row for row in (*objects, *lists) if type(new[row]) is type(old[row])]:
            yield from self._sweeps(held[len(held) // 2])

    def _dates(self, row: int) -> Iterator[Term]:
        """So many days after another date, as suggested by one row."""
        for start in (column for column in self.columns if is_date(column.values[row])):
            days = days_between(start.values[row], self.slot.new[row])
            yield "later", start.term, constant(days)
            for column in self.columns:
                if column.values[row] == days:
                    yield "later", start.term, column.term

    def _sweeps(self, row: int) -> Iterator[Term]:
        """One change to a field of every record in a collection, as suggested by one row."""
        found = observations.differences(self.slot.old[row], self.slot.new[row])
        changes = {d.path[1]: d for d in found if len(d.path) == 2 and isinstance(d.path[1], str)}
        term = self.slot.place
        for key, (_, old, new) in changes.items():
            wanted = [("fill", new)]
            if is_number(old) and is_number(new):
                wanted += [("raise", round(new - old, 9)), ("lower", round(old - new, 9))]
            options = [
                (name, term, constant(key), source)
                for name, value in wanted
                for source in (
                    *(column.term for column in self.columns if column.values[row] == value),
                    constant(value),
                )
            ]
            term = max(options, key=self._agreement)
        if changes:
            yield term

    def _agreement(self, term: Term) -> int:
        """In how many rows a sweep gets its own field of every record right."""
        key = literal(term[2])
        return sum(
            all(d.path[1:2] not in ((), (key,)) for d in observations.differences(value, new))
            for value, new in zip(self.features.values(term), self.slot.new, strict=True)
            if value is not ABSENT and new is not ABSENT
        )

    def _texts(self, rows: list[int]) -> Iterator[Term]:
        """A fixed text around a field, or around a counter's next value."""
        texts = [self.slot.new[row] for row in rows]
        start = os.path.commonprefix(texts).rstrip("0123456789")  # noqa: RUF071 - these are not paths.
        for column in self.columns if len(rows) > 1 else ():
            value = column.values[rows[0]]
            inner = {column.term: value}
            if type(value) is int:
                inner["+", column.term, constant(1)] = value + 1
            for term, shown in inner.items():
                index = texts[0].find(str(shown), len(start) if type(value) is int else 0)
                if is_label(value) and index >= 0:
                    end = texts[0][index + len(str(shown)) :]
                    yield "text", constant(texts[0][:index]), term, constant(end)

    def _tables(self, rows: list[int]) -> Iterator[Term]:
        for key in self._keys:
            seen: defaultdict[Json, Counter[str]] = defaultdict(Counter)
            for row in rows:
                if is_label(key.values[row]) and self._is_word(self.slot.new[row]):
                    seen[key.values[row]][self.slot.new[row]] += 1
            if len(seen) > 1:
                entries = [[label, counts.most_common(1)[0][0]] for label, counts in seen.items()]
                yield "table", key.term, constant(entries)

    def _records(self, rows: list[int]) -> Iterator[Term]:
        """An object, each of whose fields has one term or is unknown."""
        fields = []
        for key in self.slot.new[rows[0]]:
            values = {row: self.slot.new[row].get(key, ABSENT) for row in rows}
            search, wanted = self._part(values, (*self.slot.path, key))
            best = search._best(wanted) or Effect(UNSURE, wanted, 0.0)
            is_sure = best.term != DROP and (wanted & ~best.rows).bit_count() <= len(rows) // 20
            fields.append(("field", constant(key), best.term if is_sure else UNSURE))
        yield "record", *fields

    def _lists(self, rows: list[int]) -> Iterator[Term]:
        place, old, new = self.slot.place, self.slot.old, self.slot.new
        rows = [row for row in rows if isinstance(old[row], list)]
        yield from (("rest", place), ("most", place))
        for column in self.columns:
            if column.holding(list):
                yield "join", place, column.term
        gone = {r: [x for x in old[r] if x not in new[r]] or old[r] for r in rows}
        shrunk = [r for r in rows if len(new[r]) < len(old[r])]
        for column in self.columns:
            if any(column.values[row] in gone[row] for row in shrunk):
                yield from (("without", place, column.term), ("purged", place, column.term))
        for item in self._items({row: gone[row][0] for row in shrunk}):
            yield "without", place, item

        grown = [row for row in rows if new[row] and len(new[row]) >= len(old[row])]
        longest = constant(max((len(new[row]) for row in grown), default=0))
        for item in self._items({r: new[r][-1] for r in grown if _follows(old[r], new[r])}):
            yield from (("append", place, item), ("last", ("append", place, item), longest))
        for item in self._items({r: new[r][0] for r in grown if new[r][1:] == old[r]}):
            yield "prepend", place, item
        for column in self.columns:
            if any(column.values[row] in new[row] for row in grown):
                yield "sorted", ("append", place, column.term)

    def _items(self, values: dict[int, Json]) -> list[Term]:
        if not values:
            return []
        search, wanted = self._part(values, self.slot.path)
        return [effect.term for effect in search._cover(wanted)] or [UNSURE]

    def _part(self, values: dict[int, Json], path: tuple[str, ...]) -> tuple["EffectSearch", int]:
        """A finder for part of the slot's new value, and the rows that have that part."""
        new = [values.get(row, ABSENT) for row in range(len(self.features))]
        slot = replace(self.slot, old=[ABSENT] * len(new), new=new, path=path)
        return replace(self, slot=slot), sum(1 << row for row in values)

    def _clamps(self, found: list[Effect], changed: int) -> list[Effect]:
        """Try replacing two effects by their `min` or `max`, as for a formula with a bound."""
        clamps = []
        numeric = found if any(map(is_number, self.slot.new)) else []
        for one, other in itertools.combinations([e for e in numeric if e.term != DROP], 2):
            both = (one.rows | other.rows) & changed
            if both not in (one.rows & changed, other.rows & changed):
                tried = self._tried((name, one.term, other.term) for name in ("min", "max"))
                clamps += [effect for effect in tried if effect.rows & both == both]
        return [clamp for clamp in clamps if clamp not in found][:3]


def _follows(old: list[Json], new: list[Json]) -> bool:
    """Whether `new` is `old` with one more item, and perhaps without its oldest."""
    return new[:-1] == old[len(old) - len(new) + 1 :]


def _decimal_places(numbers: list[float]) -> int:
    """How many decimals the numbers have, float error aside."""
    fits = (p for p in range(_MAX_PLACES) if all(abs(round(n, p) - n) < 1e-9 for n in numbers))
    return next(fits, _MAX_PLACES)
