"""The policy of a team: it acts in batches, and each batch comes from a meeting.

This is the part of a meeting that needs no model, so replay computes it again. It gathers the
standing motions, from the planner and from each strategy, and takes one by the leader's rule. If
the matter is still `open`, the roles' model may `overrule` that before the first action.
"""

from typing import Any

from . import rehearsal
from .population import Population

BATCH = 20
SETTLED = 5
"""After so many right predictions in a row, control moves from probing to planning."""
INDUCTIVE, TRANSDUCTIVE = "inductive explorer", "transductive explorer"


class Team:
    def __init__(self) -> None:
        self._population = Population()
        self._strategies: dict[str, str] = {}
        self._source: str | None = None
        self._acted_on: str | None = None
        self._ruling: dict[str, Any] = {}
        self._batch: list[Any] = []
        self.remember, self.predict = self._population.remember, self._population.predict

    def load(self, workspace: dict[str, Any] | None) -> None:
        """Use these `executables` and `strategies` from now on. The first executable is ours."""
        self._population.load(workspace)
        self._strategies = workspace["strategies"] if workspace else {}
        source = workspace["executables"][0] if workspace else None
        unstarted = self._batch == self._ruling.get("actions", [])[:BATCH]
        if unstarted or (source != self._source and not self._ruling.get("persists")):
            self._batch = []
        self._source = source

    def begin(self, observation: Any, actions: list[Any], seed: int, learning: bool) -> None:
        self._population.begin(observation, actions, seed, learning)
        self._batch = []

    def decide(self, budget: int, streak: int) -> dict[str, Any]:
        """`streak` is how many of the episode's last predictions were right."""
        missed = bool(self._population.steps) and not streak
        refuted = missed and self._source == self._acted_on  # No patch has answered the miss.
        self._acted_on = self._source
        if self._batch and (self._ruling["persists"] or not missed or self._still_holds()):
            return self._next()
        agenda, ruling = self._open_meeting(budget, streak, refuted=refuted)
        return self.overrule(ruling) | {"agenda": agenda, "stuck": ruling["stuck"]}

    def overrule(self, ruling: dict[str, Any]) -> dict[str, Any]:
        """Start on a batch: its `actions`, `mode` and `reason`, and whether it `persists`."""
        self._ruling, self._batch = ruling, ruling["actions"][:BATCH]
        return self._next()

    def observe(self, action: Any, observation: Any, outcome: str) -> None:
        self._population.observe(action, observation, outcome)
        self._batch = self._batch[1:] if self._batch[:1] == [action] else []

    def _still_holds(self) -> bool:
        """Judge the whole of what is left of the ruling, since its goal may lie past the batch."""
        return self._population.tracker(1).holds([*self._batch, *self._ruling["actions"][BATCH:]])

    def _next(self) -> dict[str, Any]:
        action, *rest = self._batch
        return self._population.predict_with_dissent(action, 1) | {
            "action": action,
            "mode": self._ruling["mode"],
            "reason": self._ruling["reason"],
            "plan": rest,
            "persists": self._ruling["persists"] and bool(rest),
        }

    def _open_meeting(
        self, budget: int, streak: int, *, refuted: bool
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the meeting's agenda, and the ruling that the leader's rule makes on it."""
        population = self._population
        motions, mode, stuck = self._strategy_motions(), "plan", None
        # A search is slow, and strategies are written for where it would fail.
        if refuted or not _winning(motions, budget):
            planned = population.decide(budget)
            motions, mode = [self._search_motion(planned), *motions], planned["mode"]
            if planned.get("stuck") and not _winning(motions, budget):
                stuck = planned["stuck"] | {"member": planned["member"]}
                lengths = [
                    stuck.get("needs"),
                    *(len(m["actions"]) for m in motions if m.get("wins")),
                ]
                stuck["needs"] = min(filter(None, lengths), default=None)
        chosen, closed = 0, False
        reason = "No motion is forecast to win, so the search's choice stands."
        if (wins := _winning(motions, budget)) and not refuted:
            mode, closed = "plan", True
            chosen = min(wins, key=lambda n: len(motions[n]["actions"]))
            reason = "It is the shortest motion that the executable in force predicts to win."
        elif mode == "control":
            closed, reason = True, "The executable has a controller, which acts on what it sees."
        elif refuted:
            reason = "The executable's last miss stands unanswered, so the search's choice stands."
        elif mode == "guess" and streak >= SETTLED:
            closed, reason = True, "The executable has settled, and this tests a guess at the goal."
        agenda = {
            "phase": "planning" if streak >= SETTLED or closed else "probing",
            "open": not closed,
            "offered": population.actions,
            "scene": rehearsal.scene(self._source, population.seen),
            "motions": motions,
            "chosen": chosen,
            "reason": reason,
        }
        motion = motions[chosen]
        ruling = {"actions": motion["actions"], "mode": mode, "reason": motion["reason"]}
        return agenda, ruling | {"persists": False, "stuck": stuck}

    def _search_motion(self, planned: dict[str, Any]) -> dict[str, Any]:
        tracker, offered = self._population.tracker(1), self._population.actions
        role = INDUCTIVE if planned["mode"] in ("plan", "guess", "control") else TRANSDUCTIVE
        is_rivals = planned["member"] > 1 and planned["mode"] != "dispute"
        whose = f"From rulebook {planned['member']}: " if is_rivals else ""
        motion = {"role": role, "origin": "search", "reason": whose + planned["reason"]}
        rest = [] if planned["mode"] == "control" else planned["plan"]  # It looks again each step.
        return motion | rehearsal.forecast(tracker, offered, [planned["action"], *rest])

    def _strategy_motions(self) -> list[dict[str, Any]]:
        tracker, offered = self._population.tracker(1), self._population.actions
        return [
            {"role": INDUCTIVE, "origin": "strategy", "strategy": name}
            | {"reason": f"Following the strategy {name}."}
            | rehearsal.follow(tracker, offered, code)
            for name, code in sorted(self._strategies.items())
        ]


def _winning(motions: list[dict[str, Any]], budget: int) -> list[int]:
    return [n for n, m in enumerate(motions) if m.get("wins") and len(m["actions"]) <= budget]


_TEAM = Team()
load = _TEAM.load
remember = _TEAM.remember
begin = _TEAM.begin
decide = _TEAM.decide
overrule = _TEAM.overrule
predict = _TEAM.predict
observe = _TEAM.observe
