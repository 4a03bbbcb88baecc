"""The arguments and options that several commands share, and the session that they open."""

import json
import re
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from minutebook.events.errors import MinutebookError

if TYPE_CHECKING:
    from minutebook.daemon.bootstrap import Installation
    from minutebook.daemon.session import Session

MOMENT_HELP = "A version of memory, or a time such as 2026-03-01T09:30:00Z."
_LARGEST = 2**62
"""Postgres and `islice` take no number much above it."""


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise MinutebookError(
            f"--encoding {name!r} is not a text encoding. Name one such as cp1252 or utf-16."
        ) from None
    return name


AgentName = Annotated[str, typer.Argument(metavar="AGENT", help="The agent's name.")]
DecisionId = Annotated[str, typer.Argument(metavar="ID", help="A decision's id, such as d812.")]
ItemName = Annotated[str, typer.Argument(metavar="NAME", help="The item's name.")]
Version = Annotated[str, typer.Argument(metavar="V", help=MOMENT_HELP)]

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
At = Annotated[
    str | None,
    typer.Option(metavar="V", help="Use memory as it was at this version, or ISO 8601 time."),
]
Conversation = Annotated[str | None, typer.Option(metavar="NAME", help="A conversation's name.")]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")
]
Encoding = Annotated[
    str,
    typer.Option(
        metavar="NAME", callback=_known_encoding, help="The file's encoding, such as cp1252."
    ),
]
GatePolicy = Annotated[
    Literal["exact", "regression"],
    typer.Option(
        help="To be adopted, a model's rulebook must predict all the evidence (exact), "
        "or all that the current one predicts (regression)."
    ),
]
Kind = Annotated[
    str | None, typer.Option(help="Consider only items of this kind, such as note or rule.")
]
Mark = Annotated[str, typer.Option(hidden=True, help="Lets `down` know the process as ours.")]
MaxCost = Annotated[
    float | None, typer.Option(min=0, help="Spend at most this many US dollars on models.")
]
MaxTokens = Annotated[
    int | None, typer.Option(min=0, help="Use at most this many input and output tokens.")
]
Model = Annotated[
    str | None,
    typer.Option(help="The model: a litellm name, relay:DIR or none. Default: MINUTEBOOK_MODEL."),
]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")]
Reason = Annotated[str, typer.Option(help="Why you do this. It is recorded with your name.")]
SkipBadLines = Annotated[
    bool, typer.Option("--skip-bad-lines", help="Report a file's bad lines, and go on.")
]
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


def clamped(number: int | None) -> int | None:
    """A callback for a count or a position, which may be given as any size."""
    return None if number is None else min(number, _LARGEST)


def parsed_json(option: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise MinutebookError(
            f"{option} is not JSON ({error}). Quote text as '\"text\"'."
        ) from error
