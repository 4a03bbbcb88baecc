"""Finding decisions, reading and scoring conversations, and erasing a subject, in a browser."""

import json
import re
from datetime import UTC, datetime
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from minutebook.daemon.client.agent import Agent
from minutebook.daemon.console.pages import conversations, decisions
from minutebook.daemon.service.control import erasure
from minutebook.daemon.service.conversations import finding, reading
from minutebook.events.types.tools import ToolObserved
from minutebook.projections import filtering
from tests.support.provider import Say

ANN, BOB = "customer-41", "customer-410"
BOOKING = {"id": "c1", "type": "function", "function": {"name": "book", "arguments": '{"day": 3}'}}
FAILED = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Book the 4th"},
    {"role": "assistant", "content": "Shall I?"},
    {"role": "user", "content": "Yes"},
    {"role": "assistant", "content": "Booking <b>now</b>", "tool_calls": [BOOKING]},
    {"role": "tool", "tool_call_id": "c1", "content": "Error: the 3rd is full"},
    {"role": "assistant", "content": "Shall I?"},
    {"role": "user", "content": "Yes"},
    {"role": "assistant", "content": "Sorry"},
]


@pytest.fixture
def desk(session, name, cli, tmp_path):
    """Three imported conversations, and a handler's whose second turn raised."""
    rows = [
        {"id": "trip/1", "user_id": ANN, "score": 0, "messages": FAILED},
        {"id": "trip/1", "user_id": BOB, "score": 1, "messages": FAILED[:3]},
        {"id": "nobody's", "messages": FAILED[:3]},
    ]
    (file := tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, rows)))
    agent = Agent.of(session, name)
    agent.remember("limit", "The refund limit is 50")
    agent.remember("card", "Her refund goes to a card", subject=ANN)
    agent.remember("cash", "His refund is in cash", subject=BOB)
    cli("ingest", name, file)

    @agent.decides
    def handle(d, text):
        d.recall("refund")
        d.predict("share", among=2)
        return f"Paid {d.tool('share', lambda among: 12 // among, among=int(text[-1]))}"

    handle("Split it by 2", subject=ANN, conversation="refund", key="T-1")
    with pytest.raises(ZeroDivisionError):
        handle("Split it by 0", subject=ANN, conversation="refund")
    return agent


def listed(page):
    """Return the decisions of this page and of all the older ones."""
    found = page.locator("[data-decision]").evaluate_all("all => all.map(e => e.dataset.decision)")
    if page.locator("[rel=next]").count():
        page.goto(page.locator("[rel=next]").get_attribute("href"))
        found += listed(page)
    return found


def counted(page, name):
    return int(page.locator(f"[data-count={name}]").inner_text())


def said(page):
    return page.locator(".message > pre").all_inner_texts()


def test_each_filter_finds_what_the_command_does(desk, visit, name, cli, monkeypatch):
    monkeypatch.setattr(decisions, "PAGE", 3)
    monkeypatch.setattr(filtering, "_FIRST_LIMIT", 1)  # So that both ways of searching take part.
    views = desk.decisions()
    desk.feedback(views[0].id, 0.9)
    ids, middle = [view.id for view in views], views[4].time.astimezone(UTC).isoformat()
    ann = [view.id for view in views if view.subject == ANN]
    imported = [view.id for view in views if view.conversation == "trip/1" and view.subject == ANN]
    page = visit("auditor")
    for where, expected in (
        ({}, ids),
        ({"subject": ANN}, ann),
        ({"subject": "customer-4"}, []),
        ({"key": "T-1"}, ids[-2:-1]),
        ({"conversation": "trip/1", "subject": ANN}, imported),
        ({"score_below": 0.5}, [one for one in imported if one != ids[0]]),
        ({"version": 3}, ids[-2:]),
        ({"version": 0, "subject": ANN}, imported),
        ({"since": middle}, ids[4:]),
        ({"until": middle}, ids[:5]),
    ):
        options = [f"--{field.replace('_', '-')}={value}" for field, value in where.items()]
        assert [view["id"] for view in cli("decisions", name, *options)["decisions"]] == expected
        page.goto(f"/agents/{name}/decisions?{urlencode(where)}")
        assert listed(page) == expected[::-1], where
    assert [view.id for view in desk.decisions(version=3)] == ids[-2:]

    page.goto(f"/agents/{name}/decisions")
    page.get_by_label("Conversation").fill(" refund ")
    page.get_by_label("Since").fill(f"{datetime.now(UTC).year - 1}-01-01T00:00")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("[data-decision]")).to_contain_text(
        [re.compile("by 0.*failed.*ZeroDivisionError", re.S), re.compile("by 2.*Paid 6", re.S)]
    )
    for query, error in (("since=soon", "'soon' is not a time"), ("version=9", "no version 9")):
        page.goto(f"/agents/{name}/decisions?{query}")
        expect(page.get_by_role("alert")).to_contain_text(error)


def test_a_failed_conversation_is_found_read_and_scored(
    desk, visit, name, cli, session, monkeypatch
):
    turns = desk.decisions(conversation="trip/1", subject=ANN)
    with session.writing(name) as tx:
        booking = {"name": "book", "arguments": {"day": 3}, "result": "full", "predicted": "ok"}
        missed = ToolObserved(episode=1, tool="", version=0, adopted=1, match="wrong", **booking)
        tx.append(missed, cause=int(turns[1].id[1:]))
    page = visit("operator")
    page.get_by_role("link", name="Conversations", exact=True).click()
    expect(page.locator(".found b")).to_have_count(4)
    page.get_by_role("link", name="Only failed").click()
    expect(page.locator(".found b")).to_have_count(1)
    page.get_by_role("link", name="trip/1").click()
    expect(page.locator(".tool")).to_contain_text(
        re.compile('book.*error.*prediction missed.*"day": 3.*the 3rd is full.*"ok"', re.S)
    )
    whole = [one["content"] for one in FAILED if one["role"] in ("user", "assistant")]
    assert said(page) == whole
    expect(page.locator(".outline a")).to_have_attribute("href", f"#{turns[1].id}")

    desk.feedback(conversation="trip/1", subject=ANN, score=0.25)
    page.get_by_label("From 0").fill("0.75")
    page.get_by_label("Note").fill("It was\nhonest.")
    page.get_by_role("button", name="Score").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was scored")
    assert desk.decisions(conversation="trip/1", subject=ANN)[0].score == 0.25
    page.get_by_role("button", name="Score").click()
    expect(page.locator("aside")).to_contain_text(re.compile("0.75, from a reviewer.*honest", re.S))
    assert {view.score for view in desk.decisions(conversation="trip/1")} == {0.75, 1}
    assert cli.log(name, "conversation.scored")[-1]["body"]["note"] == "It was\nhonest."

    monkeypatch.setattr(reading, "PAGE", 2)
    page.goto(page.url)
    start = said(page)
    expect(page.locator(".tool")).to_contain_text("the 3rd is full")
    page.goto(page.locator("[rel=next]").get_attribute("href"))
    assert start + said(page) == whole

    monkeypatch.setattr(conversations, "PAGE", 1)
    monkeypatch.setattr(finding, "MAX_SEARCHED", 2)
    url, names = f"/agents/{name}/conversations", []
    while url:
        page.goto(url)
        names += page.locator(".found b").all_inner_texts()
        url = page.locator("[rel=next]").count() and page.get_attribute("[rel=next]", "href")
    assert sorted(names) == ["nobody's", "refund", "trip/1", "trip/1"]

    turns = desk.decisions(conversation="refund")  # Imported turns all have the same time.
    desk.feedback(conversation="refund", subject=ANN, score=0.75)
    monkeypatch.setattr(finding, "MAX_SEARCHED", len(turns))
    erasure.erase_before(session, name, turns[0].time, erasure.EraseOptions())
    page.goto(f"/agents/{name}/conversations?subject={ANN}&score_below=1")
    page.get_by_role("link", name="erased").click()
    expect(page.locator(".turn").first).to_contain_text("This turn's input has been erased")


def test_handled_and_proxied_turns_show_what_they_recalled(desk, provider, api, visit, name, cli):
    provider.answer = lambda sent: Say(f"Reply {len(provider.sent)}")
    proxy = api.client(api.key("agent", [name], proxy=True).key, f"/v1/agents/{name}")
    for texts in (["A refund?"], ["A refund?", "Reply 1", "More"], ["More", "Reply 2", "More"]):
        messages = [
            {"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)
        ]
        proxy.post(
            "/openai/chat/completions",
            json={"messages": messages},
            headers={"Minutebook-Conversation": "live"},
        ).raise_for_status()
    page = visit("auditor")
    page.goto(f"/agents/{name}/conversations?name=live")
    assert said(page) == ["A refund?", "Reply 1", "More", "Reply 2", "More", "Reply 3"]
    expect(page.locator(".recalled").first).to_contain_text("The refund limit is 50")
    expect(page.get_by_role("button", name="Score")).to_have_count(0)

    page.goto(f"/agents/{name}/conversations?name=refund")
    page.get_by_role("link", name="refund", exact=True).click()
    expect(page.locator(".tool.failed").last).to_contain_text("ZeroDivisionError")
    expect(page.locator(".tool").first).to_contain_text("The rulebook cannot tell")
    assert said(page) == ["Split it by 2", "Paid 6", "Split it by 0"]
    cli("erase", name, "--item", "limit")
    page.reload()
    assert said(page) == ["Split it by 2", "Split it by 0"]
    expect(page.locator(".turn").first).to_contain_text("This turn's reply has been erased")
    page.get_by_role("link", name=ANN).click()
    expect(page.get_by_role("link", name="Preview an erasure")).to_have_count(0)
    assert page.goto(f"/agents/{name}/subjects/erase?name={ANN}").status == 403


def test_a_subject_is_erased_only_as_previewed(desk, visit, name, cli):
    cli("hold", name, "--subject", ANN, "--reason", "A dispute")
    page, url = visit("operator"), f"/agents/{name}/subjects?name={ANN}"
    page.goto(url)
    assert "cash" not in page.inner_text("main")
    assert listed(page) == [view.id for view in desk.decisions(subject=ANN)][::-1]
    expect(page.locator(".conversations b")).to_have_text(["refund", "trip/1"])
    expect(page.locator(".notice")).to_contain_text("A dispute")
    page.get_by_role("link", name="Preview an erasure").click()
    expect(page.get_by_role("alert")).to_contain_text("A legal hold")

    cli("hold", name, "--subject", ANN, "--release", "--reason", "Settled")
    page.reload()
    desk.remember("tea", "She likes tea", subject=ANN)
    page.get_by_label("Reason").fill("She asked")
    page.get_by_role("button", name="Erase for good").click()
    expect(page.get_by_role("alert")).to_contain_text("changed since the preview")
    expect(page.get_by_label("Reason")).to_have_value("She asked")
    trial = cli("erase", name, "--subject", ANN, "--dry-run")
    figures = [trial["bodies"], len(trial["items"]), len(trial["derived"])]
    page.get_by_role("button", name="Erase for good").click()
    expect(page.locator(".rows").first).to_contain_text("leaf hash")
    assert [counted(page, one) for one in ("bodies", "items", "derived")] == figures
    assert ANN not in page.url + page.content()
    assert (desk.decisions(subject=ANN), len(desk.items(BOB))) == ([], 1)
    page.goto(f"/agents/{name}/decisions")
    expect(page.locator("[data-decision]").first).to_contain_text("erased")


def test_the_overview_counts_failed_conversations_and_leads_to_their_calls(desk, visit):
    page = visit("auditor")
    expect(page.locator("figcaption")).to_contain_text("Conversation scores, last 50%")
    expect(page.locator("figcaption")).not_to_contain_text("Feedback")
    page.get_by_role("link", name="Failed conversations").click()
    page.get_by_role("link", name="trip/1").click()
    turn = page.locator(".turn", has_text="the 3rd is full")
    turn.locator(".about a").click()
    expect(page.locator(".whole > .card .asked")).to_contain_text('{"day": 3}')
    page.get_by_role("link", name="trip/1").click()
    expect(page.locator(".turn:target")).to_contain_text("the 3rd is full")
