"""Commands that list decisions and explain them."""

from typing import Annotated

import typer

from minutebook.daemon.cli.investigate.stories import render_story
from minutebook.daemon.cli.lazy import listing
from minutebook.daemon.cli.options import AgentName, AsJson, DecisionId, clamped, open_session
from minutebook.daemon.cli.output import report, say, table, when

app = typer.Typer()


@app.command()
def decisions(
    agent: AgentName,
    last: Annotated[
        int | None, typer.Option(min=0, callback=clamped, help="Only the last few.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List decisions, oldest first."""
    report(listing.decisions(open_session(), agent, last=last), as_json, _render_decisions)


@app.command()
def why(agent: AgentName, decision: DecisionId, as_json: AsJson = False) -> None:
    """Tell a decision's story, from the record."""
    report(listing.why(open_session(), agent, decision), as_json, render_story)


def _render_decisions(listing: "listing.Decisions") -> None:
    if not listing.decisions:
        say("There are no decisions.")
        return
    rows = ((d.id, d.version, when(d.time), d.summary) for d in listing.decisions)
    table(("Decision", "Version", "Time", "Summary"), rows)
