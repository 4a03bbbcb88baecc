"""Decides when pending misses are due for a lesson."""

from minutebook.memory.rulebook.policy_client import Choice


class Schedule:
    """A miss is due after `patience` more actions, unless a team's batch is still under way.

    A small miss does not count while it changes no plan. It waits for the next lesson.
    """

    def __init__(self, patience: int) -> None:
        self._patience = patience
        self._due_in: int | None = None
        """How many more actions the misses may wait. None if no miss counts."""
        self._taken: Choice | None = None
        """The episode's latest choice. None at an opening."""
        self._has_small_miss = self._last_was_small = False

    def on_observation(self, taken: Choice, *, missed: bool, small: bool) -> None:
        self._taken, self._last_was_small = taken, missed and small
        self._has_small_miss |= self._last_was_small
        if self._due_in is not None:
            self._due_in -= 1
        elif missed and not small:
            self._due_in = self._patience

    def on_episode_end(self) -> None:
        self._taken = None

    def on_choice(self, choice: Choice) -> None:
        """Count the small misses, if this choice shows that they matter."""
        if self._taken is None:
            matter = self._has_small_miss and not _wins(choice)
        else:
            matter = self._last_was_small and not (_wins(choice) or _follows(self._taken, choice))
        if matter and self._due_in is None:
            self._due_in = self._patience

    def is_due(self) -> bool:
        """Whether to start a lesson now. Between episodes, any miss that counts is due."""
        if self._due_in is None:
            return False
        return self._taken is None or (self._due_in <= 0 and not self._taken.persists)

    def clear(self) -> None:
        self._due_in, self._has_small_miss, self._last_was_small = None, False, False


def _wins(choice: Choice) -> bool:
    return choice.mode == "plan" and not _needs_meeting(choice)


def _follows(taken: Choice, choice: Choice) -> bool:
    return (choice.action, *choice.plan) == taken.plan and not _needs_meeting(choice)


def _needs_meeting(choice: Choice) -> bool:
    """Whether the choice opens a meeting that calls the model, and so is no firm plan."""
    return bool(choice.agenda and choice.agenda.get("open"))
