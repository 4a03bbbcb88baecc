"""When misses are due for a lesson."""

from dataclasses import replace

import pytest

from minutebook.daemon.acting.schedule import Schedule
from minutebook.memory.rulebook.policy_client import Choice


def choice(mode, action, *plan, **fields):
    return replace(Choice(action, mode, "", plan, None, "playing", ()), **fields)


TAKEN = choice("explore", 1, 2, 3)


@pytest.mark.parametrize(
    ("small", "following", "due"),
    [
        (True, choice("explore", 2, 3), False),
        (True, choice("plan", 7), False),
        (True, choice("explore", 2), True),
        (True, choice("explore", 2, 3, agenda={"open": True}), True),
        (False, choice("explore", 2, 3), True),
        (False, choice("plan", 7), True),
    ],
)
def test_only_a_small_miss_that_changes_no_plan_waits(small, following, due):
    schedule = Schedule(patience=0)
    schedule.on_observation(TAKEN, missed=True, small=small)
    schedule.on_choice(following)
    assert schedule.is_due() == due


@pytest.mark.parametrize(("mode", "due"), [("plan", False), ("explore", True)])
def test_a_small_miss_outlasts_its_episode_only_if_the_next_has_a_winning_plan(mode, due):
    schedule = Schedule(patience=9)
    schedule.on_observation(TAKEN, missed=True, small=True)
    schedule.on_choice(rest := choice("explore", 2, 3))
    schedule.on_observation(rest, missed=False, small=False)
    schedule.on_episode_end()
    schedule.on_choice(choice(mode, 3))
    assert schedule.is_due() == due


@pytest.mark.parametrize("small", [False, True])
def test_patience_counts_the_actions_after_the_first_miss(small):
    schedule, due = Schedule(patience=2), []
    for _ in range(3):
        schedule.on_observation(TAKEN, missed=True, small=small)
        schedule.on_choice(choice("explore", 7))
        due.append(schedule.is_due())
    assert due == [False, False, True]
