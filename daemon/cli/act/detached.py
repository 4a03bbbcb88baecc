"""Commands for runs that outlive their terminal."""

from typing import TYPE_CHECKING, Annotated

import typer

from minutebook.daemon.cli.lazy import detached, detached_run, stopping
from minutebook.daemon.cli.options import AgentName, AsJson, Mark, open_installation, open_session
from minutebook.daemon.cli.output import count, report, say, table

if TYPE_CHECKING:
    from minutebook.daemon.service.rulebooks.run_request import RunRequest

app = typer.Typer()


def start_detached(agent: str, request: "RunRequest", as_json: bool) -> None:
    """What `run --detach` does."""
    installation = open_installation()
    run = detached_run.detach(installation.session(), agent, request)
    message = (
        f"Run {run.id} is under way, and logs to {installation.run_log(run.id)}.\n"
        f"`minutebook runs` shows it, and `minutebook stop {agent}` ends it."
    )
    report(run, as_json, lambda _: say(message))


@app.command()
def runs(
    agent: Annotated[
        str | None, typer.Argument(metavar="AGENT", help="List only this agent's runs.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the runs that were started with `run --detach`."""
    session = open_session()
    listing = detached.every(session) if agent is None else detached.runs(session, agent)
    report(listing, as_json, _render_runs)


@app.command()
def stop(agent: AgentName, as_json: AsJson = False) -> None:
    """Stop an agent's background run. What it has learned stays."""
    run = detached.stop(open_session(), agent)
    message = f"Run {run.id} is stopped, after {count(run.actions, 'action')}."
    report(run, as_json, lambda _: say(message))


@app.command(hidden=True)
def drive(run: int, mark: Mark = "") -> None:
    """Play what remains of a detached run."""
    with stopping.on_request():
        detached_run.drive(open_session(), run)


def _render_runs(listing: "detached.Runs") -> None:
    if not listing.runs:
        return say("There are no detached runs. `minutebook run --detach` starts one.")
    rows = ((r.id, r.agent, r.state, r.environment, r.episodes, r.actions) for r in listing.runs)
    table(("Run", "Agent", "State", "Environment", "Episodes", "Actions"), rows)
    for run in listing.runs:
        if run.error:
            say(f"Run {run.id} failed. {run.error}")
    if any(run.state == "waiting" for run in listing.runs):
        say("No process drives a run that waits. `minutebook serve` or `up` takes it up.")
    return None
