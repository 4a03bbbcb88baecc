"""The solver: one problem in an empty context. No gold answer is within its reach."""

from dataclasses import dataclass, field
from typing import Self

from minutebook.events.encoding import Json
from minutebook.events.types.schemas import Arm
from minutebook.memory.decisions import built_in
from minutebook.memory.decisions.recorder import Recorder
from minutebook.memory.model import Reply
from minutebook.memory.schemas import tools
from minutebook.memory.schemas.arms import KINDS, RECALLED
from minutebook.memory.schemas.episodes import BANK_ARMS
from minutebook.memory.schemas.features import Domain
from minutebook.memory.schemas.tuning import Tuning

_FIRST_SHARE = 0.75
"""Of the budget. The rest is kept for going on with tools, as after a reply that is cut off."""

_TURNS = 4
_CLASSIFYING_TOKENS = 1024
_LONGEST_RESULT = 4000


@dataclass(frozen=True, slots=True)
class SolverConfig:
    """How to solve. It is recorded with each decision."""

    arm: Arm
    model: str | None
    budget: int
    """Output tokens for one problem, over all the replies that solve it."""
    domain: dict[str, str]
    """Its name and its verifier."""
    agreement: float | None
    """The threshold. None leaves the features to the rules."""
    tools: bool

    @classmethod
    def of(cls, arm: Arm, model: str | None, domain: Domain, tuning: Tuning) -> Self:
        named = {"name": domain.name, "verifier": domain.verifier}
        agreement = None if "classify" in tuning.without else tuning.agreement
        return cls(arm, model, tuning.budget, named, agreement, "tools" not in tuning.without)


@dataclass(frozen=True, slots=True)
class Solution:
    answer: str
    work: str
    tools: list[str] = field(default_factory=list)


@built_in.handler(built_in.SOLVE)
def solve(d: Recorder, problem: str, config: SolverConfig) -> Solution:
    return work_out(d, problem, _guidance(d, problem, config), config)


def work_out(d: Recorder, problem: str, guidance: list[str], config: SolverConfig) -> Solution:
    """Answer once; and if that fails the sanity check, go on with tools."""
    first = max(1, int(config.budget * _FIRST_SHARE)) if config.tools else config.budget
    values = {"domain": config.domain, "budget": first, "guided": bool(guidance)}
    system, user = d.tool("prompt", tools.prompt, "solve", problem=problem, **values)
    system = {**system, "content": "\n\n".join([system["content"], *guidance])}
    conversation = _Conversation(d, config, [system, user], config.budget)
    answer, _ = conversation.ask("solve", first)
    if config.tools and conversation.left > 0 and not _is_sane(d, answer):
        answer = _use_tools(d, conversation) or answer
    return Solution(answer, "\n\n".join(conversation.replies), conversation.tools)


def _guidance(d: Recorder, problem: str, config: SolverConfig) -> list[str]:
    if config.arm == "none":
        return []
    if config.arm == "static":
        return [d.tool("static", tools.static)]
    if config.arm not in BANK_ARMS:
        return [hit.text for hit in d.recall(problem, RECALLED, kind=KINDS[config.arm])]
    reading = ""
    if config.agreement is not None:
        messages = d.tool("classification", tools.classification, problem)
        reading = _ask(d, config, "classify", messages, _CLASSIFYING_TOKENS).text
    features = d.tool("features", tools.features, problem, reading, config.agreement or 0)
    return [hit.text for hit in d.recall(problem, 1, by="bank", hints=features)]


@dataclass
class _Conversation:
    d: Recorder
    config: SolverConfig
    messages: list[Json]
    left: int
    replies: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)

    def ask(self, purpose: str, tokens: int) -> tuple[str, Json]:
        """Return the next reply's final answer and its tool call. One cut off has neither."""
        reply = _ask(self.d, self.config, purpose, self.messages, tokens)
        self.left -= min(reply.output_tokens, tokens)
        self.replies.append(reply.text)
        self.messages.append({"role": "assistant", "content": reply.text.strip() or "(nothing)"})
        if reply.finish != "stop":
            return "", None
        found = self.d.tool("read", tools.read, reply.text)
        return found["answer"], found["call"]

    def tell(self, text: str) -> None:
        self.messages.append({"role": "user", "content": text})


def _use_tools(d: Recorder, conversation: _Conversation) -> str:
    values = {"domain": conversation.config.domain, "budget": conversation.left, "turns": _TURNS}
    conversation.tell(d.tool("prompt", tools.prompt, "tools", **values)[-1]["content"])
    for turns in reversed(range(_TURNS)):
        answer, call = conversation.ask("tools", conversation.left)
        if call is None or not turns or conversation.left <= 0:
            return "" if call else answer
        conversation.tools.append(call["tool"])
        result = _call(d, call, conversation.config)[:_LONGEST_RESULT]
        values = {"result": result, "budget": conversation.left, "turns": turns}
        conversation.tell(d.tool("prompt", tools.prompt, "result", **values)[-1]["content"])
    return ""


def _call(d: Recorder, call: dict[str, str], config: SolverConfig) -> str:
    text = call["input"]
    match call["tool"]:
        case "compute":
            return str(d.tool("compute", tools.compute, text))
        case "check":
            return str(d.tool("check", tools.check, text, call["against"]))
        case _ if config.arm not in BANK_ARMS or not text.strip():
            return ""
        case "schemas":
            return "\n\n".join(hit.text for hit in d.recall(text, 2, by="bank"))
    return str(d.tool("failures", tools.failures, text))


def _is_sane(d: Recorder, answer: str) -> bool:
    return answer.isdecimal() or (bool(answer) and d.tool("sanity", tools.is_sane, answer))


def _ask(
    d: Recorder, config: SolverConfig, purpose: str, messages: list[Json], tokens: int
) -> Reply:
    return d.llm(messages, model=config.model, purpose=purpose, max_tokens=tokens, temperature=0)
