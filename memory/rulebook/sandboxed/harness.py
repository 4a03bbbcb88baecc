"""Runs an executable over recorded actions, for the replay gate.

It receives each observation only after returning its prediction of it, so the executable cannot
cheat. The caller does the comparing.
"""

import traceback
from types import ModuleType
from typing import Any

from .executable import follow, load, load_uncached, predict


class _Run:
    module: ModuleType
    state: Any = None


_run = _Run()


def install(source: str) -> bool:
    """Return whether the executable must be shown every observation."""
    _run.module = load(source)
    return hasattr(_run.module, "sync")


def predict_after(source: str, earlier: list[list[Any]], action: Any) -> dict[str, Any]:
    """Predict one action, after some others and what was observed of each, from a start of None."""
    module = load_uncached(source)
    state = module.init(None)
    for taken, observation in earlier:
        state = follow(module, module.step(state, taken), observation, missed=True)
    return predict(module, state, action)[1]


def play(actions: list[Any], status: str, observation: Any) -> list[dict[str, Any]]:
    """Predict each action in turn, up to the first that raises.

    `status` says what `observation` is: a "start"; the result of the last action, which was
    predicted "right" or "missed"; or "none".
    """
    predictions = []
    try:
        if status == "start":
            _run.state = _run.module.init(observation)
        elif status != "none":
            missed = status == "missed"
            _run.state = follow(_run.module, _run.state, observation, missed=missed)
        for action in actions:
            _run.state, prediction = predict(_run.module, _run.state, action)
            predictions.append(prediction)
    except MemoryError:
        raise
    except Exception as error:  # noqa: BLE001 - whatever it raises is the executable's fault.
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == "executable.py"]
        where = f" at line {lines[-1]}" if lines else ""
        predictions.append({"error": f"{type(error).__name__}{where}: {error}"[:300]})
    return predictions
