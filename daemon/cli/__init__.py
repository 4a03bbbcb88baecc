"""The command line, with a package for each panel of `--help`.

To add a command, write it in a module's `app` and name it in `catalog`. `--help` imports every
such module, so they reach the rest of Minutebook through `lazy`.
"""

import logging
import os
import sys
from typing import Annotated

import typer

from minutebook import __version__
from minutebook.daemon.cli import garbage, options
from minutebook.daemon.cli.catalog import Catalog
from minutebook.daemon.cli.lazy import redaction
from minutebook.daemon.cli.logs import Printable, log_crash
from minutebook.daemon.cli.output import printable
from minutebook.events.errors import CheckFailedError, MinutebookError

app = typer.Typer(
    cls=Catalog,
    help="Memory for agents that keep learning: every change gated, every decision replayable.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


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
    if arguments is None:  # The process is ours, and not that of a program that calls this.
        garbage.postpone_collection()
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
    print(f"Error: {printable(' '.join(redaction.redact(message).split()))}", file=sys.stderr)
