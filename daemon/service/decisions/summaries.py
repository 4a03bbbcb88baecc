"""A decision's input and result, each in a line of a listing."""

from minutebook.events.encoding import Json, as_text
from minutebook.events.names import ERASED
from minutebook.events.records import Record
from minutebook.events.types.handling import DecisionClosed, DecisionOpened
from minutebook.memory.apis.base import objects
from minutebook.memory.conversations import history
from minutebook.memory.rulebook.observations import brief

_LONGEST = 160


def of_input(opened: DecisionOpened) -> str:
    if messages := history.messages_in(opened.handler, opened.input):
        return f"{messages[-1].role}: {_line(messages[-1].content)}"
    return f"{opened.handler.rpartition(':')[2]}({_arguments(opened.input)})"


def of_ending(closed: Record[DecisionClosed]) -> str:
    if closed.erased:
        return ERASED
    ending = closed.event
    match ending.result:
        case {"type": str(kind), "message": message} if ending.failed:
            return _line(f"{kind.rpartition(':')[2]}: {message}")
        case {"text": str(text), "tool_calls": list(calls)}:
            asked = (f"{call.get('name')}({call.get('arguments')})" for call in objects(calls))
            return _line(" ".join([*asked, text]))
    return _line(ending.result)


def _arguments(recorded: Json) -> str:
    match recorded:
        case {"args": [first, *others], "kwargs": dict(keywords)}:
            return brief(first) + (", …" if others or keywords else "")
    return brief(recorded)


def _line(value: Json) -> str:
    text = " ".join(as_text(value).split())
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"
