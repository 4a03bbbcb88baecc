"""Reads an agent's tool calls as evidence, and how well each tool has been predicted."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from minutebook.events import ranges
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types.acting import IngestionMade, RunStarted
from minutebook.events.types.handling import CallMade, DecisionOpened
from minutebook.events.types.tools import ToolChanged, ToolObserved
from minutebook.memory.conversations import history
from minutebook.memory.decisions.decision import call_of
from minutebook.memory.items import item_key
from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.tools import calls
from minutebook.memory.rulebook.tools.calls import ToolCall
from minutebook.projections import conversations, decisions
from minutebook.projections.folding.fold import TOOLS, Mark
from minutebook.projections.memory import Memory
from minutebook.projections.quarantine import quarantined
from minutebook.projections.rulebook import declarations
from minutebook.projections.rulebook.evidence import epoch_start

MAX_CALLS = 10_000
"""How many of the latest calls count as evidence."""

_MAX_TURNS = 50


def key(name: str) -> str:
    return item_key("tool", name)


def has_other_world(log: Log) -> bool:
    """Whether the agent has played or ingested transitions. Its one rulebook then models those."""
    return bool(log.latest(RunStarted) or log.latest(IngestionMade))


def is_world(memory: Memory) -> bool:
    """Whether the agent's rulebook models its tools."""
    return bool(memory.marked(Mark.FEATURE, TOOLS)) and not has_other_world(memory.log)


def evidence(log: Log, end: int) -> Evidence:
    """Read the latest calls of this epoch, up to a position, that are not in quarantine."""
    first, held = epoch_start(log, end), quarantined(log)
    changed = {r.event.tool: r.event.since for r in log.scan(ToolChanged, first=first, last=end)}
    episodes, outdated = defaultdict[int, list[tuple[int, ToolCall]]](list), set()
    latest = islice(log.scan(ToolObserved, first=first, last=end, backwards=True), MAX_CALLS)
    for record in reversed(list(latest)):
        made, at = record.event, record.position
        if not (record.erased or any(ranges.contains(held, p or 0) for p in (at, record.cause))):
            episodes[made.episode].append((at, ToolCall(made.name, made.arguments, made.result)))
            if at < changed.get(made.tool, 0):
                outdated.add(at)
    made_of = tuple(map(calls.episode, episodes.values()))
    leniency = declarations.leniency(log)
    return Evidence((), made_of, leniency, logged=True, of_tools=True, outdated=frozenset(outdated))


def before(log: Log, opened: Record[DecisionOpened]) -> list[ToolCall]:
    """Return the calls that a decision's conversation had made when it began."""
    if (messages := history.messages_in(opened.event.handler, opened.event.input)) is not None:
        return list(calls.in_messages(messages))
    turns = earlier_turns(log, opened)[-_MAX_TURNS:]
    return [call for turn in turns for _, call in made_by(log, turn)]


def earlier_turns(log: Log, opened: Record[DecisionOpened]) -> list[int]:
    members = conversations.members(log, [opened.event.first]) if opened.event.first else ()
    return [position for position in members if position < opened.position]


def made_by(log: Log, decision: int) -> Iterator[tuple[int, ToolCall]]:
    """Yield a handler's calls of tools and effects, each with its position."""
    recorded = decisions.course(log, decision, facts_only=True).calls.values()
    wanted = [one.position for one in recorded if one.event.sort in ("tool", "effect")]
    for record in log.many(wanted, CallMade):
        if not record.erased and (call := calls.of_handler(call_of(record.event))):
            yield record.position, call
