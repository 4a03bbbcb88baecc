"""What the solver calls through its recorder. A replay calls none of it, so it may change."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from minutebook.events.encoding import Json
from minutebook.memory.decisions.steps import pure
from minutebook.memory.decisions.threads import bound
from minutebook.memory.model import Reply
from minutebook.memory.prompts import Prompts
from minutebook.memory.replies import ReplyError, json_answer
from minutebook.memory.schemas.answers import final_answer
from minutebook.memory.schemas.arms import STATIC
from minutebook.memory.schemas.episodes import Episode, as_json
from minutebook.memory.schemas.features import Features
from minutebook.memory.schemas.features.agreement import reconcile
from minutebook.memory.schemas.verifiers import Verifier

_PROMPTS = Prompts(__package__)
_LONGEST_QUOTE = 600


@dataclass(frozen=True, slots=True)
class Toolbox:
    """What the tools need when they are really called."""

    verifier: Verifier
    features: Callable[[str], Features]
    """By rules and embedding."""
    failures: Callable[[str], Sequence[Episode]]
    """Past wrong answers, by topic."""

    def in_use(self) -> AbstractContextManager[None]:
        return bound(_toolbox, self)


_toolbox: ContextVar[Toolbox] = ContextVar("toolbox")


class _ToolCall(BaseModel, coerce_numbers_to_str=True):
    tool: Literal["compute", "check", "schemas", "failures"]
    input: str
    against: str | None = None


@pure
def prompt(purpose: str, **values: Json) -> list[dict[str, Json]]:
    return [message.as_json() for message in _PROMPTS.request(purpose, (), **values).messages]


@pure
def static() -> str:
    return STATIC.text


@pure
def read(text: str) -> dict[str, Json]:
    """A reply's final answer, and the tool that it calls."""
    try:
        call = json_answer(Reply(text), _ToolCall).model_dump()
    except ReplyError:
        call = None
    return {"answer": final_answer(text), "call": call}


def classification(problem: str) -> list[dict[str, Json]]:
    return prompt("classify", domain=_toolbox.get().verifier.domain, problem=problem)


def features(problem: str, reading: str, threshold: float) -> dict[str, Json]:
    """`reading` is the model's reply, or empty."""
    toolbox = _toolbox.get()
    rules = toolbox.features(problem)
    return as_json(reconcile(toolbox.verifier.domain, rules, Reply(reading), threshold))


def is_sane(answer: str) -> bool:
    return _toolbox.get().verifier.is_sane(answer)


def compute(expression: str) -> str:
    return _toolbox.get().verifier.checker.compute(expression)


def check(answer: str, against: str | None) -> str:
    form = "It is well formed." if is_sane(answer) else "It is not well formed."
    if against is None:
        return form
    verdicts = {"right": "They are equal.", "wrong": "They differ.", "undecided": "Cannot tell."}
    return f"{form} {verdicts[_toolbox.get().verifier.grade(against, answer)]}"


def failures(topic: str) -> str:
    return "\n\n".join(
        f"Problem: {episode.problem[:_LONGEST_QUOTE]}\n"
        f"Wrong answer: {episode.answer[:_LONGEST_QUOTE] or '(none)'}"
        for episode in _toolbox.get().failures(topic)
    )
