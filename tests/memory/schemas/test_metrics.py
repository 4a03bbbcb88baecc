import random

import pytest

from minutebook.memory.schemas import metrics


def test_wilsons_interval():
    interval = metrics.wilson(81, 263)
    assert (interval.low, interval.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_mcnemars_test_counts_only_the_pairs_that_differ():
    paired = metrics.paired([(False, True)] * 7 + [(True, False)] + [(True, True)] * 12)
    assert (paired.difference, paired.p_value) == (0.3, 2 * (1 + 8) / 256)
    assert metrics.paired([(True, True)]).p_value == 1


def test_the_paired_interval_covers_the_true_difference():
    chance, kinds = random.Random(0), [(False, True), (True, False), (True, True)]
    samples = (chance.choices(kinds, [0.08, 0.05, 0.87], k=300) for _ in range(1000))
    intervals = [metrics.paired(sample).interval for sample in samples]
    assert 930 <= sum(one.low <= 0.03 <= one.high for one in intervals) <= 975


def test_transfer_is_measured_only_on_tasks_that_come_back():
    stream = [("a", True)] * 10 + [("b", True)] * 20 + [("a", True), ("a", False)] * 5
    assert metrics.revisits(stream) == [[1, 0.5]]
    assert metrics.transfer(metrics.revisits(stream[:30])) == (None, None)
    assert metrics.transfer([[0.5, 1, 0.75], [0.5, 0.5]]) == (0.125, 0.125)
