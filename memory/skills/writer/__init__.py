"""The writer: a model that puts a failure down to a skill, and rewrites, discovers or merges."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel

from minutebook.memory.model import Model
from minutebook.memory.prompts import Prompts
from minutebook.memory.replies import ReplyError, json_answer
from minutebook.memory.skills.acting import ToolUse
from minutebook.memory.skills.skill import File, Skill, SkillError
from minutebook.memory.skills.specification import strict

_PROMPTS = Prompts(__package__)
_MOST_NAMES = 300


@dataclass(frozen=True, slots=True)
class Failure:
    question: str
    expected: str | None
    note: str = ""
    answer: str | None = None
    steps: Sequence[ToolUse] = ()
    """Of an attempt that the library made itself."""


@dataclass(frozen=True, slots=True)
class Refusal:
    reason: str
    skill: Skill | None = None


@dataclass(frozen=True, slots=True)
class Edit:
    skill: Skill
    reasoning: str


class Attribution(BaseModel, frozen=True):
    attribution: Literal["item", "gap", "transient"]
    skill: str | None = None
    reasoning: str = ""


class _Answer(BaseModel):
    files: dict[str, str | None]
    reasoning: str = ""


@dataclass(frozen=True)
class Writer:
    """Each method raises `ReplyError` if the model's reply is of no use."""

    model: Model

    def attribute(self, failure: Failure, used: Sequence[Skill]) -> Attribution:
        request = _PROMPTS.request("attribute", failure=failure, skills=used)
        found = json_answer(self.model.complete(request), Attribution)
        names = [skill.name for skill in used]
        if found.attribution == "item" and found.skill not in names:
            if len(set(names)) > 1:
                raise ReplyError(f"it blames {found.skill!r}, which is none of the skills used")
            return found.model_copy(update={"skill": names[0]})
        return found

    def rewrite(self, failure: Failure, skill: Skill, refusals: Sequence[Refusal]) -> Edit:
        edit = self._edit("rewrite", skill, failure=failure, skill=skill, refusals=refusals)
        if edit.skill == skill:
            raise ReplyError("it changes nothing")
        return edit

    def discover(
        self, failure: Failure, taken: Collection[str], refusals: Sequence[Refusal]
    ) -> Edit:
        shown = sorted(taken)[:_MOST_NAMES]
        edit = self._edit("discover", None, failure=failure, taken=shown, refusals=refusals)
        valid = strict(edit.skill, taken)
        return replace(edit, skill=replace(edit.skill, name=valid.name, text=valid.text))

    def merge(self, kept: Skill, other: Skill) -> Edit:
        return self._edit("merge", kept, skill=kept, other=other)

    def _edit(self, purpose: str, base: Skill | None, /, **values: object) -> Edit:
        answer = json_answer(self.model.complete(_PROMPTS.request(purpose, (), **values)), _Answer)
        try:
            skill = Skill.from_files(_applied(base, answer.files), base.name if base else "")
        except SkillError as error:
            raise ReplyError(f"its files are no skill. {error}") from error
        if base and skill.name != base.name:
            raise ReplyError(f"it renames the skill, whose name must stay {base.name!r}")
        return Edit(skill, answer.reasoning)


def _applied(base: Skill | None, edits: Mapping[str, str | None]) -> dict[str, File]:
    files = base.folder() if base else {}
    for path, text in edits.items():
        old = files.pop(path, File(b""))
        if text is not None:
            files[path] = File(text.encode(errors="replace"), old.executable)
    return files
