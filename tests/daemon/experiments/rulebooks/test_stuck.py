"""The warning for a policy that never says that it is stuck."""

from minutebook.daemon.acting.reports import EpisodeReport
from minutebook.daemon.experiments.rulebooks.stuck import LONG_STRETCH, StuckWarning


def test_a_long_stretch_over_several_episodes_is_logged_once_and_a_win_ends_it(caplog):
    warning = StuckWarning("crew", frozen=True, has_model=False)
    for seed in range(2):
        assert warning.message() is None
        for actions in range(LONG_STRETCH // 2 + 1):
            warning.on_action(EpisodeReport(seed, actions=actions + 1))
    assert "502 actions have brought no win" in warning.message()
    assert caplog.text.count("without --frozen") == 1

    warning.on_no_plan()
    warning.on_action(EpisodeReport(2, won=True, actions=1))
    assert warning.message() is None


def test_an_agent_that_earns_rewards_is_not_stuck():
    warning = StuckWarning("crew", frozen=False, has_model=False)
    for actions in range(1, 2 * LONG_STRETCH):
        warning.on_action(EpisodeReport(0, reward=actions // 100, actions=actions))
    assert warning.message() is None
