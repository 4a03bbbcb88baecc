"""Reflection and compilation by a language model.

Given tools, a reflection is a short conversation, in which the model edits the rules and their
code together. After a failed attempt, both steps go on from that attempt's draft.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal

from minutebook.memory.items import Item
from minutebook.memory.model import Message, Model, Reply, Request
from minutebook.memory.prompts import fenced
from minutebook.memory.replies import PYTHON, ReplyError, code_blocks, json_answer, python_answer
from minutebook.memory.rulebook.llm import images
from minutebook.memory.rulebook.llm.edits import Edits, edited
from minutebook.memory.rulebook.llm.prompts import prompts
from minutebook.memory.rulebook.llm.summary import HistorySummary
from minutebook.memory.rulebook.llm.tools import LIMITS, LONGEST_OUTPUT, ProposerTools
from minutebook.memory.rulebook.proposer import Brief, ProposerError, Reflection, Rulebook
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN
from minutebook.memory.rulebook.source.patches import patched
from minutebook.memory.rulebook.tools.summary import CallSummary

TURNS = 8
"""The most replies in one reflection."""
_MAX_RUNS = 4
"""In one reply."""
_CONTINUE = "Your edits are kept. The JSON answer alone submits them as they are. Replies left: {}."


class _Answer(Edits):
    choice: Literal["keep", "revise", "repair"]


@dataclass(frozen=True)
class ModelProposer:
    model: Model
    tools: ProposerTools | None = None
    """Without them, reflection leaves all the code to `compile`."""
    shows_images: bool = False

    def reflect(self, brief: Brief) -> Reflection:
        draft = start = _latest_draft(brief)
        request = self._request("reflect", draft, brief)
        for turns_left in reversed(range(TURNS)):
            reply = self.model.complete(request)
            draft, answer, results = self._apply_reply(reply, start, draft, turns_left)
            if answer and not results:
                return _reflection(brief, start, draft, answer)
            request = self._continued(request, reply, [*results, _CONTINUE.format(turns_left)])
        raise ProposerError(f"it submitted nothing in {TURNS} replies")

    def compile(self, rules: tuple[Item, ...], brief: Brief) -> str:
        draft = replace(_latest_draft(brief), rules=rules)
        reply = self.model.complete(self._request("compile", draft, brief))
        return patched(draft.executable, python_answer(reply, defines="step"))

    def _apply_reply(
        self, reply: Reply, start: Rulebook, draft: Rulebook, turns_left: int
    ) -> tuple[Rulebook, _Answer | None, list[str]]:
        """Do what a reply says. Return the new draft, any answer, and what the model must see."""
        patches, runs = code_blocks(reply, PYTHON), code_blocks(reply, ["run"])
        is_midway = 0 < turns_left < TURNS - 1  # A bad reply then must not lose the draft.
        if self.tools is None or not (patches or runs or is_midway):
            answer = json_answer(reply, _Answer)
            return _edited(start, draft, answer), answer, []
        results, given, before = [], None, draft.executable
        try:
            draft = replace(draft, executable=reduce(patched, patches, before))
            given = json_answer(reply, _Answer)
            draft = _edited(start, draft, given)
        except ReplyError as error:
            if not turns_left:
                raise
            unapplied = " The code is as it was." * bool(patches and draft.executable == before)
            results.append(f"Nothing is submitted yet: {error}.{unapplied}")
        if not turns_left:
            return draft, given, []
        results += [fenced(self.tools.run(code, draft.executable)) for code in runs[:_MAX_RUNS]]
        if draft.executable and draft.executable != before:
            report = self.tools.try_draft(draft.executable)
            if results or not report.is_clean:
                results.append(f"The draft was tried.\n{fenced(report.text)}")
        return draft, given, results

    def _continued(self, request: Request, reply: Reply, results: list[str]) -> Request:
        assert self.tools is not None
        said = Message.of(reply.message) if reply.message else Message("assistant", reply.text)
        messages = *request.messages, said, Message("user", "\n\n".join(results))
        sources = tuple(sorted({*request.sources, *self.tools.sources}))
        return replace(request, messages=messages, sources=sources)

    def _request(self, purpose: str, draft: Rulebook, brief: Brief) -> Request:
        of_tools = brief.evidence.of_tools
        history = CallSummary(brief) if of_tools else HistorySummary(brief)
        request = prompts(of_tools=of_tools).request(
            purpose,
            history.sources,
            history=history,
            diagnosis=brief.diagnosis,
            rules=draft.rules,
            member=brief.member,
            others=brief.others,
            inherited=brief.inherited,
            is_draft=draft.rules != brief.rulebook.rules,
            executable=draft.executable,
            unknown=UNKNOWN,
            tools=self.tools
            and {"turns": TURNS, "runs": _MAX_RUNS, "output": LONGEST_OUTPUT, "limits": LIMITS},
        )
        system, user = request.messages
        # The last result of a tool need not be among the calls shown, which are the sources.
        if self.shows_images and not of_tools and (drawn := images.content_parts(brief.present)):
            user = Message("user", [{"type": "text", "text": user.content}, *drawn])
        return replace(request, messages=(system, user), caches=self.tools is not None)


def _latest_draft(brief: Brief) -> Rulebook:
    drafts = [brief.rulebook, *(a.rulebook for a in brief.attempts if a.rulebook)]
    executables = (draft.executable for draft in reversed(drafts) if draft.executable)
    return Rulebook(drafts[-1].rules, next(executables, None))


def _edited(start: Rulebook, draft: Rulebook, answer: _Answer) -> Rulebook:
    """Apply an answer's edits to the draft, ignoring removals that were already made."""
    gone = {rule.name for rule in start.rules} - {rule.name for rule in draft.rules}
    edits = Edits(rules=answer.rules, remove=[name for name in answer.remove if name not in gone])
    return replace(draft, rules=edited(draft.rules, edits))


def _reflection(brief: Brief, start: Rulebook, draft: Rulebook, answer: _Answer) -> Reflection:
    """Check that an answer's choice fits the edits that took `start` to `draft`."""
    if answer.choice == "keep":
        if answer.rules or answer.remove:
            raise ProposerError('the choice is "keep", yet the reply edits rules')
        return Reflection("keep", answer.reasoning, brief.rulebook.rules)
    if not draft.rules:
        raise ProposerError("the reply leaves the rulebook empty")
    if answer.choice == "revise" and draft == start and not (brief.attempts and answer.rules):
        raise ProposerError('the choice is "revise", yet the reply changes no rule')
    # Repairing a draft's code still revises the rulebook in force.
    choice: Literal["repair", "revise"]
    choice = "repair" if draft.rules == brief.rulebook.rules else "revise"
    code = None if draft.executable == start.executable else draft.executable
    return Reflection(choice, answer.reasoning, draft.rules, code)
