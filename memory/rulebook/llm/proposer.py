"""Reflection and compilation by a language model.

After a failed attempt, both steps go on from that attempt's draft.
"""

from typing import Literal

from minutebook.memory.items import Item
from minutebook.memory.model import Model, Reply
from minutebook.memory.replies import ReplyError, json_answer, python_answer
from minutebook.memory.rulebook.llm.edits import Edits, edited
from minutebook.memory.rulebook.llm.prompts import prompts
from minutebook.memory.rulebook.llm.summary import HistorySummary
from minutebook.memory.rulebook.proposer import Brief, ProposerError, Reflection
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN
from minutebook.memory.rulebook.tools.summary import CallSummary


class _Answer(Edits):
    choice: Literal["keep", "revise", "repair"]


class ModelProposer:
    def __init__(self, model: Model) -> None:
        self._model = model

    def reflect(self, brief: Brief) -> Reflection:
        drafts = [attempt.rulebook for attempt in brief.attempts if attempt.rulebook]
        draft = drafts[-1].rules if drafts else brief.rulebook.rules
        try:
            answer = json_answer(self._ask("reflect", draft, brief), _Answer)
        except ReplyError as error:
            raise ProposerError(str(error)) from error
        rules = edited(draft, answer)
        if answer.choice == "keep":
            if rules != draft:
                raise ProposerError('the choice is "keep", yet the reply edits rules')
            return Reflection("keep", answer.reasoning, brief.rulebook.rules)
        if not rules:
            raise ProposerError("the reply leaves the rulebook empty")
        if answer.choice == "revise" and rules == draft and not (drafts and answer.rules):
            raise ProposerError('the choice is "revise", yet the reply changes no rule')
        # Repairing a draft's code still revises the rulebook in force.
        unchanged = rules == brief.rulebook.rules
        return Reflection("repair" if unchanged else "revise", answer.reasoning, rules)

    def compile(self, rules: tuple[Item, ...], brief: Brief) -> str:
        try:
            return python_answer(self._ask("compile", rules, brief), defines="step")
        except ReplyError as error:
            raise ProposerError(str(error)) from error

    def _ask(self, purpose: str, rules: tuple[Item, ...], brief: Brief) -> Reply:
        rulebooks = [brief.rulebook, *(a.rulebook for a in brief.attempts if a.rulebook)]
        executables = [rulebook.executable for rulebook in rulebooks if rulebook.executable]
        of_tools = brief.evidence.of_tools
        history = CallSummary(brief) if of_tools else HistorySummary(brief)
        request = prompts(of_tools=of_tools).request(
            purpose,
            history.sources,
            history=history,
            diagnosis=brief.diagnosis,
            rules=rules,
            member=brief.member,
            others=brief.others,
            inherited=brief.inherited,
            is_draft=rules != brief.rulebook.rules,
            executable=executables[-1] if executables else None,
            unknown=UNKNOWN,
        )
        return self._model.complete(request)
