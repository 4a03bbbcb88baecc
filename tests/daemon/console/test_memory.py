"""Items, the Memory page, diffs and blame, in Chromium."""

import re
from html import unescape

import pytest
from playwright.sync_api import expect

from minutebook.daemon.client.agent import Agent
from minutebook.daemon.console.textareas import as_typed
from minutebook.daemon.service.control import items


@pytest.fixture
def agent(session, name):
    return Agent.of(session, name)


def held(cli, name):
    return {item["name"]: item for item in cli("show", name)["items"]}


def test_an_item_is_written_edited_pinned_and_retired_unless_it_has_changed(
    agent, visit, cli, name
):
    agent.remember("policy", "\nRefunds up to 50.\n  Ask first. \n")
    page = visit("operator")
    text, alert = page.get_by_label("Text"), page.get_by_role("alert")
    page.goto(f"/agents/{name}/items")
    page.get_by_label("Name").fill("hours & days")
    page.get_by_label("Kind").fill("Not a kind")
    text.fill("Open at 9.\n" + "é" * 20_000)
    page.get_by_role("button", name="Save").click()
    expect(alert).to_contain_text("cannot be a kind")
    page.get_by_label("Kind").fill("note")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("main")).to_contain_text("Saved.")
    assert held(cli, name)["hours & days"]["text"] == "Open at 9.\n" + "é" * 20_000

    page.goto(f"/agents/{name}/items?name=policy")
    text.fill(text.input_value().replace("50", "60"))
    page.get_by_label("Reason").fill("Prices rose.")
    agent.remember("policy", "Refunds up to 55.")
    page.get_by_role("button", name="Save").click()
    expect(alert).to_contain_text("The item has changed since you read it")
    expect(page.locator("#text")).to_have_text("Refunds up to 55.")
    assert held(cli, name)["policy"]["text"] == "Refunds up to 55."
    page.get_by_role("button", name="Save").click()
    expect(page.locator("aside")).to_contain_text("Changed: Prices rose.")
    assert held(cli, name)["policy"]["text"] == "\nRefunds up to 60.\n  Ask first. \n"

    for number, button in enumerate(("Pin", "Retire")):
        why = page.get_by_label(f"Why {button} it?")
        why.fill("Agreed.")
        agent.remember("policy", f"Refunds up to {number}.")
        before = cli.log(name)
        page.get_by_role("button", name=button).click()
        expect(alert).to_contain_text("nothing was done")
        expect(why).to_have_value("Agreed.")
        assert cli.log(name) == before
        page.get_by_role("button", name=button).click()
        expect(alert).to_have_count(0)
    assert len(cli.log(name, "item.pinned")) == 1
    assert "policy" not in held(cli, name)
    page.get_by_role("link", name="See what it said").click()
    expect(page.locator("#text")).to_have_text("Refunds up to 1.")


def test_memory_is_filtered_paged_and_searched_and_shows_what_is_erased(
    agent, visit, session, cli, name, tmp_path
):
    def show(**fields):
        for label, value in fields.items():
            page.get_by_role("main").get_by_label(label).fill(value)
        with page.expect_navigation():
            page.get_by_role("button", name="Show").click()

    for number in range(51):
        items.remember(session, name, f"note {number}", f"Text {number}", compare=False)
    locker = "Her locker is by the door. " * 20 + "It is number 12."
    agent.remember("Locker", locker, subject="ada")
    agent.remember("Locker", "By the stairs.", subject="adam")
    (skill := tmp_path / "tidy").mkdir()
    (skill / "SKILL.md").write_text("---\nname: tidy\ndescription: Tidies up.\n---\nTidy.\n")
    for number in range(21):
        (skill / f"file{number}.txt").write_text("A line.")
    cli("skills", "import", name, skill)
    page = visit("auditor")
    listed = page.locator("details.file summary b")

    page.goto(f"/agents/{name}/memory")
    page.get_by_role("link", name="Older items").click()
    expect(listed).to_have_text(["note 2", "note 1", "note 0"])
    page.get_by_role("link", name="Newer items").click()
    expect(listed).to_have_count(50)
    page.get_by_role("link", name="skill 1").click()
    expect(page.locator(".body a.mono")).to_have_count(21)
    page.get_by_role("link", name="Clear").click()
    show(Name=" LOCK")
    expect(listed).to_have_text(["Locker", "Locker"])
    show(Name="", Subject="ada", Recall="locker")
    expect(listed).to_have_text(["Locker"])
    expect(page.locator(".hits li")).to_contain_text(f"note for ada {locker}", use_inner_text=True)
    page.locator(".hits").get_by_role("link", name="Locker").click()
    expect(page.locator("#text")).to_have_text(locker)
    expect(page.locator("main form")).to_have_count(0)

    cli("erase", name, "--subject", "ada")
    cli("erase", name, "--item", "note 0")
    page.goto(f"/agents/{name}/memory")
    show(Version="52")
    expect(page.locator("main")).to_contain_text("also held 2 items, since erased")
    page.goto(f"/agents/{name}/diff?new=52")
    expect(page.locator(".lines")).to_have_text("Its name and text have been erased.")
    page.goto(f"/agents/{name}/blame?name=note 0&at=1")
    expect(page.locator("main")).to_contain_text("This item has been erased")


def test_a_long_diff_or_blame_leads_to_the_rest(agent, api, name):
    agent.remember("long", "\n".join(f"Line {number}." for number in range(1, 5002)))
    client = api.client(api.key("auditor").key)
    for path in ("diff?new=1", "blame?name=long", "undo?version=1"):
        cut = client.get(f"/agents/{name}/{path}").text
        assert "Line 5001." not in cut
        rest = re.search(r'href="([^"]+)">Show [\d,]+ more line', cut)[1]
        assert "Line 5001." in client.get(unescape(rest)).text


@pytest.mark.parametrize(
    ("shown", "sent", "stored"),
    [
        ("", "a\r\nb", "a\nb"),
        ("a\r\nb\r\n", "a\r\nB\r\nc", "a\r\nB\r\nc"),
        ("a\r\na\nb\rc\n", "a\r\na\r\nb\r\nC\r\n", "a\r\na\nb\rC\n"),
        ("a\0\ud83d\nb", "a\ufffd\\ud83d\r\nB", "a\0\ud83d\nB"),
    ],
)
def test_lines_that_were_left_alone_stay_exact(shown, sent, stored):
    assert as_typed(sent, shown) == stored
