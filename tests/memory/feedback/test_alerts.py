import random

import pytest

from minutebook.memory.feedback.alerts import worsening


def test_the_chance_is_fishers():
    found = worsening([True] + [False] * 11, [True] * 9 + [False] * 3)
    assert found.chance == pytest.approx(0.001379728)


def test_steady_outcomes_seldom_raise_an_alert_though_tested_at_every_step():
    source = random.Random(0)
    alerts = 0
    for _ in range(200):
        before, after = ([source.random() < 0.3 for _ in range(100)] for _ in range(2))
        alerts += any(worsening(before, after[:n]) for n in range(1, 101) if after[n - 1])
    assert alerts <= 4
