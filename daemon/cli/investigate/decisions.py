"""Commands that list decisions and explain them."""

from typing import Annotated

import typer

from minutebook.daemon.cli.lazy import filtering, listing, stories
from minutebook.daemon.cli.options import (
    AgentName,
    AsJson,
    Conversation,
    DecisionId,
    Subject,
    clamped,
    open_session,
)
from minutebook.daemon.cli.output import report, say, table, when
from minutebook.events.times import optional_time

app = typer.Typer()


@app.command()
def decisions(
    agent: AgentName,
    subject: Subject = None,
    key: Annotated[
        str | None, typer.Option(help="List only the decision with this idempotency key.")
    ] = None,
    conversation: Conversation = None,
    since: Annotated[
        str | None, typer.Option(metavar="T", help="List only those from this ISO 8601 time on.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="T", help="List only those up to this ISO 8601 time.")
    ] = None,
    score_below: Annotated[
        float | None,
        typer.Option(
            metavar="N", help="List only those scored below this, alone or with their conversation."
        ),
    ] = None,
    version: Annotated[
        int | None,
        typer.Option(metavar="V", help="List only those made on this version of memory."),
    ] = None,
    last: Annotated[
        int | None, typer.Option(min=0, callback=clamped, help="List only this many of the latest.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List an agent's decisions, oldest first."""
    period = optional_time(since), optional_time(until)
    where = filtering.DecisionFilter(subject, key, conversation, *period, score_below, version)
    report(listing.decisions(open_session(), agent, where, last=last), as_json, _render_decisions)


@app.command()
def why(agent: AgentName, decision: DecisionId, as_json: AsJson = False) -> None:
    """Explain a decision: what it saw, recalled and did, and where its memory came from."""
    report(listing.why(open_session(), agent, decision), as_json, stories.render_story)


def _render_decisions(listing: "listing.Decisions") -> None:
    if not listing.decisions:
        say("There are no decisions.")
        return
    views = listing.decisions
    columns: dict[str, list[str]] = {
        "Decision": [view.id for view in views],
        "Version": [str(view.version) for view in views],
        "Time": [when(view.time) for view in views],
        "Subject": [view.subject or "" for view in views],
        "Via": ["" if view.via == "handler" else view.via or "" for view in views],
        "Conversation": [view.conversation or "" for view in views],
        "Score": ["" if view.score is None else f"{view.score:g}" for view in views],
        "Failed": ["yes" if view.failed else "" for view in views],
        "Summary": [view.summary for view in views],
        "Result": [view.result or "" for view in views],
    }
    shown = {title: cells for title, cells in columns.items() if any(cells)}
    table(tuple(shown), zip(*shown.values(), strict=True))
