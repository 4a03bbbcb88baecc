"""Arguments and options that several commands share."""

import re
from contextlib import ExitStack
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from minutebook.events.errors import MinutebookError

if TYPE_CHECKING:
    from minutebook.daemon.bootstrap import Installation
    from minutebook.daemon.session import Session

AgentName = Annotated[str, typer.Argument(metavar="AGENT", help="The agent's name.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen; do nothing.")]
Model = Annotated[str | None, typer.Option(help="A litellm name, relay:DIR or none.")]
Version = Annotated[str, typer.Argument(metavar="V", help="A version, or an ISO 8601 time.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for a program.")]
At = Annotated[str | None, typer.Option(metavar="V", help="A version, or an ISO 8601 time.")]
DecisionId = Annotated[str, typer.Argument(metavar="ID", help="A decision's id.")]
ItemName = Annotated[str, typer.Argument(metavar="NAME", help="The item's name.")]
Kind = Annotated[str | None, typer.Option(help="Only items of this kind.")]
Mark = Annotated[str, typer.Option(hidden=True, help="Lets `down` know the process as ours.")]
Reason = Annotated[str, typer.Option(help="Why. It is recorded, with your name.")]
SkipBadLines = Annotated[bool, typer.Option("--skip-bad-lines", help="Report them, and go on.")]
Subject = Annotated[str | None, typer.Option(help="The person or account that this is about.")]


closing = ExitStack()
"""Unwound when the command ends."""


def open_installation() -> "Installation":
    from minutebook.daemon.bootstrap import Installation

    installation = Installation.load()
    closing.callback(installation.close)
    return installation


def open_session() -> "Session":
    return open_installation().session()


def moment(text: str) -> int | datetime:
    """A version, or a time. A time with no zone is local."""
    if re.fullmatch(r"-?[0-9]{1,18}", text.strip()):
        return int(text)
    try:
        return datetime.fromisoformat(text.strip()).astimezone()
    except (ValueError, OverflowError, OSError):
        raise MinutebookError(
            f"{text!r} is neither a version nor a time. Write 12, or 2026-03-01T09:30:00Z."
        ) from None


def optional_moment(text: str | None) -> int | datetime | None:
    return None if text is None else moment(text)
