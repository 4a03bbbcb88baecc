"""Tiny worlds of screens, drawn as text: a digit is a colour, and a dot is colour 0."""

from minutebook.daemon.environments.base import Environment, Step
from minutebook.daemon.plugins.screens.sandboxed.pixels import Screen

CELL = 3


def sketch(*rows):
    return Screen(bytes(int(cell.replace(".", "0")) for row in rows for cell in row), len(rows[0]))


class _Sketched(Environment):
    horizon = None

    def reset(self, seed):
        self.start()
        return self._seen()

    def step(self, action):
        won = self.start() if action == "restart" else self.act(action)
        return Step(self._seen(), 0, "won" if won else "playing", over=bool(won))

    def close(self):
        pass

    def _seen(self):
        rows = [[cell for cell in row for _ in range(CELL)] for row in sketch(*self.rows()).rows()]
        return {"frame": [row for row in rows for _ in range(CELL)], "level": 1}


class Rack(_Sketched):
    """Select each tile, put it in the slot under its label, and then submit."""

    LABELS, TRAY = "312", "123"
    actions = (
        "submit",
        {"name": "click", "x": {"from": 0, "to": 20}, "y": {"from": 0, "to": 26}},
        "restart",
    )

    def start(self):
        self.slots, self.tray, self.selected = ["8"] * 3, list(self.TRAY), None

    def act(self, action):
        if action == "submit":
            return "".join(self.slots) == self.LABELS
        (index, on_a_tile), row = divmod(action["x"] // CELL, 2), action["y"] // CELL
        if on_a_tile and row == 7 and self.tray[index] != ".":
            self.selected = index
        elif on_a_tile and row == 3 and self.selected is not None and self.slots[index] == "8":
            self.slots[index], self.tray[self.selected] = self.tray[self.selected], "."
            self.selected = None
        return False

    def rows(self):
        cursor = ["9" if index == self.selected else "." for index in range(3)]
        gap = "." * 3
        lines = gap, self.LABELS, gap, self.slots, gap, gap, gap, self.tray, cursor
        return [f".{'.'.join(line)}." for line in lines]


class Echo(_Sketched):
    """A jump leads back and lights a lamp. Only one from the plate unlocks the door."""

    PLATE, START, DOOR = 0, 4, 9
    actions = ("left", "right", "jump", "restart")

    def start(self):
        self.at, self.jumped_from = self.START, None

    def act(self, action):
        if action == "jump":
            self.at, self.jumped_from = self.START, self.at
        elif action == "left":
            self.at = max(self.at - 1, self.PLATE)
        elif self.at + 1 < self.DOOR or self.jumped_from == self.PLATE:
            self.at += 1
        return self.at == self.DOOR

    def rows(self):
        cells = ["2", *"." * (self.DOOR - 1), "3"]
        if self.at > self.START and self.jumped_from == self.PLATE:
            cells[self.DOOR] = "4"
        cells[self.at] = "1"
        lamp = "5" if self.jumped_from is None else "6"
        return [lamp.ljust(12, "5"), f"5{''.join(cells)}5", "5" * 12]
