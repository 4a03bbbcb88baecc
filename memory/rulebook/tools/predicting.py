"""Asks an executable, in the sandbox, what one call would return."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack

from minutebook.events.encoding import Json
from minutebook.memory.rulebook import programs
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN
from minutebook.memory.rulebook.tools.calls import ToolCall
from minutebook.memory.sandbox import Limits, Process, Sandbox, SandboxError

_LIMITS = Limits(seconds=5)
_MAX_EARLIER = 200


class Predictor(AbstractContextManager["Predictor"]):
    """Reuses one sandbox process between predictions. It is not thread-safe."""

    def __init__(self, sandbox: Callable[[], Sandbox]) -> None:
        self._sandbox, self._stack = sandbox, ExitStack()
        self._process: Process | None = None

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._process = None
        self._stack.close()

    def predict(
        self, source: str, earlier: Sequence[ToolCall], call: ToolCall
    ) -> tuple[Json, list[str]]:
        """Return the result, which may be unknown, and the names of the rules behind it."""
        history = [[one.action, one.result] for one in earlier[-_MAX_EARLIER:]]
        was_idle = self._process is not None
        try:
            if self._process is None:
                started = self._sandbox().start(programs.harness(), "harness", _LIMITS)
                self._process = self._stack.enter_context(started)
            answer = self._process.call("predict_after", source, history, call.action)
        except SandboxError as error:
            if error.fault != "error":
                self.close()
            died = was_idle and error.fault == "crash"  # It ends with the thread that began it.
            return self.predict(source, earlier, call) if died else (UNKNOWN, [])
        match answer:
            case {"observation": result, "rules": list(rules)}:
                return result, [name for name in rules if isinstance(name, str)]
        return UNKNOWN, []
