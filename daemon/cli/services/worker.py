"""The command that runs workers in the foreground."""

import logging
import warnings
from typing import Annotated

import typer

from minutebook.daemon.cli.lazy import worker
from minutebook.daemon.cli.logs import Printable
from minutebook.daemon.cli.options import open_installation

app = typer.Typer()

_PROCESSES = 4
"""For `worker`, where the settings ask for no embedded ones."""


@app.command("worker")
def run_workers(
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
    installation = open_installation()
    processes = processes or installation.settings.workers or _PROCESSES
    _set_up_celery_logging()
    worker.work(installation, processes, embedded=embedded, modules=handlers or ())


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
