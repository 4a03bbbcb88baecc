"""The web console: pages rendered on the server, over the same services and roles as the API.

A form does nothing if what it showed has changed meanwhile, and acts once if it is sent twice. Each
server keeps its own sign-ins, so a load balancer must keep a browser on one server. A page reads a
bounded part of the log. The exceptions are filtering memory by name, and an erasure's preview.
"""

from importlib.resources import files

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from minutebook.daemon.console import signing_in
from minutebook.daemon.console.pages import (
    agents,
    conversations,
    decision,
    decisions,
    effects,
    item,
    memory,
    restraints,
    review,
    settings,
    subjects,
    timeline,
    undo,
)
from minutebook.daemon.console.repeats import Repeats


def add_console(app: FastAPI) -> None:
    app.state.sessions = signing_in.Sessions()
    app.state.repeats = Repeats()
    signing_in.add_missing_page(app)
    app.mount("/static", StaticFiles(directory=str(files(__name__) / "static")))
    for module in (
        signing_in,
        agents,
        conversations,
        decisions,
        subjects,
        timeline,
        decision,
        effects,
        item,
        memory,
        restraints,
        review,
        settings,
        undo,
    ):
        app.include_router(module.router, include_in_schema=False)
