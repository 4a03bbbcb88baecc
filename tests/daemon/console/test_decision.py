"""A decision's page and the page of effects, in headless Chromium."""

import base64
import shlex
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from minutebook.daemon.cli.investigate.stories import render_story
from minutebook.daemon.client.agent import Agent
from minutebook.daemon.console.exchanges import exchange
from minutebook.daemon.service.decisions import listing
from minutebook.memory.apis import MESSAGES, RESPONSES
from minutebook.memory.decisions.decision import Call
from minutebook.workers.jobs import states
from tests.support.handlers_worker import handlers_worker

SECRET = "sk-" + "a1B2c3D4" * 5
PICTURE = base64.b64encode(b"picture!" * 300).decode()
BOT = """
import os, minutebook
agent = minutebook.connect().agent(os.environ["AGENT"])

@minutebook.pure
def look_up(limit):
    with open(os.environ["TRAIL"], "a") as trail:
        trail.write("Called.")

@agent.decides
def check(d):
    d.tool("look_up", look_up, d.recall("refund limit", k=1)[0].text)

@agent.decides
def handle(d, amount, api_key=""):
    limit = int(d.recall("refund limit", k=1)[0].text.split()[-1])
    return "paid" if amount <= limit else f"escalated {api_key[::-1]}" + "." * 9000
"""


def test_an_auditor_replays_on_a_worker_and_checks_an_export(
    load_app, api, visit, session, cli, name, tmp_path, monkeypatch
):
    monkeypatch.setenv("TRAIL", str(tmp_path / "trail"))
    bot = load_app("desk_bot", BOT)
    for limit in (50, 5000):
        bot.agent.remember("limit", f"The refund limit is {limit}")
    plain, sealed = bot.handle(900).id, bot.handle(900, api_key=SECRET).id
    bot.check()
    (tmp_path / "desk_bot.py").write_text(BOT.replace('"paid"', '"rewritten since"'))
    page, auditor = visit("auditor"), api.as_("auditor", name)
    page.goto(f"/agents/{name}/decisions/{plain}")
    page.get_by_role("link", name="Replay").click()
    expect(page.locator(".notice code")).to_have_text("minutebook worker --handlers desk_bot")

    with handlers_worker(session, name, "desk_bot"):
        before = cli.log(name)
        page.get_by_role("link", name="Replay").click()
        expect(page.locator(".notice")).to_contain_text("Identical.")
        expect(page.locator("main")).to_contain_text("on its recorded code, on a worker")
        page.get_by_role("button", name="Ask").click()
        expect(page.locator(".notice")).to_contain_text("Changed. The result differs")

        assert auditor.post("/replay", json={}).json()["identical"] == 3
        open_, withheld, blocked = auditor.post("/whatif", json={"at": 1}).json()["details"]
        assert (blocked["status"], (tmp_path / "trail").read_text()) == ("unknown", "Called.")
        assert open_["result"] == "escalated " + "." * 9000
        assert (withheld["status"], withheld["result"]) == ("diverged", None)
        assert "only an operator" in withheld["detail"]
        told = api.as_("operator", name).post("/whatif", json={"at": 1, "decision": sealed})
        assert SECRET[::-1] in told.json()["details"][0]["result"]
        assert auditor.post("/bisect", json={"decision": plain, "good": 1}).json()["version"] == 2
        assert cli.log(name) == before
        with session.reading(name) as memory:
            assert not states(memory.connection, memory.agent.id)

    expect(page.locator("main form[method=post]")).to_have_count(0)
    with page.expect_download() as exported:
        page.get_by_role("link", name="Export").click()
    exported.value.save_as(tmp_path / exported.value.suggested_filename)
    _, *command = shlex.split(page.locator("#check").inner_text())
    assert page.locator("#public-key").inner_text() in command
    assert cli(*command)["decisions"] == [plain]


def test_a_model_call_is_shown_whole(api, visit, name):
    function = {"name": "refund", "arguments": '{"order": 17}'}
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PICTURE}"}}
    request = {
        "messages": [
            {"role": "system", "content": "Be kind. " * 7000 + "The last rule."},
            {"role": "user", "content": [{"type": "text", "text": "It broke."}, image]},
            {
                "role": "assistant",
                "content": "Looking.",
                "tool_calls": [{"function": {"name": "find"}}],
            },
        ],
        "tools": [
            {"type": "function", "function": {"name": "refund", "description": "Pays back."}}
        ],
        "temperature": 0.25,
    }
    reply = {"text": "Refunding now.", "tool_calls": [{"id": "1", "function": function}]}
    client = api.as_("operator", name)
    about = {
        "input": [{"role": "user", "content": [image]}],
        "subject": "ann",
        "conversation": "chat-7",
    }
    decision = client.post("/decisions", json=about).json()["id"]
    call = {"ordinal": 1, "sort": "llm", "name": "decide", "request": request, "reply": reply}
    client.post(f"/decisions/{decision}/calls", json=call).raise_for_status()

    page = visit("auditor", viewport={"width": 390, "height": 800})
    page.goto(f"/agents/{name}/decisions/{decision}")
    expect(page.locator(".asked b")).to_have_text(["find", "refund"])
    step = page.locator("#step-1")
    for text in ("Refunding now.", '"temperature": 0.25', "[image/png, 2,400 bytes, not shown]"):
        assert text in step.inner_text()
    for text, fold in (
        ("The last rule.", ".message .rest > summary"),
        ("Pays back.", ".fold > summary"),
    ):
        assert text not in step.inner_text()
        step.locator(fold).first.click()
        assert text in step.inner_text()
    expect(page.locator(".card .message")).to_contain_text("image/png")
    assert PICTURE[:64] not in page.content()
    assert page.locator("html").evaluate("root => root.scrollWidth") == 390
    links = [page.get_by_role("link", name=n, exact=True) for n in ("ann", "chat-7")]
    assert [link.get_attribute("href").removeprefix(f"/agents/{name}/") for link in links] == [
        "subjects?name=ann",
        f"conversations?name=chat-7&subject=ann#{decision}",
    ]

    photo = {"ordinal": 2, "sort": "tool", "name": "photo", "request": None, "reply": image}
    client.post(f"/decisions/{decision}/calls", json=photo).raise_for_status()
    links[1].click()
    expect(page.locator(".tool").last).to_contain_text("[image/png, 2,400 bytes, not shown]")
    assert PICTURE[:64] not in page.content()


@pytest.mark.parametrize(
    ("api_name", "field", "part"),
    [
        (
            MESSAGES.name,
            "messages",
            {"type": "image", "source": {"media_type": "image/png", "data": PICTURE}},
        ),
        (
            RESPONSES.name,
            "input",
            {"type": "input_image", "image_url": f"data:image/png;base64,{PICTURE}"},
        ),
    ],
    ids=["messages", "responses"],
)
def test_each_apis_images_are_described(api_name, field, part):
    call = Call(1, "llm", api_name, {field: [{"role": "user", "content": [part]}]})
    (message,) = exchange(call).messages
    assert "[image/png, 2,400 bytes, not shown]" in message["content"]


def test_effects_are_settled_and_a_decision_is_scored(visit, session, cli, name):
    agent = Agent.of(session, name)

    def pay(amount):
        raise TimeoutError

    handle = agent.decides(lambda d, amount: d.effect("pay", pay, amount))
    for amount in (10, 20, 30):
        with suppress(TimeoutError):
            handle(amount, key=f"order-{amount}")
    first, second, third = (one["decision"] for one in cli("effects", name)["effects"])
    page = visit("operator")
    main, alert = page.locator("main"), page.get_by_role("alert")

    def settle(choice, result=""):
        page.get_by_label(choice).first.check()
        page.get_by_label("What it returned").first.fill(result)
        page.get_by_role("button", name="Settle").first.click()

    page.get_by_role("link", name="Effects", exact=True).click()
    settle("It happened", "paid")
    expect(alert).to_contain_text("not JSON")
    expect(page.get_by_label("What it returned")).to_have_value("paid")
    settle("It happened", '"paid"')
    expect(page.locator("#step-1")).to_contain_text("settled: happened")
    expect(page.locator("#step-1")).to_contain_text("key:operator")
    assert handle(10, key="order-10").result == "paid"

    page.get_by_role("link", name="Effects", exact=True).click()
    expect(main).to_contain_text("2 effects with no outcome")
    settle("It did not")
    expect(page.locator("h1")).to_contain_text(second)
    expect(page.locator("#step-1")).to_contain_text("settled: did not happen")

    page.get_by_role("link", name="Effects", exact=True).click()
    cli("settle", name, third, "--happened", "--result", "1")
    settle("It happened", "2")
    expect(alert).to_contain_text("since it was shown")
    assert cli("why", name, third)["calls"][0]["reply"] == 1

    page.goto(f"/agents/{name}/decisions/{first}")
    page.get_by_label("Score, from").fill("0")
    page.get_by_label("Note").fill("Never pay twice.")
    agent.feedback(first, 1, "Thanks!")
    page.get_by_role("button", name="Score").click()
    expect(alert).to_contain_text("scored since it was shown")
    assert cli("why", name, first)["feedback"]["score"] == 1
    page.get_by_role("button", name="Score").click()
    expect(main).to_contain_text("A reviewer's feedback. Never pay twice.")
    given = cli("why", name, first)["feedback"]
    assert (given["score"], given["reviewer"]) == (0, True)


def test_an_erased_note_leaves_the_rest_of_a_decision(visit, session, cli, name, capsys):
    agent = Agent.of(session, name)

    @agent.decides
    def handle(d, question):
        d.tool("find", lambda: "order 17 is late")
        return d.recall("refund limit", k=1)[0].text

    agent.remember("limit", "The refund limit is 50")
    decision = handle("Where is my kettle?", subject="ann").id
    page = visit("auditor")
    page.goto(f"/agents/{name}/decisions/{decision}")
    item = page.locator("#step-2").get_by_role("link", name="limit")
    assert item.get_attribute("href") == f"/agents/{name}/items?name=limit&kind=note"

    cli("erase", name, "--item", "limit", "--reason", "Confidential.")
    page.reload()
    capsys.readouterr()
    render_story(listing.why(session, name, decision))
    for shown in (page.locator("main").inner_text(), capsys.readouterr().out):
        for text in ("Where is my kettle?", "order 17 is late", "1 item of memory, since erased"):
            assert text in shown
        for text in ("limit is 50", "No item of memory", "nothing from memory"):
            assert text not in shown
    expect(page.locator("#step-2 .badge")).to_have_text(["recall", "erased"])
