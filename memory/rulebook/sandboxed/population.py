"""The policy of a population: one rulebook is drawn for each plan, and disputes are sought out.

It serves the same functions as `policy`, which each member plays by. Members count from 1.
"""

import random
from collections.abc import Hashable
from typing import Any

from .arguments import concrete, is_offered
from .disputes import find_dispute
from .model import NO_STATE
from .policy import Policy
from .tracking import Tracker, claim

DETOUR = 2
"""How many actions more than the drawn rulebook's own plan a dispute may be away."""
REACH = 12
"""With no goal in sight, a dispute this many actions away comes before any other experiment."""


class Population:
    def __init__(self) -> None:
        self._sources: list[str | None] = [None]
        self._policies = [Policy()]
        self._history: list[Any] = []
        self.begin(None, [], 0, learning=False)

    def remember(self, episodes: list[Any]) -> None:
        self._history += episodes
        for policy in self._policies:
            policy.remember(episodes)

    def begin(self, observation: Any, actions: list[Any], seed: int, learning: bool) -> None:
        self.start, self.actions, self._seed, self._learning = observation, actions, seed, learning
        self.steps: list[tuple[Any, Any, str]] = []
        self._trackers: dict[str | None, Tracker] = {}
        self._member, self._disputing = 1, False
        self._plan: list[Any] = []
        self._tried: set[Hashable] = set()
        """The disputes set out for. One that learning does not end is not raised again."""
        self._settled: set[Hashable] = set()
        """Those, and the contexts in which the present rulebooks are known to agree."""
        for policy in self._policies:
            policy.begin(observation, actions, seed, learning)

    def load(self, workspace: dict[str, Any] | None) -> None:
        """Use these `executables` from now on, one for each member. None is an empty memory."""
        sources = workspace["executables"] if workspace else [None] * len(self._sources)
        while len(self._policies) < len(sources):
            policy = Policy()
            policy.remember(self._history)
            policy.begin(self.start, self.actions, self._seed, self._learning)
            for step in self.steps:
                policy.observe(*step)
            self._policies.append(policy)
        for policy, source in zip(self._policies, sources, strict=True):
            policy.load(source)
        if sources != self._sources:
            self._trackers = {s: t for s, t in self._trackers.items() if s in sources}
            self._sources, self._plan, self._settled = sources, [], set(self._tried)

    @property
    def seen(self) -> Any:
        """The latest observation."""
        return self.steps[-1][1] if self.steps else self.start

    def tracker(self, member: int) -> Tracker:
        source = self._sources[member - 1]
        if source not in self._trackers:
            self._trackers[source] = Tracker(source, self.start, self.steps)
        return self._trackers[source]

    def decide(self, budget: int) -> dict[str, Any]:
        needs_plan = not 0 < len(self._plan) <= budget
        if needs_plan:
            self._member, self._disputing = self._draw(), False
        if not self._disputing:
            decision = self._policies[self._member - 1].decide(budget)
            self._plan = [decision["action"], *decision["plan"]]
            if needs_plan and self._learning:
                self._seek_dispute(self._reach(decision["mode"], budget))
        if self._disputing:
            action, *rest = self._plan
            reason = f"The rulebooks disagree about action {self._plan[-1]} where this plan ends."
            decision = {"action": action, "mode": "dispute", "reason": reason, "plan": rest}
        return decision | self.predict_with_dissent(decision["action"], self._member)

    def predict_with_dissent(self, action: Any, member: int) -> dict[str, Any]:
        """One member's prediction, and the members that predict something else."""
        self._member = member
        members = range(1, len(self._sources) + 1)
        predictions = {n: self.tracker(n).predict(action) for n in members}
        dissent = [n for n in members if claim(predictions[n]) != claim(predictions[member])]
        return {"prediction": predictions[member], "member": member, "dissent": dissent}

    def predict(self, action: Any) -> dict[str, Any]:
        return self.tracker(self._member).predict(action)

    def observe(self, action: Any, observation: Any, outcome: str) -> None:
        self.steps.append((action, observation, outcome))
        for policy in self._policies:
            policy.observe(action, observation, outcome)
        for tracker in self._trackers.values():
            tracker.observe(action, observation, outcome)
        on_course = self._plan[:1] == [action] and self.tracker(self._member).holds(self._plan[1:])
        self._plan = self._plan[1:] if on_course else []

    def _draw(self) -> int:
        able = [member for member, source in enumerate(self._sources, 1) if source] or [1]
        return random.Random(f"member:{self._seed}:{len(self.steps)}").choice(able)

    def _reach(self, mode: str, budget: int) -> int:
        """How many actions away a dispute may be, to come before the plan in hand."""
        if mode in ("plan", "guess"):  # There must be time to come back, and still finish it.
            return min(DETOUR, (budget - len(self._plan)) // 2)
        return min(max(len(self._plan) + DETOUR, REACH), budget)

    def _seek_dispute(self, reach: int) -> None:
        """Put the way to the nearest dispute in place of the plan, if there is one in reach."""
        drawn = self.tracker(self._member)
        distinct = {t.source: t for t in map(self.tracker, range(1, len(self._sources) + 1))}
        rivals = [t for t in distinct.values() if t is not drawn and t.state is not NO_STATE]
        if reach < 1 or not rivals or drawn.state is NO_STATE:
            return
        named = [a for a in drawn.model.actions(drawn.state) if is_offered(a, self.actions)]
        actions = named or concrete(self.actions, self.seen, self._policies[0].plugins)
        if found := find_dispute([drawn, *rivals], actions, reach, self._settled):
            self._tried.add(found.context)
            self._settled.add(found.context)
            self._plan, self._disputing = found.plan, True


_POPULATION = Population()
load = _POPULATION.load
remember = _POPULATION.remember
begin = _POPULATION.begin
decide = _POPULATION.decide
predict = _POPULATION.predict
observe = _POPULATION.observe
