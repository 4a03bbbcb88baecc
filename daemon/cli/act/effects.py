"""Commands for effects whose outcome is unknown."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from minutebook.daemon.cli.investigate.stories import clipped
from minutebook.daemon.cli.options import AgentName, AsJson, DecisionId, open_session
from minutebook.daemon.cli.output import report, say, table, when

if TYPE_CHECKING:
    from minutebook.daemon.service.decisions.effects import OpenEffects

app = typer.Typer()


@app.command()
def effects(agent: AgentName, as_json: AsJson = False) -> None:
    """List the effects that were begun and have no outcome on record."""
    from minutebook.daemon.service.decisions import effects

    report(effects.open_effects(open_session(), agent), as_json, _render)


@app.command()
def settle(
    agent: AgentName,
    decision: DecisionId,
    happened: Annotated[bool, typer.Option("--happened/--did-not-happen", help="What you found.")],
    result: Annotated[str, typer.Option(metavar="JSON", help="What the effect returned.")] = "null",
    step: Annotated[int | None, typer.Option(help="Which, if the decision has several.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say what became of an effect that was cut off, so that its decision can be retried."""
    from minutebook.daemon.service.decisions import effects

    try:
        value = json.loads(result)
    except (ValueError, RecursionError) as error:
        raise typer.BadParameter(f"--result is not JSON ({error}).") from error
    settled = effects.settle(
        open_session(), agent, decision, happened=happened, result=value, step=step
    )
    sequel = "goes on from that result" if happened else "makes the effect"
    report(settled, as_json, lambda _: say(f"Settled. A retry with the decision's key {sequel}."))


def _render(listing: "OpenEffects") -> None:
    if not listing.effects:
        return say("Every effect has its outcome on record.")
    rows = ((e.decision, e.step, when(e.time), e.name, clipped(e.request)) for e in listing.effects)
    return table(("Decision", "Step", "Begun", "Effect", "Request"), rows)
