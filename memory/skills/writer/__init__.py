"""The writer: a model that attributes a failure to a skill, and rewrites, adds or merges skills."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel

from minutebook.memory.model import Model
from minutebook.memory.prompts import Prompts
from minutebook.memory.replies import ReplyError, json_answer
from minutebook.memory.skills.past_tasks import PastTask
from minutebook.memory.skills.skill import File, Skill, SkillError
from minutebook.memory.skills.specification import strict

_PROMPTS = Prompts(__package__)
_MAX_NAMES = 300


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
    refusals: Sequence[str] = ()
    """Why each earlier try was refused."""
    refused: Skill | None = None
    """What the last of them wrote."""

    def attribute(self, failure: PastTask, used: Sequence[Skill]) -> Attribution:
        request = _PROMPTS.request("attribute", failure=failure, skills=used)
        found = json_answer(self.model.complete(request), Attribution)
        names = [skill.name for skill in used]
        if found.attribution == "item" and found.skill not in names:
            if len(set(names)) > 1:
                raise ReplyError(f"it blames {found.skill!r}, which is none of the skills used")
            return found.model_copy(update={"skill": names[0]})
        return found

    def rewrite(self, failure: PastTask, skill: Skill) -> tuple[Skill, str]:
        new, reasoning = self._edit("rewrite", skill, failure=failure)
        if new == skill:
            raise ReplyError("it changes nothing")
        return new, reasoning

    def discover(self, failure: PastTask, taken: Collection[str]) -> tuple[Skill, str]:
        shown = sorted(taken)[:_MAX_NAMES]
        new, reasoning = self._edit("discover", None, failure=failure, taken=shown)
        valid = strict(new, taken)
        return replace(new, name=valid.name, text=valid.text), reasoning

    def merge(self, kept: Skill, other: Skill) -> tuple[Skill, str]:
        return self._edit("merge", kept, other=other)

    def _edit(self, purpose: str, base: Skill | None, **values: object) -> tuple[Skill, str]:
        """Return `base` with the files that the model gives, and the model's reasoning."""
        values |= {"skill": base, "refusals": self.refusals, "refused": self.refused}
        answer = json_answer(self.model.complete(_PROMPTS.request(purpose, (), **values)), _Answer)
        files = base.folder() if base else {}
        for path, text in answer.files.items():
            old = files.pop(path, File(b""))
            if text is not None:
                files[path] = File(text.encode(errors="replace"), old.executable)
        try:
            skill = Skill.from_files(files, base.name if base else "")
        except SkillError as error:
            raise ReplyError(f"its files are no skill. {error}") from error
        if base and skill.name != base.name:
            raise ReplyError(f"it renames the skill, whose name must stay {base.name!r}")
        return skill, answer.reasoning
