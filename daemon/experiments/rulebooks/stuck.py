"""What a run tells its user when the agent is stuck."""

import logging

from minutebook.daemon.acting.reports import EpisodeReport

LONG_STRETCH = 500
"""After so many actions with no win and no reward, any policy is stuck, whatever it says."""

_logger = logging.getLogger(__name__)


class StuckWarning:
    """It is logged once, and is in the run's report unless the agent has made progress since."""

    def __init__(self, agent: str, *, frozen: bool, has_model: bool) -> None:
        if frozen:
            self._remedy = "Run it without --frozen, so that it learns."
        elif has_model:
            self._remedy = "Correct its rules, raise --rounds, or give it a stronger --model."
        else:
            self._remedy = "Give it more actions, or a --model, which can write a plan."
        self._searches = f"`minutebook log {agent} --type agent.stuck --json` shows why."
        self._no_plan = self._logged = False
        self._without_progress = 0
        self._last = EpisodeReport(seed=0)

    def on_no_plan(self) -> None:
        self._no_plan = True
        self._log()

    def on_action(self, episode: EpisodeReport) -> None:
        before = self._last if episode.decisions > 1 else EpisodeReport(episode.seed)
        self._last = episode
        self._no_plan &= not episode.won
        progressed = episode.won or episode.reward != before.reward
        self._without_progress = (
            0 if progressed else self._without_progress + episode.actions - before.actions
        )
        self._log()

    def message(self) -> str | None:
        """Return the warning, or None if the agent is not stuck."""
        if self._no_plan:
            return f"The agent is stuck: it finds no plan. {self._remedy} {self._searches}"
        if self._without_progress >= LONG_STRETCH:
            stretch = f"{self._without_progress:,} actions have brought no win and no reward"
            return f"The agent is stuck: {stretch}. {self._remedy}"
        return None

    def _log(self) -> None:
        if not self._logged and (message := self.message()):
            self._logged = True
            _logger.warning("%s", message)
