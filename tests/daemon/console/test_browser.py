"""The console in headless Chromium."""

import pytest
from playwright.sync_api import expect

from minutebook.daemon.client.agent import Agent

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>\"'&amp;"
SKILL = f"---\nname: tidy\ndescription: Tidies up.\n---\n{MARKUP}\n"


def texts(cli, name):
    return {item["name"]: item["text"] for item in cli("show", name)["items"]}


def test_from_a_bad_decision_to_a_revert(misled, visit, cli, name):
    page = visit("operator")
    page.locator("li", has_text="Far too much.").get_by_role("link").click()
    expect(page.locator("main")).to_contain_text("The refund limit is 5000")
    page.get_by_role("link", name="Preview a revert of v2").click()
    expect(page.locator(".added")).to_have_text("+The refund limit is 50")
    expect(page.locator("main")).to_contain_text("1 effect, which no undo takes back")

    page.get_by_role("button", name="Revert v2").click()
    assert cli("show", name)["version"] == 3
    page.get_by_label("Reason").fill("A slip of the hand.")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Reverted v2")
    assert texts(cli, name) == {"limit": "The refund limit is 50", "hours": "The shop opens at 9"}
    (revert,) = cli.log(name, "revert.made")
    assert revert["actor"].startswith("key:operator")


@pytest.mark.slow
def test_a_rollback_leaves_subjects_items_unless_it_names_one(misled, visit, cli, name):
    misled.remember("address", "York.", subject="ann")
    page = visit("operator")
    page.goto(f"/agents/{name}/undo?how=rollback&version=1")
    expect(page.locator("main")).to_contain_text("Left alone: 1 item")
    page.get_by_label("Subject").fill("ann")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("main")).to_contain_text("York.")
    page.get_by_label("Reason").fill("She never moved.")
    page.get_by_role("button", name="Roll back to v1").click()
    expect(page.locator("h1")).to_have_text("Rolled back to v1")
    assert texts(cli, name) == {"limit": "The refund limit is 5000", "hours": "The shop opens at 9"}


@pytest.mark.slow
def test_an_auditor_can_change_nothing(misled, visit, cli, name):
    page, before = visit("auditor"), cli.log(name)
    proposal = misled.proposals()[0].id
    for path in ("", "/review", "/undo?version=2"):
        page.goto(f"/agents/{name}{path}")
        expect(page.locator("main form[method=post]")).to_have_count(0)
    token = page.locator("[name=token]").input_value()
    form = {"token": token, "to": "approve", "how": "revert", "version": 2, "expect": 3}
    for path in (f"review/{proposal}", "undo", "learning", "verify"):
        sent = page.request.post(f"/agents/{name}/{path}", form=form | {"reason": "Why not."})
        assert sent.status == 403
    assert cli.log(name) == before


def test_markup_is_shown_as_text(visit, session, cli, name, tmp_path):
    (tmp_path / "tidy").mkdir()
    (tmp_path / "tidy" / "SKILL.md").write_text(SKILL)
    cli("skills", "import", name, tmp_path / "tidy")
    cli("remember", name, "note", "Plain.", "--reason", MARKUP)
    decision = Agent.of(session, name).decides(lambda d, seen: seen)({"page": MARKUP})
    page = visit("operator")
    for path in (
        f"decisions/{decision.id}",
        "memory?kind=skill",
        "diff?new=2",
        "timeline?q=onerror",
    ):
        page.goto(f"/agents/{name}/{path}")
        expect(page.locator("main")).to_contain_text("<img src=x onerror=alert(1)><script>")
        expect(page.locator("main img, main script")).to_have_count(0)


@pytest.mark.slow
def test_the_slider_and_the_timeline_update_in_place(misled, visit, name):
    page = visit("auditor")
    page.goto(f"/agents/{name}/memory")
    page.get_by_role("slider").press("Home")
    page.get_by_role("slider").press("ArrowRight")
    expect(page.locator("pre")).to_have_text(["The refund limit is 50"])
    assert "at=1" in page.url

    page.goto(f"/agents/{name}/timeline")
    misled.remember("holidays", "Closed on Sundays")
    expect(page.locator("#events")).to_contain_text("Closed on Sundays")


@pytest.mark.slow
def test_every_page_fits_a_phone(misled, visit, name):
    page = visit("operator", viewport={"width": 360, "height": 700}, color_scheme="dark")
    for path in ("", "/timeline", "/memory", "/review", "/undo?version=2"):
        page.goto(f"/agents/{name}{path}")
        assert page.locator("html").evaluate("root => root.scrollWidth") == 360, path
