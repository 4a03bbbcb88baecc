"""How the planner spends actions: on counters, restarts, partial plans and small misses."""

import pytest

from minutebook.memory.rulebook.sandboxed import executable, plans
from minutebook.memory.rulebook.sandboxed.counters import find_counters
from minutebook.memory.rulebook.sandboxed.model import WorldModel
from minutebook.memory.rulebook.sandboxed.options import Options
from minutebook.memory.rulebook.sandboxed.policy import Policy
from tests.support.gauge import ACTIONS, NO_GOAL, ROOM, play

SMALL = "SIDE = 3\n"
SPECKS = """
def step(state, action):
    after = move(state, action)
    return after._replace(grid=after.grid[:640] + bytes([after.moves + 3]) * {} + after.grid[{}:])
"""
PLAN = """
calls = []
def plan(state):
    calls.append(state)
    x, y = at(state)
    return ["right"] * (5 - x) + ["down"] * (5 - y)
"""
RING = """
def init(observation): return {"at": 0, "other": 0}
def step(state, action): return {"at": (state["at"] + action) % 7, "other": other(state, action)}
def render(state): return state
def outcome(state): return "playing"
def other(state, action):
    was = state["other"]
    return """
CLICK = {"name": "click", "x": {"from": 0, "to": 63}}
STONES = """
def opening(): return 0
def init(observation): return observation
def actions(at): return [{"name": "click", "x": at + 7}]
def step(at, action): return action["x"] if action["x"] == at + 7 else at
def render(at): return at
def outcome(at): return "won" if at == 35 else "playing"
"""


def loaded(source):
    policy = Policy(())
    policy.load(source)
    return policy


def taken(decisions):
    return [decision["action"] for decision in decisions]


def counters_of(source, observation, actions):
    model = WorldModel(source)
    return find_counters(model, model.start(observation), Options.at(model, actions, None, ()))


@pytest.mark.parametrize(
    ("other", "counters"),
    [
        ("was + 1", {"other": 0}),
        ("0 if (state['at'], action) == (3, 2) else was + 1", {"other": 0}),
        ("(was + 1) % 30", {"other": 0}),
        ("(was + 1) % 4", {}),
        ("was + (action == 1)", {}),
    ],
    ids=["moves", "refilled", "runs out", "patrol", "score"],
)
def test_a_counter_changes_whatever_the_agent_does(other, counters):
    assert counters_of(RING + other, None, [-1, 1, 2]) == counters


@pytest.mark.parametrize(
    "variant",
    [
        "",
        "def step(s, a): return s if at(move(s, a)) == at(s) else move(s, a)",
        "def step(s, a):\n"
        "    after = move(s, a)\n"
        "    full = State(after.grid[:GAUGE] + opening().grid[GAUGE:], 0)\n"
        "    return full if at(after) == (2, 2) else after",
    ],
    ids=["plain", "free bumps", "refill"],
)
def test_the_cells_of_a_gauge_are_counters(variant):
    start = [[1] + [0] * 63, *[[0] * 64] * 62, [2] * 40 + [0] * 24]
    counters = counters_of(ROOM + NO_GOAL + variant, start, ACTIONS[:4])
    assert counters["moves"] == 0
    assert set(range(63 * 64 + 1, 63 * 64 + 40)) <= set(counters["grid"])
    assert min(counters["grid"]) >= 63 * 64


def test_exploration_ends_though_a_gauge_makes_every_state_differ():
    world = ROOM + "SIDE = 2\n"
    decisions, _ = play(loaded(world), 39, world)
    assert 16 <= [decision["mode"] for decision in decisions].index("random") <= 24
    assert "restart" not in taken(decisions)


def test_it_restarts_when_every_other_action_loses():
    world = ROOM + "SIDE = 2\n"
    decisions, outcome = play(loaded(world), 45, world)
    assert (outcome, taken(decisions).index("restart")) == ("playing", 39)


def test_it_learns_from_history_which_action_restarts():
    first = ["right", "restart", "down", "restart"]
    assert "restart" not in taken(play(loaded(None), 30, first=first)[0])
    assert "restart" in taken(play(loaded(None), 30, first=first[:2])[0])


@pytest.mark.parametrize("source", [ROOM, ROOM + PLAN], ids=["search", "own plan"])
def test_it_restarts_to_win_only_if_too_little_is_left(source):
    for wasted, restarts in ((30, []), (31, ["restart"])):
        decisions, outcome = play(loaded(source), 60, first=["up"] * wasted)
        assert (outcome, taken(decisions)[:-10]) == ("won", restarts)


def test_a_counter_that_matters_does_not_hide_a_win():
    world = ROOM + SMALL + 'def outcome(s): return "won" if s.moves == 9 else "playing"'
    decisions, outcome = play(loaded(world), 9, world)
    assert (outcome, decisions[0]["mode"]) == ("won", "plan")


def test_it_follows_the_best_partial_plan_once():
    source = ROOM + NO_GOAL + "def search_distance(state, aim): return 9 - sum(at(state))"
    world = ROOM + SMALL
    decisions, _ = play(loaded(source + "\n" + SMALL), 30, world)
    assert [decision["mode"] for decision in decisions] == ["approach"] * 4 + ["explore"] * 26
    assert sorted(taken(decisions)[:4]) == ["down", "down", "right", "right"]


@pytest.mark.parametrize(("cells", "calls"), [(8, 1), (9, 10)])
def test_a_small_miss_keeps_the_plan(cells, calls):
    source = f"{ROOM}{PLAN}# {cells}"
    world = ROOM + SPECKS.format(cells, 640 + cells)
    assert play(loaded(source), 10, world)[1] == "won"
    assert len(executable.load(source).calls) == calls


def test_a_small_miss_that_spoils_the_plan_ends_it():
    world = ROOM + "def step(s, a): return move(s, 'down' if s.moves == 0 else a)"
    decisions, outcome = play(loaded(ROOM + PLAN), 10, world)
    assert (outcome, taken(decisions)) == ("won", ["right"] * 6 + ["down"] * 4)


def test_its_own_plan_is_not_taken_through_a_step_that_has_failed():
    source = STONES + 'def plan(at): return [{"name": "click", "x": x} for x in range(7, 36, 7)]'
    decisions, _ = play(loaded(source), 2, STONES + "def step(at, action): return at", [CLICK])
    assert [decision["mode"] == "plan" for decision in decisions] == [True, False]


def test_a_search_asks_each_state_for_its_own_arguments():
    decisions, outcome = play(loaded(STONES), 5, STONES, [CLICK])
    assert (outcome, decisions[0]["mode"]) == ("won", "plan")


def test_it_is_stuck_at_once_after_an_experiment_that_shows_nothing():
    world = ROOM + SMALL
    decisions, _ = play(loaded(world + 'def plan(state): return ["down", "right"]'), 4, world)
    assert [bool(decision["stuck"]) for decision in decisions] == [False, False, True, False]
    assert "9 states and no others" in decisions[2]["stuck"]["searched"]
    assert "has been tried" in decisions[2]["stuck"]["searched"]


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("return far(at)", "raised KeyError at line 1 in far, called from line 2 in plan: 0"),
        ("return 'up'", "a plan is a list of actions, not a str"),
        ("return ['up']", 'does not offer the action "up"'),
        ("return [at for _ in iter(int, 1)]", "ran 1,000 lines without returning at line 2"),
    ],
)
def test_a_stuck_report_says_why_the_plan_was_refused(body, why, monkeypatch):
    monkeypatch.setattr(plans, "PLAN_LINES", 1_000)
    hopeless = STONES.replace("35", "None")
    policy = loaded(f"def far(at): return {{}}[at]\ndef plan(at): {body}{hopeless}")
    policy.remember([{"start": 0, "steps": [[{"name": "click", "x": 1}, 0, "won"]]}])
    assert why in play(policy, 1, hopeless, [CLICK])[0][0]["stuck"]["searched"]


@pytest.mark.parametrize(
    ("source", "needs"),
    [(ROOM, 10), (ROOM + PLAN, 10), (ROOM + NO_GOAL + SMALL, None)],
    ids=["search", "own plan", "no win"],
)
def test_a_stuck_report_says_how_many_actions_a_win_needs(source, needs):
    policy, module = loaded(source), executable.load(source)
    start = module.render(module.opening())
    policy.remember([{"start": start, "steps": [["up", start, "won"]]}])
    policy.begin(start, ACTIONS[1:4], 0, True)
    assert policy.decide(3)["stuck"]["needs"] == needs
