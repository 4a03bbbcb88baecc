"""The benchmark runs, on one proposal of each worth."""

import pytest

from tests.benchmarks.proposals import judging, world


@pytest.mark.slow
def test_only_the_good_proposal_is_adopted(session, model):
    proposals = world.proposals(3, seed=1)
    outcomes, calls = judging.judge(session, model, proposals)
    assert [one.worth for one in outcomes if one.state == "adopted"] == [world.GOOD]
    assert 0 < calls <= sum(len(proposal.tickets) for proposal in proposals)
