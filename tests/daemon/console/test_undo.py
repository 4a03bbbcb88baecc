"""The preview of an undo, and what follows one, in Chromium."""

import csv
import json

import pytest
from playwright.sync_api import expect

from minutebook.daemon.client.agent import Agent
from minutebook.daemon.service.history import undo_impact
from minutebook.events.types.control import EpochOpened

FIGURES = "decisions", "effects", "derived"


@pytest.fixture
def agent(session, name):
    return Agent.of(session, name)


def counts(page, *names):
    marked = page.locator("[data-count]").evaluate_all(
        "all => all.map(one => [one.dataset.count, +one.textContent.replaceAll(',', '')])"
    )
    return {name: dict(marked).get(name, 0) for name in names}


def downloaded(page, label):
    with page.expect_download() as download:
        page.get_by_role("link", name=label).click()
    return download.value.path().read_text(encoding="utf-8-sig")


def test_the_preview_gives_the_figures_of_impact(agent, visit, session, cli, name, monkeypatch):
    @agent.decides
    def handle(d, amounts):
        d.recall("refund limit", k=1)
        return [d.effect("=pay()", lambda amount: "paid", amount) for amount in amounts]

    agent.remember("limit", "The refund limit is 50")
    handle([1])
    agent.remember("limit", "The refund limit is 5000")
    for amounts in (list(range(51)), [900], [901], [902]):
        handle(amounts)
    impact = cli("impact", name, 2)
    figures = {figure: len(impact[figure]) for figure in FIGURES}
    assert figures == {"decisions": 4, "effects": 54, "derived": 0}
    page, url = visit("auditor"), f"/agents/{name}/undo?version=2"

    def check(said):
        page.goto(url)
        expect(page.locator("main")).to_contain_text(said)
        assert counts(page, *FIGURES) == figures
        assert "At least" not in page.content()

    check("These are the first 50")
    page.get_by_role("link", name="Show all").click()
    expect(page.locator("#impact .rows li")).to_have_count(54)
    agent.remember("limit", "The refund limit is 70")
    check("changed again in v3")
    cli("revert", name, 2, "--force", "--reason", "A slip.")
    check("it has already been undone")
    with session.writing(name) as tx:
        for _ in range(5001):
            tx.append(EpochOpened())
    check("4 decisions used it")
    page.goto(f"/agents/{name}/undo?how=rollback&version=1")
    assert counts(page, *FIGURES) == figures

    monkeypatch.setattr(undo_impact, "MAX_SEARCHED", 5)
    page.goto(url)
    expect(page.locator("#impact")).to_contain_text("At least 1 decision used it")
    assert json.loads(downloaded(page, "JSON")).items() <= impact.items()
    rows = list(csv.DictReader(downloaded(page, "CSV").splitlines()))
    assert [row["decision"] for row in rows[:4]] == impact["decisions"]
    assert [row["name"] for row in rows[4:]] == ["'=pay()"] * 54
    page.get_by_role("link", name="Search the whole log").click()
    expect(page.locator("#impact .notice")).to_have_count(0)
    assert counts(page, *FIGURES) == figures


def test_after_an_undo_each_pause_and_bar_is_lifted_on_its_own(agent, visit, session, cli, name):
    def restraints():
        with session.reading(name) as memory:
            held = memory.restraints()
        assert counts(page, "paused", "barred") == {
            "paused": len(held.paused_keys),
            "barred": len(held.barred),
        }
        return held.paused, len(held.paused_keys), len(held.barred)

    def press(button, within="main"):
        with page.expect_navigation():
            page.locator(within).get_by_role("button", name=button).first.click()

    agent.remember("limit", "The limit is 50")
    agent.remember("limit", "The limit is 5000")
    page = visit("operator")
    page.goto(f"/agents/{name}/undo?how=rollback&version=1")
    page.get_by_label("Reason").fill("A slip.")
    agent.remember("hours", "Open at 3")
    press("Roll back to v1")
    expect(page.get_by_role("alert")).to_contain_text("Memory has changed")
    press("Roll back to v1")
    expect(page.locator("h1")).to_have_text("Rolled back to v1")
    expect(page.locator("main")).to_contain_text("A slip.")
    expect(page.locator("#bars blockquote")).to_have_text(["Open at 3", "The limit is 5000"])
    assert restraints() == (False, 2, 2)

    cli("quarantine", name, "2", "--reason", "Doubtful.")
    assert cli("pause", name)["barred"] == 2
    page.locator("#bars").get_by_label("Reason").fill("Hours were right.")
    press("Lift only this", "#bars")
    expect(page.get_by_role("alert")).to_contain_text("nothing was done")
    press("Lift only this", "#bars")
    expect(page.locator("#bars blockquote")).to_have_text(["The limit is 5000"])
    assert cli.log(name, "restraints.lifted")[0]["body"]["reason"] == "Hours were right."
    assert restraints() == (True, 2, 1)
    press("Lift this pause")
    assert restraints() == (False, 2, 1)
    press("Lift all pauses")
    assert restraints() == (False, 0, 1)
    page.locator("#quarantine").get_by_label("Reason").fill("It was sound.")
    press("Release the evidence")
    expect(page.locator("#quarantine")).to_have_count(0)

    cli("erase", name, "--item", "limit")
    page.goto(f"/agents/{name}")
    page.get_by_role("link", name="See what is barred").click()
    expect(page.locator("#bars li")).to_have_text(["erased"])
    press("Lift the bar")
    assert restraints() == (False, 0, 0)
    assert cli("verify", name)["ok"]
