"""The overview, review, timeline and settings, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from minutebook.daemon.service.control import steering
from minutebook.daemon.service.learning import review_queue
from minutebook.events.types.learning import ModelCalled


def test_a_double_click_gets_the_first_ones_result(misled, visit, session, cli, name):
    page, posts = visit("operator"), []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    for path, button, result in (
        ("undo?version=2", "Revert v2", "Reverted v2"),
        ("review", "Approve", "Approved by key:operator-"),
    ):
        page.goto(f"/agents/{name}/{path}")
        page.get_by_label("Reason").fill("Agreed.")
        posts.clear()
        with session.writing(name):  # The first cannot finish until the second has been sent.
            page.get_by_role("button", name=button).evaluate(
                "button => { button.click(); setTimeout(() => button.click(), 50) }"
            )
            while len(posts) < 2:
                page.wait_for_timeout(20)
        expect(page.locator("main")).to_contain_text(result)
        expect(page.get_by_role("alert")).to_have_count(0)
    assert len(cli.log(name, "revert.made")) == 1
    assert "returns" in [item["name"] for item in cli("show", name)["items"]]


def test_review_pages_marks_and_refuses_what_has_changed(misled, visit, cli, name, monkeypatch):
    monkeypatch.setattr(review_queue, "PAGE", 2)
    cli("policy", name, "approve")
    erased = misled.propose("locker", "Locker 12", subject="ada").id
    stale = misled.propose("hours", "The shop opens at 8").id
    page = visit("operator")
    page.goto(f"/agents/{name}/review")
    expect(page.locator("main")).to_contain_text("3 waiting")
    page.get_by_role("link", name="Older proposals").click()
    expect(page.locator(".added")).to_have_text(["+Returns take 30 days"])

    page.goto(f"/agents/{name}/review/{stale}")
    misled.remember("hours", "The shop opens at 10")
    before = cli.log(name)
    page.get_by_label("Reason").fill("Early birds.")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("has changed since it was shown")
    expect(page.get_by_label("Reason")).to_have_value("Early birds.")
    expect(page.locator(".badge", has_text="stale")).to_be_visible()
    assert cli.log(name) == before
    page.get_by_role("button", name="Reject").click()
    expect(page.locator("article")).to_contain_text("Rejected by key:operator-")

    cli("erase", name, "--subject", "ada")
    page.goto(f"/agents/{name}/review/{erased}")
    expect(page.locator("article")).to_contain_text("has been erased")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)


def test_the_timeline_finds_whole_words_folds_and_never_freezes(misled, visit, session, name):
    handle = misled.decides(lambda d, text: "noted")
    for subject in ("customer-41", "customer-410"):
        handle("A late\nparcel, 请退款吧", subject=subject)
    page = visit("auditor")
    for words, rows in (("customer-41", 1), (" PARCEL  late ", 2), ("parc", 0), ("退款", 2)):
        page.goto(f"/agents/{name}/timeline?type=decision.opened&q={words}")
        expect(page.locator(".events li")).to_have_count(rows)

    page.clock.install()
    page.goto(f"/agents/{name}/timeline")
    badge, link = page.locator("#liveness"), page.locator("#events a").first
    link.focus()  # As a Ctrl-click leaves it.
    focused = link.inner_text()
    for _ in range(5):
        steering.pause(session, name, "Again.")
    page.clock.fast_forward(3000)
    expect(page.locator("#events summary")).to_contain_text("4 more like it")
    expect(page.locator(":focus")).to_have_text(focused)
    expect(badge).to_have_text("live")
    page.locator(".events .summary").first.select_text()
    expect(badge).to_have_text("paused while text is selected")
    page.evaluate("getSelection().removeAllRanges()")
    expect(badge).to_have_text("live")
    page.context.clear_cookies()
    page.clock.fast_forward(3000)
    expect(badge).to_have_text("not updating")


def test_the_overview_states_only_what_is_so(misled, visit, session, cli, name):
    page = visit("operator", java_script_enabled=False)
    main = page.locator("main")
    expect(main).to_contain_text("Feedback, last 0%")
    expect(main).not_to_contain_text("$0.00")
    cli("feedback", name, cli("decisions", name)["decisions"][0]["id"], "--score", 1)
    page.reload()
    expect(main).to_contain_text("Feedback, last 100%")
    expect(main).to_contain_text("has been corrected")
    expect(main).not_to_contain_text("Far too much.")
    assert cli("counterexamples", name)["counterexamples"] == []

    @misled.decides
    def handle(d, divisor):
        return d.effect("share", lambda divisor: 1 / divisor, divisor)

    misled.feedback(handle(1, subject="ada").id, 0, "Rude.")
    cli("erase", name, "--subject", "ada")
    with pytest.raises(ZeroDivisionError):
        handle(0)
    unpriced = {"input_tokens": 7, "output_tokens": 2, "cost": 0}
    with session.writing(name) as tx:
        tx.append(ModelCalled(purpose="reflect", model="m", finish="stop", seconds=1, **unpriced))
    cli("revert", name, 2, "--reason", "A slip.")
    page.reload()
    expect(main).to_contain_text("Some have been erased")
    expect(main).to_contain_text(re.compile(r"Known spending\s*Unknown"))
    expect(main).to_contain_text("Resuming does not lift bars")
    expect(main).not_to_contain_text("so far")
    expect(main).to_contain_text("1 effect with no outcome on record")
    cli("pause", name)
    page.get_by_role("button", name="Resume learning").click()  # It was paused again just now.
    expect(page.get_by_role("alert")).to_contain_text("since you looked")
    page.goto(f"/agents/{name}")
    page.get_by_role("button", name="Resume learning").click()
    expect(main).not_to_contain_text("learning paused")
    expect(main).to_contain_text("1 undone text stays barred")


def test_settings_are_saved_unless_they_have_changed(misled, visit, cli, name):
    page = visit("operator")
    page.get_by_role("link", name="Settings").click()
    cli("policy", name, "frozen")
    page.get_by_role("radio", name="approve").check()
    page.get_by_role("checkbox").check()
    page.get_by_label("Reason for the policy").fill("An audit.")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was done")
    assert len(cli.log(name, "policy")) == 1
    page.get_by_role("button", name="Save the policy").click()
    expect(page.locator(".notice")).to_have_text("Saved.")
    assert [event["body"] for event in cli.log(name, "policy")[1:]] == [
        {"policy": "approve", "reason": "An audit."},
        {"on": True, "reason": "An audit."},
    ]

    cli("budget", name, "--daily-tokens", 5)
    page.get_by_label("Dollars").fill("2.5")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was done")
    expect(page.locator("[data-count=daily_tokens]")).to_have_text("5")
    page.get_by_role("button", name="Save the budget").click()
    expect(page.locator(".notice")).to_have_text("Saved.")
    saved = cli("budget", name)
    assert (saved["daily_cost"], saved["daily_tokens"] > 5) == (2.5, True)
