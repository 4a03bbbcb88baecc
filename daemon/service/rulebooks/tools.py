"""Learning a rulebook from an agent's tool calls, and scoring it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, groupby, islice

from minutebook.daemon.files.spool import Spool
from minutebook.daemon.files.traces import conversation_of
from minutebook.daemon.session import Session
from minutebook.events.redaction import redact
from minutebook.events.types.handling import CallMade, DecisionOpened
from minutebook.events.types.tools import ToolObserved
from minutebook.memory.apis import CHAT
from minutebook.memory.rulebook.checking.trial import run_trial
from minutebook.memory.rulebook.evidence import Episode, Evidence
from minutebook.memory.rulebook.tools import calls, scoring
from minutebook.memory.rulebook.tools.predicting import Predictor
from minutebook.memory.rulebook.tools.scoring import ToolScore
from minutebook.projections.rulebook import declarations, rulebooks, tools
from minutebook.workers.tools import observing

MIN_CALLS = 10
"""With fewer calls on record, no lesson is started."""


@dataclass(frozen=True, slots=True)
class ToolScores:
    version: int
    tools: dict[str, ToolScore]
    failure: str | None
    """The first thing that went wrong with the code itself."""


def gather(session: Session, agent: str) -> bool:
    """Turn the recorded tool calls into evidence. Return whether there is enough to learn from."""
    with session.reading(agent) as memory:
        if tools.has_other_world(memory.log) or memory.restraints().blocks(
            [rulebooks.EXECUTABLE_KEY]
        ):
            return False
        made = memory.log.scan(CallMade, backwards=True, facts_only=True)
        opened = memory.log.scan(DecisionOpened, backwards=True, facts_only=True)
        if not (
            any(one.event.via != "handler" for one in islice(opened, tools.MAX_CALLS))
            or any(one.event.sort in ("tool", "effect") for one in islice(made, tools.MAX_CALLS))
        ):
            return False
    with Predictor(lambda: session.facilities.sandbox) as predictor:
        observing.catch_up(session.store, memory.agent, predictor)
    with session.reading(agent) as memory:
        observed = islice(memory.log.scan(ToolObserved, facts_only=True), MIN_CALLS)
        return len(list(observed)) == MIN_CALLS


def score(session: Session, agent: str, pieces: Spool | None = None) -> ToolScores:
    """Predict each call from those before it: in a file's conversations, or in the evidence."""
    with session.reading(agent) as memory:
        version, log = memory.version(), memory.log
        source = rulebooks.at(memory, version).source if tools.is_world(memory) else None
        if pieces is None:
            evidence = tools.evidence(log, log.size())
        else:
            evidence = Evidence((), tuple(_episodes(pieces)), declarations.leniency(log))
    trial = run_trial(session.facilities.sandbox, source, evidence)
    return ToolScores(version, scoring.by_tool(evidence, trial), trial.failure)


def _episodes(pieces: Spool) -> Iterator[Episode]:
    """Yield each conversation's calls. A piece repeats those of the last, and may add some."""
    positions = count(1)
    for _, group in groupby(pieces, conversation_of):
        made: list[calls.ToolCall] = []
        last: list[calls.ToolCall] = []
        for piece in sorted(group, key=lambda one: one["order"]):
            shown = list(calls.in_messages(CHAT.messages(redact(piece))))
            made += [shown[index] for index in calls.added(last, shown)]
            last = shown or last
        if made:
            yield calls.episode((next(positions), call) for call in made)
