"""Commands that work through a file of tasks with the skill library."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from minutebook.daemon.cli.lazy import ablation, service_options, skill_running, task_files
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
    count,
    dollars,
    note,
    note_skipped,
    report,
    say,
    some,
    table,
    warn,
)
from minutebook.events.decoding import UTF_8

app = typer.Typer()

Tasks = Annotated[
    Path, typer.Argument(metavar="FILE", help="A file of rows with a question and an answer.")
]
Tries = Annotated[int, typer.Option(min=1, help="How many tries at a skill each failure gets.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Use only this many of FILE's first rows.")]

_ARMS = {"none": "no skills", "static": "skills, not rewritten", "full": "full"}


@app.command()
def run(
    agent: AgentName,
    file: Tasks,
    model: Model = None,
    arm: Annotated[
        Literal["none", "static", "full"],
        typer.Option(
            help="Use no skills (none), fixed skills (static), or also improve them (full)."
        ),
    ] = "full",
    frozen: Annotated[bool, typer.Option("--frozen", help="Act without learning.")] = False,
    label: Annotated[
        str, typer.Option(help="Name this run. Under a new name, finished tasks are done again.")
    ] = "",
    limit: Limit = None,
    skip: SkipBadLines = False,
    tries: Tries = 3,
    max_cost: MaxCost = None,
    max_tokens: MaxTokens = None,
    encoding: Encoding = UTF_8,
    as_json: AsJson = False,
) -> None:
    """Do each task, and repair or write a skill after each failure. Run it again to resume."""
    tasks = task_files.read_tasks(file, note_skipped if skip else None, encoding, limit)
    learning = service_options.LearningOptions(
        model, rounds=tries, max_cost=max_cost, max_tokens=max_tokens
    )
    request = skill_running.SkillRunRequest(arm, frozen, label, learning)
    numbers = {task.line: number for number, task in enumerate(tasks, 1)}
    result = skill_running.run(
        open_session(),
        agent,
        tasks,
        request,
        lambda task: _progress(f"{numbers[task.line]}/{len(tasks)}", task),
    )
    report(result, as_json, _render)


@app.command()
def bench(
    agent: AgentName,
    file: Tasks,
    test: Annotated[
        Path | None, typer.Option(help="Test on this file, and learn on all of FILE.")
    ] = None,
    held_out: Annotated[
        float, typer.Option(min=0, max=1, help="The share of FILE to test on.")
    ] = 0.3,
    seed: Annotated[int, typer.Option(help="The seed for splitting FILE.")] = 0,
    limit: Limit = None,
    skip: SkipBadLines = False,
    model: Model = None,
    tries: Tries = 3,
    max_cost: MaxCost = None,
    max_tokens: MaxTokens = None,
    encoding: Encoding = UTF_8,
    as_json: AsJson = False,
) -> None:
    """Compare no skills, fixed skills and improved skills, on forks of AGENT."""
    on_error = note_skipped if skip else None
    train = task_files.read_tasks(file, on_error, encoding, limit)
    if test:
        unseen = task_files.read_tasks(test, on_error, encoding)
    else:
        train, unseen = ablation.split(train, held_out, seed)
    learning = service_options.LearningOptions(
        model, rounds=tries, max_cost=max_cost, max_tokens=max_tokens
    )
    result = ablation.compare(open_session(), agent, train, unseen, learning, _progress)
    report(result, as_json, _render_ablation)


def _progress(stage: str, task: "skill_running.TaskReport") -> None:
    grade = "right" if task.correct else "wrong"
    line = f"{stage}: line {task.line} is {grade} with {task.skill or 'no skill'} ({task.decision})"
    if task.resumed:
        note(f"{line}, from before")
    else:
        warn(line)


def _render(result: "skill_running.SkillRunReport") -> None:
    earlier = f", {result.resumed:,} of them done earlier" if result.resumed else ""
    say(f"Solved {result.correct:,} of {count(result.total, 'task')}{earlier}.")
    changes = {
        "Discovered": result.discovered,
        "Repaired": result.repaired,
        "Retired": result.retired,
    }
    for verb, names in changes.items():
        if names:
            say(f"{verb} {some(names)}.")
    say(f"Spent {count(result.tokens, 'token')}, cost {dollars(result.cost)}.")
    say(f"Memory is at version {result.version}.")


def _render_ablation(result: "ablation.Ablation") -> None:
    say(f"{result.model} learned on {count(result.train, 'task')}, and took {result.test:,} more.")
    rows = (
        (_ARMS[a.arm], f"{a.correct} of {a.total}", a.against_none or "", a.skills, a.agent)
        for a in result.arms
    )
    table(("Arm", "Solved", "Gain (95% interval)", "Skills", "Fork"), rows)
