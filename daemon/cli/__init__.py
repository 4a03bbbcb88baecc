"""The command line, with a package for each panel of `--help`.

Commands import what they need as they run, mostly through `lazy`, so that `--help` stays quick.
"""

import logging
import os
import sys
from typing import Annotated

import typer

from minutebook import __version__
from minutebook.daemon.cli import options
from minutebook.daemon.cli.act import demo, detached, effects, run
from minutebook.daemon.cli.investigate import changes, decisions, reruns
from minutebook.daemon.cli.learn import answers, bank, feedback, proposals, rulebooks, skills, solve
from minutebook.daemon.cli.memory import history, items, search
from minutebook.daemon.cli.output import Printable, log_crash, printable
from minutebook.daemon.cli.prove import bundles, erasure, proofs
from minutebook.daemon.cli.services import console, keys, lifecycle, maintenance, serving, webhooks
from minutebook.daemon.cli.steer import promoting, steering, undoing
from minutebook.events.errors import CheckFailedError, MinutebookError

_PANELS = {
    "Act": (demo, run, detached, effects),
    "Learn": (rulebooks, feedback, proposals, skills, solve, bank, answers),
    "Memory": (history, search, items),
    "Investigate": (decisions, reruns, changes),
    "Undo and steer": (undoing, promoting, steering),
    "Prove and erase": (proofs, bundles, erasure),
    "Services": (lifecycle, serving, keys, webhooks, console, maintenance),
}

app = typer.Typer(
    help="Memory for agents that keep learning: every change gated, every decision replayable.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for panel, modules in _PANELS.items():
    for module in modules:
        for command in (*module.app.registered_commands, *module.app.registered_groups):
            command.rich_help_panel = panel
        app.add_typer(module.app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"minutebook {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> int:
    """Return 0 when done, 1 when a check said no, and 2 for bad input or a service out of reach."""
    to_stderr = logging.StreamHandler()
    to_stderr.setFormatter(Printable())
    logging.basicConfig(handlers=[to_stderr])
    try:
        with options.closing:
            status = app(arguments, prog_name="minutebook", standalone_mode=False)
        sys.stdout.flush()
    except MinutebookError as error:
        _complain(str(error))
        return 1 if isinstance(error, CheckFailedError) else 2
    except typer.TyperException as error:
        if message := error.format_message():
            _complain(_usage_error(message, getattr(error, "ctx", None)))
        return 2
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        _complain(f"{error.strerror or error}{place}. Correct that and try again.")
        return 2
    finally:
        sys.excepthook = log_crash  # Not sooner: Typer sets one of its own.
    return status if isinstance(status, int) else 0


def _usage_error(message: str, context: typer.Context | None) -> str:
    """Typer passes on pydantic's messages, which are not written as sentences."""
    sentence = message.replace("Value error, ", "") + ("" if message[-1] in ".?" else ".")
    return f"{sentence} See `{context.command_path if context else 'minutebook'} --help`."


def _complain(message: str) -> None:
    from minutebook.events.redaction import redact

    print(f"Error: {printable(' '.join(redact(message).split()))}", file=sys.stderr)
