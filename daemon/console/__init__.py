"""The web console: pages rendered on the server, over the same services and roles as the API.

A form does nothing if what it showed has changed meanwhile, and acts once if it is sent twice. Each
server keeps its own sign-ins, so a load balancer must keep a browser on one server. A page reads a
bounded part of the log. The exceptions are filtering memory by name, and an erasure's preview.
"""

from importlib.resources import files

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from minutebook.daemon.console.guard import add_missing_page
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
    sign_in,
    subjects,
    timeline,
    undo,
)
from minutebook.daemon.console.sessions import Sessions
from minutebook.daemon.console.submissions import Submissions


def add_console(app: FastAPI) -> None:
    app.state.sessions = Sessions()
    app.state.submissions = Submissions()
    add_missing_page(app)
    app.mount("/static", StaticFiles(directory=str(files(__name__) / "static")))
    for module in (
        sign_in,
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
