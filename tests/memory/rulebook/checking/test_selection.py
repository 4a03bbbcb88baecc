"""Which episodes of a long history a proposer is given."""

from minutebook.memory.rulebook.checking.selection import select
from tests.memory.rulebook.checking.test_replay_gate import NO_GOAL, NO_WALL, walked
from tests.support.corridor import SOURCE

PLAIN, BUMP, WIN = (1, 2), (0, 0), (3, 4)


def chosen(installation, executables, *paths):
    found = select(installation.sandbox, executables, [walked(*paths)], share=1)
    episodes = found.evidence.episodes
    # An episode of one step takes two positions.
    return [episode.position // 2 for episode in episodes], found


def test_a_short_history_is_given_whole(installation):
    numbers, found = chosen(installation, [SOURCE], PLAIN, WIN)
    assert (numbers, found.partial, found.misses) == ([0, 1], False, [()])


def test_between_the_first_and_the_last_only_the_latest_misses_are_given(installation):
    numbers, found = chosen(installation, [NO_WALL], PLAIN, BUMP, PLAIN, BUMP, PLAIN, PLAIN)
    assert (numbers, found.partial) == ([0, 3, 5], True)
    assert [miss.observation for miss in found.misses[0]] == [{"at": -1}]


def test_older_misses_do_not_crowd_out_what_an_attempt_broke(installation):
    numbers, found = chosen(installation, [NO_WALL, NO_GOAL], PLAIN, WIN, BUMP, BUMP, PLAIN)
    assert numbers == [0, 1, 3, 4]
    assert [miss.transition.outcome for miss in found.misses[1]] == ["won"]


def test_the_last_wins_are_given_though_nothing_misses_them(installation):
    numbers, _ = chosen(installation, [SOURCE], PLAIN, *[WIN] * 6, PLAIN, PLAIN)
    assert numbers == [0, 2, 3, 4, 5, 6, 8]
