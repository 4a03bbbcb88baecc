"""Sets up a lesson in the corridor: exactly this evidence, this rulebook and these replies."""

import json
from dataclasses import dataclass

from minutebook.daemon import waiting
from minutebook.daemon.service.options import LearningOptions
from minutebook.daemon.session import Session
from minutebook.events.agents import Agent
from minutebook.events.types import acting
from minutebook.memory.items import Item
from minutebook.memory.rulebook import programs
from minutebook.projections import code, proposals
from minutebook.projections.rulebook import rulebooks
from minutebook.workers.learning import engine
from minutebook.workers.rulebook.learner import RuleLearner
from tests.support.corridor import GOAL, LEFT, RIGHT, SOURCE, moved

RULES = {
    "moving": "Action 1 adds one to `at`. Action 0 takes one away, down to 0.",
    "winning": "The episode is won when `at` is 4.",
}
TOUR = (LEFT, RIGHT, RIGHT, LEFT, RIGHT, RIGHT, RIGHT)
"""From cell 0, this bumps the wall, steps back once and wins."""


def reflection(choice="revise", rules=None, remove=(), reasoning="So the evidence says."):
    rules = [{"name": name, "text": text} for name, text in (rules or {}).items()]
    return json.dumps({"reasoning": reasoning, "choice": choice, "rules": rules, "remove": remove})


def compiled(source=SOURCE):
    return f"```python\n{source}```"


def judged(faithful=True, reason="The code says what the rules say."):
    return json.dumps({"reason": reason, "faithful": faithful})


def knows_the_corridor(model):
    """Have the model give the right replies wherever no other is scripted."""
    model.default("reflect", reflection(rules=RULES))
    model.default("compile", compiled())
    model.default("judge", judged())


@dataclass(frozen=True)
class Pupil:
    session: Session
    agent: Agent

    def writing(self):
        return self.session.store.writing(self.agent, self.session.actor)

    def reading(self):
        return self.session.store.reading(self.agent)

    def walks(self, start=0, actions=TOUR, *, cells=None, learning=True, subject=None):
        """Record an episode; return its observations' positions. `cells` overrides the truth."""
        positions, at = [], start
        with self.writing() as tx:
            policy = code.store(tx, programs.policy())
            tx.append(acting.RunStarted(code=policy, learning=learning, history=()))
            opening = acting.EpisodeStarted(seed=0, actions=(LEFT, RIGHT), observation={"at": at})
            episode = tx.append(opening, subject=subject).position
            for index, action in enumerate(actions):
                at = cells[index] if cells else moved(at, action)
                observed = acting.ObservationMade(
                    episode=episode,
                    outcome="won" if at == GOAL else "playing",
                    reward=float(at == GOAL),
                    version=tx.version(),
                    match="unknown",
                    tested=(),
                    action=action,
                    observation={"at": at},
                )
                positions.append(tx.append(observed, subject=subject).position)
        return positions

    def believes(self, source, rules=RULES):
        """Put a rulebook in force, past the gates."""
        with self.writing() as tx:
            written = [proposals.write(tx, Item("rule", *r), cause=None) for r in rules.items()]
            executable = proposals.write(
                tx,
                Item("executable", "executable", source),
                cause=None,
                derived_from=[rule.position for rule in written],
            )
            proposals.adopt_as_operator(
                tx, [revision.added() for revision in (*written, executable)]
            )

    def asks(self, publisher, model="none", **options):
        """Record a counterexample, and request a lesson as the agent loop does."""
        with self.writing() as tx:
            found = tx.append(acting.CounterexampleFound(version=tx.version(), match="unknown"))
            settings = self.session.facilities.settings
            config = LearningOptions(model, **options).config(settings, found.position)
            engine.request(tx, publisher, RuleLearner().lesson(config), found.position)

    def learns(self, model="none", **options):
        """Have the workers go through one lesson."""
        self.asks(self.session.facilities.ensure_workers(self.agent), model, **options)
        self.waits()

    def waits(self):
        waiting.until_idle(self.session, self.agent, RuleLearner.name)

    def records(self, *types):
        with self.reading() as memory:
            return list(memory.log.scan(*types))

    def events(self, *types):
        return [record.event for record in self.records(*types)]

    @property
    def version(self):
        with self.reading() as memory:
            return memory.version()

    @property
    def edition(self):
        with self.reading() as memory:
            return rulebooks.at(memory, memory.version())

    @property
    def rules(self):
        return {rule.item.name: rule.item.text for rule in self.edition.rules}
