"""The console's pages and guards, over plain HTTP."""

import re

import pytest

from minutebook.daemon.console import submissions
from minutebook.daemon.console.highlighting import highlight
from minutebook.daemon.service.validation import LONGEST_TEXT
from minutebook.ops.embedded.processes import wait_until
from tests.support.console import crawl, signed_in
from tests.support.odd_values import ODD


def test_odd_values_are_shown_and_no_page_holds_what_is_erased(api, misled, cli, name):
    handle = misled.decides(lambda d, seen: d.tool("echo", lambda value: value, seen))
    misled.remember("locker", "Locker 12", subject="ada")
    decision = handle(ODD, subject="ada")
    client = signed_in(api)
    for path in ("", "/timeline", "/decisions", f"/decisions/{decision.id}", "/subjects?name=ada"):
        assert client.get(f"/agents/{name}{path}").status_code == 200, path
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


def test_a_key_reads_nothing_of_a_fork_that_it_does_not_reach(api, agent, cli, name):
    cli("hold", name, "--subject", "ada", "--reason", "Case 7.")
    client, subject = signed_in(api, "auditor", [name]), f"/agents/{name}/subjects?name=ada"
    assert "Erasing old text" in client.get(f"/agents/{name}/settings").text
    cli("fork", name, f"{name}-fork")
    cli("hold", f"{name}-fork", "--reason", "Case 8.")
    assert "does not reach them all" in client.get(f"/agents/{name}/settings").text
    assert set(re.findall(r"Case \d", client.get(subject).text)) == {"Case 7"}
    assert "Case 8." in signed_in(api, "auditor").get(subject).text


def test_a_receipt_is_not_kept_as_long_as_a_redirect(api, cli, name, monkeypatch):
    monkeypatch.setattr(submissions, "_PAGE_SECONDS", 0)
    cli("remember", name, "diagnosis", "Asthma.", "--subject", "ada")
    client, url = signed_in(api), f"/agents/{name}/subjects/erase"
    form = dict(re.findall(r'name="(\w+)" value="([^"]+)"', client.get(f"{url}?name=ada").text))
    assert "diagnosis" in client.post(url, data=form).text
    assert wait_until(lambda: "diagnosis" not in client.post(url, data=form).text, 30)


def test_an_input_that_only_looks_like_a_handlers_arguments_is_listed(api, agent, name):
    odd = {"input": {"args": 1, "kwargs": 2}}
    api.as_("agent", name).post("/decisions", json=odd).raise_for_status()
    assert "kwargs" in signed_in(api).get(f"/agents/{name}/timeline").text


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


def test_a_bad_address_says_why(api, misled, name):
    client = signed_in(api)
    for path, status, cause in (
        ("memory?at=99", 404, "Choose one from 0 to 3"),
        ("memory?at=x", 422, "Check the value of at"),
        ("decisions/d1", 404, "has no decision"),
        ("timeline?type=x", 400, "no event type"),
    ):
        response = client.get(f"/agents/{name}/{path}")
        assert (response.status_code, cause in response.text) == (status, True), path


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
