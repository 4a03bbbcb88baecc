"""Builds the HTTP responses for results and errors."""

from collections.abc import Mapping

import sqlalchemy as sa
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from minutebook.daemon.api import errors, wire
from minutebook.daemon.api.errors import InvalidError, Refusal
from minutebook.events.errors import MinutebookError
from minutebook.events.redaction import redact

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_ADVICE = {
    "unauthorized": {"WWW-Authenticate": "Bearer"},
    "rate_limited": {"Retry-After": "1"},
    "under_way": {"Retry-After": "1"},
}
_LONGEST_MESSAGE = 2000
_MAX_PROBLEMS = 5


def answer(request: Request, data: bytes, headers: Mapping[str, str] | None = None) -> Response:
    literal = request.headers.get(wire.NON_FINITE_HEADER) == "literal"
    return _response(200, data if literal else wire.standard(data), headers)


def add_error_handlers(app: FastAPI) -> None:
    """Have every failure answered with a `Refusal`."""
    for kind in (MinutebookError, RequestValidationError, sa.exc.DataError, UnicodeEncodeError):
        app.add_exception_handler(kind, _refuse)
    app.add_exception_handler(ClientDisconnect, _refuse)
    app.add_exception_handler(HTTPException, no_such_route)
    app.add_exception_handler(Exception, _internal_error)


async def _refuse(request: Request, error: Exception) -> Response:
    refused = translate(error)
    status, code = errors.status_of(refused)
    message = redact(str(refused))[:_LONGEST_MESSAGE]
    return _response(status, wire.dumps(Refusal(code, message)), _ADVICE.get(code))


def translate(error: Exception) -> MinutebookError:
    if isinstance(error, MinutebookError):
        return error
    if isinstance(error, ClientDisconnect):
        return MinutebookError("The request was cut off. Send it again.")
    if isinstance(error, RequestValidationError):
        # Reversed, so that of a union's complaints the first stands. The value is left out.
        found = {str(p["loc"][:2][-1])[:40]: p["msg"] for p in reversed(error.errors())}
        problems = [f"{name}: {problem}" for name, problem in reversed(found.items())]
        return InvalidError(f"{'; '.join(problems[:_MAX_PROBLEMS])}. See /openapi.json.")
    return InvalidError(
        "A name holds NUL or half a character, or a number is out of range. Correct it."
    )


async def no_such_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    code = "not_found" if error.status_code == 404 else "bad_request"
    refusal = Refusal(code, f"{error.detail}. /openapi.json lists the routes.")
    return _response(error.status_code, wire.dumps(refusal), error.headers)


async def _internal_error(request: Request, error: Exception) -> Response:
    refusal = Refusal("internal", "The server failed. Its log has the cause.")
    return _response(500, wire.dumps(refusal), None)


def _response(status: int, data: bytes, headers: Mapping[str, str] | None) -> Response:
    return Response(data, status, {**_HEADERS, **(headers or {})}, "application/json")
