"""How a model proposes each kind of update. It sees whether an answer was right, never the gold."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, TypeAlias

from pydantic import AfterValidator, BaseModel, Field

from minutebook.events.types.schemas import Mechanism
from minutebook.memory.drafts import Draft
from minutebook.memory.items import Item
from minutebook.memory.model import Model, ModelError
from minutebook.memory.prompts import Prompts
from minutebook.memory.replies import ReplyError, json_answer
from minutebook.memory.schemas.arms import EXAMPLE, REFLECTION
from minutebook.memory.schemas.bank.content import MAX_ADVICE, Content
from minutebook.memory.schemas.bank.schema import SCHEMA
from minutebook.memory.schemas.upkeep.survey import Brief, Survey

_PROMPTS = Prompts(__package__)
_LONGEST_NAME = 48


def _one_line(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return " ".join(text.split())


_Line: TypeAlias = Annotated[str, Field(max_length=1000), AfterValidator(_one_line)]
_Lines: TypeAlias = Annotated[tuple[_Line, ...], Field(max_length=2 * MAX_ADVICE)]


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
        return bare.advised(self.heuristics[:MAX_ADVICE], self.mistakes[:MAX_ADVICE])


def draft(model: Model, mechanism: Mechanism, brief: Brief, survey: Survey) -> Draft:
    """Have the model write an update. Raise `ReplyError` if its reply holds no usable one."""
    if mechanism == "exemplify":
        (solved,) = brief.shown
        text = f"Problem:\n{solved.problem}\n\nSolution:\n{solved.solution}"
        return Draft("The problem was solved.", [Item(EXAMPLE, f"example-{solved.position}", text)])
    answer = _ask(model, mechanism, brief, survey)
    known = {episode.number: episode.position for episode in (*survey.past, *brief.shown)}
    numbers = answer.cites or [episode.number for episode in brief.shown]
    if invented := [number for number in numbers if number not in known]:
        raise ReplyError(f"the reply cites episode {invented[0]}, which is not in evidence")
    if isinstance(answer, _Advice):
        item = _advised(mechanism, brief, answer.advice)
    else:
        item = _rewritten(mechanism, brief, answer)
    reasoning = f"{mechanism.capitalize()}: {answer.reasoning}"
    parents = [schema.revision for schema in brief.schemas]
    retired = parents[1:]
    if mechanism == "evolve":
        parents, retired = [], [schema.revision for schema in survey.evicted() or []]
    if [parent.item for parent in parents] == [item]:
        return Draft(reasoning)
    cited = sorted({known[number] for number in numbers})
    return Draft(reasoning, [item], retired, [p.position for p in parents], evidence=cited)


def _ask(model: Model, mechanism: Mechanism, brief: Brief, survey: Survey) -> _Advice | _Rewrite:
    request = _PROMPTS.request(
        mechanism,
        domain=survey.domain,
        schemas=brief.schemas,
        episodes=[replace(episode, gold=None) for episode in brief.shown],
        most=MAX_ADVICE,
    )
    try:
        reply = model.complete(request)
    except ModelError as error:
        if error.bad_request:
            raise ReplyError(str(error)) from error
        raise
    if mechanism in ("reinforce", "antipattern", "reflexion"):
        return json_answer(reply, _Advice)
    return json_answer(reply, _Rewrite)


def _advised(mechanism: Mechanism, brief: Brief, advice: Sequence[str]) -> Item:
    if mechanism == "reflexion":
        if not advice:
            raise ReplyError("the reply gives no lesson")
        (episode,) = brief.shown
        text = "\n".join([f"Problem:\n{episode.problem}\n\nLessons:", *(f"- {a}" for a in advice)])
        return Item(REFLECTION, f"reflection-{episode.position}", text)
    (schema,) = brief.schemas
    if mechanism == "reinforce":
        return schema.rewritten(schema.content.advised(heuristics=advice))
    return schema.rewritten(schema.content.advised(mistakes=advice))


def _rewritten(mechanism: Mechanism, brief: Brief, rewrite: _Rewrite) -> Item:
    if mechanism != "evolve":
        return brief.schemas[0].rewritten(rewrite.content(brief.schemas[0].content.operator))
    last = brief.shown[-1]
    words = "-".join(re.findall(r"[^\W_]+", rewrite.name.casefold() or last.features.operator))
    name = f"{words[:_LONGEST_NAME].strip('-') or SCHEMA}-{last.number}"
    return Item(SCHEMA, name, rewrite.content(last.features.operator).text)
