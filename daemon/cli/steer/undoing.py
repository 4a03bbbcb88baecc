"""Commands that undo what was learned, or start again from before it."""

from typing import TYPE_CHECKING, Annotated

import typer

from minutebook.daemon.cli.investigate.changes import render_changes
from minutebook.daemon.cli.lazy import undo, undoing
from minutebook.daemon.cli.options import (
    MOMENT_HELP,
    AgentName,
    AsJson,
    At,
    DryRun,
    Model,
    Version,
    moment,
    open_session,
    optional_moment,
)
from minutebook.daemon.cli.output import count, report, say, some, spans, titled

if TYPE_CHECKING:
    from minutebook.daemon.service.control.undo_previews import UndoReport

app = typer.Typer()

UndoReason = Annotated[str, typer.Option(help="Why you do this. Required, except with --dry-run.")]
Quarantine = Annotated[
    bool, typer.Option("--quarantine", help="Also quarantine the evidence that taught it.")
]


@app.command()
def rollback(
    agent: AgentName,
    to: Annotated[str, typer.Option(metavar="V", help=MOMENT_HELP)],
    everything: Annotated[
        bool, typer.Option("--all", help="Restore subjects' own items too.")
    ] = False,
    subject: Annotated[str | None, typer.Option(help="Restore only this subject's items.")] = None,
    reason: UndoReason = "",
    quarantine: Quarantine = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Restore general memory to an earlier version. Learning pauses for the items that change."""
    options = undoing.UndoOptions(reason, quarantine, dry_run)
    scope = undo.RollbackScope(everything, subject)
    result = undoing.rollback(open_session(), agent, moment(to), options, scope)
    report(result, as_json, lambda _: _render(result, agent))


@app.command()
def revert(
    agent: AgentName,
    version: Version,
    reason: UndoReason = "",
    quarantine: Quarantine = False,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="If later versions changed the same items, drop their changes."
        ),
    ] = False,
    model: Model = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Undo one version's change, and keep the later ones."""
    options = undoing.UndoOptions(reason, quarantine, dry_run)
    result = undoing.revert(
        open_session(), agent, moment(version), options, force=force, model=model
    )
    blocked = bool(result.conflicts) and not force
    report(result, as_json, lambda _: _render(result, agent, blocked=blocked), ok=not blocked)


@app.command()
def fork(
    agent: AgentName,
    name: Annotated[str, typer.Argument(metavar="NEW", help="The new agent's name.")],
    at: At = None,
    as_json: AsJson = False,
) -> None:
    """Start a new agent from any version of another. The two then learn separately."""
    result = undoing.fork(open_session(), agent, name, optional_moment(at))
    report(
        result, as_json, lambda _: say(f"{name} starts from version {result.version} of {agent}.")
    )


def render_outcome(result: "UndoReport", agent: str) -> None:
    if not result.done:
        return say(f"Nothing was done. Memory is at version {result.version}.", "bold")
    say(f"Memory is at version {result.version}.", "bold")
    if result.paused:
        say(
            f"Learning is paused for the {count(result.paused, 'item')} that changed, so the same "
            f"evidence cannot teach the same lesson. `minutebook resume {agent}` lifts that."
        )
    return None


def _render(result: "UndoReport", agent: str, *, blocked: bool = False) -> None:
    for conflict in result.conflicts:
        later = some([str(version) for version in conflict.versions])
        item = titled(conflict.kind, conflict.name)
        say(f"Conflict: the {item} changed again in version {later}.", "red")
    if blocked:
        say("Revert those versions first, or give --force to lose their changes to these items.")
    else:
        render_changes(result.changes)
        if result.recompiled:
            say("executable: compiled again from the rules that are left", "cyan")
        if result.kept:
            say(
                f"Left alone: {count(result.kept, 'item')} of subjects' own, changed since version "
                f"{result.target}. --all restores those too, and --subject one subject's."
            )
        if result.dependents:
            names = [f"{i.name} ({i.subject})" if i.subject else i.name for i in result.dependents]
            say(f"Derived from it, for your review: {some(names)}.")
        if result.quarantined:
            say(f"Evidence to quarantine: positions {spans(result.quarantined)}.")
    render_outcome(result, agent)
