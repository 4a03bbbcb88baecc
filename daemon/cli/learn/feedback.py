"""Commands that score decisions, and list what went badly."""

from functools import partial
from typing import Annotated, Any

import typer

from minutebook.daemon.cli.lazy import (
    alerts,
    conversation_scores,
    counterexamples,
    feedback,
    service_options,
)
from minutebook.daemon.cli.options import (
    AgentName,
    AsJson,
    Conversation,
    clamped,
    open_session,
    parsed_json,
)
from minutebook.daemon.cli.output import report, say, table, when
from minutebook.events.errors import MinutebookError

app = typer.Typer()


@app.command("feedback")
def score_decision(
    agent: AgentName,
    score: Annotated[float, typer.Option(help="The score, from 0 (bad) to 1 (good).")],
    decision: Annotated[
        str | None, typer.Argument(metavar="ID", help="A decision's id, such as d812.")
    ] = None,
    conversation: Conversation = None,
    subject: Annotated[
        str | None, typer.Option(help="The subject whose conversation it is.")
    ] = None,
    note: Annotated[str, typer.Option(help="What was wrong, or right.")] = "",
    expected: Annotated[
        str, typer.Option(help="The right result, as JSON or plain text.")
    ] = "null",
    as_json: AsJson = False,
) -> None:
    """Score a decision or a conversation, as a reviewer. Under 0.5, the agent learns from it."""
    right, session = _json_or_text(expected), open_session()
    if decision is not None and conversation is None:
        given = feedback.give(session, agent, decision, score, note, right, reviewer=True)
    elif decision is None and conversation is not None:
        given = conversation_scores.give(
            session, agent, conversation, score, note, right, subject=subject, reviewer=True
        )
    else:
        raise MinutebookError("Give either a decision's id or --conversation.")
    has_model = session.facilities.settings.model != service_options.NO_MODEL
    report(given, as_json, partial(_render_feedback, has_model=has_model))


@app.command("counterexamples")
def list_counterexamples(
    agent: AgentName,
    limit: Annotated[int, typer.Option(min=1, callback=clamped, help="How many to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List the latest mispredictions, bad feedback, wrong answers and failed tasks."""
    report(
        counterexamples.counterexamples(open_session(), agent, limit=limit),
        as_json,
        _render_counterexamples,
    )


@app.command("alerts")
def list_alerts(agent: AgentName, as_json: AsJson = False) -> None:
    """List the changes to memory after which outcomes got worse."""
    report(alerts.alerts(open_session(), agent), as_json, _render_alerts)


def _json_or_text(expected: str) -> Any:
    """Read `--expected`. What begins like a JSON object, list or string must be valid JSON."""
    try:
        return parsed_json("--expected", expected)
    except MinutebookError:
        if expected.lstrip()[:1] in ("", "{", "[", '"'):
            raise
        return expected


def _render_feedback(result: "feedback.FeedbackReport", *, has_model: bool) -> None:
    sequel = ""
    if result.learning:
        sequel = " The workers will reflect on it."
    elif result.counterexample and not has_model:
        sequel = " Nothing will be learned from it until MINUTEBOOK_MODEL names a model."
    say(f"Recorded{' as a counterexample' if result.counterexample else ''}.{sequel}")


def _render_counterexamples(listing: "counterexamples.Counterexamples") -> None:
    rows = [(c.decision or "", when(c.time), c.version, c.summary) for c in listing.counterexamples]
    if not rows:
        return say("There are no counterexamples, apart from any erased or corrected.")
    return table(("Decision", "Time", "Version", "Summary"), rows)


def _render_alerts(listing: "alerts.Alerts") -> None:
    for alert in listing.alerts:
        say(f"{when(alert.time)}  {alert.reason}{' It was reverted.' if alert.reverted else ''}")
    if not listing.alerts:
        say("No adoption has been followed by worse outcomes, and no tool has changed.")
