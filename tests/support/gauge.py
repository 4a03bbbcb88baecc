"""A room on a 64x64 screen with a step gauge and a restart, as a model would write it.

The tests play in an executable as if it were the world.
"""

from minutebook.memory.rulebook.sandboxed import executable

ACTIONS = ["up", "down", "left", "right", "restart"]
ROOM = """
from typing import NamedTuple
SIDE, FUEL, GOAL = 6, 40, (5, 5)
WAYS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
GAUGE = 63 * 64
class State(NamedTuple):
    grid: bytes
    moves: int
def opening():
    return State(b"\\1" + bytes(GAUGE - 1) + b"\\2" * FUEL + bytes(64 - FUEL), 0)
def init(observation):
    grid = bytes(cell for row in observation for cell in row)
    return State(grid, FUEL - grid.count(2))
def at(state):
    y, x = divmod(state.grid.index(1), 64)
    return x, y
def move(state, action):
    if action == "restart":
        return opening()
    grid, (x, y), (dx, dy) = bytearray(state.grid), at(state), WAYS[action]
    if 0 <= x + dx < SIDE and 0 <= y + dy < SIDE:
        grid[y * 64 + x], grid[(y + dy) * 64 + x + dx] = 0, 1
    grid[GAUGE + FUEL - 1 - state.moves] = 0
    return State(bytes(grid), state.moves + 1)
step = move
def render(state): return [list(state.grid[y * 64 : y * 64 + 64]) for y in range(64)]
def outcome(state):
    return "won" if at(state) == GOAL else "lost" if state.moves >= FUEL else "playing"
"""
NO_GOAL = "GOAL = None\n"


def play(policy, steps, world=ROOM, actions=ACTIONS, seed=0, first=()):
    """Play one episode, which opens with the actions `first`. Return its decisions and outcome."""
    module = executable.load(world)
    state, decisions = module.opening(), []
    episode = {"start": module.render(state), "steps": []}
    policy.begin(episode["start"], actions, seed, True)
    for taken in range(steps):
        if taken >= len(first):
            decisions.append(policy.decide(1_000))
        action = first[taken] if taken < len(first) else decisions[-1]["action"]
        state = module.step(state, action)
        episode["steps"].append([action, module.render(state), outcome := module.outcome(state)])
        policy.observe(*episode["steps"][-1])
        if outcome != "playing":
            break
    policy.remember([episode])
    return decisions, outcome
