"""The fit of a rebound's zones, to contacts whose offsets are misread by a known amount."""

import random
from bisect import bisect

import pytest

from minutebook.daemon.plugins.motion import zones
from minutebook.daemon.plugins.motion.runtime.laws import Flier, Rebound, between

CUTS, TURNS = [4, 14, 20], [-9, -3, 3, 9]
GUESS = Rebound(1, 1, 90, [-3, 27], [0], keeps=True, boosts=[], fastest=0, reward=0)


def contact(offset, turn):
    came = Flier(90, offset, 5, 0, 3)
    return zones.Contact(0.5, 0, 0, "a", 0, came, came._replace(speed_across=-5, speed_along=turn))


def contacts(count, noise):
    chance = random.Random(0)
    offsets = [chance.uniform(0, 24) for _ in range(count)]
    return [contact(chance.gauss(at, noise), TURNS[bisect(CUTS, at)]) for at in offsets]


def test_its_doubt_is_how_far_offsets_are_misread():
    sharp, rough = (zones.fit(GUESS, contacts(150, noise), []) for noise in (0.5, 2.5))
    assert sharp.doubt < 1
    assert rough.doubt == pytest.approx(2.5, abs=0.7)
    assert rough.turns == TURNS
    assert rough.bounds[1:-1] == pytest.approx(CUTS, abs=1.5)


def test_a_like_body_s_contacts_count_only_while_its_own_are_few():
    borrowed = [contact(7, -9)] * 200
    assert zones.fit(GUESS, [], borrowed).turns == [-9]
    assert zones.fit(GUESS, contacts(60, 1), borrowed).bounds[1] < 6


def test_a_body_that_speeds_up_evenly_is_placed_exactly_within_a_step():
    assert between(start=4, end=9, last_move=3, time=0.5) == 2.5**2
