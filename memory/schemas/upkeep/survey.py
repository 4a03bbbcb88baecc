"""Which schemas each mechanism asks a model about, and on what evidence."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from minutebook.events.types.schemas import Mechanism, Outcome
from minutebook.memory.schemas.bank.schema import Schema
from minutebook.memory.schemas.episodes import Episode
from minutebook.memory.schemas.tuning import Tuning
from minutebook.memory.schemas.upkeep import gates, rules
from minutebook.memory.schemas.upkeep.proposer import Brief


@dataclass(frozen=True, slots=True)
class Survey:
    """The bank and its evidence at one episode."""

    tuning: Tuning
    number: int
    bank: Sequence[Schema]
    free: Sequence[Schema]
    """Those that learning may change."""
    past: Sequence[Episode]
    """Those that a gate could verify, oldest first."""

    def corrections(self) -> Iterator[Brief]:
        for schema in self.free:
            if rules.needs_correcting(schema.stats, self.tuning):
                yield from self._testable("correct", self._own(schema, "wrong"), [schema])

    def reinforcements(self, after: int) -> Iterator[Brief]:
        strong = [schema for schema in self.free if schema.stats.health(self.tuning) == "strong"]
        return self._advice("reinforce", strong, after)

    def antipatterns(self, after: int) -> Iterator[Brief]:
        return self._advice("antipattern", self.free, after)

    def merges(self, cosines: Mapping[tuple[int, int], float]) -> Iterator[Brief]:
        for pair in rules.duplicates(self.free, cosines, self.tuning):
            solved = [self._own(schema, "right") for schema in pair]
            # The newer half of each one's successes is kept from the proposer, for the gate.
            shown = [episode for own in solved for episode in own[: (len(own) + 1) // 2]]
            if not gates.held_out(self.past, shown, pair, 1):
                shown = shown[:-1]
            yield from self._testable("merge", shown, pair)

    def evolutions(self, answered: Collection[int]) -> Iterator[Brief]:
        """`answered` are the failures that have already called for a schema."""
        first = self.number - self.tuning.evolve_window
        window = [e for e in self.past if e.number > first and e.position not in answered]
        failures = rules.recurring_failures(window, self.tuning)
        if failures and self.evicted() is not None:
            shown = failures[-max(self.tuning.most_shown, self.tuning.evolve_failures) :]
            given = {episode.used for episode in shown}
            yield Brief("evolve", shown, [schema for schema in self.bank if schema.key in given])

    def evicted(self) -> list[Schema] | None:
        """What must go for a new schema to fit. None if no room can be made."""
        excess = max(0, len(self.bank) + 1 - self.tuning.most_schemas)
        weakest = rules.dispensable(self.bank, self.free)[:excess]
        return weakest if len(weakest) == excess else None

    def prunings(self) -> list[tuple[Schema, str]]:
        """Schemas to drop, each with the reason."""
        grounds = {
            schema.key: ground
            for schema in self.free
            if (ground := rules.ground_for_pruning(schema.stats, self.number, self.tuning))
        }
        doomed = rules.dispensable(self.bank, [s for s in self.free if s.key in grounds])
        left = [schema for schema in self.bank if schema not in doomed]
        spare = rules.dispensable(left, [s for s in self.free if s not in doomed])
        bound = self.tuning.most_schemas
        excess = spare[: max(0, len(left) - bound)]
        grounds |= {schema.key: f"The bank holds over {bound} schemas." for schema in excess}
        return [(schema, grounds[schema.key]) for schema in (*doomed, *excess)]

    def _advice(self, mechanism: Mechanism, of: Sequence[Schema], after: int) -> Iterator[Brief]:
        """One brief for each schema that has fitting episodes numbered above `after`."""
        for schema in of:
            own = self._own(schema, gates.RESTS_ON[mechanism])
            if fresh := [episode for episode in own if episode.number > after]:
                yield Brief(mechanism, fresh, [schema])

    def _testable(
        self, mechanism: Mechanism, shown: Sequence[Episode], schemas: Sequence[Schema]
    ) -> Iterator[Brief]:
        """No model is paid for a rewrite that the gate would have nothing to try on."""
        if shown and gates.held_out(self.past, shown, schemas, 1):
            yield Brief(mechanism, shown, schemas)

    def _own(self, schema: Schema, outcome: Outcome) -> list[Episode]:
        own = [e for e in self.past if e.used == schema.key and e.outcome == outcome]
        return own[-self.tuning.most_shown :]
