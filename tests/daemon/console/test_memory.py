"""Items, the Memory page, diffs and blame, in Chromium."""

import pytest
from playwright.sync_api import expect

from minutebook.daemon.client.agent import Agent
from minutebook.daemon.console.textareas import as_typed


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
