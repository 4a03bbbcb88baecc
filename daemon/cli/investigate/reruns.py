"""Commands that run decisions again."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from minutebook.daemon.cli.options import (
    MOMENT_HELP,
    AgentName,
    AsJson,
    DecisionId,
    moment,
    open_session,
)
from minutebook.daemon.cli.output import clipped, count, report, say
from minutebook.events.errors import MinutebookError

if TYPE_CHECKING:
    from minutebook.daemon.audit.comparisons import Bisection, ReplayReport, WhatIf
    from minutebook.memory.decisions.reruns import Rerun

app = typer.Typer()

OneDecision = Annotated[str | None, typer.Argument(metavar="ID", help="A decision's id.")]
Code = Annotated[
    Literal["recorded", "current"] | None,
    typer.Option(
        help="Which code to run. Default: the built-in policy's as recorded, a handler's as it is."
    ),
]
CallModel = Annotated[
    bool, typer.Option("--call-model", help="Pay for the model calls that are not on record.")
]


@app.command()
def replay(
    agent: AgentName,
    decision: OneDecision = None,
    every: Annotated[bool, typer.Option("--all", help="Replay every decision.")] = False,
    code: Code = None,
    as_json: AsJson = False,
) -> None:
    """Run decisions again against the record, and compare. Calls no model, tool or effect."""
    from minutebook.daemon.service.decisions import reruns

    if every == (decision is not None):
        raise MinutebookError("Give either a decision's id or --all.")
    result = reruns.replay(
        open_session(), agent, decision, reruns.RerunOptions(code, load_handlers=True)
    )
    report(result, as_json, render_replay, ok=result.ok)


@app.command()
def whatif(
    agent: AgentName,
    at: Annotated[str, typer.Option(metavar="V", help=MOMENT_HELP)],
    decision: OneDecision = None,
    code: Code = None,
    call_model: CallModel = False,
    as_json: AsJson = False,
) -> None:
    """Count and show the past decisions that another version would have changed."""
    from minutebook.daemon.service.decisions import reruns

    options = reruns.RerunOptions(code, load_handlers=True, may_call_model=call_model)
    report(
        reruns.whatif(open_session(), agent, moment(at), decision, options), as_json, _render_whatif
    )


@app.command()
def bisect(
    agent: AgentName,
    decision: DecisionId,
    good: Annotated[str, typer.Option(metavar="V", help="A version that decides it well.")],
    code: Code = None,
    call_model: CallModel = False,
    as_json: AsJson = False,
) -> None:
    """Find the version at which a decision's result changed."""
    from minutebook.daemon.service.decisions import reruns

    options = reruns.RerunOptions(code, load_handlers=True, may_call_model=call_model)
    result = reruns.bisect(open_session(), agent, decision, moment(good), options)
    report(result, as_json, lambda _: _render_bisection(result, agent))


def render_replay(result: "ReplayReport") -> None:
    for rerun in result.details:
        say(f"{rerun.id} {rerun.status}: {rerun.detail}")
    say(
        f"{result.identical:,} identical, {result.diverged:,} diverged, {result.erased:,} erased, "
        f"{result.unreplayable:,} unreplayable.",
        "green" if result.ok else "red",
    )
    if result.code_changed:
        say(
            f"The handler's code has changed since {count(result.code_changed, 'decision')}. "
            "`--code recorded` runs the stored copy."
        )


def _render_whatif(result: "WhatIf") -> None:
    for rerun in result.details:
        say(f"{rerun.id} {rerun.status.replace('diverged', 'changes')}: {rerun.detail}")
    decisions = count(result.decisions, "decision")
    say(f"Version {result.version} would have changed {result.changed:,} of {decisions}.", "bold")
    if result.unknown:
        say(f"{result.unknown:,} more need calls that are not on record. See --call-model.")
    if result.erased or result.unreplayable:
        say(f"{result.erased:,} are erased, and {result.unreplayable:,} cannot be rerun here.")


def _render_bisection(result: "Bisection", agent: str) -> None:
    say(f"The result changes at version {result.version}.", "bold")
    say(f"At version {result.version - 1}: {_outcome(result.before)}")
    say(f"At version {result.version}: {_outcome(result.after)}")
    if "unknown" in (result.before.status, result.after.status):
        say("Its requests change there. Only new calls can tell if its result does: --call-model.")
    say(f"`minutebook impact {agent} {result.version}` shows that change and its reach.")


def _outcome(rerun: "Rerun") -> str:
    return f"{clipped(rerun.result)}, as recorded." if rerun.identical else rerun.detail
