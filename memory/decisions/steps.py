"""Builds the step for each kind of call that a handler can make."""

import inspect
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial, wraps
from typing import Any, TypeVar

from minutebook.events.encoding import Json
from minutebook.memory.call_options import checked_options, parse
from minutebook.memory.decisions import codec
from minutebook.memory.decisions.predictions import Prediction, ToolQuery
from minutebook.memory.decisions.sources import SUBJECTS_OWN, Hit, Method, Query, Sources
from minutebook.memory.decisions.tapes.step import Step
from minutebook.memory.decisions.values import by_parameter, from_annotation, plain, signature_of
from minutebook.memory.items import NOTE
from minutebook.memory.model import Message, Reply, Request

F = TypeVar("F", bound=Callable[..., Any])

_IDEMPOTENT, _PURE = "__minutebook_idempotent__", "__minutebook_pure__"


def idempotent(function: F) -> F:
    """Mark an effect that honours its `idempotency_key`: it may be repeated after a crash."""
    return _marked(function, _IDEMPOTENT)


def pure(function: F) -> F:
    """Mark a tool whose result follows from its arguments alone: a what-if may call it anew."""
    return _marked(function, _PURE)


def is_pure(function: object) -> bool:
    return getattr(function, _PURE, False) is True


def _marked(function: F, mark: str) -> F:
    async def awaiting(*arguments: Any, **keywords: Any) -> Any:
        return await function(*arguments, **keywords)

    def calling(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **keywords)

    marked = wraps(function)(awaiting if inspect.iscoroutinefunction(function) else calling)
    setattr(marked, mark, True)
    return marked  # type: ignore[return-value]


class Steps:
    """Builds the steps of one decision. Its methods have the signatures of the recorder's."""

    def __init__(self, sources: Sources, subject: str | None, *, untyped: bool) -> None:
        self._sources, self._subject, self._untyped = sources, subject, untyped

    def recall(
        self,
        query: str,
        k: int = 5,
        *,
        kind: str | None = None,
        by: Method = "text",
        hints: Json = None,
    ) -> Step[list[Hit]]:
        """Search the decision's version of memory: general items, and its own subject's."""
        asked = Query(query, k, kind, by, hints)
        return _recall_step(asked, {}, lambda: list(self._sources.recall(asked)))

    def items(self) -> Step[list[Hit]]:
        """List all the items of the decision's subject, in the decision's version of memory."""
        return self.recall(SUBJECTS_OWN.text, by=SUBJECTS_OWN.by)

    def search(
        self, asked: Query, subject: str | None, at: int | datetime | None
    ) -> Step[list[Hit]]:
        """Search as `agent.recall` does: for any subject, in the latest version unless told."""
        scope = {"subject": subject, "at": at}
        step = _recall_step(asked, scope, lambda: list(self._sources.search(asked, subject, at)))
        return step if at is None else replace(step, simulate=None)

    def remember(self, name: str, text: str) -> Step[Json]:
        """Write a note, for the decision's subject if it has one. Return the version in force.

        Later decisions recall it. This one goes on with the version that it began on.
        """
        return self.write(name, text, NOTE, self._subject, initial=False)

    def write(
        self, name: str, text: str, kind: str, subject: str | None, *, initial: bool
    ) -> Step[Json]:
        """Write an item, as `agent.remember` does."""
        asked = {"name": name, "text": text, "kind": kind, "subject": subject, "initial": initial}

        def write(_: str = "") -> Json:
            return self._sources.remember(name, text, kind, subject, initial=initial)

        request = plain(asked, "The item")
        return Step("remember", "", request, write, _same, _same, _version, simulate=write)

    def llm(
        self,
        /,
        messages: str | Sequence[Mapping[str, Any]],
        *,
        model: str | None = None,
        purpose: str = "decide",
        **options: Any,
    ) -> Step[Reply]:
        """Call the configured model, or `model`. `purpose` is a label; options go to litellm."""
        return replace(self.stream(messages, model=model, purpose=purpose, **options), stream=None)

    def stream(
        self,
        /,
        messages: str | Sequence[Mapping[str, Any]],
        *,
        model: str | None = None,
        purpose: str = "decide",
        **options: Any,
    ) -> Step[Reply]:
        """Call a model as `llm` does, and yield its answer as it arrives. Then read `.reply`."""
        shape = options.get("response_format")
        parsing = partial(parse, cls=shape) if isinstance(shape, type) else None
        if parsing or not self._untyped:  # Version 0.1 recorded options that are now refused.
            options = checked_options(options)
        listed = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        recorded = plain(
            {"messages": list(listed), "model": model, **options}, "The model's request"
        )

        def request() -> Request:
            return Request(purpose, tuple(map(Message.of, recorded["messages"])), options=options)

        def complete(_: str = "") -> Reply:
            return self._sources.complete(model, request())

        def stream() -> Any:
            yield from self._sources.stream(model, request())

        return Step(
            "llm", purpose, recorded, complete, _reply, Reply.as_json, parsing, complete, stream
        )

    def tool(
        self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Step[Any]:
        """Call a function that only reads. It may be called again after a crash."""
        step = self._tool_step(name, function, args, kwargs)
        anew = partial(self._sources.pure, function, args, kwargs)
        return replace(step, simulate=anew) if is_pure(function) else step

    def effect(
        self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Step[Any]:
        """Call a function that changes the world, once. It may take an `idempotency_key`."""

        def perform(key: str) -> Any:
            keyed = {"idempotency_key": key} if _lacks_key(function, args, kwargs) else {}
            return function(*args, **kwargs, **keyed)

        repeatable = getattr(function, _IDEMPOTENT, False) is True
        step = self._tool_step(name, function, args, kwargs)
        return replace(step, sort="effect", perform=perform, keyed=True, idempotent=repeatable)

    def predict(self, name: str, /, *args: Any, **kwargs: Any) -> Step[Prediction]:
        """Ask the rulebook what a call of a tool or an effect would return. Nothing is called."""
        request = codec.encode(_named(args, kwargs)).json
        return Step(
            "predict",
            name,
            request,
            perform=lambda _: self._sources.predict(ToolQuery(name, request)),
            restore=lambda answer: Prediction(**plain(answer, "The prediction")),
            store=lambda answer: plain(answer, "The prediction"),
        )

    def decide(
        self, name: str, decider: Callable[..., Any], /, *args: Any, key: object, **kwargs: Any
    ) -> Step[Any]:
        """Call another handler, as one tool. It always has a key, so a retry repeats no effect."""

        def perform(derived: str) -> Any:
            return decider(*args, key=derived if key is None else key, **kwargs)

        step = self._tool_step(f"decide {name}", decider, args, {"key": key, **kwargs})
        return replace(step, perform=perform, keyed=True)

    def now(self) -> Step[datetime]:
        """The time, in UTC."""
        return _nondeterministic_step(
            "clock", partial(datetime.now, UTC), datetime.fromisoformat, datetime.isoformat
        )

    def random(self) -> Step[float]:
        """A number in [0, 1)."""
        return _nondeterministic_step("random", random.random, float, float)

    def _tool_step(
        self,
        name: str,
        function: Callable[..., Any],
        args: Sequence[object],
        kwargs: Mapping[str, object],
    ) -> Step[Any]:
        named = _named(args, kwargs)
        if self._untyped:
            request = codec.Encoded(plain(named, f"The arguments of {name!r}"), None)
        else:
            request = codec.encode(named)
        return Step(
            "tool",
            name,
            request.json,
            perform=lambda _: function(*args, **kwargs),
            restore=lambda reply: from_annotation(plain(reply, "The result"), function),
            request_types=request.types,
            named=by_parameter(function, request.json.get("*", ())) if args else None,
            is_async=inspect.iscoroutinefunction(function),
        )


def _named(args: Sequence[object], kwargs: Mapping[str, object]) -> dict[str, object]:
    return {**({"*": list(args)} if args else {}), **kwargs}


def _recall_step(asked: Query, scope: Json, find: Callable[[], list[Hit]]) -> Step[list[Hit]]:
    request = {"query": asked.text, "k": asked.k, "kind": asked.kind, "hints": asked.hints}
    return Step(
        "recall",
        "" if asked.by == "text" else asked.by,
        plain(request | scope, "The query"),
        perform=lambda _: _copies(find()),
        restore=_copies,
        store=_hits,
        simulate=find,
    )


def _nondeterministic_step(
    sort: Any, draw: Callable[[], Any], restore: Callable[[Json], Any], store: Callable[[Any], Json]
) -> Step[Any]:
    return Step(sort, "", None, lambda _: draw(), restore, store, simulate=draw, is_async=True)


def _lacks_key(
    function: Callable[..., object], args: Sequence[object], kwargs: Mapping[str, object]
) -> bool:
    """Whether a function has a parameter `idempotency_key`, which the handler has not filled."""
    if "idempotency_key" not in (signature := signature_of(function)).parameters:
        return False
    try:
        return "idempotency_key" not in signature.bind_partial(*args, **kwargs).arguments
    except TypeError:
        return False


def _hits(hits: list[Hit]) -> Json:
    return plain(hits, "The hits")


def _copies(hits: Json) -> list[Hit]:
    """Copy hits, live or recorded, so that both come to the handler in the same form."""
    return [Hit(**hit) for hit in _hits(hits)]


def _reply(recorded: Json) -> Reply:
    return Reply(**plain(recorded, "The reply"))


def _version(written: Json) -> Json:
    return written["version"]


def _same(value: Json) -> Json:
    return value
