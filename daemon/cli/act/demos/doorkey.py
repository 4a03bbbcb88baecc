"""The grid world: an agent learns it, explains itself, and is rolled back."""

from dataclasses import replace

from minutebook.daemon.cli.act.demos.common import DemoReport, finish, free_name, heading, start
from minutebook.daemon.cli.act.run import progress, summary
from minutebook.daemon.cli.investigate.reruns import render_replay
from minutebook.daemon.cli.investigate.stories import render_story
from minutebook.daemon.cli.memory.history import render_snapshot
from minutebook.daemon.cli.output import say
from minutebook.daemon.cli.prove.proofs import render_verification
from minutebook.daemon.cli.steer.undoing import render_outcome
from minutebook.daemon.environments import DEMO
from minutebook.daemon.experiments.rulebooks import running
from minutebook.daemon.service.control import steering, undoing
from minutebook.daemon.service.decisions import listing, reruns
from minutebook.daemon.service.history import snapshots
from minutebook.daemon.service.integrity import proofs
from minutebook.daemon.service.options import NO_MODEL, LearningOptions
from minutebook.daemon.service.rulebooks.run_request import RunRequest
from minutebook.daemon.session import Session
from minutebook.events.extras import require

_LEARNING_ACTIONS = 400
_TEST_EPISODES, _TEST_SEED = 10, 10_000
_ACTIONS_WITHOUT_MEMORY = 60


def perform() -> DemoReport[running.RunReport]:
    require("minigrid", extra="games", purpose="The doorkey demo")
    installation = start()
    session = installation.session()
    agent = free_name(session)
    request = RunRequest(DEMO, learning=LearningOptions(NO_MODEL))

    heading(f"Agent {agent!r} learns {DEMO} from nothing, with no model")
    learning = _run(session, agent, replace(request, max_actions=_LEARNING_ACTIONS))

    heading("Frozen, on layouts that it has not seen")
    test = replace(request, episodes=_TEST_EPISODES, seed=_TEST_SEED, frozen=True)
    unseen = _run(session, agent, test)

    heading("Its rulebook")
    render_snapshot(snapshots.show(session, agent))

    heading("Why it made one of those decisions")
    decision = _telling_decision(session, agent, among=unseen.episodes[-1].actions)
    render_story(listing.why(session, agent, decision))

    heading("The same decision, computed again from the record")
    replay = reruns.replay(session, agent, decision, reruns.RerunOptions())
    render_replay(replay)

    heading("Rolled back to empty memory, on the same layouts")
    undone = undoing.rollback(
        session, agent, 0, undoing.UndoOptions("To show that memory is what wins.")
    )
    render_outcome(undone, agent)
    without_memory = _run(session, agent, replace(test, max_actions=_ACTIONS_WITHOUT_MEMORY))

    heading("Rolled forward again: history is never rewritten")
    restored = undoing.rollback(
        session, agent, learning.version, undoing.UndoOptions("To restore what was learned.")
    )
    steering.resume(session, agent)
    say(f"Version {restored.version} has the content of version {restored.target}.")
    render_verification(proofs.verify(session, agent))

    commands = (
        f"versions {agent}",
        f"show {agent} --at {min(3, learning.version)}",
        f"why {agent} {decision}",
        f"replay {agent} --all",
        f"log {agent} --type verdict",
        f"run {agent} --env {DEMO} --frozen --episodes 5 --seed 500",
    )
    link = finish(installation, agent, commands)
    return DemoReport(
        agent, learning, unseen, decision, replay, without_memory, restored.version, link
    )


def _run(session: Session, agent: str, request: RunRequest) -> running.RunReport:
    with progress(request.max_actions) as on_action:
        result = running.run(session, agent, request, on_action)
    say(summary(result))
    return result


def _telling_decision(session: Session, agent: str, among: int) -> str:
    """Of the latest decisions, the last with the rarest action: more than a step or a turn."""
    latest = listing.decisions(session, agent, last=among).decisions
    actions = [decision.action for decision in latest]
    return min(reversed(latest), key=lambda decision: actions.count(decision.action)).id
