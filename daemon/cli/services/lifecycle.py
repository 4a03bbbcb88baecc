"""Commands that start, stop and show the database, the broker and the workers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import typer

from minutebook.daemon.cli.lazy import detached, jobs, recall, redaction
from minutebook.daemon.cli.options import AsJson, open_installation
from minutebook.daemon.cli.output import count, report, say, table

if TYPE_CHECKING:
    from minutebook.daemon.bootstrap import Installation

app = typer.Typer()


@dataclass(frozen=True, slots=True)
class Status:
    home: str
    database_url: str | None
    broker_url: str | None
    api_url: str | None
    """None unless `serve` is running on this home."""
    services: dict[str, dict[str, object]]
    """Whether each embedded one is `running`, with its `pid` and its `log`."""
    jobs: dict[str, int] | None
    """Unfinished jobs by state. None while the embedded database is down."""
    unindexed: int | None
    """Revisions that the embedder has yet to index."""


@app.command()
def up(as_json: AsJson = False) -> None:
    """Start the embedded Postgres, Valkey and workers, and resume any background runs."""
    installation = open_installation()
    installation.up()
    detached.resume_all(installation.session())
    report(_status(installation), as_json, _render)


@app.command()
def down(as_json: AsJson = False) -> None:
    """Stop this home's server, background runs and embedded services. Their data stays."""
    installation = open_installation()
    installation.down()
    report(
        _status(installation, connect=False), as_json, lambda _: say("The services are stopped.")
    )


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show what is running, and where. Starts nothing."""
    report(_status(open_installation()), as_json, _render)


def _status(installation: "Installation", *, connect: bool = True) -> Status:
    settings, embedded = installation.settings, installation.services()
    unfinished = unindexed = None
    if connect and (settings.database_url or embedded["postgres"].running):
        with installation.store.engine.connect() as connection:
            unfinished = dict(jobs.states(connection))
        unindexed = recall.unindexed(installation.session())
    return Status(
        home=str(settings.home),
        database_url=redaction.without_password(settings.database_url or "")
        or embedded["postgres"].url,
        broker_url=redaction.without_password(settings.broker_url or "") or embedded["valkey"].url,
        api_url=installation.api_url(),
        services={
            name: {"running": s.running, "pid": s.pid, "log": str(s.log)}
            for name, s in embedded.items()
        },
        jobs=unfinished,
        unindexed=unindexed,
    )


def _render(status: Status) -> None:
    say(f"Home      {status.home}")
    say(f"Database  {status.database_url}")
    say(f"Broker    {status.broker_url}")
    say(f"API       {status.api_url or 'not running; `minutebook serve` starts it'}")
    if status.jobs is not None:
        say(f"Jobs      {', '.join(f'{n} {state}' for state, n in status.jobs.items()) or 'none'}")
    if status.unindexed:
        say(f"Index     {count(status.unindexed, 'item')} not yet embedded; see `reindex`")
    say()
    rows = (
        (
            name,
            f"running, pid {service['pid']}" if service["running"] else "stopped",
            service["log"],
        )
        for name, service in status.services.items()
    )
    table(("Embedded", "State", "Log"), rows)
