"""What a run tells its user when the agent is stuck."""

import logging
from collections.abc import Sequence
from itertools import takewhile

from minutebook.daemon.acting.loop import EpisodeReport

_logger = logging.getLogger(__name__)


class StuckWarning:
    def __init__(self, agent: str, *, frozen: bool, has_model: bool) -> None:
        if frozen:
            remedy = "Run it without --frozen, so that it learns"
        elif has_model:
            remedy = "Correct its rules, raise --rounds, or give it a stronger --model"
        else:
            remedy = "Give it more actions, or a --model, which can mend its goal or write a plan"
        self._advice = f"{remedy}. `minutebook log {agent} --type agent.stuck` shows each search."
        self._logged = False

    def log_once(self) -> None:
        if not self._logged:
            self._logged = True
            _logger.warning("The agent is stuck: it finds no plan. %s", self._advice)

    def for_report(self, episodes: Sequence[EpisodeReport]) -> list[str]:
        """Return the warning for the run's report, unless the agent has won since it was stuck."""
        since_win = takewhile(lambda episode: not episode.won, reversed(episodes))
        if not any(episode.stuck for episode in since_win):
            return []
        return [f"The agent was stuck with no plan, and has not won since. {self._advice}"]
