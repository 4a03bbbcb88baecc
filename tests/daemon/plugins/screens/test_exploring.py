"""Exploration and induction in worlds of screens, with no toolkit and no database."""

import pytest

from minutebook.daemon.environments.base import Environment, Step
from minutebook.daemon.plugins.arc import conversion
from minutebook.daemon.plugins.screens.sandboxed.explorer import ScreensPolicy
from minutebook.memory.rulebook import observations, programs
from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.inducer import Inducer
from minutebook.memory.rulebook.policy_client import PolicyClient
from minutebook.memory.rulebook.proposer import Brief, Miss, Rulebook
from minutebook.memory.rulebook.sandboxed.arguments import concrete, is_offered
from minutebook.memory.rulebook.sandboxed.policy import Policy
from tests.benchmarks.arc import play
from tests.worlds.agent import replay
from tests.worlds.porch import PLANS, Porch, lamp
from tests.worlds.sketches import Echo, Rack

MERIT = ["wrong", "unknown", "right"].index


class Porches(Environment):
    actions, horizon, level = conversion.offered([1, 2, 3, 4, 6]), None, 0

    def reset(self, seed):
        self.porch = Porch(self.level)
        return conversion.observation(self.porch.frame(), self.level)

    def step(self, action):
        if action == "RESET":
            return Step(self.reset(0), 0, "playing", over=False)
        outcome = self.porch.act(**action if isinstance(action, dict) else {"name": action})
        seen = conversion.observation(self.porch.frame(), self.level)
        self.level = (self.level + (outcome == "won")) % len(PLANS)
        return Step(seen, 0, outcome, over=outcome != "playing")

    def close(self):
        pass


@pytest.fixture(scope="module")
def learned():
    return play(Porches(), 200)


def test_a_pointer_is_aimed_at_each_thing_and_only_within_its_range():
    actions = concrete(Porches.actions, Porches().reset(0), [ScreensPolicy()])
    outcomes = []
    for action in (action for action in actions if isinstance(action, dict)):
        porch = Porch(0)
        porch.act(**action)
        outcomes.append(porch.lit)
    assert outcomes.count(True) == 1
    assert all(is_offered(action, Porches.actions) for action in actions)
    bad = [lamp(0) | {"x": 64}, lamp(0) | {"x": True}, {"name": "ACTION6"}, Porches.actions[4]]
    assert not any(is_offered(action, Porches.actions) for action in bad)


@pytest.mark.slow
def test_it_finishes_each_level_and_frozen_takes_the_routes(learned):
    rulebook, _, wins = learned
    assert len(wins) >= 3
    assert len(play(Porches(), 30, rulebook=rulebook)[2]) >= 3
    assert play(Porches(), 30, rulebook=Rulebook())[2] == []


def test_the_rulebook_says_what_it_found(learned):
    text = "\n".join(rule.text for rule in learned[0].rules)
    for phrase in (
        'Action "ACTION4" affects the 4 by 4 thing of colour 9: it moves by 4 across and 0 down.',
        "(0, 63) to (63, 63) is a gauge",
        "evenly over 32 actions",
        'Action "RESET" restores',
    ):
        assert phrase in text


def test_each_rulebook_breaks_nothing_and_predicts_steps_that_it_never_saw(learned):
    evidence, rulebook = Evidence(Porches.actions, tuple(learned[1])), Rulebook()

    def marks(rulebook, evidence):
        predictions = replay(rulebook.executable, evidence)
        for t, p in zip(evidence.transitions(), predictions, strict=True):
            match = observations.match(p["observation"], p["outcome"], t.after, t.outcome)
            yield Miss(t, p["observation"], p["outcome"]), MERIT(match)

    for count in (1, 2, 3):
        past = Evidence(evidence.actions, evidence.episodes[:count])
        old = list(marks(rulebook, past))
        brief = Brief(rulebook, past, tuple(miss for miss, merit in old if merit < MERIT("right")))
        rules = Inducer().reflect(brief).rules
        rulebook = Rulebook(rules, Inducer().compile(rules, brief))
        assert all(
            now >= was for (_, was), (_, now) in zip(old, marks(rulebook, past), strict=True)
        )
    later = [merit for _, merit in marks(rulebook, Evidence((), evidence.episodes[3:]))]
    assert later.count(MERIT("right")) > len(later) / 3


def test_an_episode_decides_the_same_from_the_history_alone(learned):
    """Replay starts a new policy, with none of the caches that the live one had built."""
    episodes = learned[1]
    number = next(n for n, e in enumerate(episodes) if e.start["level"] == 2)
    history = Evidence(Porches.actions, tuple(episodes[:number]))
    brief = Brief(Rulebook(), history, ())
    policy = Policy([ScreensPolicy])
    policy.load(Inducer().compile(Inducer().reflect(brief).rules, brief))
    for episode in history.episodes:
        steps = [[t.action, t.after, t.outcome] for t in episode.transitions]
        policy.remember([{"start": episode.start, "steps": steps}])
    policy.begin(episodes[number].start, Porches.actions, number, True)
    for t in episodes[number].transitions:
        assert policy.decide(100)["action"] == t.action
        policy.observe(t.action, t.after, t.outcome)


@pytest.mark.parametrize("world", [Rack, Echo])
def test_it_wins_where_a_click_needs_a_selection_or_state_is_hidden(world):
    rulebook, _, wins = play(world(), 600, attempts=1)
    assert wins
    (frozen,) = play(world(), 600, rulebook=rulebook, attempts=1)[2]
    assert frozen < wins[0]


def test_the_sandbox_runs_the_plugin_beside_the_built_in_policy(session, learned):
    first = learned[1][0]
    with PolicyClient(session.facilities.sandbox, programs.policy(), (), learning=True) as policy:
        policy.begin(first.start, Porches.actions, 0)
        for step in first.transitions[:8]:
            assert policy.decide(None, 100).action == step.action
            policy.observe(step.action, step.after, step.outcome, right=False)
