"""Asks the rulebook what a tool's call would return."""

import atexit
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from minutebook.daemon.session import Session
from minutebook.memory.decisions.predictions import Prediction, ToolQuery
from minutebook.memory.rulebook.tools.predicting import Predictor
from minutebook.projections import decisions
from minutebook.workers.tools.simulator import Simulator

_MAX_IDLE = 4
_idle = defaultdict[int, list[Predictor]](list)
"""By process, since a fork must not use its parent's."""


def predict_call(
    session: Session, agent: str, decision: str, query: ToolQuery, version: int | None = None
) -> Prediction:
    """Say what a call would return if a decision made it next. Nothing is called or recorded."""
    with session.reading(agent) as memory, _predictor(session) as predictor:
        position = decisions.find_handled(memory.log, decision, facts_only=True).position
        at = None if version is None else memory.resolve(version)
        return Simulator(memory, predictor).predict(position, query, at)


@contextmanager
def _predictor(session: Session) -> Iterator[Predictor]:
    """Lend an idle predictor, since starting a sandbox takes longer than many predictions."""
    idle = _idle[os.getpid()]
    try:
        predictor = idle.pop()
    except IndexError:
        predictor = Predictor(lambda: session.facilities.sandbox)
    try:
        yield predictor
    except BaseException:
        predictor.close()
        raise
    if len(idle) < _MAX_IDLE:
        idle.append(predictor)
    else:
        predictor.close()


@atexit.register
def _close_idle() -> None:
    for predictor in _idle[os.getpid()]:
        predictor.close()
