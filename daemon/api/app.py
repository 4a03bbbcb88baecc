"""The FastAPI application: the operations, and the few routes that are about no one agent."""

import json
from dataclasses import dataclass
from importlib import metadata
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, FastAPI, Query, Request, Response

from minutebook.daemon.api import errors, paging, responses, wire
from minutebook.daemon.api.access import Authenticator
from minutebook.daemon.api.catalog import AUDIT, OPERATIONS, READ
from minutebook.daemon.api.guard import DECLARES_BEARER, CurrentCaller, GuardedRoute, allowing
from minutebook.daemon.api.models import LARGEST
from minutebook.daemon.api.operation import LONGEST_PAGE, PAGE, ROOT, Paging
from minutebook.daemon.api.routes import add_route
from minutebook.daemon.api.stream import EventStream, Streams
from minutebook.daemon.api.threads import ThreadLimits
from minutebook.daemon.service.history import overview
from minutebook.daemon.session import Session
from minutebook.events.errors import DatabaseError

_REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": errors.Refusal} for status in errors.STATUSES
}


@dataclass(frozen=True, slots=True)
class Health:
    ok: bool


@dataclass(frozen=True, slots=True)
class AgentPage(overview.Agents):
    next: int | None


def create_app(session: Session, rate: int) -> FastAPI:
    """Build the app. `state.auth` authenticates, and `state.streams` holds the open streams."""
    app = FastAPI(
        title="Minutebook",
        version=metadata.version("minutebook"),
        openapi_url=None,
        redirect_slashes=False,
        # FastAPI's own spans and logs hold URLs and messages, which can name a subject.
        telemetry={"tracing": False, "logs": False, "auto_configure": False},
    )
    app.state.auth = auth = Authenticator(session, rate)
    app.state.streams = streams = Streams(auth)
    app.state.limits = ThreadLimits()
    responses.add_error_handlers(app)
    _add_health(app, session)
    router = APIRouter(route_class=GuardedRoute, responses=_REFUSALS)
    listing: dict[str, Any] = {"response_model": AgentPage, "dependencies": [DECLARES_BEARER]}
    router.get(ROOT, operation_id="get_agents", openapi_extra=allowing(READ), **listing)(_agents)
    router.get("/openapi.json", operation_id="get_openapi", openapi_extra=allowing(READ))(_openapi)
    router.get(
        f"{ROOT}/{{agent}}/events/stream",
        operation_id="get_events_stream",
        summary="Follow the log",
        status_code=200,
        responses={200: {"content": {EventStream.media_type: {}}}},
        openapi_extra=allowing(AUDIT),
    )(streams.follow)
    for operation in OPERATIONS:
        add_route(router, operation)
    app.router.routes += router.routes  # `include_router` would match each request twice.
    return app


def _add_health(app: FastAPI, session: Session) -> None:
    @app.get("/health", operation_id="get_health")
    async def health() -> Health:
        """Whether the process is alive."""
        return Health(ok=True)

    @app.get("/health/ready", operation_id="get_ready", responses={503: _REFUSALS[503]})
    def ready() -> Health:
        """Whether it can answer. Jobs wait in the database, so the broker may be away."""
        try:
            with session.store.engine.connect() as connection:
                connection.execute(sa.select(1))
        except DatabaseError:
            raise DatabaseError("The database is out of reach. See `minutebook status`.") from None
        return Health(ok=True)


def _agents(
    request: Request,
    caller: CurrentCaller,
    after: Annotated[int, Query(ge=0, le=LARGEST)] = 0,
    limit: Annotated[int, Query(ge=1, le=LONGEST_PAGE)] = PAGE,
) -> Response:
    """The agents that the key reaches."""
    found = [
        view for view in overview.agents(caller.session).agents if caller.key.reaches(view.name)
    ]
    given = {"after": after, "limit": limit}
    page = paging.page(Paging("agents"), lambda _: overview.Agents(found), given)
    return responses.answer(request, wire.dumps(page))


def _openapi(request: Request) -> Response:
    """This document."""
    document = json.loads(wire.dumps(request.app.openapi()), object_hook=_without_tuples)
    return responses.answer(request, wire.dumps(document))


def _without_tuples(schema: dict[str, Any]) -> dict[str, Any]:
    """Describe a tuple of one type as an array of fixed length, which more tools can read."""
    parts = schema.get("prefixItems")
    if parts and all(part == parts[0] for part in parts):
        schema["items"] = schema.pop("prefixItems")[0]
    return schema
