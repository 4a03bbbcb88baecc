"""Derives an HTTP operation from a service function's signature.

Its parameters after `(session, agent)` are the request's, and a dataclass among them is spread
into its fields, so that requests are flat. Its return annotation is the response's type.
"""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import MISSING, Field, dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_origin, get_type_hints

from minutebook.daemon.api.access import Caller
from minutebook.daemon.session import Role, Session
from minutebook.events.errors import MinutebookError

ROOT = "/v1/agents"
PAGE = 100
LONGEST_PAGE = 10_000
REQUIRED = inspect.Parameter.empty


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    """Its name in a request."""
    annotation: Any
    default: Any
    argument: str
    """The function's parameter that it fills."""
    part: str | None = None
    """The field of that parameter, where it is a dataclass."""

    def of(self, arguments: Mapping[str, Any]) -> Any:
        argument = arguments[self.argument]
        return getattr(argument, self.part) if self.part else argument


@dataclass(frozen=True, slots=True)
class Paging:
    field: str
    """The list that comes a page at a time."""
    cursor: str | None = None
    """The entries' attribute that the function takes as `after`. If none, `after` is a count."""


@dataclass(frozen=True, eq=False)
class Operation:
    method: Literal["GET", "POST"]
    path: str
    """The path, relative to the agent's URL."""
    function: Callable[..., Any]
    roles: tuple[Role, ...]
    renamed: Mapping[str, str] = field(default_factory=dict)
    """Public names for the function's. Its `identifier` is the path's, or else `decision`."""
    fixed: Mapping[str, object] = field(default_factory=dict)
    """Arguments that a request cannot choose."""
    under: str | None = None
    """The key to put the result under, where it is no object of its own."""
    paging: Paging | None = None
    slow: bool = False
    """Whether it waits for workers or reads a whole log. Such operations queue separately."""
    guard: Callable[[Caller, str, Mapping[str, Any]], None] | None = None
    """Checks the key's scope, where the operation reaches other agents than the path's."""
    repeatable: bool = False
    """It is safe to send again, so it takes no idempotency key and its answer is never stored."""

    @property
    def template(self) -> str:
        return f"{ROOT}/{{agent}}{self.path}"

    @property
    def writes(self) -> bool:
        return "auditor" not in self.roles and not self.repeatable

    @cached_property
    def in_path(self) -> list[str]:
        return re.findall(r"{(\w+)}", self.path)

    @cached_property
    def returns(self) -> Any:
        return self._hints["return"]

    @property
    def streams(self) -> bool:
        return get_origin(self.returns) is Iterator

    @cached_property
    def parameters(self) -> list[Parameter]:
        return [p for p in self._spread if p.name not in self.fixed]

    def call(self, session: Session, agent: str, given: Mapping[str, Any]) -> Any:
        """Call the function with a value for each of the request's parameters."""
        values = {**given, **self.fixed}
        arguments = {p.argument: values[p.name] for p in self._spread if not p.part}
        for name, group in self._groups.items():
            parts = {p.part: values[p.name] for p in self._spread if p.part and p.argument == name}
            arguments[name] = group(**parts)
        return self.function(session, agent, **arguments)

    def flatten(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Return the request's parameters for a call with these arguments."""
        bound = self._signature.bind(*args, **kwargs).arguments
        for p in self._spread:
            if p.name in self.fixed and p.argument in bound and p.of(bound) != self.fixed[p.name]:
                raise MinutebookError(f"A server does not take `{p.name}`. Leave it out.")
        return {p.name: p.of(bound) for p in self.parameters if p.argument in bound}

    @cached_property
    def _spread(self) -> list[Parameter]:
        found = []
        for name, declared in self._signature.parameters.items():
            if group := self._groups.get(name):
                hints = get_type_hints(group, include_extras=True)
                parts = fields(group)
                found += [
                    Parameter(p.name, hints[p.name], _default(p), name, p.name) for p in parts
                ]
            else:
                found.append(Parameter(name, self._hints[name], declared.default, name))
        names = {"identifier": next(iter(self.in_path), "decision"), **self.renamed}
        return [replace(p, name=names.get(p.name, p.name)) for p in found]

    @cached_property
    def _groups(self) -> dict[str, Any]:
        hints = self._hints
        return {
            name: hints[name] for name in self._signature.parameters if is_dataclass(hints[name])
        }

    @cached_property
    def _signature(self) -> inspect.Signature:
        whole = inspect.signature(self.function)
        return whole.replace(parameters=list(whole.parameters.values())[2:])

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return get_type_hints(self.function)


def _default(part: Field[Any]) -> Any:
    if part.default_factory is not MISSING:
        return part.default_factory()
    return REQUIRED if part.default is MISSING else part.default
