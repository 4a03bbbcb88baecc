"""The command that runs an agent in an environment."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from minutebook.daemon.cli.act.detached import start_detached
from minutebook.daemon.cli.lazy import observations, run_request, running, service_options, stopping
from minutebook.daemon.cli.options import (
    AgentName,
    AsJson,
    GatePolicy,
    MaxCost,
    MaxTokens,
    Model,
    Subject,
    open_session,
)
from minutebook.daemon.cli.output import (
    console,
    count,
    dollars,
    printable,
    progress_bar,
    report,
    say,
    table,
    to_json,
)
from minutebook.events.errors import MinutebookError

if TYPE_CHECKING:
    from minutebook.daemon.acting.reports import EpisodeReport
    from minutebook.daemon.environments.base import Play
    from minutebook.memory.rulebook.policy_client import Choice

app = typer.Typer()

_MAX_ROWS = 20


@app.command()
def run(
    agent: AgentName,
    env: Annotated[
        str,
        typer.Option(
            metavar="SPEC",
            help="The environment: gym:ID, arc:GAME, atari:GAME or py:MODULE:FACTORY.",
        ),
    ],
    episodes: Annotated[
        int | None,
        typer.Option(
            min=0,
            help="How many episodes to play. Default: 1, or until --max-actions or the game's end.",
        ),
    ] = None,
    max_actions: Annotated[
        int | None, typer.Option(min=0, help="Stop after this many actions in all.")
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, help="The first episode's seed. Each later one adds 1.")
    ] = 0,
    model: Model = None,
    frozen: Annotated[bool, typer.Option("--frozen", help="Act without learning.")] = False,
    no_wait: Annotated[
        bool, typer.Option("--no-wait", help="Keep acting while the workers learn.")
    ] = False,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Watch and predict, and take no action.")
    ] = False,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="ACTION", help="Approve an action that needs it. Repeatable."),
    ] = None,
    gate: GatePolicy = "exact",
    candidates: Annotated[
        int, typer.Option(min=1, help="How many programs the model writes in each try.")
    ] = 1,
    rounds: Annotated[
        int, typer.Option(min=1, help="How many tries the model gets at each counterexample.")
    ] = 3,
    patience: Annotated[
        int,
        typer.Option(
            min=0, help="How many actions to take after a misprediction, before learning."
        ),
    ] = 0,
    population: Annotated[
        int, typer.Option(metavar="N", help="Keep this many competing rulebooks.")
    ] = 1,
    team: Annotated[
        bool, typer.Option("--team", help="Learn and act as a team of six roles.")
    ] = False,
    max_cost: MaxCost = None,
    max_tokens: MaxTokens = None,
    subject: Subject = None,
    detach: Annotated[bool, typer.Option("--detach", help="Run in the background.")] = False,
    as_json: AsJson = False,
) -> None:
    """Play in an environment, and learn from each misprediction."""
    learning = service_options.LearningOptions(
        model, gate, candidates, rounds, max_cost, max_tokens, population, team
    )
    request = run_request.RunRequest(
        environment=env,
        episodes=episodes,
        max_actions=max_actions,
        seed=seed,
        frozen=frozen,
        wait=not no_wait,
        subject=subject,
        learning=learning,
        shadow=shadow,
        allow=tuple(allow or ()),
        patience=patience,
    )
    if detach:
        start_detached(agent, request, as_json)
        return
    session = open_session()
    attended = sys.stdin is not None and sys.stdin.isatty()
    # A live bar would draw over a question, and only a user's own world is likely to raise one.
    live = not (attended and env.startswith("py:"))
    with stopping.on_request(), progress(max_actions, live=live) as on_action:
        result = running.run(session, agent, request, on_action, _ask if attended else None)
    report(result, as_json, _render)


def _ask(observation: object, choice: "Choice") -> bool:
    change = observations.describe_change(observation, choice.observation)
    console(stderr=True).print(printable(f"{choice.reason} Predicted: {change}."))
    try:
        return typer.confirm(f"Approve {to_json(choice.action)}?", err=True)
    except typer.Abort:
        raise MinutebookError("No answer was given, so the action was not taken.") from None


@contextmanager
def progress(
    total: int | None, *, live: bool = True
) -> Iterator[Callable[["EpisodeReport", int], None]]:
    """On stderr: a line for each new version and the first win, and on a terminal a live bar."""
    errors = console(stderr=True)
    actions = wins = misses = missed_in_episode = 0
    known: int | None = None

    def on_action(episode: "EpisodeReport", version: int) -> None:
        nonlocal actions, wins, misses, missed_in_episode, known
        actions, wins = actions + 1, wins + episode.won
        misses += episode.mispredictions - (missed_in_episode if episode.decisions > 1 else 0)
        missed_in_episode = episode.mispredictions
        if known not in (None, version):
            errors.print(f"action {actions:>5}: memory is at version {version}", style="dim")
        if episode.won and wins == 1:
            errors.print(f"action {actions:>5}: first win", style="green")
        known = version
        tally = count(actions, "action"), count(wins, "win"), count(misses, "misprediction")
        update(completed=actions, description=", ".join(tally))

    with progress_bar(total, live=live) as update:
        yield on_action


def summary(result: "running.RunReport") -> str:
    episodes = result.episodes
    return (
        f"Won {sum(e.won for e in episodes)} of {count(len(episodes), 'episode')} in "
        f"{count(sum(e.actions for e in episodes), 'action')}, with "
        f"{count(sum(e.mispredictions for e in episodes), 'misprediction')}. "
        f"Memory is at version {result.version}."
    )


def _render(result: "running.RunReport") -> None:
    if hidden := len(result.episodes[:-_MAX_ROWS]):
        say(f"({count(hidden, 'earlier episode')} not shown)", "dim")
    rows = (
        (e.seed, "won" if e.won else "-", f"{e.reward:g}", e.actions, e.mispredictions)
        for e in result.episodes[-_MAX_ROWS:]
    )
    table(("Seed", "Result", "Reward", "Actions", "Mispredictions"), rows)
    say(f"Stopped on request. {summary(result)}" if result.stopped else summary(result))
    if isinstance(result, running.ScoredReport):
        say(f"The scorecard gives {count(result.levels, 'level')} and RHAE {result.rhae:.2f}.")
        _render_plays(result.plays)
    for warning in result.warnings:
        say(warning, "yellow")
    _render_withheld(result.episodes)
    if (spent := result.spending).calls:
        tokens = count(spent.input_tokens + spent.output_tokens, "token")
        say(f"{count(spent.calls, 'model call')}, {tokens}, cost {dollars(spent.cost)}.")


def _render_plays(plays: "Sequence[Play]") -> None:
    def listed(counts: Sequence[int | None]) -> str:
        return " ".join("-" if one is None else str(one) for one in counts)

    rows = [
        (number, play.levels, f"{play.rhae:.2f}", listed(play.actions), listed(play.human_actions))
        for number, play in enumerate(plays, 1)
    ]
    if rows:
        table(("Play", "Levels", "RHAE", "Actions by level", "Human actions"), rows[-_MAX_ROWS:])


def _render_withheld(episodes: "list[EpisodeReport]") -> None:
    withheld = [one for episode in episodes for one in episode.withheld]
    if not withheld:
        return
    say(f"{count(len(withheld), 'action')} withheld. `minutebook why` explains each decision.")
    rows = ((one.decision, to_json(one.action), one.ground) for one in withheld[-_MAX_ROWS:])
    table(("Decision", "Action", "Ground"), rows)
    if watched := sum(episode.watched for episode in episodes):
        agreed = sum(episode.agreed for episode in episodes)
        say(f"It watched {count(watched, 'action')}, and had chosen {agreed:,} of them itself.")
    if any(one.ground == "unasked" for one in withheld):
        say("To approve an action, run on a terminal or give --allow ACTION.")
