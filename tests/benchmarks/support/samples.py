"""The data that benchmarks store: logged orders, and a grid world of any size."""

from random import Random

from minutebook.memory.rulebook.evidence import Episode, Transition

MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
EXECUTABLE = f"""\
def init(grid):
    return grid

def step(grid, action):
    y = next(y for y, row in enumerate(grid) if 9 in row)
    x = grid[y].index(9)
    dy, dx = {MOVES}[action]
    if grid[y + dy][x + dx]:
        return grid
    grid = [row[:] for row in grid]
    grid[y][x], grid[y + dy][x + dx] = 0, 9
    return grid

def render(grid):
    return grid

def outcome(grid):
    return "playing"
"""
"""The truth about `Field`."""

_truth = {}
exec(EXECUTABLE, _truth)


class Field:
    """A walker on a walled grid. A quarter of the cells hold a block, in one of eight colours."""

    actions = tuple(MOVES)
    horizon = 100

    def __init__(self, side=8):
        self._side = side

    def reset(self, seed):
        random, inner = Random(seed), range(1, self._side - 1)
        self._grid = [[1] * self._side for _ in range(self._side)]
        for y in inner:
            self._grid[y][1:-1] = [random.randint(1, 8) * (random.random() < 0.25) for _ in inner]
        self._grid[self._side // 2][self._side // 2] = 9
        return self._grid

    def step(self, action):
        self._grid = _truth["step"](self._grid, action)
        return self._grid


def large_field():
    return Field(64)


def walk(seed, length=Field.horizon):
    """An episode of random actions. Its positions follow those of the seed before."""
    random, world, steps = Random(seed), Field(), []
    start = before = world.reset(seed)
    for position in range(seed * length, (seed + 1) * length):
        action = random.choice(world.actions)
        steps.append(Transition(position, before, action, world.step(action), "playing"))
        before = steps[-1].after
    return Episode(seed * length, start, tuple(steps))


def orders(count):
    """Transitions, as a shop's logs would give them."""
    random = Random(0)
    for number in range(count):
        total = random.randrange(100, 100_000)
        before = {"status": "paid", "total": total, "refunded": 0, "items": random.randint(1, 9)}
        before |= {"customer": f"customer-{random.randrange(10**6)}", "express": total > 50_000}
        yield {
            "episode": f"order-{number}",
            "before": before,
            "action": {"name": "refund", "amount": total},
            "after": before | {"status": "refunded", "refunded": total},
            "outcome": "playing",
        }
