"""What an agent's log says, in the terms of the journal."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from minutebook.events.encoding import encode
from minutebook.events.types import Event, acting, control, handling, learning
from minutebook.projections.decisions import decision_id

ORDERS = (
    control.RollbackMade,
    control.LearningResumed,
    control.EpochOpened,
    learning.AdoptionMade,
)


@dataclass(frozen=True)
class Loss:
    """What one failover took from one agent."""

    point: int
    """The size of the log on the promoted replica."""
    records: dict
    leaves: dict
    """By position, the events after that point on the old primary, and their hashes."""


def read(log, after=0):
    """The records and the leaf hashes, each by position."""
    records = {record.position: record for record in log.scan(Event, first=after + 1)}
    stored = log.stored(first=after + 1)
    return records, {one.envelope.position: one.leaf_hash.hex() for one in stored}


class Timeline:
    def __init__(self, records, leaves):
        self.at, self._leaves = records, leaves
        self._effects = defaultdict(list)
        for record in records.values():
            self._effects[record.cause].append(record)

    def of(self, *types):
        return [record for record in self.at.values() if isinstance(record.event, types)]

    def effects(self, record, *types):
        return [r for r in self._effects[record.position] if isinstance(r.event, types)]

    def facts(self, after=0):
        """What the events after a position bear witness to, and how often."""
        return Counter(fact for position, fact in self._facts() if position > after)

    def facts_lost_in(self, loss):
        shared = {position: r for position, r in self.at.items() if position <= loss.point}
        return Timeline(shared | loss.records, loss.leaves).facts(after=loss.point)

    def _facts(self):
        for position, leaf in self._leaves.items():
            yield position, ("read", position, leaf)
        for order in self.of(*ORDERS):
            yield order.position, ("ordered", order.event.reason)
        yield from self._actions()
        for opened in self.of(handling.DecisionOpened):
            yield from self._handling(opened)

    def _actions(self):
        for seen in self.of(acting.EpisodeStarted):
            seed, step = seen.event.seed, 0
            while seen and (made := self.effects(seen, acting.DecisionMade)):
                yield made[0].position, ("acted", seed, step, made[0].event.action)
                seen = next(iter(self.effects(made[0], acting.ObservationMade)), None)
                step += 1

    def _handling(self, opened):
        identifier, key = decision_id(opened.position), opened.event.key
        yield opened.position, ("opened", identifier)
        for closed in self.effects(opened, handling.DecisionClosed)[-1:]:
            yield closed.position, ("decided", identifier, key, encode(closed.event.result))
        for given in self.effects(opened, handling.FeedbackGiven):
            yield given.position, ("scored", identifier, given.event.score)
        for record in self.effects(opened, handling.CallMade):
            call = record.event
            if call.sort == "effect" and call.status == "intended":
                yield record.position, ("intended", key)
            elif call.sort == "effect" and call.attempt:  # A settlement has none.
                yield record.position, ("paid", key, encode(call.reply))
