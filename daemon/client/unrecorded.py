"""An agent's methods in the rerun of a decision of version 0.1, which did not record them."""

from typing import Any, NoReturn

from minutebook.memory.decisions import codec, recorder
from minutebook.memory.decisions.codec.placeholders import MissingValue, Placeholder
from minutebook.memory.decisions.recorder import Recorder
from minutebook.memory.decisions.tapes.reruns import RerunTape


def rerunning() -> Recorder | None:
    """Return the calling handler's recorder, if this is such a rerun."""
    d = recorder.current()
    return d if d and d.tape.untyped and isinstance(d.tape, RerunTape) else None


def result(d: Recorder, call: str) -> Any:
    """Return a placeholder for a skipped call's result. Using it makes the rerun unreplayable."""

    def fail() -> NoReturn:
        error = codec.RestoreError(
            f"It uses the result of a call to the agent ({call}), which version 0.1 did not "
            "record, and which a rerun may not make."
        )
        d.tape.on_restore_error(error)
        raise error

    return Placeholder(MissingValue(None, fail))
