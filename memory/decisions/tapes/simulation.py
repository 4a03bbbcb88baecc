"""Has the rulebook answer a what-if's calls that are not on record."""

import json
from typing import Any

from minutebook.events.encoding import Json
from minutebook.memory.decisions.decision import Call
from minutebook.memory.decisions.predictions import RAISES, Prediction, Simulated, ToolQuery
from minutebook.memory.decisions.sources import Sources
from minutebook.memory.decisions.tapes.journal import encoded
from minutebook.memory.decisions.tapes.step import CallResult, Step
from minutebook.memory.decisions.values import rebuild_error


class Simulation:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self.calls: list[Call] = []
        self.answered: list[Simulated] = []

    def note(self, step: Step[Any], outcome: CallResult) -> None:
        """Keep what a tool or an effect has shown, since later predictions rest on it."""
        status: Any = "returned" if outcome.error is None else "raised"
        reply = encoded(step, outcome).json
        self.calls.append(Call(0, step.sort, step.name, step.request, status, reply))

    def predict(self, step: Step[Any], *, simulating: bool = False) -> Prediction:
        return self._sources.predict(ToolQuery(step.name, step.request, self.calls, simulating))

    def answer(self, step: Step[Any]) -> CallResult | None:
        """Return a call's simulated result. For an effect, knowing part of it will do."""
        answer = self.predict(step, simulating=True)
        if answer.fails is None or not (answer.known or step.sort == "effect"):
            return None
        self.answered.append(Simulated.of(ToolQuery(step.name, step.request), answer))
        result: Json = answer.result
        if isinstance(result, dict) and result.keys() == {"error", RAISES}:
            message = str(result.get("error"))
            error = {"type": str(result[RAISES]), "message": message, "arguments": [message]}
            return CallResult(error=rebuild_error(error | {"fields": {}}))
        return CallResult(step.restore(json.dumps(result) if answer.as_text else result))
