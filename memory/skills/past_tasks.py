"""Tasks on record, which the writer learns from and the gates run again."""

from dataclasses import dataclass

from minutebook.events.types.skills import OutcomeReported
from minutebook.memory.skills.acting import Task, TaskResult, ToolUse


@dataclass(frozen=True, slots=True)
class PastTask:
    """A past task and its outcome."""

    position: int
    outcome: OutcomeReported
    task: Task
    result: TaskResult | None = None
    """How it was attempted, if the library did that itself."""

    @property
    def expected(self) -> str:
        return self.outcome.expected or ""

    @property
    def script_calls(self) -> list[ToolUse]:
        """The calls of scripts of the skill that the outcome is about."""
        steps = self.result.steps if self.result else []
        return [s for s in steps if s.revision == self.outcome.revision and "run" in s.request]
