"""The console's pages and guards, over plain HTTP."""

import re
from html import unescape

import pytest

from minutebook.daemon.console.highlighting import highlight
from minutebook.daemon.service.validation import LONGEST_TEXT
from tests.support.odd_values import ODD


def signed_in(api, role="operator", agents=None):
    client = api.client()
    assert client.get("/sign-in", params={"key": api.key(role, agents).key}).status_code == 303
    return client


def crawl(client, start, most=80):
    """Follow links, a few of each shape. Return the pages by URL."""
    pages, shapes, queue = {}, [], [start]
    while queue and len(pages) < most:
        url = queue.pop(0)
        shape = re.sub(r"\d+", "N", url)
        if url not in pages and shapes.count(shape) < 2:
            shapes.append(shape)
            pages[url] = response = client.get(url)
            assert response.status_code == 200, (url, response.text[-600:])
            queue += map(unescape, re.findall(r'href="(/agents/[^"]+)"', response.text))
    return pages


def test_every_link_of_a_handlers_agent_leads_somewhere_also_after_erasure(api, misled, cli, name):
    handle = misled.decides(lambda d, seen: d.tool("echo", lambda value: value, seen))
    misled.remember("locker", "Locker 12", subject="ada")
    decision = handle(ODD, subject="ada")
    client = signed_in(api)
    pages = crawl(client, f"/agents/{name}")
    assert {"timeline", "memory", "diff", "blame", "decisions", "undo", "events", "review"} <= {
        re.split("[/?]", f"{url}/")[3] for url in pages
    }
    cli("erase", name, "--subject", "ada")
    assert "has been erased" in client.get(f"/agents/{name}/decisions/{decision.id}").text
    assert not any("Locker 12" in page.text for page in crawl(client, f"/agents/{name}").values())


@pytest.mark.plugins
@pytest.mark.slow
def test_an_episode_is_drawn_replayed_and_stepped_through(api, cli, name):
    cli("run", name, "--env", "gym:MiniGrid-Empty-5x5-v0", "--max-actions", 12)
    client = signed_in(api, "auditor")
    first, second, *_, last = (decision["id"] for decision in cli("decisions", name)["decisions"])
    page = client.get(f"/agents/{name}/decisions/{first}?replay=true&whatif=0").text
    assert page.count('<svg class="grid"') == 2  # Nothing was predicted yet.
    assert "Identical." in page
    assert "Unchanged." in page
    assert re.findall(r'rel="(prev|next)" href="[^"]*/(d\d+)"', page) == [("next", second)]
    cli("verify", name)
    overview = crawl(client, f"/agents/{name}")[f"/agents/{name}"].text
    assert "Mispredictions, last" in overview
    assert ">verified<" in overview
    assert re.search(r"Latest episodes.*?>(d\d+)<", overview, re.DOTALL)[1] == last


def test_only_a_key_that_may_read_gets_in(api, misled, name):
    stranger = api.client().get(f"/agents/{name}/timeline")
    assert (stranger.status_code, "Sign in" in stranger.text) == (401, True)
    assert "default-src 'none'" in stranger.headers["content-security-policy"]
    assert api.client().get("/sign-in", params={"key": api.key("agent").key}).status_code == 403
    elsewhere = signed_in(api, agents=["another"])
    assert elsewhere.get(f"/agents/{name}").status_code == 403
    assert name not in elsewhere.get("/").text


def test_the_cookie_is_no_key_and_ends_with_the_key(api, cli):
    key, client = api.key(), api.client()
    client.post("/sign-in", data={"key": key.key})
    (held,) = client.cookies.values()
    assert api.client(held).get("/v1/agents").status_code == 401
    assert client.get("/v1/agents").status_code == 401
    assert client.get("/").status_code == 200
    cli("keys", "revoke", key.name)
    assert client.get("/").status_code == 401


def test_a_copied_cookie_ends_with_signing_out(api):
    client, copy = signed_in(api), api.client()
    copy.cookies.update(client.cookies)
    token = re.search(r'name="token" value="(\w+)"', copy.get("/").text)[1]
    client.post("/sign-out", data={"token": token})
    assert copy.get("/").status_code == 401


def test_another_site_cannot_send_a_form(api, misled, cli, name):
    client, url = signed_in(api), f"/agents/{name}/learning"
    token = re.search(r'name="token" value="(\w+)"', client.get(f"/agents/{name}").text)[1]
    form = {"to": "pause", "token": token}
    assert client.post(url, data=form | {"token": "guess"}).status_code == 403
    assert client.post(url, data=form, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert cli.log(name, "learning.paused") == []
    assert client.post(url, data=form).status_code == 303
    assert len(cli.log(name, "learning.paused")) == 1


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("memory?at=99", 404, "Choose one from 0 to 3"),
        ("memory?at=x", 422, "Check the value of at"),
        ("decisions/d1", 404, "has no decision"),
        ("timeline?type=x", 400, "no event type"),
    ],
)
def test_a_bad_address_says_why(api, misled, name, path, status, cause):
    response = signed_in(api).get(f"/agents/{name}/{path}")
    assert (response.status_code, cause in response.text) == (status, True)


def test_an_operators_form_holds_the_largest_item_and_a_strangers_is_small(api, misled, name):
    client, url = signed_in(api), f"/agents/{name}/review/p1"
    token = re.search(r'name="token" value="(\w+)"', client.get("/").text)[1]
    form = {"token": token, "to": "reject", "expect": "-", "reason": "🙂" * LONGEST_TEXT}
    assert "has no proposal" in client.post(url, data=form).text
    assert api.client().post("/sign-in", data={"key": "k" * 70_000}).status_code == 413


def test_a_diff_marks_the_words_that_changed():
    lines = highlight(["@@", "-Refunds above 50 wait", "-Gone", "+Refunds above 500 wait", " Kept"])
    assert [[text for text, marked in line if marked] for line in lines] == [
        [],
        ["50"],
        [],
        ["500"],
        [],
    ]
    assert "".join(text for text, _ in lines[3]) == "+Refunds above 500 wait"
