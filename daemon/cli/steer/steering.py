"""Commands that steer whether an agent learns, and from what."""

import re
from typing import Annotated, Literal

import typer

from minutebook.daemon.cli.lazy import budget, steering
from minutebook.daemon.cli.options import AgentName, AsJson, Reason, open_session
from minutebook.daemon.cli.output import count, dollars, report, say, spans
from minutebook.events.errors import MinutebookError

app = typer.Typer()


@app.command()
def pause(agent: AgentName, reason: Reason = "", as_json: AsJson = False) -> None:
    """Stop learning. The agent still acts, and still gathers evidence."""
    report(steering.pause(open_session(), agent, reason), as_json, _render)


@app.command()
def resume(
    agent: AgentName,
    reason: Reason = "",
    keep_barred: Annotated[
        bool, typer.Option("--keep-barred", help="Keep refusing to learn again what was undone.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Resume learning after a pause, a rollback or a revert."""
    report(
        steering.resume(open_session(), agent, reason, keep_barred=keep_barred), as_json, _render
    )


@app.command()
def policy(
    agent: AgentName,
    policy: Annotated[
        Literal["automatic", "approve", "frozen"] | None,
        typer.Argument(metavar="POLICY", help="The new policy: automatic, approve or frozen."),
    ] = None,
    facts: Annotated[
        Literal["on", "off"] | None,
        typer.Option(help="Whether to learn facts about subjects from their conversations."),
    ] = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    """Adopt what the gates pass (automatic), ask a person (approve), or learn nothing (frozen)."""
    on = None if facts is None else facts == "on"
    report(steering.set_policy(open_session(), agent, policy, reason, facts=on), as_json, _render)


@app.command("budget")
def show_or_set_budget(
    agent: AgentName,
    daily_cost: Annotated[
        float | None, typer.Option(metavar="USD", help="The most US dollars in 24 hours.")
    ] = None,
    daily_tokens: Annotated[
        int | None, typer.Option(metavar="N", help="The most input and output tokens in 24 hours.")
    ] = None,
    reset: Annotated[
        bool, typer.Option("--reset", help="Go back to the settings max_cost and max_tokens.")
    ] = False,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    """Show or set what learning may spend in any 24 hours."""
    session = open_session()
    if daily_cost is None and daily_tokens is None and not reset:
        result = budget.budget(session, agent)
    else:
        result = budget.set_budget(
            session, agent, daily_cost, daily_tokens, reset=reset, reason=reason
        )
    report(result, as_json, _render_budget)


@app.command()
def quarantine(
    agent: AgentName,
    positions: Annotated[
        list[str],
        typer.Argument(
            metavar="POSITIONS", help="The evidence's positions in the log, such as 120 or 300-450."
        ),
    ],
    reason: Reason,
    release: Annotated[
        bool, typer.Option("--release", help="Let learning use this evidence again.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Keep learning from using some evidence. It stays in the log."""
    chosen = tuple(map(_span, positions))
    result = steering.quarantine(open_session(), agent, chosen, reason, release=release)
    report(result, as_json, _render)


@app.command()
def epoch(agent: AgentName, reason: Reason, as_json: AsJson = False) -> None:
    """Declare that the world has changed, so that learning ignores all earlier evidence."""
    result = steering.open_epoch(open_session(), agent, reason)
    report(result, as_json, lambda _: say("A new epoch is open. Memory is unchanged."))


def _render(state: "steering.Steering") -> None:
    learning = "paused" if state.paused else "off" if state.policy == "frozen" else "on"
    say(f"Learning is {learning} (policy: {state.policy}). Memory is at version {state.version}.")
    if state.facts:
        say("Subjects' facts are learned from their conversations.")
    if state.barred:
        say(f"{count(state.barred, 'undone revision')} may not be learned again.")
    if state.quarantined:
        say(f"Quarantined: positions {spans(state.quarantined)}.")


def _render_budget(state: "budget.Budget") -> None:
    limit = "none" if state.daily_cost is None else dollars(state.daily_cost)
    say("Learning in the last 24 hours:")
    say(f"  Cost: {dollars(state.spent_cost)} (limit: {limit})")
    say(f"  Tokens: {state.spent_tokens:,} (limit: {state.daily_tokens:,})")


def _span(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", text)):
        raise MinutebookError(f"{text!r} is not a position. Write 120, or a range: 300-450.")
    return int(found[1]), int(found[2] or found[1])
