"""Most of these call the workers' periodic task themselves. The last leaves it to real workers."""

import json
import subprocess
import sys
from contextlib import ExitStack, closing
from datetime import timedelta

import httpx
import pytest
import sqlalchemy as sa

import minutebook
from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.health import vitals
from minutebook.daemon.service.webhooks import managing, messages, posting, sending
from minutebook.daemon.tables import deliveries, heartbeats, webhooks
from minutebook.events.types.handling import AlertRaised, CallMade, DecisionOpened
from minutebook.memory.items import Item
from minutebook.ops.embedded.processes import wait_until
from minutebook.projections import proposals
from minutebook.projections.verifications import note_verification
from minutebook.workers import budget
from minutebook.workers.models.estimates import Rates
from tests.support import doc_examples
from tests.support.cli import Cli
from tests.support.receiver import Receiver
from tests.support.servers import free_port

cli = Cli()


@pytest.fixture
def session(elsewhere, monkeypatch):
    """A database of its own, since a webhook hears of every agent, and no workers."""
    elsewhere()
    monkeypatch.setenv("MINUTEBOOK_WORKERS", "0")
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "none")
    with closing(Installation.load()) as installation:
        yield installation.session("user:test")


@pytest.fixture
def new_receiver():
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(Receiver()))


def execute(session, statement):
    with session.store.engine.begin() as connection:
        connection.execute(statement)


def dispatch(session):
    for thread in sending.dispatch(session.store.engine, session.keyring):
        thread.join()


def retry(session):
    execute(session, webhooks.update().where(webhooks.c.due.is_not(None)).values(due=sa.func.now()))
    dispatch(session)


def alert(session):
    with session.writing("shop", create=True) as tx:
        return tx.append(AlertRaised(version=7, figures={}, reason="Ada complained.")).position


def propose(session):
    with session.writing("shop") as tx:
        revision = proposals.write(tx, Item("note", "ada", "Ada pays late."), cause=None)
        made = proposals.propose(tx, "operator", [revision.added()])
        proposals.settle(tx, made, [])
        proposals.settle(tx, made, [], {revision.key: {"tried": 1}})
    return f"p{made.position}"


def begin_effect(session):
    """Write what a process leaves that goes no further."""
    with session.writing("shop") as tx:
        decision = tx.append(DecisionOpened(version=0, code=None, key_hash=None)).position
        intent = CallMade(
            decision=decision, ordinal=1, sort="effect", status="intended", name="Ada"
        )
        tx.append(intent, cause=decision)
    return decision


def test_the_signature_is_that_of_the_specifications_example():
    secret, message = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek"
    signed = posting.signature(secret, message, 1614265330, '{"test": 2432232314}')
    assert signed == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_each_condition_is_counted_and_sent_once_without_text(
    session, new_receiver, tmp_path, elsewhere
):
    everything, pager = new_receiver().up(), new_receiver().up()
    alert(session)  # Too early to be sent.
    cli("webhooks", "add", everything.url)
    cli("webhooks", "add", pager.url, "--type", "verify.failed", "--type", "budget.spent")
    raised, proposal = alert(session), propose(session)
    dead, running = begin_effect(session), begin_effect(session)
    shop, later = session.store.find("shop"), sa.func.now() + timedelta(hours=1)
    execute(session, heartbeats.insert().values(agent=shop.id, decision=running, time=later))
    with minutebook.connect() as client:

        @client.agent("shop").decides
        def handle(d, customer):
            d.effect("refund", int, customer)

        with pytest.raises(ValueError, match="Ada"):
            handle("Ada", key="Ada-1", subject="Ada")
    with session.reading("shop") as memory:
        limit = budget.daily_limit(memory.log, 0, 0)
        budget.refuse(memory.log, limit, budget.Estimate(10, 10, Rates(0, 0, 100)))
        note_verification(memory.log, 12, ok=False)
    assert wait_until(lambda: vitals.read(session.store.engine).unsettled_effects == 2, 30)
    dispatch(session)

    cli("fork", "shop", "copy")
    cli("rebuild", "shop")
    now = vitals.read(session.store.engine)
    assert (now.alerted, now.damaged) == (["shop"], ["shop"])
    assert (now.waiting_proposals, now.unsettled_effects, now.out_of_budget) == (1, 2, 1)
    dispatch(session)
    failed = cli("effects", "shop")["effects"][-1]["decision"]
    assert sorted((m["type"], m["data"]["console"]) for m in everything.messages) == sorted(
        [
            ("alert.raised", f"/agents/shop/events/{raised}"),
            ("proposal.waiting", f"/agents/shop/review/{proposal}"),
            ("effect.unsettled", f"/agents/shop/decisions/d{dead}"),
            ("effect.unsettled", f"/agents/shop/decisions/{failed}"),
            ("budget.spent", "/agents/shop/settings"),
            ("verify.failed", "/agents/shop"),
        ]
    )
    assert everything.messages[0]["data"]["version"] == 7
    assert "ada" not in json.dumps(everything.messages).lower()
    assert [message["type"] for message in pager.messages] == ["budget.spent", "verify.failed"]

    cli("reject", "shop", proposal, "--reason", "No.")
    cli("settle", "shop", f"d{dead}", "--did-not-happen")
    cli("erase", "shop", "--subject", "Ada")
    now = vitals.read(session.store.engine)
    assert (now.waiting_proposals, now.unsettled_effects) == (0, 0)

    propose(session)
    cli("export", "shop", "-o", tmp_path / "shop.bundle")
    other = elsewhere().session("user:test")
    with other.store.engine.begin() as connection:  # Not by `add`, which would start workers.
        row = {"url": "", "types": list(messages.TYPES), "sealed": "", "creator": ""}
        connection.execute(webhooks.insert().values(**row, created=later, due=later))
    cli("import", tmp_path / "shop.bundle")
    dispatch(other)
    assert managing.listed(other).webhooks[0].backlog == 0
    alert(other)
    dispatch(other)
    assert managing.listed(other).webhooks[0].backlog == 1


def test_failures_are_retried_and_hold_up_nobody_else(session, new_receiver, monkeypatch):
    def state():
        return managing.listed(session).webhooks[0]

    slow, quick = new_receiver().up(), new_receiver().up()
    made = cli("webhooks", "add", f"{slow.url}/tangerine?code=tangerine")
    cli("webhooks", "add", quick.url)
    with session.store.engine.connect() as connection:
        stored = str(connection.execute(sa.select(webhooks)).all())
    assert "tangerine" not in stored
    assert made["secret"].removeprefix("whsec_") not in stored + cli.text("webhooks", "list")

    slow.may_answer.clear()
    slow.status, slow.headers = 307, {"location": quick.url}
    alert(session)
    threads = sending.dispatch(session.store.engine, session.keyring)
    assert wait_until(lambda: quick.requests and slow.requests, 30)
    assert sending.dispatch(session.store.engine, session.keyring) == []  # As a second worker.
    slow.may_answer.set()
    for thread in threads:
        thread.join()
    assert (state().error, len(quick.requests)) == ("HTTP 307. Redirects are not followed.", 1)

    slow.may_answer.clear()
    with monkeypatch.context() as patch:
        patch.setattr(posting, "TIMEOUT", timedelta(seconds=0.2))
        retry(session)
    assert state().error.startswith("No answer")
    slow.may_answer.set()

    slow.status, slow.headers = 429, {"retry-after": "900"}
    retry(session)
    with session.store.engine.connect() as connection:
        waits = sa.select(webhooks.c.due - sa.func.now(), deliveries.c.expires - sa.func.now())
        wait, kept = connection.execute(waits.join_from(webhooks, deliveries)).one()
    assert (wait > timedelta(minutes=10), kept > timedelta(days=2)) == (True, True)
    assert len({headers["webhook-id"] for headers, _ in slow.requests}) == 1
    assert "3 failures in a row. Last error: HTTP 429." in cli.text("webhooks", "list")
    (check,) = [one for one in cli("doctor")["checks"] if one["name"] == "webhooks"]
    assert (check["state"], "HTTP 429" in check["detail"]) == ("warning", True)

    execute(session, deliveries.update().values(expires=sa.func.now()))
    alert(session)
    retry(session)
    assert (state().backlog, state().dropped) == (1, 1)
    slow.status = 410
    execute(session, webhooks.update().values(due=sa.func.now() + timedelta(days=365)))
    dispatch(session)  # That time came from a clock that has since been set back.
    assert "410" in state().error
    alert(session)
    retry(session)
    assert (state().backlog, state().dropped, len(quick.requests)) == (0, 2, 3)

    cli("webhooks", "remove", made["id"])
    assert "no webhook" in cli.error("webhooks", "remove", made["id"])
    assert "Choose from" in cli.error("webhooks", "add", quick.url, "--type", "alert")
    for url in ("example.com", "file:///tmp/x", "http://", "http://a:99999", "http://a b", ""):
        assert "not an HTTP" in cli.error("webhooks", "add", url)
    assert len(cli("webhooks", "list")["webhooks"]) == 1


def test_the_workers_deliver_to_the_manuals_receiver_when_it_returns(elsewhere, tmp_path):
    installation, port = elsewhere(), free_port()
    session, url = installation.session("user:test"), f"http://127.0.0.1:{port}/"
    secret = cli.text("webhooks", "add", url).strip()
    position = alert(session)
    assert wait_until(lambda: managing.listed(session).webhooks[0].error, 60)
    assert cli("webhooks", "list")["webhooks"][0]["backlog"] == 1

    (example,) = doc_examples.blocks("docs/how-to/monitor.md", "python", under="Webhooks")
    variables = {"WEBHOOK_SECRET": secret, "PORT": str(port)}
    command = [sys.executable, "-c", example.code]
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as receiver:
        try:
            assert wait_until(lambda: managing.listed(session).webhooks[0].delivered, 60)
            assert receiver.stdout.readline() == f"alert.raised /agents/shop/events/{position}\n"
            assert httpx.post(url, content="{}", trust_env=False).status_code == 401
        finally:
            receiver.kill()
    (webhook,) = managing.listed(session).webhooks
    assert (webhook.backlog, webhook.failures, webhook.error) == (0, 0, None)
