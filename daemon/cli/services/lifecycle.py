"""Commands that start, stop and show the database, the broker and the workers."""

import logging
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from minutebook.daemon.cli.lazy import detached, recall
from minutebook.daemon.cli.options import AsJson, open_installation
from minutebook.daemon.cli.output import Printable, count, report, say, table

if TYPE_CHECKING:
    from minutebook.daemon.bootstrap import Installation

app = typer.Typer()

_PROCESSES = 4
"""For `worker`, where the settings ask for no embedded ones."""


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


@app.command()
def worker(
    processes: Annotated[
        int | None, typer.Option(min=1, help="How many jobs to run at once.")
    ] = None,
    handlers: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MODULE",
            help="Only rerun this module's handlers, for gates and servers. Repeatable.",
        ),
    ] = None,
    embedded: Annotated[bool, typer.Option("--embedded", hidden=True)] = False,
) -> None:
    """Run Celery workers in the foreground, for your own database and broker."""
    from minutebook.daemon.bootstrap.worker import work

    installation = open_installation()
    processes = processes or installation.settings.workers or _PROCESSES
    _set_up_celery_logging()
    work(installation, processes, embedded=embedded, modules=handlers or ())


def _set_up_celery_logging() -> None:
    from celery.exceptions import SecurityWarning
    from celery.signals import after_setup_logger, after_setup_task_logger

    # It is given to root, and advises an option that this command lacks. The danger behind it is
    # pickled messages, and ours are JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)

    def redact_lines(logger: logging.Logger, **_: object) -> None:
        for handler in logger.handlers:
            handler.setFormatter(Printable("%(asctime)s %(levelname)s %(message)s"))

    for signal in (after_setup_logger, after_setup_task_logger):
        signal.connect(redact_lines, weak=False)


def _status(installation: "Installation", *, connect: bool = True) -> Status:
    from minutebook.events.redaction import without_password
    from minutebook.workers import jobs

    settings, embedded = installation.settings, installation.services()
    unfinished = unindexed = None
    if connect and (settings.database_url or embedded["postgres"].running):
        with installation.store.engine.connect() as connection:
            unfinished = dict(jobs.states(connection))
        unindexed = recall.unindexed(installation.session())
    return Status(
        home=str(settings.home),
        database_url=without_password(settings.database_url or "") or embedded["postgres"].url,
        broker_url=without_password(settings.broker_url or "") or embedded["valkey"].url,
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
