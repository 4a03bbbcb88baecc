"""Commands that run decisions again."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from minutebook.daemon.cli.lazy import bisection, comparisons, reruns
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
    from minutebook.memory.decisions.reruns import Rerun

app = typer.Typer()

_ISOLATION = {"sandbox": "the sandbox", "fork": "a forked child"}

OneDecision = Annotated[str | None, typer.Argument(metavar="ID", help="A decision's id.")]
Code = Annotated[
    Literal["recorded", "current"] | None,
    typer.Option(
        help="Run the code as it was recorded, or as it is now. "
        "Default: current for a handler, and recorded for the built-in policy."
    ),
]
CallModel = Annotated[
    bool, typer.Option("--call-model", help="Call the model for requests that are not on record.")
]


@app.command()
def replay(
    agent: AgentName,
    decision: OneDecision = None,
    every: Annotated[bool, typer.Option("--all", help="Replay every decision.")] = False,
    code: Code = None,
    as_json: AsJson = False,
) -> None:
    """Rerun decisions and check that they come out as recorded. Calls no model, tool or effect."""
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
    """Show which past decisions another version of memory would have changed."""
    options = reruns.RerunOptions(code, load_handlers=True, may_call_model=call_model)
    report(
        reruns.whatif(open_session(), agent, moment(at), decision, options), as_json, _render_whatif
    )


@app.command()
def bisect(
    agent: AgentName,
    decision: DecisionId,
    good: Annotated[
        str, typer.Option(metavar="V", help="A version on which the decision comes out right.")
    ],
    code: Code = None,
    call_model: CallModel = False,
    as_json: AsJson = False,
) -> None:
    """Find the version at which a decision's result changed."""
    options = reruns.RerunOptions(code, load_handlers=True, may_call_model=call_model)
    result = reruns.bisect(open_session(), agent, decision, moment(good), options)
    report(result, as_json, lambda _: _render_bisection(result, agent))


def render_replay(result: "comparisons.ReplayReport") -> None:
    for rerun in result.details:
        say(f"{rerun.id} {rerun.status}: {rerun.detail}")
    _render_conditions(result)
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


def _render_whatif(result: "comparisons.WhatIf") -> None:
    for rerun in result.details:
        say(f"{rerun.id} {rerun.status.replace('diverged', 'changes')}: {rerun.detail}")
        for call in rerun.simulated:
            say(f"  Simulated {call.record}: {clipped(call.result)}", "yellow")
    _render_conditions(result)
    decisions = count(result.decisions, "decision")
    say(f"Version {result.version} would have changed {result.changed:,} of {decisions}.", "bold")
    if result.simulated:
        say(f"Calls were simulated in {count(result.simulated, 'rerun')}.")
    if result.unknown:
        say(f"{result.unknown:,} more need calls that are not on record. See --call-model.")
    if result.erased or result.unreplayable:
        say(f"{result.erased:,} are erased, and {result.unreplayable:,} cannot be rerun here.")


def _render_conditions(result: "comparisons.Report") -> None:
    if places := [f"{n:,} in {_ISOLATION[kind]}" for kind, n in result.isolation.items()]:
        say(f"Handlers reran apart from this process: {', '.join(places)}.")
    _render_departures(result)


def _render_departures(result: "comparisons.Report | Rerun") -> None:
    for file in result.files_read:
        say(f"Not stored with the code, so looked for among today's files: {file}", "yellow")
    for library in result.libraries:
        say(f"Not the recorded version: {library}.", "yellow")


def _render_bisection(result: "bisection.Bisection", agent: str) -> None:
    first, last = result.candidates[0], result.candidates[-1]
    if result.certain:
        say(f"The result changes at version {first}.", "bold")
    elif first == last:
        say(f"Cannot tell whether the result changes. The candidate is version {first}.", "bold")
    else:
        listed = ", ".join(map(str, result.candidates))
        say(f"Cannot tell where the result changes. The candidates are versions {listed}.", "bold")
    say(f"At version {first - 1}: {_outcome(result.before)}")
    say(f"At version {last}: {_outcome(result.after)}")
    if result.after.isolation:
        say(f"The handler reran in {_ISOLATION[result.after.isolation]}.")
    _render_departures(result.after)
    if not result.certain:
        say("The reruns need calls that are not on record. --call-model pays for the model's.")
    version = "V" if result.version is None else result.version
    say(f"`minutebook impact {agent} {version}` shows a version's change and its reach.")


def _outcome(rerun: "Rerun") -> str:
    return f"{clipped(rerun.result)}, as recorded." if rerun.identical else rerun.detail
