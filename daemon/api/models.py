"""The pydantic models that check an operation's requests and describe its responses."""

import re
from dataclasses import fields
from datetime import datetime
from functools import reduce
from operator import or_
from types import GenericAlias, NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field, create_model

from minutebook.daemon.api.operation import LONGEST_PAGE, PAGE, REQUIRED, Operation, Parameter
from minutebook.events.names import JsonSubject

LARGEST = 2**53 - 1
"""The largest integer that every JSON parser reads exactly."""

_CLOSED = ConfigDict(extra="forbid")


def title(operation: Operation) -> str:
    """Return an operation's OpenAPI id. It comes from the route, and not the function's name."""
    words = re.findall(r"[a-z]+", operation.path.replace("{", "by-"))
    return "_".join([operation.method.lower(), *words])


def request_model(operation: Operation) -> type[BaseModel]:
    strict = operation.method == "POST"  # In a query, everything is a string.
    declared: dict[str, Any] = {
        p.name: (_accepted(p, strict), _default(p))
        for p in operation.parameters
        if p.name not in operation.in_path
    }
    if operation.paging:
        declared.setdefault("after", (Annotated[int, Field(ge=0, le=LARGEST)], 0))
        declared["limit"] = (Annotated[int, Field(ge=1, le=LONGEST_PAGE)], PAGE)
    return create_model(_class_name(operation, "Request"), __config__=_CLOSED, **declared)


def response_model(operation: Operation) -> Any:
    returns = operation.returns
    declared: dict[str, Any]
    if operation.paging and operation.streams:
        declared = {operation.paging.field: GenericAlias(list, get_args(returns))}
    elif operation.paging:
        declared = {field.name: get_type_hints(returns)[field.name] for field in fields(returns)}
    elif operation.under:
        declared = {operation.under: returns}
    else:
        return returns
    if operation.paging:
        declared["next"] = int | str | None
    required: dict[str, Any] = {name: (kind, ...) for name, kind in declared.items()}
    return create_model(_class_name(operation, "Response"), **required)


def _default(parameter: Parameter) -> Any:
    """Return a parameter's default. One that may be null is optional."""
    if parameter.default is not REQUIRED:
        return parameter.default
    return None if NoneType in get_args(parameter.annotation) else ...


def _class_name(operation: Operation, suffix: str) -> str:
    return title(operation).title().replace("_", "") + suffix


def _accepted(parameter: Parameter, strict: bool) -> Any:
    if parameter.name == "subject" and strict:
        return JsonSubject if parameter.annotation is str else JsonSubject | None
    return _bounded(parameter.annotation, strict)


def _bounded(annotation: Any, strict: bool) -> Any:
    """Narrow a type to the values that the database and the clock can take."""
    narrowed = {
        int: Annotated[int, Field(ge=0, le=LARGEST, strict=strict)],
        float: Annotated[float, Field(allow_inf_nan=False, strict=strict)],
        bool: Annotated[bool, Field(strict=strict)],
        datetime: Annotated[AwareDatetime, BeforeValidator(_require_iso_time)],
    }
    origin = get_origin(annotation)
    if origin in (None, Literal, Annotated):
        return narrowed.get(annotation, annotation)
    arguments = tuple(_bounded(argument, strict) for argument in get_args(annotation))
    return reduce(or_, arguments) if origin in (Union, UnionType) else origin[arguments]


def _require_iso_time(time: object) -> object:
    """Refuse a number as a time, since a number means a version."""
    if not (isinstance(time, str) and re.match(r"\d{4}-", time)):
        raise ValueError("expected a time, such as 2026-03-01T09:30:00Z")
    return time
