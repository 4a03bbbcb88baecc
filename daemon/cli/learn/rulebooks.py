"""Commands that learn a rulebook from existing logs, and hand it to people to edit."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from minutebook.daemon.cli.lazy import (
    declaring,
    editing,
    importing,
    ingesting,
    service_options,
    tools,
    transitions,
)
from minutebook.daemon.cli.learn.proposals import render_fate, render_verdict
from minutebook.daemon.cli.options import (
    AgentName,
    AsJson,
    Encoding,
    GatePolicy,
    Model,
    Subject,
    open_session,
)
from minutebook.daemon.cli.output import author, count, paragraph, report, say, some, table
from minutebook.events.decoding import UTF_8
from minutebook.events.errors import MinutebookError

if TYPE_CHECKING:
    from collections.abc import Mapping

    from minutebook.daemon.service.learning.review import ProposalView
    from minutebook.memory.rulebook.checking.scoring import Score
    from minutebook.memory.rulebook.tools.scoring import ToolScore

app = typer.Typer()

File = Annotated[
    Path,
    typer.Argument(metavar="FILE", help="A JSON Lines, JSON or CSV file, which may be gzipped."),
]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="FIELD", help="A field not to predict. Repeatable.")
]


@app.command()
def ingest(
    agent: AgentName,
    file: File,
    ignore: Ignore = None,
    subject: Subject = None,
    encoding: Encoding = UTF_8,
    as_json: AsJson = False,
) -> None:
    """Import a file of conversations, traces or transitions. If a row is bad, nothing is added."""

    def render(done: "transitions.Ingested") -> None:
        known = f"; {done.duplicates:,} were there already" if done.duplicates else ""
        say(f"Added {count(done.transitions, 'transition')}{known}.")
        for warning in done.warnings:
            say(warning, "yellow")

    rows, are_conversations = ingesting.read_any(file, encoding)
    if are_conversations:
        if ignore:
            raise MinutebookError("--ignore is for transitions, and these are conversations.")
        imported = importing.ingest(open_session(), agent, rows, subject=subject)
        return report(imported, as_json, _render_imported)
    result = transitions.ingest(
        open_session(), agent, rows, ignore=ignore or (), subject=subject, source=file.name
    )
    return report(result, as_json, render)


def _render_imported(done: "importing.Imported") -> None:
    known = f"; {done.duplicates:,} were there already, or erased" if done.duplicates else ""
    added = f"{count(done.decisions, 'decision')} of {count(done.conversations, 'conversation')}"
    say(f"Added {added}{known}.")


@app.command()
def learn(
    agent: AgentName,
    model: Model = None,
    gate: GatePolicy = "exact",
    as_json: AsJson = False,
) -> None:
    """Learn from the transitions, tool calls and feedback on record, and wait for the verdict."""

    def render(learned: "transitions.Learned") -> None:
        others = learned.proposals
        if learned.rulebook_from:
            others = [proposal for proposal in others if not _is_rulebook(proposal)]
            _render_rulebook(agent, learned)
            if others or learned.feedback_waits:
                say("\nFrom feedback:", "bold")
        elif not others:
            say(learned.reasoning)
        for proposal in others:
            _render_proposal(proposal)
        if learned.feedback_waits:
            say("Nothing was learned, since that needs a model. Set MINUTEBOOK_MODEL.", "yellow")

    learned = transitions.learn(open_session(), agent, service_options.LearningOptions(model, gate))
    states = {proposal.state for proposal in learned.proposals}
    report(learned, as_json, render, ok=states != {"rejected"})


def _is_rulebook(proposal: "ProposalView") -> bool:
    return any(change.kind in ("rule", "executable", "rival") for change in proposal.changes)


def _render_rulebook(agent: str, learned: "transitions.Learned") -> None:
    say(f"From {learned.rulebook_from}, a rulebook that predicts them:", "bold")
    proposals = list(filter(_is_rulebook, learned.proposals))
    for proposal in proposals:
        _render_proposal(proposal)
    if not proposals:
        paragraph(f"No change was proposed. The learner's reasoning: {learned.reasoning}")
    if learned.score:
        _render_score(agent, learned.score)
    if learned.tools:
        _render_tools(learned.tools)


def _render_proposal(proposal: "ProposalView") -> None:
    render_fate(proposal)
    if proposal.reasoning:
        paragraph(f"Reasoning by {author(proposal.proposer, proposal.actor)}: {proposal.reasoning}")
    for verdict in proposal.verdicts[-1:]:
        render_verdict(verdict)
    for change in (c for c in proposal.changes if c.kind != "executable"):
        say(f"  {change.name}, {change.change}", "cyan")
        for line in (line for line in change.diff if line.startswith("+")):
            paragraph(line[1:], indent=4)


@app.command()
def predict(
    agent: AgentName,
    file: File,
    ignore: Ignore = None,
    encoding: Encoding = UTF_8,
    as_json: AsJson = False,
) -> None:
    """Score how well the rulebook predicts a file's transitions or tool calls, without learning."""

    def render(scores: "tools.ToolScores") -> None:
        _render_tools(scores.tools)
        if scores.failure:
            say(f"The code failed: {scores.failure}", "red")

    rows, are_conversations = ingesting.read_any(file, encoding)
    if are_conversations:
        if ignore:
            raise MinutebookError("--ignore is for transitions. Use `declare --ignore` for tools.")
        return report(tools.score(open_session(), agent, rows), as_json, render)
    score = transitions.predict(open_session(), agent, rows, ignore=ignore or ())
    return report(score, as_json, lambda score: _render_score(agent, score))


@app.command()
def declare(
    agent: AgentName,
    ignore: Ignore = None,
    tolerance: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=AMOUNT", help="How far a prediction may be off. Repeatable."),
    ] = None,
    needs_approval: Annotated[
        list[str] | None,
        typer.Option(metavar="ACTION", help="An action to ask a person about. Repeatable."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Drop what was declared before.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Declare fields to ignore, tolerances, and actions that need approval."""

    def render(now: "declaring.Declared") -> None:
        within = [f"{name}={amount:g}" for name, amount in now.tolerances.items()]
        rows = {"Ignored": now.ignored, "Tolerances": within, "Need approval": now.needs_approval}
        table(None, ((title, ", ".join(names) or "-") for title, names in rows.items()))

    try:
        amounts = {name: float(amount) for name, amount in (t.split("=") for t in tolerance or ())}
    except ValueError:
        raise MinutebookError("A tolerance is FIELD=AMOUNT. Write it as total=0.01.") from None
    declared = declaring.declare(
        open_session(), agent, ignore or (), amounts, needs_approval or (), replace=replace
    )
    report(declared, as_json, render)


@app.command()
def checkout(
    agent: AgentName,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write them to.")],
    force: Annotated[bool, typer.Option("--force", help="Overwrite edited files.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write rulebook.md and executable.py to a folder, to edit and then propose."""
    found = editing.checkout(open_session(), agent)
    texts = {"rulebook.md": found.rulebook, "executable.py": found.executable}
    files = {folder / name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    for path, data in files.items():
        if not force and path.exists() and path.read_bytes() != data:
            raise MinutebookError(f"{path} holds something else. Move it, or give --force.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, data in files.items():
        path.write_bytes(data)
    written = {"version": found.version, "files": list(map(str, files))}
    report(written, as_json, lambda _: say(f"Wrote version {found.version} to {folder}."))


def _render_tools(scores: "Mapping[str, ToolScore]") -> None:
    rows = [(name, s.calls, s.exact, s.unknown, s.wrong) for name, s in scores.items()]
    if rows:
        table(("Tool", "Calls", "Exact", "Unknown", "Wrong"), rows)
    else:
        say("There is no tool call with a result.")


def _render_score(agent: str, score: "Score") -> None:
    total = count(score.transitions, "transition")
    say(
        f"Version {score.version} predicts {score.exact:,} of {total} exactly; "
        f"{score.unknown:,} are partly unknown, and {score.wrong:,} wrong."
    )
    if missed := [f for f in score.fields if f.unknown or f.wrong]:
        rows = ((f.name, f.right, f.unknown, f.wrong) for f in missed)
        table(("Field", "Right", "Unknown", "Wrong"), rows)
    if score.failure:
        say(f"The code failed: {score.failure}", "red")
    if names := score.consider_ignoring:
        flags = shlex.join(word for name in names for word in ("--ignore", name))
        say(f"Often unknown: {some(names)}. To ignore them: minutebook declare {agent} {flags}")
