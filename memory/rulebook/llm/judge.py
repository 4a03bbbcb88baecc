"""The fidelity gate: a model reads the rules and the code, and says whether they agree."""

from pydantic import BaseModel

from minutebook.memory.items import Item
from minutebook.memory.model import Model
from minutebook.memory.replies import ReplyError, json_answer
from minutebook.memory.rulebook.llm.prompts import prompts
from minutebook.memory.rulebook.proposer import Judgement, ProposerError
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN
from minutebook.memory.rulebook.source.planners import without_planner


class _Answer(BaseModel):
    reason: str
    faithful: bool


class ModelJudge:
    def __init__(self, model: Model, *, of_tools: bool = False) -> None:
        self._model, self._prompts = model, prompts(of_tools=of_tools)

    def judge(self, rules: tuple[Item, ...], executable: str) -> Judgement:
        """Ask whether the code does what the rules say. The judge is not shown the planner."""
        request = self._prompts.request(
            "judge", rules=rules, executable=without_planner(executable), unknown=UNKNOWN
        )
        try:
            answer = json_answer(self._model.complete(request), _Answer)
        except ReplyError as error:
            raise ProposerError(f"the judge gave no verdict: {error}") from error
        return Judgement(answer.faithful, answer.reason)
