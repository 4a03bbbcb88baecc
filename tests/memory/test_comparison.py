"""The rule by which noisy feedback judges a change."""

import random

import pytest

from minutebook.memory.comparison import SMALL_SAMPLE, Comparison, Trial, noisy


def trials(count, before, after, **more):
    return [Trial(f"{before}-{after}-{n}", before, after, **more) for n in range(count)]


def judge(*groups, first_look=True):
    found = Comparison([trial for group in groups for trial in group])
    return noisy("rerun", found, first_look=first_look, personal=False, merges=False)


@pytest.mark.parametrize(
    ("first_look", "fixes", "breaks"),
    [(True, 4, 0), (True, 6, 1), (True, 7, 2), (False, 6, 0), (False, 8, 1), (False, 10, 2)],
)
def test_the_documented_counts_are_the_least_that_pass(first_look, fixes, breaks):
    broken = trials(breaks, True, False)
    assert judge(trials(fixes, False, True), broken, first_look=first_look).passed
    assert not judge(trials(fixes - 1, False, True), broken, first_look=first_look).passed


def test_one_customer_can_make_a_change_wait_but_cannot_refuse_it():
    verdict = judge(trials(1, False, True), trials(30, True, False, subject="mallory"))
    assert verdict.review
    assert judge(trials(1, False, True), trials(30, True, False)).failed


def test_a_small_sample_of_many_good_decisions_passes_only_a_large_gain():
    sample = trials(40, True, True, weight=25)
    assert judge(trials(5, False, True), sample).review == SMALL_SAMPLE
    passed = judge(trials(40, False, True, weight=2), sample)
    assert passed.passed
    assert passed.reason.endswith("They are a sample of the 1,080 that it reaches.")


@pytest.mark.parametrize(("fixes", "breaks", "least", "most"), [(12, 0, 255, 300), (5, 7, 0, 6)])
def test_looking_after_every_label_lets_little_harm_through(fixes, breaks, least, most):
    rng, adopted = random.Random(0), 0
    for _ in range(300):
        truths = rng.sample([True] * fixes + [False] * breaks, fixes + breaks)
        labels = [truth ^ (rng.random() < 0.1) for truth in truths]
        seen = [Trial(str(n), not fixed, fixed) for n, fixed in enumerate(labels)]
        first = rng.randint(1, len(seen))
        looks = (judge(seen[:n], first_look=n == first) for n in range(first, len(seen) + 1))
        adopted += next((verdict.passed for verdict in looks if not verdict.review), False)
    assert least <= adopted <= most
