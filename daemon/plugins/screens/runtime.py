"""A world of screens, as its rules predict it."""

from collections.abc import Hashable
from math import ceil, floor
from typing import Any, NamedTuple

from minutebook.daemon.plugins.screens.sandboxed.pixels import HIDDEN, Box, Screen, Thing
from minutebook.daemon.plugins.screens.sandboxed.scenes import Move, Scene, likeness, repeated

UNKNOWN = "<unknown>"
ROUNDINGS: dict[str, Any] = {"down": floor, "up": ceil, "to the nearest": round}


class State(NamedTuple):
    screen: Screen | None
    """None if it is unknown. A single cell that is unknown is HIDDEN."""
    level: int
    opening: Screen
    age: int = 0
    """Actions since the opening."""
    outcome: str = "playing"
    rules: tuple[str, ...] = ()
    """Those that decided the last step."""


def unhex(digits: str) -> bytes:
    return bytes(int(digit, 17) for digit in digits)


def step_key(screen: Screen, move: Move) -> str:
    return f"{screen.digest:08x} {move.name}" + f" {move.x} {move.y}" * (move.is_click)


def spent(gauge: dict[str, Any], age: int) -> int:
    box = Box(*gauge["box"])
    length = box.height if gauge["upright"] else box.width
    return int(ROUNDINGS[gauge["rounding"]](length * age / gauge["lasts"]))


class World:
    def __init__(self, rules: dict[str, Any]) -> None:
        self._rules: dict[str, list[tuple[str, Any]]] = {}
        for name, rule in rules.items():
            self._rules.setdefault(rule["about"], []).append((name, rule))
        self._anchors = {
            (rule["action"], rule["anchor"]): (name, [self._window(w) for w in rule["windows"]])
            for name, rule in self._about("rewrite")
        }

    def init(self, observation: Any) -> State:
        screen = Screen.of(observation)
        return State(screen, observation["level"], screen)

    def sync(self, state: State, observation: Any) -> State:
        return State(Screen.of(observation), observation["level"], state.opening, state.age)

    def step(self, state: State, action: Any) -> State:
        move, screen = Move.of(action), state.screen
        for name, rule in self._about("home"):
            if rule["action"] == action:
                state = State(state.opening, state.level, state.opening, rules=(name,))
                break
        else:
            state = State(None, state.level, state.opening, state.age + 1)
        if screen is None:
            return state
        for name, rule in self._about("cases"):
            if (case := rule["cases"].get(step_key(screen, move), False)) is not False:
                after = case and screen.pasted((Box(*b), unhex(c)) for b, c in case["changes"])
                outcome = case["outcome"] if case else "playing"
                return state._replace(screen=after, outcome=outcome, rules=(name,))
        return state if state.screen else self._foreseen(state, screen, move)

    def render(self, state: State) -> Any:
        if state.screen is None:
            return (
                UNKNOWN if state.outcome == "playing" else {"frame": UNKNOWN, "level": state.level}
            )
        rows = [
            [UNKNOWN if cell == HIDDEN else cell for cell in row] if HIDDEN in row else list(row)
            for row in state.screen.rows()
        ]
        return {"frame": rows, "level": state.level}

    def outcome(self, state: State) -> str:
        return state.outcome

    def explain(self, state: State, action: Any) -> list[str]:
        return list(self.step(state, action).rules)

    def outline(self, state: State) -> tuple[Hashable, frozenset[Hashable]]:
        return state.screen, frozenset()

    def hints(self, state: State) -> dict[str, Any]:
        known = (r for _, r in self._about("route", state.level))
        return {
            "goal": [measure for _, rule in self._about("goal") for measure in rule["measures"]],
            "routes": [
                r for k in known if k["opening"] == state.opening.digest for r in k["routes"]
            ],
        }

    def _about(self, subject: str, level: int | None = None) -> list[tuple[str, Any]]:
        found = self._rules.get(subject, [])
        return found if level is None else [pair for pair in found if pair[1]["level"] == level]

    def _foreseen(self, state: State, screen: Screen, move: Move) -> State:
        gauges = self._about("gauge", state.level)
        boxes = (Box(*gauge["box"]) for _, gauge in gauges)
        scene = Scene(screen.pasted((b, bytes([HIDDEN]) * b.area) for b in boxes if screen.cut(b)))
        for name, rule in self._about("route", state.level):
            if rule["last"] == step_key(scene.screen, move):
                return state._replace(outcome="won", rules=(name,))
        names, patches = self._rewritten(scene, move)
        if not names:
            return state
        for name, gauge in gauges:
            if gauge["lasts"] and (cells := self._gauge(gauge, state)):
                names.append(name)
                patches.append((Box(*gauge["box"]), cells))
        return state._replace(screen=scene.screen.pasted(patches), rules=tuple(names))

    def _rewritten(self, scene: Scene, move: Move) -> tuple[list[str], list[tuple[Box, bytes]]]:
        """The rules that apply and their patches. No rules, if the result is unknown."""
        anchored = [(k, t) for k, t in scene.anchors(move) if (move.name, k) in self._anchors]
        if move.is_click and (under := scene.pointed_at(move)):
            for name, rule in self._about("inert"):
                if rule["action"] == move.name and under.shape in rule["shapes"]:
                    return [name], []
        names, patches = [], []
        for key, thing in anchored[:1] if move.is_click else anchored:
            name, windows = self._anchors[move.name, key]
            if (patch := self._patch(scene.screen, thing, windows)) is None:
                return [], []
            names.append(name)
            patches += patch
        return names, patches

    def _patch(self, screen: Screen, thing: Thing, windows: Any) -> list[tuple[Box, bytes]] | None:
        for relative, old, new, moves in windows:
            box = relative.moved(*thing.box[:2])
            held = screen.cut(box)
            if (moving := moves.get(likeness(old, held))) is not None:
                return [(box, repeated(old, new, held))] if moving else []
        return None

    def _window(self, window: dict[str, Any]) -> Any:
        moves = {
            frozenset(map(tuple, pairs)): part == "despite"
            for part in ("despite", "barred_by")
            for pairs in window[part]
        }
        return Box(*window["box"]), unhex(window["old"]), unhex(window["new"]), moves

    def _gauge(self, gauge: dict[str, Any], state: State) -> bytes:
        box, count = Box(*gauge["box"]), spent(gauge, state.age)
        length = box.height if gauge["upright"] else box.width
        gone = range(length)[:: gauge["heading"]][:count]
        cells = state.opening.cut(box) if count <= length else b""
        return bytes(
            gauge["colour"] if divmod(at, box.width)[not gauge["upright"]] in gone else cell
            for at, cell in enumerate(cells)
        )
