"""Commands that make, show, approve and reject proposals."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from minutebook.daemon.cli.lazy import folders, review
from minutebook.daemon.cli.options import AgentName, AsJson, Encoding, Model, Reason, open_session
from minutebook.daemon.cli.output import (
    author,
    count,
    diff_lines,
    paragraph,
    promoted,
    report,
    say,
    titled,
    when,
)
from minutebook.events.decoding import UTF_8

if TYPE_CHECKING:
    from minutebook.daemon.audit.provenance import VerdictView

app = typer.Typer()

ProposalId = Annotated[
    str, typer.Argument(metavar="PROPOSAL", help="A proposal's id, such as p12.")
]


@app.command()
def proposals(
    agent: AgentName,
    everything: Annotated[
        bool, typer.Option("--all", help="Also show those that were adopted or rejected.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show the proposals that wait for approval, each with its diff and verdicts."""
    report(review.proposals(open_session(), agent, everything=everything), as_json, render_all)


@app.command()
def propose(
    agent: AgentName,
    path: Annotated[
        Path,
        typer.Argument(
            metavar="PATH", help="A folder with SKILL.md, or rulebook.md and executable.py."
        ),
    ],
    reason: Reason = "",
    model: Model = None,
    encoding: Encoding = UTF_8,
    as_json: AsJson = False,
) -> None:
    """Propose a skill or a rulebook from a folder, and wait for the gates' verdict."""
    result = folders.propose(
        open_session(), agent, path, reasoning=reason, model=model, encoding=encoding
    )
    report(result, as_json, render, ok=result.state != "rejected")


@app.command()
def approve(
    agent: AgentName, proposal: ProposalId, reason: Reason = "", as_json: AsJson = False
) -> None:
    """Adopt a waiting proposal. It is checked again if its items have changed since."""
    result = review.approve(open_session(), agent, proposal, reason)
    report(result, as_json, render_fate, ok=result.state == "adopted")


@app.command()
def reject(
    agent: AgentName, proposal: ProposalId, reason: Reason = "", as_json: AsJson = False
) -> None:
    """Reject a waiting proposal."""
    report(review.reject(open_session(), agent, proposal, reason), as_json, render_fate)


def render_all(listing: "review.Proposals") -> None:
    for view in listing.proposals:
        render(view)
        say()
    if not listing.proposals:
        say("There are no proposals to show.")


def render(view: "review.ProposalView") -> None:
    render_fate(view)
    paragraph(f"By {author(view.proposer, view.actor)} at {when(view.time)}. {view.reasoning}")
    if view.origin:
        paragraph(promoted(view.origin))
    for verdict in view.verdicts:
        render_verdict(verdict)
    for change in view.changes:
        say(f"  {titled(change.kind, change.name)}, {change.change}", "bold")
        if change.kind != "executable" or view.state == "waiting":  # An approver must see the code.
            diff_lines(change.diff, indent=4)
        else:
            lines = count(sum(line.startswith(("+", "-")) for line in change.diff), "changed line")
            paragraph(f"{lines} of Python; --json prints them.", indent=4)


def render_verdict(verdict: "VerdictView") -> None:
    result = "passed" if verdict.passed else "needs review" if verdict.needs_review else "FAILED"
    paragraph("; ".join(filter(None, [f"{verdict.gate}: {result}", verdict.reason])))
    if verdict.gate == "rerun" and verdict.needs_review and verdict.figures.get("unknown"):
        paragraph("To test it again, fix that, restart the workers and run `minutebook learn`.")


def render_fate(view: "review.ProposalView") -> None:
    state = f"adopted as version {view.version}" if view.state == "adopted" else view.state
    say(f"Proposal {view.id} is {state}. {view.reason}".rstrip(), "bold")
