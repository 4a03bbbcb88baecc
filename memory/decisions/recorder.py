"""The recorder: what a handler calls for everything that can differ from one run to the next."""

import asyncio
import inspect
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import wraps
from typing import Any, Literal, Protocol, TypeAlias, TypeVar

from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions.tapes.base import Step, Tape
from minutebook.memory.decisions.threads import awaitable, wait_for
from minutebook.memory.decisions.values import plain, revived
from minutebook.memory.model import Message, Reply, Request

F = TypeVar("F", bound=Callable[..., Any])

_IDEMPOTENT, _PURE = "__minutebook_idempotent__", "__minutebook_pure__"


@dataclass(frozen=True, slots=True)
class Hit:
    """An item that a recall found."""

    kind: str
    name: str
    text: str
    score: float
    subject: str | None
    revision: int
    data: Json = None
    """What a search by router or bank adds about the item."""
    relied_on: Sequence[int] = ()
    """Further revisions that led to the hit, such as a router's weights."""


Method: TypeAlias = Literal["text", "router", "bank"]
"""Search all items by meaning and words; or skills by the router; or schemas by the bank."""


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    k: int = 5
    kind: str | None = None
    by: Method = "text"
    hints: Json = None
    """What the method may want besides the text, such as a problem's features."""


class Sources(Protocol):
    """Where a recorder's live answers come from."""

    def recall(self, query: Query) -> Sequence[Hit]: ...

    def complete(self, model: str | None, request: Request) -> Reply: ...


def idempotent(function: F) -> F:
    """Mark an effect that honours its `idempotency_key`: it may be repeated after a crash."""
    return _marked(function, _IDEMPOTENT)


def pure(function: F) -> F:
    """Mark a tool whose result follows from its arguments alone: a what-if may call it anew."""
    return _marked(function, _PURE)


def _marked(function: F, mark: str) -> F:
    @wraps(function)
    def marked(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **keywords)

    setattr(marked, mark, True)
    return marked  # type: ignore[return-value]


class Recorder:
    """A handler's first argument. Each call is recorded, and a replay reads the record."""

    def __init__(self, tape: Tape, sources: Sources) -> None:
        self._tape, self._sources = tape, sources
        self._loop: asyncio.AbstractEventLoop | None = None

    def recall(
        self,
        query: str,
        k: int = 5,
        *,
        kind: str | None = None,
        by: Method = "text",
        hints: Json = None,
    ) -> list[Hit]:
        """Search the decision's version of memory: general items, and its own subject's."""
        asked = Query(query, k, kind, by, hints)

        def perform(_: str) -> Json:
            return plain(list(self._sources.recall(asked)), "The hits")

        request = plain({"query": query, "k": k, "kind": kind, "hints": hints}, "The query")
        step = Step("recall", "" if by == "text" else by, request, perform)
        return [Hit(**hit) for hit in self._tape.play(step)]

    def llm(
        self,
        /,
        messages: str | Sequence[Mapping[str, Any]],
        *,
        model: str | None = None,
        purpose: str = "decide",
        **options: Any,
    ) -> Reply:
        """Call the configured model, or `model`. `purpose` is a label; options go to litellm."""
        listed = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        request = plain(
            {"messages": list(listed), "model": model, **options}, "The model's request"
        )

        def perform(_: str) -> Json:
            sent = tuple(map(Message.of, request["messages"]))
            return asdict(self._sources.complete(model, Request(purpose, sent, options=options)))

        return Reply(**self._tape.play(Step("llm", purpose, request, perform)))

    def tool(self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call a function that only reads. It may be called again after a crash."""

        def perform(_: str) -> Json:
            return plain(self._awaited(function(*args, **kwargs)), f"The result of {name!r}")

        repeatable = getattr(function, _PURE, False)
        step = Step("tool", name, _arguments(name, args, kwargs), perform, repeatable)
        return revived(self._tape.play(step), function)

    def effect(self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call a function that changes the world, once. It is also given an `idempotency_key`."""

        def perform(key: str) -> Json:
            keyed = {"idempotency_key": key} if _takes_key(function) else {}
            result = self._awaited(function(*args, **keyed | kwargs))
            try:
                return plain(result, "")
            except MinutebookError:
                return repr(result)  # It has happened, so it must go on record somehow.

        repeatable = getattr(function, _IDEMPOTENT, False)
        step = Step("effect", name, _arguments(name, args, kwargs), perform, repeatable)
        return revived(self._tape.play(step), function)

    def now(self) -> datetime:
        """The time, in UTC."""
        step = Step("clock", "", None, lambda _: datetime.now(UTC).isoformat())
        return datetime.fromisoformat(self._tape.play(step))

    def random(self) -> float:
        """A number in [0, 1)."""
        return float(self._tape.play(Step("random", "", None, lambda _: random.random())))

    def _awaited(self, result: object) -> object:
        return wait_for(result, self._loop) if inspect.isawaitable(result) else result


class AsyncRecorder:
    """An `async def` handler's first argument: a `Recorder` whose calls are awaited."""

    def __init__(self, tape: Tape, sources: Sources) -> None:
        self.blocking = Recorder(tape, sources)
        self.blocking._loop = asyncio.get_running_loop()

    recall = awaitable(Recorder.recall)
    llm = awaitable(Recorder.llm)
    tool = awaitable(Recorder.tool)
    effect = awaitable(Recorder.effect)
    now = awaitable(Recorder.now)
    random = awaitable(Recorder.random)


def _arguments(name: str, args: Sequence[object], kwargs: Mapping[str, object]) -> Json:
    named = {**({"*": list(args)} if args else {}), **kwargs}
    return plain(named, f"The arguments of {name!r}")


def _takes_key(function: Callable[..., object]) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return False
    return any(p.name == "idempotency_key" or p.kind is p.VAR_KEYWORD for p in parameters)
