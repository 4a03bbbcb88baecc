"""Traces a whole conversation's score to one of its turns, so that a gate can rerun that turn."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from minutebook.memory.apis.base import mapping
from minutebook.memory.conversations import history
from minutebook.memory.decisions.decision import DecisionRecord, Feedback, simplified
from minutebook.memory.drafts import Draft
from minutebook.memory.feedback.excerpts import excerpt
from minutebook.memory.model import Model
from minutebook.memory.prompts import Prompts
from minutebook.memory.replies import ReplyError, json_answer

_PROMPTS = Prompts(__package__)
_ROOM, _MIN_ROOM = 80_000, 400
"""In characters: for all of the turns, and for each."""


@dataclass(frozen=True)
class Trace(Draft):
    """It changes no item. It gives the score to the decision at fault, if there is one."""

    decision: str | None = None


class _Answer(BaseModel):
    decision: str | None
    fault: str = ""


def trace(model: Model, turns: Sequence[DecisionRecord], given: Feedback) -> Trace:
    """Ask a model which turn a bad score is due to."""
    room = max(_ROOM // len(turns), _MIN_ROOM)
    request = _PROMPTS.request(
        "trace",
        instructions=history.instructions(turns[-1]),
        turns=[_shown(turn, room, first=turn is turns[0]) for turn in turns],
        score=given.score,
        note=excerpt(given.note) if given.note else None,
        expected=None if given.expected is None else excerpt(given.expected),
    )
    answer = json_answer(model.complete(request), _Answer)
    if answer.decision not in (None, *(turn.id for turn in turns)):
        raise ReplyError(f"{answer.decision!r} is not one of the conversation's decisions")
    return Trace(answer.fault, decision=answer.decision)


def representative(turns: Sequence[DecisionRecord]) -> DecisionRecord:
    """Return the turn that stands for a good conversation: its last that acted, or its last."""
    return next(filter(_acts, reversed(turns)), turns[-1])


def _acts(turn: DecisionRecord) -> bool:
    asked = turn.ending and mapping(turn.ending.result).get("tool_calls")
    return bool(asked) or any(call.sort == "effect" for call in turn.calls)


def _shown(turn: DecisionRecord, room: int, *, first: bool) -> dict[str, object]:
    """Show what is new in a turn. A provider's request repeats all that came before."""
    if (messages := history.messages_in(turn.handler, turn.input)) is None:
        saw = simplified(turn.input)
    else:
        known = 0 if first else len(history.up_to_last_reply(messages))
        saw = [history.shown(message) for message in history.spoken(messages[known:])]
    calls = [[c.name, c.request, c.reply] for c in turn.calls if c.sort in ("tool", "effect")]
    return {
        "id": turn.id,
        "saw": excerpt(saw, room),
        "calls": excerpt(calls, room) if calls else None,
        "result": excerpt(turn.ending.result, room) if turn.ending else "(it was cut off)",
    }
