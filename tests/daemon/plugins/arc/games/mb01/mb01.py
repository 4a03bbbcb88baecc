"""The porch, on the toolkit's engine."""

import numpy as np
from arcengine import ARCBaseGame, Camera, Level, RenderableUserDisplay

from tests.worlds.porch import PLANS, Porch


class Display(RenderableUserDisplay):
    porch = None

    def render_interface(self, frame):
        return np.array(self.porch.frame(), dtype=frame.dtype)


class Mb01(ARCBaseGame):
    def __init__(self):
        self.display = Display()
        levels, camera = [Level() for _ in PLANS], Camera(interfaces=[self.display])
        super().__init__("mb01", levels, camera, available_actions=[1, 2, 3, 4, 6])

    def on_set_level(self, level):
        print("Games print.")
        self.display.porch = Porch(self.level_index)

    def step(self):
        if self.action.id.value:
            point = (self.action.data.get(axis, 0) for axis in "xy")
            outcome = self.display.porch.act(self.action.id.name, *point)
            {"won": self.next_level, "lost": self.lose}.get(outcome, tuple)()
        self.complete_action()
