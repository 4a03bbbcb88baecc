"""Secrets stay out of every view, and running code always gets the true value."""

import asyncio
import json
import os
from uuid import uuid4

import pytest

import minutebook
from minutebook.events.redaction import redactor
from tests.support.api import serving


@pytest.fixture(params=["local", "agent key"])
def caller(request, bot, session, name):
    if request.param == "local":
        yield bot
        return
    with serving(session) as api, minutebook.connect(api.url, api.key("agent", [name]).key) as far:
        yield far.agent(name)


def views(cli, name, owner):
    decisions = cli("decisions", name)["decisions"]
    answers = owner.execute("SELECT answer FROM requests WHERE agent = %s", [name]).fetchall()
    stories = [cli("why", name, decision["id"]) for decision in decisions]
    return json.dumps([decisions, stories, cli.log(name)]) + repr(answers)


def test_a_retry_hands_the_true_value_to_an_effect(caller, bot, cli, name, owner):
    outages, captured = [TimeoutError()], []

    def check():
        if outages:
            raise outages.pop()

    @caller.decides
    def handle(d):
        charge = d.tool("authorize", lambda: {"authorization": "ch_3NqK7aB2"})
        d.tool("check", check)
        d.effect("capture", captured.append, charge["authorization"])
        return charge["authorization"][-4:]

    with pytest.raises(TimeoutError):
        handle(key="k")
    decision = handle(key="k")
    assert (captured, decision.result) == (["ch_3NqK7aB2"], "7aB2")
    assert "ch_3NqK7aB2" not in views(cli, name, owner)
    assert bot.replay(decision.id).identical


def test_a_repeated_key_gives_the_same_secret_and_another_secret_conflicts(
    caller, cli, name, owner
):
    @caller.decides
    def handle(d, login):
        return {"password": d.effect("reset", lambda: {"password": uuid4().hex})["password"]}

    old = uuid4().hex
    first = handle({"password": old}, key="k")
    assert handle({"password": old}, key="k") == first
    with pytest.raises(minutebook.ConflictError):
        handle({"password": uuid4().hex}, key="k")
    shown = views(cli, name, owner)
    assert old not in shown
    assert first.result["password"] not in shown


def test_only_an_operator_or_the_decisions_own_retry_gets_its_secrets(bot, session, name):
    decision = bot.decides(lambda d, login: len(login["password"]))(
        {"password": "hunter2"}, key="k"
    )
    given = {"args": [{"password": "hunter2"}], "kwargs": {}}
    with serving(session) as api:

        def reveal(role, **proof):
            return api.as_(role, name).post(f"/decisions/{decision.id}/reveal", json=proof)

        assert "hunter2" in reveal("operator").text
        assert "hunter2" in reveal("agent", key="k", input=given).text
        redacted = {"args": [{"password": "[redacted]"}], "kwargs": {}}
        refused = [
            reveal("auditor", key="k", input=given),
            reveal("agent", key="k", input=redacted),
        ]
        assert all(response.is_client_error for response in [*refused, reveal("agent")])
        with minutebook.connect(api.url, api.key("auditor", [name]).key) as client:
            rerun = client.agent(name).replay(decision.id)
    assert (rerun.status, "sealed" in rerun.detail) == ("unreplayable", True)


def test_without_the_key_a_retry_stops_and_says_so(bot, name, monkeypatch, tmp_path):
    captured = []

    def handle(d):
        charge = d.tool("authorize", lambda: {"authorization": "ch_3NqK7aB2"})
        if not captured:
            captured.append(None)
            raise TimeoutError
        d.effect("capture", captured.append, charge["authorization"])

    with pytest.raises(TimeoutError):
        bot.decides(handle)(key="k")
    monkeypatch.setenv("MINUTEBOOK_HOME", str(tmp_path))
    with minutebook.connect() as client, pytest.raises(minutebook.MinutebookError, match="sealing"):
        client.agent(name).decides(handle)(key="k")
    assert captured == [None]


def test_calls_that_differ_only_in_a_secret_are_told_apart(bot):
    secrets = ["first-secret", "second-secret"]

    @bot.decides
    async def handle(d):
        calls = (d.tool("try", lambda password: password[0], password=one) for one in secrets)
        return await asyncio.gather(*calls)

    decision = asyncio.run(handle())
    assert bot.replay(decision.id).identical
    secrets[1] = "third-secret"
    rerun = bot.replay(decision.id)
    assert rerun.status == "diverged"
    assert "-secret" not in repr(rerun)


def test_a_rotated_key_of_the_environment_does_not_change_a_replay(bot, monkeypatch):
    def rotate():
        monkeypatch.setenv("SHOP_API_TOKEN", uuid4().hex)
        redactor.cache_clear()

    rotate()
    decision = bot.decides(lambda d: d.tool("get", len, f"key {os.environ['SHOP_API_TOKEN']}"))()
    rotate()
    assert bot.replay(decision.id).identical


def test_a_parameters_name_marks_a_secret_that_is_passed_by_position(bot, cli, name, owner):
    def sign_in(user, api_key):
        return len(api_key)

    keys = [uuid4().hex]

    @bot.decides
    def handle(d, password):
        return d.tool("sign_in", sign_in, "ann", keys[-1]) + len(password)

    password = uuid4().hex
    decision = handle(password)
    keys.append(uuid4().hex)
    rerun = bot.replay(decision.id)
    assert rerun.status == "diverged"
    shown = views(cli, name, owner) + repr(rerun)
    assert not [secret for secret in (password, *keys) if secret[:12] in shown]


def test_a_decisions_secret_stays_out_of_the_notes_that_it_writes(bot, cli, name, owner):
    password = uuid4().hex
    handle = bot.decides(lambda d, login: d.remember("login", f"Reset to {login['password']}."))
    assert bot.replay(handle({"password": password}).id).identical
    assert password not in views(cli, name, owner)
