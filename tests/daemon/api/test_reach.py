"""What a key learns of the agents that promotion ties to its own."""

import pytest

from minutebook.daemon.service.control import items
from minutebook.daemon.service.promotion import promoting


@pytest.mark.parametrize("reached", [False, True])
def test_an_origin_and_a_copy_name_only_agents_within_reach(api, name, reached):
    session, staging, other = api.session, f"{name}-staging", f"{name}-other"
    items.remember(session, staging, "seats", "Seat guests by the aisle.")
    items.remember(session, name, "meals", "Offer tea.")
    items.remember(session, other, "hours", "From 9.")
    proposal = promoting.promote(session, staging, name).items[0].proposal
    promoting.promote(session, name, other, items=["meals"])
    client = api.client(api.key("operator", None if reached else [name]).key)

    origin = client.get(f"/v1/agents/{name}/proposals/{proposal.id}")
    receipt = client.post(f"/v1/agents/{name}/erase/item", json={"name": "meals", "dry_run": True})
    page = client.get(f"/agents/{name}/review/{proposal.id}").raise_for_status()

    assert (origin.json()["origin"]["version"], len(receipt.json()["copies"])) == (1, 1)
    assert [staging in origin.text, staging in page.text, other in receipt.text] == [reached] * 3
