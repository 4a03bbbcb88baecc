"""Puts proposals through the rerun gate on a real worker, as their feedback arrives."""

import os
import runpy
import uuid
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from minutebook.daemon.service.control import steering
from minutebook.daemon.service.learning import review
from minutebook.events.types.learning import ModelCalled
from tests.benchmarks.proposals import world
from tests.support.handlers_worker import handlers_worker

HERE = Path(__file__).parent
_NO_CHANGE = '{"attribution": "transient", "changes": []}'


@dataclass(frozen=True)
class Outcome:
    worth: str
    state: str
    old_rule_adopts: bool
    """Whether the first reruns fixed something and broke nothing, which 0.1.0 adopted."""


def judge(session, model, proposals):
    """Judge some proposals on a new agent. Return their outcomes, and the gate's model calls."""
    model.default("decide", world.answer)
    for purpose in ("consider", "reconcile"):
        model.default(purpose, _NO_CHANGE)
    name, made = f"gate-{uuid.uuid4().hex[:8]}", {}
    variables = {"AGENT": name, "MINUTEBOOK_MODEL": model.name, "MINUTEBOOK_EMBEDDER": "none"}
    with patch.dict(os.environ, variables | model.environment):
        session.store.find_or_create(name, session.actor)
        bot = runpy.run_path(str(HERE / "bot.py"), run_name="bot")
        agent = bot["agent"]
        with handlers_worker(session, name, "bot", cwd=HERE):
            for wave in range(world.WAVES):
                steering.pause(session, name)  # One look for each wave, so that runs agree.
                for proposal in proposals:
                    for ticket in (one for one in proposal.tickets if one.wave == wave):
                        done = bot["handle"](proposal.topic, ticket.text, subject=ticket.text)
                        score = float(done.result == ticket.label)
                        agent.feedback(done.id, score, expected=ticket.label)
                steering.resume(session, name)
                agent.learn()
                for topic in (one.topic for one in proposals if one.wave == wave):
                    made[topic] = agent.propose(topic, topic)
        states = {topic: review.proposal(session, name, made[topic].id).state for topic in made}
        agent._backend.close()
    with session.reading(name) as memory:
        calls = [one.event for one in memory.log.scan(ModelCalled, facts_only=True)]
    outcomes = [
        Outcome(one.worth, states[one.topic], _old_rule_adopts(made[one.topic]))
        for one in proposals
    ]
    return outcomes, sum(call.purpose not in ("consider", "reconcile") for call in calls)


def _old_rule_adopts(view):
    return any(one.figures["fixes"] and not one.figures["breaks"] for one in view.verdicts)
