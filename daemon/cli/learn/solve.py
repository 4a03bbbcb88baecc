"""The command that solves a file of problems, and the one that compares what came of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from minutebook.daemon.cli.lazy import (
    problem_files,
    reports,
    row_files,
    service_options,
    solving,
    stream,
    text_files,
)
from minutebook.daemon.cli.learn import bank
from minutebook.daemon.cli.options import (
    AgentName,
    AsJson,
    Encoding,
    MaxCost,
    MaxTokens,
    Model,
    SkipBadLines,
    open_session,
)
from minutebook.daemon.cli.output import (
    console,
    count,
    dollars,
    note,
    note_skipped,
    progress_bar,
    report,
    say,
    table,
)
from minutebook.events.decoding import UTF_8
from minutebook.events.errors import MinutebookError
from minutebook.events.extras import require

app = typer.Typer()

_PICTURES = (".png", ".svg", ".pdf")
_LINE_EVERY = 10
_MAX_ROWS = 20


@app.command()
def solve(
    agent: AgentName,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A file of problems, with their answers.")
    ],
    memory: Annotated[
        Literal["none", "static", "rag", "reflexion", "passive", "ism"],
        typer.Option(
            help="The method of memory: ism is the schema bank, and the rest are baselines."
        ),
    ] = "ism",
    model: Model = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Solve only this many problems.")] = None,
    budget: Annotated[
        int | None, typer.Option(min=1, help="The most output tokens for each problem.")
    ] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="MECHANISM", help="A part of the bank to switch off. Repeatable."),
    ] = None,
    constants: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=NUMBER", help="Change one of the bank's constants."),
    ] = None,
    domain: bank.DomainFile = None,
    probes: Annotated[
        int, typer.Option(min=0, help="How many problems of each task to solve again at the end.")
    ] = 0,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the report in this PNG, SVG or PDF file.")
    ] = None,
    frozen: Annotated[bool, typer.Option("--frozen", help="Solve without learning.")] = False,
    no_wait: Annotated[
        bool, typer.Option("--no-wait", help="Keep solving while the workers learn.")
    ] = False,
    again: Annotated[bool, typer.Option("--again", help="Start afresh; do not resume.")] = False,
    skip: SkipBadLines = False,
    max_cost: MaxCost = None,
    max_tokens: MaxTokens = None,
    encoding: Encoding = UTF_8,
    as_json: AsJson = False,
) -> None:
    """Solve a file of problems one by one, and learn schemas from them. Run it again to resume."""
    if plot and not (plot.suffix.lower() in _PICTURES and plot.parent.is_dir()):
        raise MinutebookError(
            f"Cannot draw {plot}. Name a .png, .svg or .pdf in a folder that exists."
        )
    if plot:
        require("matplotlib", extra="plots", purpose="--plot")
    # All are read first, so that a bad line costs no model call.
    problems = row_files.held(
        file, problem_files.read_problems(file, note_skipped if skip else None, encoding), limit
    )
    request = stream.SolveRequest(
        problems=problems,
        arm=memory,
        learning=service_options.LearningOptions(model, max_cost=max_cost, max_tokens=max_tokens),
        constants=_constants(constants or []) | ({"budget": budget} if budget else {}),
        without=[name.strip() for names in without or () for name in names.split(",")],
        domain=text_files.read_text(domain) if domain else None,
        probes=probes,
        frozen=frozen,
        wait=not no_wait,
        again=again,
    )
    with _progress(len(request.problems)) as on_episode:
        result = solving.solve(open_session(), agent, request, on_episode)
    if plot:
        from minutebook.daemon.cli.learn import plots

        plots.plot(result, plot)
    report(result, as_json, _render)


@app.command()
def compare_arms(
    agents: Annotated[
        list[str], typer.Argument(metavar="AGENT", help="The agents, with the baseline first.")
    ],
    as_json: AsJson = False,
) -> None:
    """Compare several agents' `solve` results, on the problems that all have attempted."""
    report(reports.compare(open_session(), agents), as_json, _render_comparison)


def _constants(settings: list[str]) -> dict[str, object]:
    parts = (setting.partition("=") for setting in settings)
    return {name.strip().replace("-", "_"): value.strip() for name, _, value in parts}


@contextmanager
def _progress(total: int) -> Iterator[Callable[["solving.Progress"], None]]:
    """On stderr: a live bar on a terminal, and elsewhere a line now and then."""
    errors, resumed = console(stderr=True), 0

    def on_episode(now: "solving.Progress") -> None:
        nonlocal resumed
        resumed += now.resumed
        line = f"problem {now.done} of {total}: {now.right} correct, {count(now.size, 'item')}"
        update(completed=now.done, description=line)
        due = now.done % _LINE_EVERY == 0 or now.done == total
        if due and not (errors.is_terminal or now.resumed):
            note(line)

    with progress_bar(total) as update:
        yield on_episode
    if resumed:
        note(f"{resumed} of {total} had been solved before. --again starts afresh.")


def _render(result: "reports.SolveReport") -> None:
    tasks = sorted(result.tasks.items(), key=lambda task: -task[1].problems)[:_MAX_ROWS]
    table(("Task", "Correct", "Accuracy"), ((name, *_tallied(tally)) for name, tally in tasks))
    if result.mechanisms:
        say()
        words = ("ran", "adopted", "rejected")
        rows = ((name, *(c.get(w, "") for w in words)) for name, c in result.mechanisms.items())
        table(("Mechanism", *map(str.capitalize, words)), rows)
    say()
    correct, accuracy = _tallied(result)
    undecided = f" {result.undecided} could not be judged." if result.undecided else ""
    say(f"Correct: {correct}. Accuracy: {accuracy}.{undecided}")
    if result.backward_transfer is None:
        say("Backward transfer and forgetting need a task that comes back, or --probes.", "dim")
    else:
        say(
            f"Backward transfer: {result.backward_transfer:+.3f}. "
            f"Forgetting: {result.forgetting:.3f}."
        )
    say(f"Bank size: {result.bank_size}. Memory is at version {result.version}.")
    say(f"{count(result.tokens, 'token')}, cost {dollars(result.cost)}.")


def _render_comparison(result: "reports.Comparison") -> None:
    rows = []
    for arm in result.arms:
        paired = arm.against_first
        gain = (str(paired), f"{paired.p_value:.3f}") if paired else ("", "")
        rows.append((arm.agent, arm.memory, *_tallied(arm.tally), *gain))
    table(("Agent", "Memory", "Correct", "Accuracy", "Against the first", "p"), rows)
    say("Intervals have 95% confidence.", "dim")
    for warning in result.warnings:
        say(warning, "yellow")


def _tallied(tally: "reports.Accuracy") -> tuple[str, str]:
    interval = f"({tally.interval.low:.1%} to {tally.interval.high:.1%})"
    return f"{tally.correct} of {tally.problems}", f"{tally.accuracy:.1%} {interval}"
