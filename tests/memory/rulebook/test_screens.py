"""Perception, exploration and induction in a world of screens, with no toolkit and no database."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from minutebook.daemon.environments.arc import terms
from minutebook.daemon.environments.base import Environment, Step
from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.inducer import Inducer
from minutebook.memory.rulebook.proposer import Brief, Miss, Rulebook
from minutebook.memory.rulebook.sandboxed.arguments import concrete, is_offered
from minutebook.memory.rulebook.sandboxed.policy import Policy
from minutebook.memory.rulebook.sandboxed.screens.gauges import GaugeFinder
from minutebook.memory.rulebook.sandboxed.screens.pixels import Box, Screen, changes, things
from tests.benchmarks.arc import play
from tests.worlds.learner import replay
from tests.worlds.porch import PLANS, Porch, lamp

MERIT = ["wrong", "unknown", "right"].index


class Porches(Environment):
    actions, horizon, level = terms.offered([1, 2, 3, 4, 6]), None, 0

    def reset(self, seed):
        self.porch = Porch(self.level)
        return terms.observation(self.porch.frame(), self.level)

    def step(self, action):
        if action == "RESET":
            return Step(self.reset(0), 0, "playing", over=False)
        outcome = self.porch.act(**action if isinstance(action, dict) else {"name": action})
        seen = terms.observation(self.porch.frame(), self.level)
        self.level = (self.level + (outcome == "won")) % len(PLANS)
        return Step(seen, 0, outcome, over=outcome != "playing")

    def close(self):
        pass


@pytest.fixture(scope="module")
def learned():
    return play(Porches(), 200)


grids = st.lists(st.lists(st.integers(0, 2), min_size=6, max_size=6), min_size=5, max_size=5)


@given(grids)
def test_things_are_what_a_flood_fill_finds(rows):
    unseen, expected = {(x, y) for y in range(5) for x in range(6)}, []
    while unseen:
        found = [unseen.pop()]
        for x, y in found:
            near = {(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)} & unseen
            found += [(a, b) for a, b in near if rows[b][a] == rows[y][x]]
            unseen -= set(found)
        xs, ys = zip(*found, strict=True)
        expected.append((rows[y][x], Box(min(xs), min(ys), max(xs) + 1, max(ys) + 1), len(found)))
    screen = Screen.of({"frame": rows})
    assert sorted((t.colour, t.box, t.size) for t in things(screen)) == sorted(expected)
    assert all(screen.cells[t.spot] == t.colour for t in things(screen))


@given(grids, grids)
def test_the_changes_turn_one_screen_into_the_other(old, new):
    before, after = Screen.of({"frame": old}), Screen.of({"frame": new})
    assert before.pasted((box, after.cut(box)) for box in changes(before, after)) == after


@pytest.mark.parametrize(
    ("drawn", "gauge"),
    [
        (lambda n: Box(0, 31, n, 32), Box(0, 31, 32, 32)),
        (lambda n: Box(1, 32 - 2 * n, 3, 32), Box(1, 0, 3, 32)),
        (lambda n: Box(0, 20, n, 21), Box(0, 20, 32, 21)),
        (lambda n: Box(n, 31, n + 3, 32), None),
        (lambda n: Box(0, 10, n, 20), None),
    ],
    ids=["at the edge", "upright", "inland", "a thing that slides", "a flood"],
)
def test_a_gauge_is_told_from_play(drawn, gauge):
    ground = Screen(bytes(32 * 32), 32)
    ground = ground.pasted([(gauge, b"\1" * gauge.area)] if gauge else [])
    screens = [ground.pasted([(drawn(n), b"\2" * drawn(n).area)] if n else []) for n in range(8)]
    watch = GaugeFinder()
    for n in range(7):
        watch.see(screens[n], n % 2, screens[n + 1], screens[0])
    assert [found.box for found in watch.gauges] == ([gauge] if gauge else [])


def test_a_pointer_is_aimed_at_each_thing_and_only_within_its_range():
    actions = concrete(Porches.actions, Porches().reset(0))
    outcomes = []
    for action in (action for action in actions if isinstance(action, dict)):
        porch = Porch(0)
        porch.act(**action)
        outcomes.append(porch.lit)
    assert outcomes.count(True) == 1
    assert all(is_offered(action, Porches.actions) for action in actions)
    bad = [lamp(0) | {"x": 64}, lamp(0) | {"x": True}, {"name": "ACTION6"}, Porches.actions[4]]
    assert not any(is_offered(action, Porches.actions) for action in bad)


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
    policy = Policy()
    policy.load(Inducer().compile(Inducer().reflect(brief).rules, brief))
    for episode in history.episodes:
        steps = [[t.action, t.after, t.outcome] for t in episode.transitions]
        policy.remember([{"start": episode.start, "steps": steps}])
    policy.begin(episodes[number].start, Porches.actions, number, True)
    for t in episodes[number].transitions:
        assert policy.decide(100)["action"] == t.action
        policy.observe(t.action, t.after, t.outcome)
