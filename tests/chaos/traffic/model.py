"""A scripted model that answers well, until a fault has it answer otherwise."""

import json
from collections import Counter
from dataclasses import replace

from tests.chaos.traffic.desk import LIMIT
from tests.support.corridor import source_with
from tests.support.lessons import RULES, compiled, judged, reflection
from tests.support.scripted_model import Answer, ScriptedModel

TIMEOUT_SECONDS = 2
_THINKING_SECONDS = 0.2
"""So that a fault often finds a job half done."""


def _limit(amount):
    change = {"name": "refund-limit", "text": f"Refund up to {amount}."}
    return json.dumps({"attribution": "gap", "changes": [change]})


_RIGHT = {
    "decide": "Thank you for writing.",
    "consider": _limit(LIMIT),
    "reflect": reflection(rules=RULES),
    "compile": compiled(),
    "judge": judged(),
}
_WRONG = {
    "decide": "Half an emoji, \ud83d, and a NUL, \x00.",
    "consider": _limit(1),
    "reflect": reflection(rules={}, remove=list(RULES)),
    "compile": compiled(source_with("return 3")),
    "judge": judged(False, "The code says something else."),
}
PURPOSES = tuple(_RIGHT)


class FickleModel(ScriptedModel):
    def __init__(self, host):
        super().__init__()
        self.host, self.misbehaved = host, Counter()
        for purpose, text in _RIGHT.items():
            self.default(purpose, Answer(text, delay=_THINKING_SECONDS))

    def dawdle(self, purpose, rng):
        delay = TIMEOUT_SECONDS * rng.choice([0.7, 1.3])
        self._next(purpose, "slow", Answer(_RIGHT[purpose], delay=delay))

    def err(self, purpose, rng):
        whole = Answer(_WRONG[purpose])
        cut = replace(whole, text=_RIGHT[purpose][:20], finish="length")
        self._next(purpose, "wrong", rng.choice([whole, whole, cut, Answer("")]))

    def throttle(self, purpose, rng):
        for _ in range(rng.randint(1, 2)):
            self._next(purpose, "429", Answer(status=429, headers={"Retry-After": "1"}))

    def _next(self, purpose, how, answer):
        def reply(call):
            self.misbehaved[how] += 1
            return answer

        self.script(purpose, reply)
