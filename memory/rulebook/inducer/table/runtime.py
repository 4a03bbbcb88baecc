"""A world as a table: for each action, what it usually does, and a list of exceptions."""

import json
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

UNKNOWN = "<unknown>"


def key(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def numbers(value: Any) -> list[int]:
    if isinstance(value, dict):
        value = [value[name] for name in sorted(value)]
    if isinstance(value, list):
        return [number for part in value for number in numbers(part)]
    return [value] if type(value) is int else []


def added(observation: Any, amounts: list[int]) -> Any:
    """Add an amount to each of the observation's numbers."""

    def add(value: Any, rest: Iterator[int]) -> Any:
        if isinstance(value, dict):
            return {name: add(value[name], rest) for name in sorted(value)}
        if isinstance(value, list):
            return [add(part, rest) for part in value]
        return value + next(rest, 0) if type(value) is int else value

    return add(observation, iter(amounts)) if amounts else observation


class State(NamedTuple):
    observation: Any
    key: str
    outcome: str = "playing"
    certain: bool = True
    """If not, the observation is only the likeliest of several."""
    rules: tuple[str, ...] = ()
    """Those that decided the last step."""


NOWHERE = State(UNKNOWN, "")


class Table:
    def __init__(self, rules: dict[str, Any]) -> None:
        self._usual: dict[str, tuple[str, Any]] = {}
        self._listed: dict[tuple[str, str], State] = {}
        self._endings: dict[str, tuple[str, str]] = {}
        self._bounds: list[list[int]] = []
        for name, rule in rules.items():
            self._bounds = rule.get("bounds", self._bounds)
            for observation in rule.get("observations", ()):
                self._endings[key(observation)] = name, rule["outcome"]
            if "action" in rule:
                action = key(rule["action"])
                self._usual[action] = name, rule["usually"]
                for part, certain in (("exceptions", True), ("varies", False)):
                    for before, after, outcome in rule[part]:
                        result = State(after, key(after), outcome, certain, (name,))
                        self._listed[key(before), action] = result

    def init(self, observation: Any) -> State:
        return State(observation, key(observation))

    def sync(self, state: State, observation: Any) -> State:
        return self.init(observation)

    def step(self, state: State, action: Any) -> State:
        if listed := self._listed.get((state.key, key(action))):
            return listed
        name, amounts = self._usual.get(key(action), ("", None))
        if state is NOWHERE or amounts is None or not self._in_bounds(state.observation):
            return NOWHERE
        after = added(state.observation, amounts)
        after_key = key(after) if amounts else state.key
        if after_key in self._endings:
            ending, outcome = self._endings[after_key]
            return State(after, after_key, outcome, rules=(name, ending))
        return State(after, after_key, rules=(name,))

    def render(self, state: State) -> Any:
        return state.observation if state.certain else UNKNOWN

    def outcome(self, state: State) -> str:
        return state.outcome

    def explain(self, state: State, action: Any) -> list[str]:
        return list(self.step(state, action).rules)

    def outline(self, state: State) -> tuple[Hashable, frozenset[Hashable]]:
        return state.key, frozenset()

    def experiments(self, state: State, action: Any) -> list[tuple[Hashable, int, str]]:
        if state is NOWHERE:
            return []
        _, amounts = self._usual.get(key(action), ("", None))
        return [((state.key, key(action)), 3 if amounts == [] else 0, "on a new observation")]

    def _in_bounds(self, observation: Any) -> bool:
        pairs = zip(self._bounds, numbers(observation) if self._bounds else (), strict=False)
        return all(low <= number <= high for (low, high), number in pairs)
