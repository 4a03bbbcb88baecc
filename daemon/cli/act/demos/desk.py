"""The support desk: it learns its tools' rules, and a wrong note is found and reverted."""

from dataclasses import replace
from itertools import islice

from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.cli import options
from minutebook.daemon.cli.act.demos.common import DemoReport, finish, free_name, heading, start
from minutebook.daemon.cli.investigate.reruns import render_replay
from minutebook.daemon.cli.output import count, paragraph, say, table
from minutebook.daemon.client.agent import Agent
from minutebook.daemon.demo import tickets
from minutebook.daemon.demo.handler import LIMIT_NOTE
from minutebook.daemon.demo.shifts import Batch, Shift, work
from minutebook.daemon.service.control import undoing
from minutebook.daemon.service.decisions import reruns
from minutebook.daemon.service.history import investigation
from minutebook.daemon.service.integrity import proofs
from minutebook.daemon.service.options import NO_MODEL, LearningOptions
from minutebook.daemon.service.rulebooks import transitions
from minutebook.daemon.session import Session
from minutebook.events.errors import CheckFailedError

_SEED = 1
_TICKETS = 80, 40, 20
"""How many there are to learn from, to test on, and to handle under the wrong note."""
_LIMIT, _WRONG_LIMIT = 100, 1000
_LIMIT_TEXT = "Refunds above {} need a manager."
_MAX_RULES = 4
_RERUNS = reruns.RerunOptions(load_handlers=True)


def perform() -> DemoReport[Shift]:
    installation = start()
    session = _without_embedder(installation).session()
    agent, stream = Agent.of(session, free_name(session)), tickets.stream(_SEED)
    first, new, later = (list(islice(stream, number)) for number in _TICKETS)

    learning = _begin(agent, first)
    _learn(session, agent)
    without_rules, unseen = _compare(session, agent, new, learning.version)
    decision = _go_wrong(agent, later)
    culprit = _investigate(session, agent, decision, good=unseen.version)
    version = _mend(session, agent, decision, culprit)

    heading("The record still holds")
    replay = reruns.replay(session, agent.name, decision, _RERUNS)
    if replay.ok:
        _step("replay", f"{decision} comes out as recorded, from the memory that it had then.")
    else:
        render_replay(replay)
    if not (log := proofs.verify(session, agent.name)).ok:
        raise CheckFailedError(f"The log is not intact. See `minutebook verify {agent.name}`.")
    _step("verify", f"The log is intact: {count(log.events, 'event')}.")

    commands = (
        f"show {agent.name}",
        f"why {agent.name} {decision}",
        f"bisect {agent.name} {decision} --good {unseen.version}",
        f"impact {agent.name} {culprit}",
        f"whatif {agent.name} {decision} --at {version}",
        f"replay {agent.name} --all",
    )
    link = finish(installation, agent.name, commands)
    return DemoReport(agent.name, learning, unseen, decision, replay, without_rules, version, link)


def _without_embedder(installation: Installation) -> Installation:
    """Recall by words alone, so that nothing is downloaded and no provider is called."""
    settings = installation.settings.model_copy(update={"embedder": "none"})
    changed = replace(installation, settings=settings)
    options.closing.callback(changed.close)
    return changed


def _begin(agent: Agent, batch: Batch) -> Shift:
    heading(f"Agent {agent.name!r} works the support desk of a simulated shop")
    note = _LIMIT_TEXT.format(_LIMIT)
    agent.remember(LIMIT_NOTE, note)
    say(f'It has one note, "{note}" Nobody tells it the shop\'s rules.')
    shift = work(agent, batch)
    say(f"It handles {shift.tickets} tickets, and the shop refuses {shift.failed} of its calls.")
    return shift


def _learn(session: Session, agent: Agent) -> None:
    heading("It learns its tools' rules from its own calls, with no model")
    learned = transitions.learn(session, agent.name, LearningOptions(NO_MODEL))
    rules = [item for item in agent.items() if item.kind == "rule"]
    if not (rules and learned.tools):
        raise CheckFailedError(f"No rulebook was adopted. See `minutebook log {agent.name}`.")
    calls = sum(score.calls for score in learned.tools.values())
    say(
        f"Version {learned.version} has {count(len(rules), 'rule')}, which the gates checked "
        f"against {count(calls, 'call')}. Among them:"
    )
    for rule in sorted(rules, key=lambda rule: "fails" not in rule.name)[:_MAX_RULES]:
        paragraph(rule.text, style="cyan")


def _compare(session: Session, agent: Agent, batch: Batch, before: int) -> tuple[Shift, Shift]:
    """Give the same tickets to a fork from before the rulebook, and then to the agent."""
    heading(f"On {len(batch)} new tickets, d.predict stops the calls that would fail")
    control = free_name(session, f"{agent.name}-before")
    undoing.fork(session, agent.name, control, before)
    shifts = work(Agent.of(session, control), batch), work(agent, batch)
    labels = f"Before (a fork of version {before})", "With the rulebook"
    table(
        ("", "Failed calls", "Calls avoided", "Done", "Escalated"),
        (
            (label, shift.failed, shift.declined, shift.done, shift.escalated)
            for label, shift in zip(labels, shifts, strict=True)
        ),
    )
    return shifts


def _go_wrong(agent: Agent, batch: Batch) -> str:
    """Return the decision that made the largest refund."""
    heading("An operator's typo causes a bad refund")
    agent.remember(LIMIT_NOTE, _LIMIT_TEXT.format(_WRONG_LIMIT))
    agent.remember("opening-hours", "The desk is open from 9 to 5.")
    results = work(agent, batch).results
    amount, decision = max(
        (ticket["amount"], decision)
        for (ticket, _), (decision, result) in zip(batch, results.items(), strict=True)
        if result == "refunded"
    )
    say(f"The operator edits two notes, and {len(batch)} more tickets come in.")
    say(f"Decision {decision} refunds {amount}, and asks no manager.")
    return decision


def _investigate(session: Session, agent: Agent, decision: str, good: int) -> int:
    """Return the version that is to blame."""
    heading("Finding the cause")
    for note in (item for item in agent.why(decision).items if item.kind == "note"):
        author = f", written by {note.admitted.actor}" if note.admitted else ""
        _step("why", f'{decision} recalled "{note.text}"{author}.')
    found = reruns.bisect(session, agent.name, decision, good, _RERUNS)
    if not found.certain or found.version is None:
        raise CheckFailedError(f"Bisecting {decision} found no one version. {found.before.detail}")
    _step(
        "bisect",
        f"It is {found.before.result} at version {found.version - 1}, "
        f"and {found.after.result} from version {found.version} on.",
    )
    impact = investigation.impact(session, agent.name, found.version)
    paid = (e for e in impact.effects if (e.name, e.status) == ("refund", "returned"))
    over = [f"{e.decision} ({e.request['amount']})" for e in paid if e.request["amount"] > _LIMIT]
    _step(
        "impact",
        f"{count(len(impact.decisions), 'decision')} used version {found.version}. "
        f"These refunded over {_LIMIT}: {', '.join(over)}.",
    )
    return found.version


def _mend(session: Session, agent: Agent, decision: str, culprit: int) -> int:
    """Return the version that the revert makes."""
    heading("Mending it")
    version = agent.revert(culprit, "The limit had a zero too many.").version
    note = next(item for item in agent.items() if item.name == LIMIT_NOTE)
    _step("revert", f'Version {version} says "{note.text}" It undoes no refund.')
    for rerun in reruns.whatif(session, agent.name, version, decision, _RERUNS).details:
        _step("whatif", f"On version {version}, {decision} would be {rerun.result}.")
        for call in rerun.simulated:
            _step("", f"The rulebook simulated its call of {call.record}.")
    return version


def _step(command: str, finding: str) -> None:
    """Print what a command of that name finds."""
    say(f"{command:<8}{finding}")
