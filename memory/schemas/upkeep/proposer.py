"""How a model proposes each kind of update. It sees whether an answer was right, never the gold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, TypeAlias, TypeVar

from pydantic import AfterValidator, BaseModel, Field

from minutebook.events.types.schemas import Mechanism
from minutebook.memory.items import Item
from minutebook.memory.model import Model
from minutebook.memory.prompts import Prompts
from minutebook.memory.replies import ReplyError, json_answer
from minutebook.memory.schemas.arms import EXAMPLE, REFLECTION
from minutebook.memory.schemas.bank.content import MOST_ADVICE, Content
from minutebook.memory.schemas.bank.schema import SCHEMA, Schema
from minutebook.memory.schemas.episodes import Episode
from minutebook.memory.schemas.features import Domain

_PROMPTS = Prompts(__package__)
_LONGEST_NAME = 48


def _one_line(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return " ".join(text.split())


_Line: TypeAlias = Annotated[str, Field(max_length=1000), AfterValidator(_one_line)]
_Lines: TypeAlias = Annotated[tuple[_Line, ...], Field(max_length=2 * MOST_ADVICE)]


class _Answer(BaseModel):
    reasoning: str = ""
    cites: tuple[int, ...] = ()


class _Advice(_Answer):
    advice: _Lines


class _Rewrite(_Answer):
    name: str = ""
    description: _Line
    template: _Lines = Field(min_length=1)
    heuristics: _Lines = ()
    mistakes: _Lines = ()

    def content(self, operator: str | None) -> Content:
        bare = Content(self.description, operator, self.template)
        return bare.advised(self.heuristics[:MOST_ADVICE], self.mistakes[:MOST_ADVICE])


A = TypeVar("A", bound=_Answer)


@dataclass(frozen=True, slots=True)
class Brief:
    """What one update is about."""

    mechanism: Mechanism
    shown: Sequence[Episode]
    schemas: Sequence[Schema] = ()
    """The one to rewrite and any that it absorbs; or for a new schema, those that it joins."""


@dataclass(frozen=True, slots=True)
class Update:
    item: Item
    reasoning: str
    cites: tuple[int, ...]
    """The positions of the episodes that it claims to rest on."""


def example(episode: Episode) -> Update:
    text = f"Problem:\n{episode.problem}\n\nSolution:\n{episode.solution}"
    item = Item(EXAMPLE, f"example-{episode.position}", text)
    return Update(item, "The problem was solved.", (episode.position,))


@dataclass(frozen=True)
class Proposer:
    model: Model
    domain: Domain

    def update(self, brief: Brief, past: Sequence[Episode]) -> Update:
        """Raises `ReplyError` if the reply holds no usable update. It may cite any past episode."""
        answer: _Advice | _Rewrite
        if brief.mechanism in ("reinforce", "antipattern", "reflexion"):
            answer = self._ask(brief, _Advice)
            item = _advised(brief, answer.advice)
        else:
            answer = self._ask(brief, _Rewrite)
            item = _rewritten(brief, answer)
        known = {episode.number: episode.position for episode in (*past, *brief.shown)}
        numbers = answer.cites or [episode.number for episode in brief.shown]
        if invented := [number for number in numbers if number not in known]:
            raise ReplyError(f"the reply cites episode {invented[0]}, which is not in evidence")
        return Update(item, answer.reasoning, tuple(sorted({known[number] for number in numbers})))

    def _ask(self, brief: Brief, answer: type[A]) -> A:
        sources = (
            *(episode.position for episode in brief.shown),
            *(schema.revision.position for schema in brief.schemas),
        )
        request = _PROMPTS.request(
            brief.mechanism,
            sources,
            domain=self.domain,
            schemas=brief.schemas,
            episodes=[replace(episode, gold=None) for episode in brief.shown],
            most=MOST_ADVICE,
        )
        return json_answer(self.model.complete(request), answer)


def _advised(brief: Brief, advice: Sequence[str]) -> Item:
    if brief.mechanism == "reflexion":
        if not advice:
            raise ReplyError("the reply gives no lesson")
        (episode,) = brief.shown
        text = "\n".join([f"Problem:\n{episode.problem}\n\nLessons:", *(f"- {a}" for a in advice)])
        return Item(REFLECTION, f"reflection-{episode.position}", text)
    (schema,) = brief.schemas
    if brief.mechanism == "reinforce":
        return schema.rewritten(schema.content.advised(heuristics=advice))
    return schema.rewritten(schema.content.advised(mistakes=advice))


def _rewritten(brief: Brief, rewrite: _Rewrite) -> Item:
    if brief.mechanism != "evolve":
        return brief.schemas[0].rewritten(rewrite.content(brief.schemas[0].content.operator))
    last = brief.shown[-1]
    words = "-".join(re.findall(r"[^\W_]+", rewrite.name.casefold() or last.features.operator))
    name = f"{words[:_LONGEST_NAME].strip('-') or SCHEMA}-{last.number}"
    return Item(SCHEMA, name, rewrite.content(last.features.operator).text)
