"""The command that carries lessons from one agent to another."""

from typing import Annotated

import typer

from minutebook.daemon.cli.lazy import promoting
from minutebook.daemon.cli.learn import proposals
from minutebook.daemon.cli.options import AsJson, Model, Reason, open_session
from minutebook.daemon.cli.output import report, say, titled

app = typer.Typer()


@app.command()
def promote(
    sender: Annotated[str, typer.Argument(metavar="FROM", help="The agent that has the items.")],
    receiver: Annotated[str, typer.Argument(metavar="TO", help="The agent that is to get them.")],
    item: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Promote only this item. Repeatable.")
    ] = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Also propose items that TO has since changed, or has rejected."
        ),
    ] = False,
    reason: Reason = "",
    model: Model = None,
    as_json: AsJson = False,
) -> None:
    """Copy one agent's general items to another, if they pass that agent's gates."""
    result = promoting.promote(
        open_session(), sender, receiver, items=item or (), reason=reason, force=force, model=model
    )
    report(result, as_json, _render, ok=result.ok)


def _render(result: "promoting.Promotion") -> None:
    if not result.items:
        say(f"There is nothing to promote from {result.sender} to {result.receiver}.")
    for item in result.items:
        say(titled(item.kind, item.name), "cyan")
        if item.proposal is None:
            say(f"Not proposed ({item.state}). {item.reason}", "bold")
        elif item.repeated:
            proposals.render_fate(item.proposal)
            again = " --force proposes it again." if item.state == "rejected" else ""
            say(f"An earlier promotion made it.{again}")
        else:
            proposals.render(item.proposal)
        say()
    if any(item.state == "waiting" for item in result.items):
        say(f"`minutebook approve {result.receiver} PROPOSAL` adopts one that waits.")
