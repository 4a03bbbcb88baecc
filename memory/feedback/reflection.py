"""Reflection on bad feedback: a model finds the item at fault, or the gap, and drafts a change."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel, Field

from minutebook.events.names import normal, normal_or_none
from minutebook.memory.conversations import history
from minutebook.memory.decisions.decision import Call, DecisionRecord
from minutebook.memory.drafts import Draft
from minutebook.memory.feedback import transient
from minutebook.memory.feedback.excerpts import excerpt
from minutebook.memory.items import NOTE, Item, Revision
from minutebook.memory.model import Model
from minutebook.memory.prompts import Prompts
from minutebook.memory.replies import ReplyError, json_answer

_PROMPTS = Prompts(__package__)
_INPUT_ROOM, _MAX_CALLS = 6000, 12


@dataclass(frozen=True, slots=True)
class Brief:
    """What the proposer is shown."""

    bad: Sequence[DecisionRecord] = ()
    good: Sequence[DecisionRecord] = ()
    items: Sequence[Revision] = ()
    """Those in force that the proposer may change."""
    fixed: Sequence[Item] = ()
    """Those that it must leave alone."""
    waiting: Sequence[Item] = ()
    """Those of proposals that await review."""
    undone: Sequence[Item] = ()
    """Those that an operator took out."""
    rejected: Sequence[tuple[Sequence[Item], str]] = ()
    """What it wrote in each earlier round, and why that failed."""
    alike: Sequence[Revision] = ()
    """In place of decisions: two items that may repeat or contradict each other, oldest first."""


class _Change(BaseModel):
    name: str = Field(min_length=1, max_length=256, pattern=r"\S")
    text: str | None = Field(max_length=10_000)
    only_for: str | None = None


class _Answer(BaseModel):
    reasoning: str = ""
    attribution: Literal["item", "gap", "transient"] = "item"
    blamed: list[str] = []
    changes: list[_Change] = Field(default=[], max_length=8)


def reflect(model: Model, brief: Brief, sources: Sequence[int] = ()) -> Draft:
    """Ask the model for a draft. Raise `ReplyError` if its answer cannot be used."""
    people = list(_owners(brief))
    request = _PROMPTS.request(
        "reconcile" if brief.alike else "consider",
        tuple(sources),
        brief=brief,
        bad=[_case(record, people) for record in brief.bad],
        good=[_case(record, people) for record in brief.good],
        example=_last_prompt(brief.bad),
        owners=_owners(brief),
    )
    answer = json_answer(model.complete(request), _Answer)
    if not answer.model_fields_set & {"attribution", "changes"}:
        raise ReplyError("it has neither an `attribution` nor `changes`")
    written, retired = [], []
    for change in [] if answer.attribution == "transient" else answer.changes:
        subject = _subject(change, brief)
        old = _named(brief.items, change.name, subject)
        if change.text is None or not change.text.strip():
            if old is None:
                raise ReplyError(f"it retires {change.name!r}, which is not an item it was shown")
            retired.append(old)
        elif old is None:
            written.append(Item(NOTE, change.name, change.text, subject=subject))
        elif old.item.text != change.text:
            written.append(replace(old.item, text=change.text))
    blamed = [revision for revision in brief.items if revision.item.name in answer.blamed]
    return Draft(answer.reasoning, written, retired, attribution=answer.attribution, blamed=blamed)


def _subject(change: _Change, brief: Brief) -> str | None:
    """Return whose item a change is. The model sees no subject's name, so it names a decision."""
    if change.only_for is None:
        personal = {r.item.subject for r in brief.items if r.item.name == change.name}
        if personal and None not in personal:
            raise ReplyError(f"{change.name!r} is one person's item, so it needs `only_for`")
        return None
    for record in (*brief.bad, *brief.good):
        if record.id == change.only_for and record.subject is not None:
            return record.subject
    raise ReplyError(f"`only_for` names {change.only_for!r}, which is no one person's decision")


def _named(revisions: Iterable[Revision], name: str, subject: str | None) -> Revision | None:
    wanted = normal(name), normal_or_none(subject)
    return next((r for r in revisions if r.item.identity[1:] == wanted), None)


def _owners(brief: Brief) -> dict[str | None, str]:
    """For each subject, the id of a decision that stands for it in the prompt."""
    return {record.subject: record.id for record in (*brief.good, *brief.bad) if record.subject}


def _case(record: DecisionRecord, people: list[str | None]) -> dict[str, object]:
    feedback = record.feedback
    assert feedback is not None
    calls = [call for call in transient.without_recovered(record) if call.sort != "random"]
    return {
        "id": record.id,
        "person": people.index(record.subject) + 1 if record.subject else None,
        "input": excerpt(history.shown_input(record), _INPUT_ROOM),
        "steps": [_step(call) for call in calls[-_MAX_CALLS:]],
        "result": excerpt(record.ending.result) if record.ending else "(it was cut off)",
        "score": feedback.score,
        "reviewer": feedback.reviewer,
        "note": excerpt(feedback.note) if feedback.note else None,
        "expected": None if feedback.expected is None else excerpt(feedback.expected),
    }


def _step(call: Call) -> str:
    if call.cancelled:
        return f"{call.label} was cancelled, as by a time-out"
    if call.status != "returned":
        return f"{call.label} failed: {excerpt(call.reply)}"
    match call.sort, call.reply:
        case "recall", [*hits] if all(isinstance(hit, dict) for hit in hits):
            return f"recalled {excerpt([hit.get('name') for hit in hits])}"
        case "llm", {"text": text, "tool_calls": [*calls]}:
            return f"its model replied {excerpt(text)}, and called {excerpt(calls)}"
        case "llm", {"text": text}:
            return f"its model replied {excerpt(text)}"
    return f"{call.label} with {excerpt(call.request)} gave {excerpt(call.reply)}"


def _last_prompt(records: Sequence[DecisionRecord]) -> str | None:
    """Return one decision's last prompt, which shows the proposer how its notes will be read."""
    if records and (instructions := history.instructions(records[0])):
        return f"Its instructions. The items that it finds follow the conversation.\n{instructions}"
    for call in (call for record in records for call in record.calls[::-1] if call.sort == "llm"):
        match call.request:
            case {"messages": [first, *others]}:
                return f"{excerpt(first)}\n{excerpt(others)}" if others else excerpt(first)
    return None
