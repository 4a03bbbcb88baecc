"""Turns each operation into a FastAPI route."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, Header, Query, Request, Response
from pydantic import BaseModel

from minutebook.daemon.api import idempotency, models, paging, reach, responses, wire
from minutebook.daemon.api.access import Caller
from minutebook.daemon.api.guard import CurrentCaller, allowing
from minutebook.daemon.api.operation import Operation
from minutebook.daemon.api.threads import ThreadLimits
from minutebook.projections.store import Store

_IdempotencyKey = Annotated[
    str | None,
    Header(
        min_length=1,
        max_length=idempotency.LONGEST_KEY,
        description="Send a write again under the same key, and get its first answer.",
    ),
]


def add_route(router: APIRouter, operation: Operation) -> None:
    router.add_api_route(
        operation.template,
        _endpoint(operation),
        methods=[operation.method],
        operation_id=models.title(operation),
        summary=operation.function.__name__.replace("_", " ").capitalize(),
        description=inspect.getdoc(operation.function) or "",
        response_model=models.response_model(operation),
        openapi_extra=allowing(operation.roles),
    )


def _endpoint(operation: Operation) -> Callable[..., Awaitable[Response]]:
    async def endpoint(
        request: Request,
        caller: Caller,
        agent: str,
        parameters: BaseModel,
        idempotency_key: str | None = None,
        **in_path: str,
    ) -> Response:
        given = {**dict(parameters), **in_path}
        respond = partial(_respond, operation, request, caller, agent, given, idempotency_key)
        limits: ThreadLimits = request.app.state.limits
        return await limits.run(agent, operation, respond)

    vars(endpoint)["__signature__"] = _signature(operation)
    return endpoint


def _respond(
    operation: Operation,
    request: Request,
    caller: Caller,
    agent: str,
    given: Mapping[str, Any],
    idempotency_key: str | None,
) -> Response:
    if operation.guard:
        operation.guard(caller, agent, given)
    store = caller.session.store
    perform = partial(_perform, operation, caller, agent, given)
    if idempotency_key is None:
        return responses.answer(request, perform(store))
    asked = wire.dumps([operation.template, agent, given])
    claim = idempotency.Claim.of(caller.secret, idempotency_key, agent, asked)
    data, repeated = idempotency.once(store.engine, claim, perform)
    return responses.answer(request, data, {"Idempotent-Replayed": "true"} if repeated else {})


def _signature(operation: Operation) -> inspect.Signature:
    """What FastAPI reads to check a request, and to describe it."""
    source = Query() if operation.method == "GET" else Body()
    annotations: dict[str, Any] = {
        "request": Request,
        "caller": CurrentCaller,
        **dict.fromkeys(("agent", *operation.in_path), str),
        "parameters": Annotated[models.request_model(operation), source],
    }
    parameter = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
    parameters = [parameter(name, annotation=kind) for name, kind in annotations.items()]
    if operation.writes:
        parameters.append(parameter("idempotency_key", annotation=_IdempotencyKey, default=None))
    return inspect.Signature(parameters)


def _perform(
    operation: Operation, caller: Caller, agent: str, given: Mapping[str, Any], store: Store
) -> bytes:
    call = partial(operation.call, replace(caller.session, store=store), agent)
    result = paging.page(operation.paging, call, given) if operation.paging else call(given)
    answer = {operation.under: result} if operation.under else result
    return wire.dumps(answer, partial(reach.jsonable_for, caller.key))
