import pytest

from minutebook.daemon.environments import open_environment
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN
from minutebook.memory.rulebook.sandboxed.policy import Policy
from tests.worlds.agent import LocalAgent

ACTIONS = [-1, 1, 3]
"""A number line: each action is added to the observation."""
LINE = """
def init(observation): return {"at": observation}
def step(state, action): return {"at": state["at"] + action}
def render(state): return state["at"]
def outcome(state): return "won" if state["at"] == 8 else "playing"
"""
MUTATING = (
    LINE
    + """
def step(state, action):
    state["at"] += action
    return state
"""
)
DATACLASS = """
from dataclasses import dataclass
@dataclass
class State:
    at: int
def init(observation): return State(observation)
def step(state, action):
    if state.at < 0:
        raise ValueError("off the line")
    return State(state.at + action)
def render(state): return state.at
def outcome(state): return "won" if state.at == 8 else "playing"
"""
GUESSING = (
    LINE
    + """
def outcome(state): return "playing"
def guesses(state): return {3: ["near"], 9: ["far"]}.get(state["at"], [])
"""
)
LOCK = """
CODE = (1, 2) * 6
def init(observation): return tuple(observation)
def step(state, dial): return (*state[:dial], (state[dial] + 1) % 3, *state[dial + 1 :])
def render(state): return list(state)
def outcome(state): return "won" if state == CODE else "playing"
def search_outline(state): return state, frozenset()
"""
DOOR_KEY = """
WAYS = [(0, 1), (1, 0), (0, -1), (-1, 0)]
def init(observation):
    grid = [[list(tile) for tile in row] for row in observation["grid"]]
    y, x = next((y, x) for y, row in enumerate(grid) for x, t in enumerate(row) if t[0] == 10)
    way, grid[y][x] = grid[y][x][2], [1, 0, 0]
    return {"grid": grid, "at": (y, x), "way": way, "carrying": observation["carrying"]}
def step(state, action):
    y, x = (a + b for a, b in zip(state["at"], WAYS[state["way"]]))
    tile, row = state["grid"][y][x], state["grid"][y]
    if action < 2:
        state["way"] = (state["way"] + 2 * action - 1) % 4
    elif action == 2 and (tile[0] in (1, 8) or tile[::2] == [4, 0]):
        state["at"] = y, x
    elif (action, tile[0], state["carrying"][0]) in ((3, 5, 1), (4, 1, 5)):
        state["carrying"], row[x] = tile, state["carrying"]
    elif action == 5 and tile[0] == 4 and (tile[2] < 2 or state["carrying"][0] == 5):
        row[x] = [4, tile[1], int(not tile[2])]
    return state
def render(state):
    y, x = state["at"]
    grid = [list(row) for row in state["grid"]]
    grid[y][x] = [10, 0, state["way"]]
    return {"grid": grid, "carrying": state["carrying"]}
def outcome(state):
    return "won" if state["grid"][state["at"][0]][state["at"][1]][0] == 8 else "playing"
"""


def started(source, *, learning=False):
    policy = Policy()
    policy.load(source)
    policy.begin(0, ACTIONS, 1, learning)
    return policy


def walk(policy, steps, world=lambda at, action: at + action):
    at, decisions = 0, []
    for taken in range(steps):
        decisions.append(policy.decide(steps - taken))
        at = world(at, decisions[-1]["action"])
        policy.observe(decisions[-1]["action"], at, "won" if at == 8 else "playing")
        if at == 8:
            break
    return at, decisions


@pytest.mark.parametrize("source", [LINE, MUTATING, DATACLASS], ids=["dict", "mutating", "class"])
def test_it_plans_a_shortest_win_in_any_style_of_executable(source):
    at, decisions = walk(started(source), 20)
    assert (at, [d["mode"] for d in decisions]) == (8, ["plan"] * 4)
    assert decisions[0]["plan"] == [d["action"] for d in decisions[1:]]
    assert decisions[-1]["prediction"] == {"observation": 8, "outcome": "won", "rules": []}


@pytest.mark.parametrize(
    "hook",
    [
        "def search_distance(state, aim): return sum(map(int.__ne__, state, CODE))",
        "def search_subgoals(state): return [n for n in range(12) if state[:n] == CODE[:n]]",
    ],
    ids=["distance", "subgoals"],
)
def test_hooks_guide_a_search_too_large_for_breadth_first(hook):
    def decide(source):
        policy = Policy()
        policy.load(source)
        policy.begin([0] * 12, list(range(12)), 1, True)
        return policy.decide(100)

    decision = decide(LOCK + hook)
    assert decision["mode"] == "plan"
    assert len(decision["plan"]) + 1 == 2 * 6 + 1 * 6
    assert decide(LOCK)["mode"] != "plan"


def test_it_plans_only_within_the_budget():
    assert started(LINE).decide(4)["mode"] == "plan"
    assert started(LINE).decide(3)["mode"] == "explore"


def test_it_routes_around_a_step_that_the_executable_gets_wrong():
    at, decisions = walk(started(LINE), 20, lambda at, action: at + action * (at + action != 5))
    assert at == 8
    assert 5 in [decision["prediction"]["observation"] for decision in decisions]


def test_it_drops_its_plan_when_another_action_is_taken():
    policy = started(LINE)
    assert policy.decide(10)["action"] != 3
    policy.observe(3, 3, "playing")
    decision = policy.decide(9)
    assert 3 + decision["action"] + sum(decision["plan"]) == 8


def test_its_next_step_avoids_peril():
    source = LINE + 'def search_peril(state): return state["at"] in (-1, 1)'
    assert started(LINE).decide(10)["action"] != 3
    assert started(source).decide(10)["action"] == 3


def test_it_tests_each_guess_once_and_then_explores():
    _, decisions = walk(started(GUESSING, learning=True), 4)
    assert [d["mode"] for d in decisions] == ["guess", "guess", "guess", "explore"]
    assert "near" in decisions[0]["reason"]
    assert "far" in decisions[1]["reason"]


@pytest.mark.parametrize("source", [None, "syntax error(", LINE + "def init(o): raise KeyError"])
def test_with_no_working_executable_it_acts_at_random_and_predicts_nothing(source):
    decision = started(source).decide(10)
    assert decision["mode"] == "random"
    assert decision["prediction"] == {"observation": UNKNOWN, "outcome": "playing", "rules": []}


def test_an_executable_loaded_in_mid_episode_takes_over():
    policy = started(None)
    policy.observe(3, 3, "playing")
    policy.observe(1, 4, "playing")
    policy.load(LINE)
    decision = policy.decide(10)
    assert sorted([decision["action"], *decision["plan"]]) == [1, 3]


@pytest.mark.plugins
def test_a_plain_executable_is_searched_on_a_grid():
    env, policy = open_environment("gym:MiniGrid-DoorKey-8x8-v0"), Policy()
    policy.load(DOOR_KEY)
    policy.begin(env.reset(1), list(env.actions), 1, True)
    decision = policy.decide(env.horizon)
    steps = [env.step(action) for action in (decision["action"], *decision["plan"])]
    assert steps[-1].outcome == "won"


@pytest.mark.plugins
def test_decisions_do_not_depend_on_how_the_history_arrived():
    solver = LocalAgent("gym:tests.worlds:Keys-v0").learn(0, 6)
    source, env = solver.rulebook.executable, open_environment(solver.spec)

    def play(policy, seed):
        start, steps, decisions = env.reset(seed), [], []
        policy.begin(start, list(env.actions), seed, True)
        for budget in range(25, 0, -1):
            decisions.append(policy.decide(budget))
            step = env.step(decisions[-1]["action"])
            steps.append([decisions[-1]["action"], step.observation, step.outcome])
            policy.observe(*steps[-1])
            if step.over:
                break
        return {"start": start, "steps": steps}, decisions

    live, replayed, forgetful, history = Policy(), Policy(), Policy(), []
    for policy in (live, replayed, forgetful):
        policy.load(source)
    for seed in range(3):
        history.append(play(live, seed)[0])
        live.remember(history[-1:])
    replayed.remember(history)
    assert play(live, 3) == play(replayed, 3) != play(forgetful, 3)
