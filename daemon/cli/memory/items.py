"""Commands by which an operator changes single items."""

from pathlib import Path
from textwrap import shorten
from typing import Annotated

import typer

from minutebook.daemon.cli.lazy import items, note_files
from minutebook.daemon.cli.options import (
    AgentName,
    AsJson,
    Encoding,
    ItemName,
    Kind,
    Reason,
    Subject,
    open_session,
)
from minutebook.daemon.cli.output import report, say
from minutebook.events.decoding import UTF_8
from minutebook.events.errors import MinutebookError

app = typer.Typer()


# A text may start with a hyphen, as a list item or a negative number does.
@app.command(context_settings={"ignore_unknown_options": True})
def remember(
    agent: AgentName,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The item's name.")] = None,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="What to remember.")] = None,
    path: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="PATH",
            help="Read the items from Markdown files, or from rows of name, text and subject.",
        ),
    ] = None,
    kind: Annotated[
        str, typer.Option(help="The item's kind, such as note, rule or schema.")
    ] = "note",
    subject: Subject = None,
    reason: Reason = "",
    encoding: Encoding = UTF_8,
    as_json: AsJson = False,
) -> None:
    """Add an item to memory, or rewrite the one of that name. With --from, many at once."""
    if path is not None and name is None:
        notes = note_files.remember_from(
            open_session(),
            agent,
            path,
            kind=kind,
            subject=subject,
            reason=reason,
            encoding=encoding,
        )
        return report(notes, as_json, _render_notes)
    if path is not None or name is None or text is None:
        raise MinutebookError("Give NAME and TEXT, or else --from PATH.")
    session = open_session()
    result = items.remember(session, agent, name, text, kind=kind, subject=subject, reason=reason)
    return report(result, as_json, _render_remembered)


@app.command()
def retire(
    agent: AgentName,
    name: ItemName,
    reason: Reason,
    kind: Kind = None,
    subject: Subject = None,
    as_json: AsJson = False,
) -> None:
    """Take an item out of memory. Earlier versions keep it."""
    result = items.retire(open_session(), agent, name, reason, kind=kind, subject=subject)
    report(result, as_json, lambda _: _render(result, "retired"))


@app.command()
def pin(
    agent: AgentName,
    name: ItemName,
    release: Annotated[
        bool, typer.Option("--release", help="Let learning change it again.")
    ] = False,
    kind: Kind = None,
    subject: Subject = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    """Keep learning from changing or removing an item."""
    result = items.pin(
        open_session(), agent, name, pinned=not release, kind=kind, subject=subject, reason=reason
    )
    report(result, as_json, lambda _: _render(result, "unpinned" if release else "pinned"))


def _render_notes(result: "note_files.NotesReport") -> None:
    say(
        f"{result.added:,} added, {result.changed:,} changed, {result.unchanged:,} unchanged. "
        f"Memory is at version {result.version}."
    )


def _render_remembered(result: "items.Remembered") -> None:
    _render(result, "in memory")
    for other in result.resembles:
        say(f"It resembles {other.name}: {shorten(other.text, 200)}")
    if result.resembles:
        say("If it repeats or contradicts one, take that out with `minutebook retire`.")


def _render(result: "items.ItemReport", state: str) -> None:
    verb = "is" if result.changed else "was already"
    say(f"The {result.kind} {result.name} {verb} {state}. Memory is at version {result.version}.")
