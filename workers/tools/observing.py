"""Turns the tool calls of ended decisions into evidence, each with what the rulebook predicted.

It runs after the fact, so recording never waits for it. A prediction is made by the decision's own
version, from the calls before it, so it is the one that would have been made at the time.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

from minutebook.events.agents import Agent
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types.handling import DecisionClosed, DecisionOpened
from minutebook.events.types.tools import ToolCallsRead, ToolObserved
from minutebook.memory.conversations import history
from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.tools import calls
from minutebook.memory.rulebook.tools.calls import ToolCall
from minutebook.memory.rulebook.tools.predicting import Predictor
from minutebook.projections import conversations, counterexamples
from minutebook.projections.folding.fold import WHOLE
from minutebook.projections.memory import Memory
from minutebook.projections.rulebook import declarations, rulebooks, tools
from minutebook.projections.store import Store, Transaction
from minutebook.workers.learning import registry
from minutebook.workers.tools import changes
from minutebook.workers.work import ACTOR

_BATCH = 20
"""How many decisions' calls one transaction records, while the agent's own writes wait."""
_MAX_RETRIES = 20


@dataclass(frozen=True)
class Unread:
    """The calls of some decisions that are not yet evidence."""

    after: int
    up_to: int
    observed: list[tuple[int, ToolObserved]]
    """Each with the decision that made it."""


def catch_up(store: Store, agent: Agent, predictor: Predictor) -> bool:
    """Record the calls of every decision that has ended. Return whether any was mispredicted."""
    missed = False
    with store.reading(agent) as memory:
        end = memory.log.size()
    while True:
        with store.reading(agent) as memory:
            batch = unread(memory, predictor, _BATCH)
        if batch.up_to == batch.after or batch.after >= end:
            return missed
        with store.writing(agent, ACTOR) as tx:
            if read_up_to(tx) == batch.after:  # Otherwise another process came first.
                missed |= _record(tx, batch)


def read_up_to(memory: Memory) -> int:
    latest = memory.log.latest(ToolCallsRead)
    return latest.event.up_to if latest else 0


def unread(memory: Memory, predictor: Predictor, limit: int) -> Unread:
    """Read and predict the calls of the next few decisions. This records nothing."""
    log, after = memory.log, read_up_to(memory)
    ended = list(islice(log.scan(DecisionClosed, first=after + 1, facts_only=True), limit))
    leniency, observed = declarations.leniency(log), []
    edition_at = cache(lambda version: rulebooks.at(memory, version))
    for closed in ended:
        opened = log.get(closed.cause or 0, DecisionOpened)
        for source, maker, earlier, call in _new_calls(memory, opened, closed):
            edition, event = edition_at(maker.event.version), _observed(maker, call, source)
            if edition.executable:
                said, rules = predictor.predict(edition.executable.item.text, earlier, call)
                excused = leniency.excuse(said, call.result)
                prediction = {
                    "adopted": memory.first_version(edition.executable.position),
                    "match": observations.match(excused, "", call.result, ""),
                    "tested": tuple(edition.keys[name] for name in rules if name in edition.keys),
                    "predicted": None if said == call.result else said,
                    "rules": tuple(rules),
                }
                if prediction["match"] == "wrong" or calls.would_fail(said) is not None:
                    event = event.model_copy(update=prediction)
            observed.append((maker.position, event))
    return Unread(after, ended[-1].position if ended else after, observed)


def _new_calls(
    memory: Memory, opened: Record[DecisionOpened], closed: Record[DecisionClosed]
) -> Iterator[tuple[int, Record[DecisionOpened], list[ToolCall], ToolCall]]:
    """Yield (its event's position, the decision that made it, earlier calls, it) for new calls."""
    log = memory.log
    if opened.erased:
        return
    if (messages := history.messages_in(opened.event.handler, opened.event.input)) is None:
        made = list(tools.made_by(log, opened.position))
        ends = log.caused_by([opened.position], DecisionClosed, facts_only=True)
        last = max((one.position for one in ends if one.position < closed.position), default=0)
        earlier = tools.before(log, opened) if made else []
        for position, call in made:
            if last < position < closed.position:
                yield position, opened, list(earlier), call
            earlier.append(call)
    elif not closed.event.failed:  # Otherwise the same request will come again.
        every, maker = list(calls.in_messages(messages)), _last_answered(log, opened)
        if maker:
            earlier = tools.before(log, maker)
        else:  # A conversation that trims its history begins anew at each turn.
            imported = opened.event.via == "import"
            earlier = (
                [] if imported else list(calls.in_messages(history.up_to_last_reply(messages)))
            )
        for index in calls.added(earlier, every):
            yield opened.position, maker or opened, every[:index], every[index]


def _last_answered(log: Log, opened: Record[DecisionOpened]) -> Record[DecisionOpened] | None:
    """Return the turn before a decision, leaving out those that the provider did not answer."""
    turns = tools.earlier_turns(log, opened)[-_MAX_RETRIES:]
    ends = log.caused_by(turns, DecisionClosed, facts_only=True)
    answered = [end.cause or 0 for end in ends if not end.event.failed]
    return log.get(max(answered), DecisionOpened) if answered else None


def _observed(maker: Record[DecisionOpened], call: ToolCall, source: int) -> ToolObserved:
    return ToolObserved(
        episode=conversations.start_of(maker),
        tool=tools.key(call.name),
        version=maker.event.version,
        name=call.name,
        arguments=call.arguments,
        result=call.result,
        as_text=call.as_text,
        sources=(source,),
    )


def _record(tx: Transaction, batch: Unread) -> bool:
    whole = set(tx.log.unerased([event.sources[0] for _, event in batch.observed]))
    observed = [(cause, event) for cause, event in batch.observed if event.sources[0] in whole]
    tallies = Counter[tuple[int, str, bool]]()
    for decision, event in observed:
        position, missed = tx.append(event, cause=decision).position, event.match == "wrong"
        if event.adopted is not None:
            tallies.update((event.version, key, missed) for key in (WHOLE, *event.tested))
            tallies[event.adopted, event.tool, missed] += 1
        if missed:
            difference = observations.describe_miss(event.predicted, "", event.result, "")
            summary = f"for {event.name}, {difference}"
            counterexamples.record(tx, position, event.version, summary, [registry.RULES])
            changes.check(tx, event)
    counted = tuple((*what, count) for what, count in tallies.items())
    tx.append(ToolCallsRead(up_to=batch.up_to, calls=len(observed), tallies=counted))
    return any(missed for _, _, missed in tallies)
