"""Runs a team's strategies and actions against an executable, in the sandbox."""

from collections.abc import Sequence

from pydantic import ValidationError

from minutebook.events.encoding import Json
from minutebook.events.types.meetings import Motion
from minutebook.memory.rulebook import programs
from minutebook.memory.rulebook.evidence import Episode
from minutebook.memory.sandbox import Limits, Sandbox, SandboxError

_LIMITS = Limits(seconds=60)


class Rehearser:
    """One executable, and the actions that its world offers."""

    def __init__(self, sandbox: Sandbox, source: str | None, offered: Sequence[Json]) -> None:
        self._sandbox, self._source, self._offered = sandbox, source, list(offered)

    def rehearse(self, motion: Motion, episode: Episode, idea: str | list[Json]) -> Motion:
        """Fill in a motion from a strategy's code or a list of actions, where an episode stands."""
        so_far = episode.as_json() | {"offered": self._offered}
        try:
            return Motion(**dict(motion) | dict(self._call("rehearse", so_far, idea)))
        except (SandboxError, ValidationError, TypeError) as error:
            return motion.model_copy(update={"objection": f"Its rehearsal failed: {error}"})

    def misread(self, observations: Sequence[Json]) -> int:
        """How many of these the observer's part cannot parse and then draw again."""
        try:
            return len(self._call("misread", list(observations)))
        except (SandboxError, TypeError):
            return len(observations)

    def _call(self, function: str, *arguments: Json) -> Json:
        with self._sandbox.start(programs.policy(), "rehearsal", _LIMITS) as process:
            return process.call(function, self._source, *arguments)
