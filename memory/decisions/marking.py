"""Decorators for the tools that a framework calls, where the handler cannot use `d.tool`."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, Literal, TypeVar, cast

from minutebook.memory.decisions import recorder
from minutebook.memory.decisions.recorder import Recorder
from minutebook.memory.decisions.tapes.step import Step

F = TypeVar("F", bound=Callable[..., Any])

_KEY = "idempotency_key"
_CONTEXTS = {"RunContext", "RunContextWrapper", "Runtime", "ToolRuntime", "RunnableConfig"}
"""The types of what frameworks pass to a tool besides the model's arguments."""


def tool(function: F) -> F:
    """Record a function's calls as `d.tool` does. Outside a handler it is simply called."""
    return _recorded(function, "tool")


def effect(function: F) -> F:
    """Record a function's calls as `d.effect` does. Outside a handler it is simply called.

    A parameter `idempotency_key` is hidden from the framework. Outside a handler it is left out.
    """
    return _recorded(function, "effect")


def _recorded(function: F, sort: Literal["tool", "effect"]) -> F:
    whole = inspect.signature(function)
    keyed = sort == "effect" and _KEY in whole.parameters
    shown = whole.replace(
        parameters=[p for p in whole.parameters.values() if not (keyed and p.name == _KEY)]
    )

    def run(args: tuple[Any, ...], kwargs: dict[str, Any], **key: str) -> Any:
        given = whole.bind_partial(**key)
        given.arguments.update(shown.bind(*args, **kwargs).arguments)
        return function(*given.args, **given.kwargs)

    def step(d: Recorder, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Step[Any]:
        recorded = {
            name: value
            for name, value in shown.bind(*args, **kwargs).arguments.items()
            if not _is_context(shown.parameters[name], value)
        }

        @wraps(function)  # So that it keeps its marks, such as `pure`, and its annotations.
        def call(**named: Any) -> Any:
            return run(args, kwargs, **{_KEY: named[_KEY]} if keyed else {})

        built: Step[Any] = getattr(d.steps, sort)(function.__name__, call, **recorded)
        return replace(built, is_async=inspect.iscoroutinefunction(function))

    def calling(*args: Any, **kwargs: Any) -> Any:
        d = recorder.current()
        return d.play(step(d, args, kwargs)) if d else run(args, kwargs)

    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        d = recorder.current()
        return await (d.play_async(step(d, args, kwargs)) if d else run(args, kwargs))

    marked: Any = wraps(function)(awaiting if inspect.iscoroutinefunction(function) else calling)
    marked.__signature__ = shown
    marked.__annotations__ = {
        k: v for k, v in marked.__annotations__.items() if not (keyed and k == _KEY)
    }
    return cast(F, marked)


def _is_context(parameter: inspect.Parameter, value: object) -> bool:
    """Whether an argument is `self` or the framework's context, which no rerun could repeat."""
    declared = getattr(parameter.annotation, "__name__", parameter.annotation)
    names = {declared, *(cls.__name__ for cls in type(value).__mro__)}
    return parameter.name == "self" or not _CONTEXTS.isdisjoint(map(str, names))
