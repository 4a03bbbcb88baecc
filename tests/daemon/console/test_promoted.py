"""What the console says of promoted items."""

from playwright.sync_api import expect


def test_review_gives_the_origin_and_an_erasure_lists_the_copy(visit, cli, agent, name):
    staging, other = f"{name}-staging", f"{name}-other"
    revision = cli("remember", staging, "seats", "Seat c-41 by the aisle.")["revision"]
    cli("promote", staging, name)
    page = visit("operator", [other])
    page.goto(f"/agents/{name}/review")
    origin = f"from [out of reach], version 1, revision {revision}"
    expect(page.locator("main")).to_contain_text(origin)
    expect(page.locator("main code")).to_have_text("minutebook worker --handlers")

    cli("remember", name, "meals", "Offer c-41 tea.")
    cli("remember", other, "hours", "From 9.")
    cli("promote", name, other)
    cli("remember", name, "seat", "Aisle.", "--subject", "c-41")
    (copy,) = cli("erase", name, "--subject", "c-41", "--dry-run")["copies"]
    page.goto(f"/agents/{name}/subjects/erase?name=c-41")
    expect(page.locator("main")).to_contain_text(copy["command"])
    expect(page.locator("[data-count=copies]")).to_have_text("1")
