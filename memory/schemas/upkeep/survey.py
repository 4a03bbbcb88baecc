"""Chooses what each mechanism works on: which schemas, and with which episodes as evidence."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from minutebook.events.types.schemas import Outcome
from minutebook.memory.schemas.bank.schema import Schema, Stats
from minutebook.memory.schemas.episodes import Episode
from minutebook.memory.schemas.features import Domain
from minutebook.memory.schemas.tuning import Tuning


@dataclass(frozen=True, slots=True)
class Brief:
    """What one update's proposer is shown."""

    shown: Sequence[Episode]
    schemas: Sequence[Schema] = ()
    """The one to rewrite and any that it absorbs; or for a new schema, those that have failed."""


@dataclass(frozen=True, slots=True)
class Survey:
    """The bank and its evidence after the episode with this `number`."""

    domain: Domain
    tuning: Tuning
    number: int
    bank: Sequence[Schema]
    free: Sequence[Schema]
    """The schemas that learning may change."""
    past: Sequence[Episode]
    """The episodes that a gate could verify, oldest first."""

    def corrections(self) -> Iterator[Brief]:
        for schema in self.free:
            weak = schema.stats.health(self.tuning) == "weak"
            if weak and schema.stats.uses >= self.tuning.least_uses:
                yield from self._testable(Brief(self._own(schema, "wrong"), [schema]))

    def advice(self, outcome: Outcome, after: int) -> Iterator[Brief]:
        """Yield each schema's failures since an episode, or each strong schema's successes."""
        for schema in self.free:
            fresh = [episode for episode in self._own(schema, outcome) if episode.number > after]
            if fresh and (outcome == "wrong" or schema.stats.health(self.tuning) == "strong"):
                yield Brief(fresh, [schema])

    def merges(self, cosines: Mapping[tuple[int, int], float]) -> Iterator[Brief]:
        """Yield disjoint pairs of one operator, the closest first. The more used schema leads."""
        left = {schema.revision.position: schema for schema in self.free}
        for (one, other), cosine in sorted(cosines.items(), key=lambda pair: (-pair[1], pair[0])):
            close = cosine >= self.tuning.merge_cosine and left.keys() >= {one, other}
            if close and left[one].content.operator == left[other].content.operator:
                pair = sorted((left.pop(one), left.pop(other)), key=lambda s: -s.stats.uses)
                solved = [self._own(schema, "right") for schema in pair]
                # The newer half of each one's successes is kept from the proposer, for the gate.
                shown = [episode for own in solved for episode in own[: (len(own) + 1) // 2]]
                if not self.held_out(shown, pair):
                    shown = shown[:-1]
                yield from self._testable(Brief(shown, pair))

    def evolutions(self, answered: Collection[int]) -> Iterator[Brief]:
        """Yield the recent failures of the operator that fails most, if they call for a schema.

        `answered` are the failures that have already called for one.
        """
        first, failures = self.number - self.tuning.evolve_window, defaultdict(list)
        for episode in self.past:
            fresh = episode.number > first and episode.position not in answered
            if fresh and episode.outcome == "wrong":
                failures[episode.features.operator].append(episode)
        worst: list[Episode] = max(failures.values(), key=len, default=[])
        if len(worst) >= self.tuning.evolve_failures and self.evicted() is not None:
            shown = worst[-max(self.tuning.most_shown, self.tuning.evolve_failures) :]
            given = {episode.used for episode in shown}
            yield Brief(shown, [schema for schema in self.bank if schema.key in given])

    def evicted(self) -> list[Schema] | None:
        """Return what must go for a new schema to fit, or None if no room can be made."""
        excess = max(0, len(self.bank) + 1 - self.tuning.most_schemas)
        weakest = _removable(self.bank, self.free)[:excess]
        return weakest if len(weakest) == excess else None

    def prunings(self) -> list[tuple[Schema, str]]:
        """Return the schemas to drop, each with the reason."""
        dropped = _removable(self.bank, [s for s in self.free if self._reason_to_prune(s.stats)])
        left, bound = [s for s in self.bank if s not in dropped], self.tuning.most_schemas
        spare = _removable(left, [s for s in self.free if s not in dropped])
        return [
            (schema, self._reason_to_prune(schema.stats) or f"The bank holds over {bound} schemas.")
            for schema in (*dropped, *spare[: max(0, len(left) - bound)])
        ]

    def held_out(self, shown: Collection[Episode], schemas: Sequence[Schema]) -> list[Episode]:
        """Choose recent solved problems that were not shown, the schemas' own first and in turn."""
        seen = {episode.problem for episode in shown}
        unseen = {e.problem: e for e in self.past if e.outcome == "right" and e.problem not in seen}
        latest = sorted(unseen.values(), key=lambda episode: -episode.position)
        turns = {
            episode.position: turn
            for schema in schemas
            for turn, episode in enumerate(e for e in latest if e.used == schema.key)
        }
        own, last = {schema.content.operator for schema in schemas}, len(latest)
        latest.sort(key=lambda e: (turns.get(e.position, last), e.features.operator not in own))
        return latest[: self.tuning.held_out]

    def _reason_to_prune(self, stats: Stats) -> str | None:
        """Return why to prune a schema, if at all. An unused one gets one pruning period."""
        tuning, age = self.tuning, self.number - stats.born
        if not (stats.uses or stats.corrections) and age >= tuning.prune_every:
            return f"No problem has used it in {age} episodes."
        if stats.corrections and stats.uses >= tuning.least_uses and stats.rate < tuning.prune_rate:
            return f"Its success rate is {stats.rate:.2f} after a correction and {stats.uses} uses."
        return None

    def _testable(self, brief: Brief) -> Iterator[Brief]:
        """Yield a brief unless the gate would have nothing to try its rewrite on."""
        if brief.shown and self.held_out(brief.shown, brief.schemas):
            yield brief

    def _own(self, schema: Schema, outcome: Outcome) -> list[Episode]:
        own = [e for e in self.past if e.used == schema.key and e.outcome == outcome]
        return own[-self.tuning.most_shown :]


def _removable(bank: Sequence[Schema], dropped: Collection[Schema]) -> list[Schema]:
    """Choose which of `dropped` may go, weakest first, so that each operator keeps one schema."""
    left = Counter(schema.content.operator for schema in bank)
    chosen = []
    for schema in sorted(dropped, key=lambda s: (s.stats.rate, s.stats.uses, s.name)):
        if left[schema.content.operator] > 1:
            left[schema.content.operator] -= 1
            chosen.append(schema)
    return chosen
