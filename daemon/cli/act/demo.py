"""The demo: one agent learns a world, explains itself, and is rolled back."""

from dataclasses import dataclass, replace
from itertools import count as numbers
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from minutebook.daemon.cli.act.run import progress, summary
from minutebook.daemon.cli.investigate.reruns import render_replay
from minutebook.daemon.cli.investigate.stories import render_story
from minutebook.daemon.cli.lazy import (
    comparisons,
    listing,
    overview,
    proofs,
    reruns,
    running,
    snapshots,
    steering,
    undoing,
)
from minutebook.daemon.cli.memory.history import render_snapshot
from minutebook.daemon.cli.options import AsJson, open_installation
from minutebook.daemon.cli.output import console, say, to_json
from minutebook.daemon.cli.prove.proofs import render_verification
from minutebook.daemon.cli.services.console import invite, render_invitation
from minutebook.daemon.cli.steer.undoing import render_outcome
from minutebook.events.extras import require

if TYPE_CHECKING:
    from minutebook.daemon.service.rulebooks.run_request import RunRequest
    from minutebook.daemon.session import Session

app = typer.Typer()

_LEARNING_ACTIONS = 400
_TEST_EPISODES, _TEST_SEED = 10, 10_000
_ACTIONS_WITHOUT_MEMORY = 60


@dataclass(frozen=True, slots=True)
class DemoReport:
    agent: str
    learning: "running.RunReport"
    unseen: "running.RunReport"
    decision: str
    replay: "comparisons.ReplayReport"
    without_memory: "running.RunReport"
    version: int
    console_url: str


@app.command()
def demo(as_json: AsJson = False) -> None:
    """Watch an agent learn a world from nothing, then audit it and roll it back."""
    console().quiet = as_json
    try:
        result = _perform()
    finally:
        console().quiet = False
    if as_json:
        print(to_json(result))
    if not result.replay.ok:
        raise typer.Exit(1)


def _perform() -> DemoReport:
    from minutebook.daemon.environments import DEMO
    from minutebook.daemon.service.options import NO_MODEL, LearningOptions
    from minutebook.daemon.service.rulebooks.run_request import RunRequest

    require("minigrid", extra="games", purpose="The demo")
    _heading("Starting Postgres, Valkey and the workers")
    installation = open_installation()
    installation.up()
    session = installation.session()
    say("They run until `minutebook down`, and keep all that follows as events.")
    agent = _free_name(session)
    request = RunRequest(DEMO, learning=LearningOptions(NO_MODEL))

    _heading(f"Agent {agent!r} learns {DEMO} from nothing, with no model")
    learning = _run(session, agent, replace(request, max_actions=_LEARNING_ACTIONS))

    _heading("Frozen, on layouts that it has not seen")
    test = replace(request, episodes=_TEST_EPISODES, seed=_TEST_SEED, frozen=True)
    unseen = _run(session, agent, test)

    _heading("Its rulebook")
    render_snapshot(snapshots.show(session, agent))

    _heading("Why it made one of those decisions")
    decision = _telling_decision(session, agent, among=unseen.episodes[-1].actions)
    render_story(listing.why(session, agent, decision))

    _heading("The same decision, computed again from the record")
    replay = reruns.replay(session, agent, decision, reruns.RerunOptions())
    render_replay(replay)

    _heading("Rolled back to empty memory, on the same layouts")
    undone = undoing.rollback(
        session, agent, 0, undoing.UndoOptions("To show that memory is what wins.")
    )
    render_outcome(undone, agent)
    without_memory = _run(session, agent, replace(test, max_actions=_ACTIONS_WITHOUT_MEMORY))

    _heading("Rolled forward again: history is never rewritten")
    restored = undoing.rollback(
        session, agent, learning.version, undoing.UndoOptions("To restore what was learned.")
    )
    steering.resume(session, agent)
    say(f"Version {restored.version} has the content of version {restored.target}.")
    render_verification(proofs.verify(session, agent))

    _heading("Try next")
    for command in (
        f"versions {agent}",
        f"show {agent} --at {min(3, learning.version)}",
        f"why {agent} {decision}",
        f"replay {agent} --all",
        f"log {agent} --type verdict",
        f"run {agent} --env {DEMO} --frozen --episodes 5 --seed 500",
        "down",
    ):
        say(f"  {_launcher()} {command}")

    _heading("Or see it in the web console")
    invitation = invite(installation, "operator", [agent])
    render_invitation(invitation)
    return DemoReport(
        agent, learning, unseen, decision, replay, without_memory, restored.version, invitation.url
    )


def _run(session: "Session", agent: str, request: "RunRequest") -> "running.RunReport":

    with progress(request.max_actions) as on_action:
        result = running.run(session, agent, request, on_action)
    say(summary(result))
    return result


def _telling_decision(session: "Session", agent: str, among: int) -> str:
    """Of the latest decisions, the last with the rarest action: more than a step or a turn."""
    latest = listing.decisions(session, agent, last=among).decisions
    actions = [decision.action for decision in latest]
    return min(reversed(latest), key=lambda decision: actions.count(decision.action)).id


def _free_name(session: "Session") -> str:

    taken = {agent.name for agent in overview.agents(session).agents}
    return next(name for n in numbers(1) if (name := f"demo-{n}".removesuffix("-1")) not in taken)


def _launcher() -> str:
    """How the user calls us: from a checkout, `minutebook` is not on their PATH."""
    return "ops/run minutebook" if Path("ops/run").is_file() else "minutebook"


def _heading(text: str) -> None:
    say()
    say(f"── {text}", "bold magenta")
