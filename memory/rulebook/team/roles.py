"""Prompts the model as one of the team's roles."""

from typing import TypeVar

from pydantic import BaseModel

from minutebook.memory.model import Model, Reply
from minutebook.memory.prompts import Prompts
from minutebook.memory.replies import json_answer
from minutebook.memory.rulebook import llm
from minutebook.memory.rulebook.llm.summary import HistorySummary
from minutebook.memory.rulebook.proposer import Brief
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN
from minutebook.memory.rulebook.team.workspace import Library, author

Answer = TypeVar("Answer", bound=BaseModel)

_PROMPTS = Prompts(__package__, llm.__name__)


class Roles:
    def __init__(self, model: Model, brief: Brief, library: Library) -> None:
        self._model, self._history = model, HistorySummary(brief)
        self._shared = {
            "history": self._history,
            "library": library,
            "inherited": brief.inherited | library.inherited,
            "rules": brief.rulebook.rules,
            "executable": brief.rulebook.executable,
            "author": author,
            "unknown": UNKNOWN,
        }

    def ask(self, purpose: str, schema: type[Answer], **values: object) -> tuple[Answer, Reply]:
        request = _PROMPTS.request(purpose, self._history.sources, **self._shared | values)
        reply = self._model.complete(request)
        return json_answer(reply, schema), reply
