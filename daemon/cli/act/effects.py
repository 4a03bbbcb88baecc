"""Commands for effects whose outcome is unknown."""

from typing import Annotated

import typer

from minutebook.daemon.cli.lazy import effects
from minutebook.daemon.cli.options import AgentName, AsJson, DecisionId, open_session, parsed_json
from minutebook.daemon.cli.output import clipped, count, report, say, table, when

app = typer.Typer()


@app.command("effects")
def list_(agent: AgentName, as_json: AsJson = False) -> None:
    """List the effects, such as payments, that were started and have no recorded outcome."""
    report(effects.open_effects(open_session(), agent), as_json, _render)


@app.command()
def settle(
    agent: AgentName,
    decision: DecisionId,
    happened: Annotated[
        bool, typer.Option("--happened/--did-not-happen", help="Whether the effect took place.")
    ],
    result: Annotated[str, typer.Option(metavar="JSON", help="What the effect returned.")] = "null",
    step: Annotated[
        int | None,
        typer.Option(help="The effect's step, if the decision has several with no outcome."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Record whether an interrupted effect took place, so that its decision can be retried."""
    value = parsed_json("--result", result)
    settled = effects.settle(
        open_session(), agent, decision, happened=happened, result=value, step=step
    )
    sequel = "goes on from that result" if happened else "makes the effect"
    report(settled, as_json, lambda _: say(f"Settled. A retry with the decision's key {sequel}."))


def _render(listing: "effects.OpenEffects") -> None:
    rows = [(e.decision, e.step, when(e.time), e.name, clipped(e.request)) for e in listing.effects]
    if rows:
        table(("Decision", "Step", "Begun", "Effect", "Request"), rows)
    if listing.erased:
        say(f"Erased, and so not listed: {count(listing.erased, 'effect')} with no outcome.")
    elif not rows:
        say("Every effect has its outcome on record.")
