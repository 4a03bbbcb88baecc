"""Commands that follow a change to its lines, its author and its impact."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from minutebook.daemon.cli.lazy import investigation, stories
from minutebook.daemon.cli.options import (
    MOMENT_HELP,
    AgentName,
    AsJson,
    At,
    ItemName,
    Kind,
    Subject,
    Version,
    moment,
    open_session,
    optional_moment,
)
from minutebook.daemon.cli.output import (
    clipped,
    count,
    diff_lines,
    report,
    say,
    some,
    table,
    titled,
)

if TYPE_CHECKING:
    from minutebook.daemon.audit.changes import ItemChange
    from minutebook.daemon.audit.impact import DerivedItem

app = typer.Typer()


@app.command()
def diff(
    agent: AgentName,
    old: Annotated[str, typer.Argument(metavar="V1", help=MOMENT_HELP)],
    new: Annotated[
        str, typer.Argument(metavar="V2", help="The version or time to compare it with.")
    ],
    as_json: AsJson = False,
) -> None:
    """Show what differs between two versions, line by line."""
    result = investigation.diff(open_session(), agent, moment(old), moment(new))
    report(result, as_json, lambda _: render_changes(result.changes, code=True))


@app.command()
def blame(
    agent: AgentName,
    name: ItemName,
    kind: Kind = None,
    subject: Subject = None,
    at: At = None,
    file: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="Show this file of a skill, such as a script."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show which version wrote each line of an item, and on what evidence."""
    result = investigation.blame(
        open_session(), agent, name, kind=kind, subject=subject, at=optional_moment(at), file=file
    )
    report(result, as_json, _render_blame)


@app.command()
def impact(agent: AgentName, version: Version, as_json: AsJson = False) -> None:
    """List the decisions that used a version's change, and the items derived from it."""
    report(investigation.impact(open_session(), agent, moment(version)), as_json, _render_impact)


def render_changes(changes: "list[ItemChange]", *, code: bool = False) -> None:
    """The executable's lines are left out, unless `code` asks for them."""
    if not changes:
        say("No content differs.")
    for change in sorted(changes, key=lambda change: change.kind == "executable"):
        about = f", about {change.subject}" if change.subject else ""
        partly = "; one of its two texts is erased" if change.erased and change.diff else ""
        say(f"{titled(change.kind, change.name)}{about}: {change.change}{partly}", "cyan")
        if code or change.kind != "executable":
            diff_lines(change.diff, indent=2)


def _render_blame(result: "investigation.Blame") -> None:
    table(None, ((f"v{line.version}", line.number, line.text) for line in result.lines))
    say()
    for origin in result.origins:
        stories.render_admission(origin)
    if result.earlier_erased:
        say("An earlier text has been erased, so a line may be older than its version.")
    if result.files and result.file is None:
        say(f"--file shows its other files: {some(result.files)}.")


def _render_impact(result: "investigation.VersionImpact") -> None:
    render_changes(result.changes)
    say()
    say(
        f"{count(len(result.decisions), 'decision')} used it. {some(result.decisions)}".strip(),
        "bold",
    )
    if result.decisive != result.decisions:
        say(f"It decided the prediction in {len(result.decisive):,}. {some(result.decisive)}")
    if result.derived:
        say(f"Derived from it: {some(_with_versions(result.derived))}.")
    if result.effects:
        say(
            f"Those decisions had {count(len(result.effects), 'effect')}, which no undo takes back:"
        )
        table(None, ((e.decision, e.name, clipped(e.request)) for e in result.effects))
    if result.tool_calls:
        asked = count(len(result.tool_calls), "tool call")
        say(f"In those decisions the model asked for {asked}, which your agent may have made:")
        table(None, ((c.decision, c.name, clipped(c.request)) for c in result.tool_calls))


def _with_versions(items: "Iterable[DerivedItem]") -> list[str]:
    versions: dict[str, list[str]] = {}
    for item in items:
        versions.setdefault(item.name, []).append(f"v{item.version}")
    return [f"{name} ({some(admitted, 3)})" for name, admitted in versions.items()]
