"""A subject's facts: their own sentences, each under a topic.

A model chooses the sentences and names the topics. It writes no fact, so it cannot guess one.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field

from minutebook.events.encoding import Json
from minutebook.events.names import normal
from minutebook.memory.apis.base import mapping, string
from minutebook.memory.conversations import history
from minutebook.memory.decisions.decision import simplified
from minutebook.memory.drafts import Draft
from minutebook.memory.items import NOTE, Item, Revision
from minutebook.memory.model import Message, Model
from minutebook.memory.prompts import Prompts
from minutebook.memory.replies import ReplyError, json_answer

_PROMPTS = Prompts(__package__)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?![a-z])|(?<=[。！？])|\n\s*\n|(?<![\w,\s])\s*\n")  # noqa: RUF001
"""A line that ends in a word may have been wrapped."""
_LONGEST_QUOTE = 1000


@dataclass(frozen=True, slots=True)
class Statement:
    """What a customer said in one turn."""

    decision: str
    text: str
    asked: str
    """What the agent had said just before."""
    imported: bool


class _Fact(BaseModel):
    topic: str = Field(pattern=r"^[^\W\d_]+([- ][^\W\d_]+){0,3}$", max_length=48)
    decision: str
    quote: str = Field(min_length=1)


class _Answer(BaseModel):
    facts: list[_Fact] = Field(max_length=16)


def statement(
    decision: str, handler: str, recorded_input: Json, *, imported: bool = False
) -> Statement | None:
    """Read the customer's new words from a decision's input, which holds nothing recalled.

    A user's handler has them if its one argument is a text, or a list of chat messages.
    """
    if (messages := history.messages_in(handler, recorded_input)) is None:
        given = simplified(recorded_input)
        messages = [Message("user", given)] if isinstance(given, str) else history.chat(given)
    earlier = history.up_to_last_reply(messages)
    said = "\n\n".join(m.content for m in messages[len(earlier) :] if m.role == "user").strip()
    asked = earlier[-1].content if earlier else ""
    return Statement(decision, said, asked, imported) if said else None


def choose(
    model: Model,
    subject: str,
    said: Sequence[Statement],
    known: Sequence[Revision],
    refusals: Sequence[str],
) -> Draft:
    """Ask a model which of a customer's sentences to keep. `known` are the subject's items."""
    facts = {normal(r.item.name): r.item for r in known if quoted_turn(r.item.data)}
    others = {normal(r.item.name): r.item for r in known if not quoted_turn(r.item.data)}
    request = _PROMPTS.request(
        "facts", said=said, facts=facts.values(), others=others.values(), refusals=refusals
    )
    turns, latest = {one.decision: one for one in said}, dict(facts)
    for fact in json_answer(model.complete(request), _Answer).facts:
        name = normal(fact.topic).casefold().replace(" ", "-")
        if name in others:
            raise ReplyError(f"{name!r} names an item that is not a fact")
        if (turn := turns.get(fact.decision)) is None:
            raise ReplyError(f"{fact.decision!r} is not one of these turns")
        quote = whole_sentences(fact.quote, turn.text) or fact.quote
        data = {"quote": quote, "decision": turn.decision, "imported": turn.imported}
        item = Item(NOTE, name, worded(name, quote), data=data, subject=subject)
        latest[name] = max(item, latest.get(name, item), key=_recency)
    new = [
        item for name, item in latest.items() if name not in facts or facts[name].text != item.text
    ]
    return Draft(f"It keeps {len(new)} of the customer's statements.", new)


def _recency(fact: Item) -> tuple[bool, int, str]:
    """Order facts by when they were said. An imported turn is older than any live one."""
    turn = quoted_turn(fact.data) or ""
    return not mapping(fact.data).get("imported"), len(turn), turn


def worded(topic: str, quote: str) -> str:
    return f'On {topic.replace("-", " ")}, the customer said: "{quote}"'


def whole_sentences(quote: str, text: str) -> str | None:
    """Return the sentences of a text that hold a quotation. Part of one could drop its "not"."""
    wanted = "".join(quote.split())
    if not wanted or (start := "".join(text.split()).find(wanted)) < 0:
        return None
    kept, reached = [], 0
    for sentence in _sentences(text):
        began, reached = reached, reached + len(sentence.replace(" ", ""))
        if began < start + len(wanted) and reached > start:
            kept.append(sentence)
    return " ".join(kept)


def _sentences(text: str) -> list[str]:
    return [" ".join(one.split()) for one in _SENTENCE_END.split(text) if one.strip()]


def fault(item: Item, said: Statement | None, recalled: Sequence[str]) -> str | None:
    """Say why an item is not a fact in the customer's own words, if it is not."""
    quote = string(mapping(item.data).get("quote"))
    if not said or whole_sentences(quote, said.text) != quote:
        return "is not what the customer said in that turn"
    if item.text != worded(item.name, quote):
        return "says more than its quotation"
    if len(quote) > _LONGEST_QUOTE:
        return f"quotes over {_LONGEST_QUOTE} characters"
    pasted = (text for text in recalled if whole_sentences(text, said.text))
    if any(sentence in quote for text in pasted for sentence in _sentences(text)):
        return "quotes a note that the agent's own code put in the message"
    return None


def quoted_turn(data: Json) -> str | None:
    """Return the id of the decision that a fact quotes, given an item's data."""
    return string(mapping(data).get("decision")) or None
