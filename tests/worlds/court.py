"""A world in pixels that is no Atari game: a tray slides along the floor under a bouncing stone."""

import random

from minutebook.daemon.environments.base import Environment, Step
from minutebook.events.types.acting import WorldDeclared

PUSHES = {"a": 0, "b": 7, "c": -7}
WIDTH, FLOOR, TRAY, STONE = 100, 90, 20, 3


class Court(Environment):
    actions, horizon = tuple(PUSHES), 5000
    declared = WorldDeclared(tolerances={"objects": 2})

    def __init__(self, dropped, depth=0):
        self.dropped = dropped
        """The reward for a stone that gets past the tray."""
        self.plane = FLOOR - STONE + depth
        """Where the stone turns, having sunk `depth` pixels into the tray."""

    def reset(self, seed):
        self.chance, self.tray = random.Random(seed), 40
        self.throw()
        return self.seen(0)

    def throw(self):
        self.x, self.y = self.chance.randrange(10, 85), self.chance.randrange(5, 15)
        self.u, self.v, self.wait = self.chance.choice((-3, -2, 2, 3)), 5, 0

    def step(self, action):
        self.tray = min(max(self.tray + PUSHES[action], 0), WIDTH - TRAY)
        if self.wait:
            self.throw()
            return Step(self.seen(0), 0, "playing", over=False)
        above, plane = self.y <= self.plane, self.plane
        self.x, self.y = self.x + self.u, self.y + self.v
        if not 0 <= self.x <= WIDTH - STONE:
            self.x, self.u = -self.x if self.x < 0 else 2 * (WIDTH - STONE) - self.x, -self.u
        if self.y < 0:
            self.y, self.v = -self.y, -self.v
        if above and self.y > plane and -STONE < self.x - self.tray < TRAY:
            self.y, self.v = 2 * plane - self.y, -self.v
        self.wait = self.y > FLOOR + 30
        reward = self.dropped * self.wait
        return Step(self.seen(reward), reward, "playing", over=False)

    def seen(self, reward):
        stone = [] if self.wait else [["grey", self.x, self.y, STONE, STONE]]
        tray, lamp = ["red", self.tray, FLOOR, TRAY, 2], ["red", 0, 0, 6, 6]
        return {"objects": [*stone, tray, lamp], "reward": reward}
