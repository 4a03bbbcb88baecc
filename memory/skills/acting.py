"""Doing one task with the library: route, then let the model read, run scripts and answer.

`perform` is a handler, so each task is a decision that replays. What it needs only when live, it
finds in the `Toolbox`.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field

from pydantic import BaseModel

from minutebook.events.encoding import Json, as_text
from minutebook.memory.decisions import built_in
from minutebook.memory.decisions.recorder import Recorder
from minutebook.memory.decisions.sources import Hit
from minutebook.memory.decisions.steps import pure
from minutebook.memory.decisions.threads import bound
from minutebook.memory.model import Reply
from minutebook.memory.prompts import Prompts
from minutebook.memory.replies import ReplyError, json_answer
from minutebook.memory.sandbox import Access, Output, Sandbox
from minutebook.memory.schemas.answers import final_answer
from minutebook.memory.skills import scripts
from minutebook.memory.skills.skill import File, Skill

_PROMPTS = Prompts("minutebook.memory.skills")
_MAX_STEPS = 8
_OFFERED = 3
"""The best skill, which is opened, and its runners-up."""
_ATTACHMENTS = "task/"
_LONGEST_READ = 30_000


@dataclass(frozen=True, slots=True)
class Task:
    question: str
    attachment: str | None = None
    """The name of a file that comes with it."""
    image: str | None = None
    """A URL, or a data URL."""
    with_skills: bool = True
    model: str | None = None


@dataclass(frozen=True, slots=True)
class ToolUse:
    revision: int | None
    """Of the skill that was open."""
    request: dict[str, Json]
    result: str


@dataclass(frozen=True, slots=True)
class TaskResult:
    answer: str
    """Empty if none came."""
    used: list[int]
    """The revisions of the skills that were opened, in order."""
    steps: list[ToolUse]
    tokens: int
    cost: float


@dataclass(frozen=True)
class Toolbox:
    sandbox: Sandbox
    skill: Callable[[int], Skill]
    """By revision."""
    grants: Mapping[int, Access] = field(default_factory=dict)
    attachments: Mapping[str, File] = field(default_factory=dict)

    def in_use(self) -> AbstractContextManager[None]:
        return bound(_toolbox, self)

    def files(self, revision: int | None) -> dict[str, File]:
        own = self.skill(revision).resources if revision else {}
        return own | {_ATTACHMENTS + name: file for name, file in self.attachments.items()}


class _Move(BaseModel):
    answer: Json = None
    run: str | None = None
    args: list[Json] = []
    stdin: Json = ""
    read: str | None = None
    open: str | None = None


_toolbox: ContextVar[Toolbox] = ContextVar("toolbox")


@built_in.handler(built_in.PERFORM)
def perform(d: Recorder, task: Task) -> TaskResult:
    offered = d.recall(task.question, _OFFERED, by="router") if task.with_skills else []
    opened = offered[:1]
    shown = [{"name": hit.name, **hit.data} for hit in offered]
    text = opened[0].text if opened else None
    messages = d.tool("prompt", _prompt, task.question, task.attachment, shown, text)
    if task.image:
        image = {"type": "image_url", "image_url": {"url": task.image}}
        messages[-1]["content"] = [{"type": "text", "text": messages[-1]["content"]}, image]
    steps: list[ToolUse] = []
    replies: list[Reply] = []
    answer = ""
    for _ in range(_MAX_STEPS):
        replies.append(d.llm(messages, model=task.model, purpose="act"))
        move = _move(replies[-1])
        if not (move.run or move.read or move.open):
            answer = "" if move.answer is None else as_text(move.answer)
            break
        result = _make(d, move, offered, opened)
        revision = opened[-1].revision if opened else None
        steps.append(ToolUse(revision, move.model_dump(exclude_defaults=True), result))
        said = {"role": "assistant", "content": replies[-1].text}
        messages = [*messages, said, {"role": "user", "content": result}]
    tokens = sum(reply.input_tokens + reply.output_tokens for reply in replies)
    cost = sum(reply.cost or 0.0 for reply in replies)
    return TaskResult(answer, [hit.revision for hit in opened], steps, tokens, cost)


def command(request: Mapping[str, Json]) -> tuple[list[str], str]:
    """The command line and standard input that a step asked for."""
    return [request["run"], *map(as_text, request.get("args", ()))], as_text(
        request.get("stdin", "")
    )


def describe_output(output: Output) -> str:
    """What the model is told of a script's run."""
    result = {"status": output.status, "stdout": output.stdout, "stderr": output.stderr}
    return json.dumps(result, ensure_ascii=False)


def _move(reply: Reply) -> _Move:
    """A model that ignores the format may still have answered."""
    try:
        return json_answer(reply, _Move)
    except ReplyError:
        return _Move(answer=final_answer(reply.text) if reply.finish == "stop" else None)


def _make(d: Recorder, move: _Move, offered: Sequence[Hit], opened: list[Hit]) -> str:
    """Make a move, and return what the model is told of it."""
    if move.open:
        wanted = next((hit for hit in offered if hit.name == move.open), None)
        if wanted is None:
            return json.dumps({"error": "no such skill", "skills": [hit.name for hit in offered]})
        opened.append(wanted)
        return f"{wanted.text}\n{json.dumps({'files': wanted.data['files']})}"
    revision = opened[-1].revision if opened else None
    if move.read:
        return str(d.tool("read", _read, revision, move.read))
    # A script that can reach the world may change it, so it runs once, and never in a what-if.
    call = d.effect if opened and opened[-1].data["granted"] else d.tool
    return str(call("run", _run, revision, *command(move.model_dump())))


@pure
def _prompt(
    question: str, attachment: str | None, skills: list[Json], instructions: str | None
) -> list[dict[str, Json]]:
    request = _PROMPTS.request(
        "act",
        question=question,
        attachment=attachment and _ATTACHMENTS + attachment,
        skills=skills,
        instructions=instructions,
        steps=_MAX_STEPS,
    )
    return [message.as_json() for message in request.messages]


def _read(revision: int | None, path: str) -> str:
    files = _toolbox.get().files(revision)
    if path not in files:
        return json.dumps({"error": "no such file", "files": list(files)})
    if (text := files[path].text) is None:
        return json.dumps({"error": "the file is binary"})
    if len(text) > _LONGEST_READ:
        return f"{text[:_LONGEST_READ]}\n[cut off]"
    return text or "[empty]"


def _run(revision: int | None, line: list[str], stdin: str) -> str:
    toolbox = _toolbox.get()
    access = toolbox.grants.get(revision or 0, Access())
    return describe_output(
        scripts.run(toolbox.sandbox, toolbox.files(revision), line, stdin, access)
    )
