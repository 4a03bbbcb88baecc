"""Learning stays within its budget, whoever calls and however the provider reports usage."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from minutebook.events.records import StoredEvent
from minutebook.events.types.learning import ModelCalled
from minutebook.memory.model import Message, Request
from minutebook.projections import spending
from minutebook.workers import budget, jobs
from minutebook.workers.budget import BudgetError
from minutebook.workers.metering import MeteredModel, ModelConfig
from minutebook.workers.models.estimates import Rates
from minutebook.workers.tables import jobs as table
from minutebook.workers.work import Work, Worker
from tests.support.api import serving
from tests.support.scripted_model import Answer

PRICED, UNPRICED = "openai/gpt-4o", "openai/scripted"
REQUEST = Request("reflect", (Message("user", "Why was the refund wrong? " * 50),))


@pytest.fixture
def new_work(session, agent):
    """Call this for another leased job of the agent's."""
    store, lease = session.store, timedelta(hours=1)
    row = {"lane": "test", "stage": "test", "cause": 1, "payload": {}, "trace": {}, "attempts": 0}
    row |= {"agent": agent.id, "state": "ready", "joinable": False, "due": sa.func.now()}

    def leased():
        with store.engine.begin() as connection:
            job = connection.scalar(table.insert().values(row).returning(table.c.id))
            return Work(Worker(store, None, None, lease), agent, jobs.lease(connection, job, lease))

    yield leased
    with store.engine.begin() as connection:
        connection.execute(table.delete().where(table.c.agent == agent.id))


@pytest.fixture
def ask(new_work, model):
    """Make one call, in a lesson of its own."""

    def call(name=PRICED, max_cost=10, max_tokens=10**6, since=None):
        work = new_work()
        with work.reading() as memory:
            caps = {"max_cost": max_cost, "max_tokens": max_tokens}
            since = since or memory.log.size() + 1
        config = ModelConfig(name=name, timeout=30, attempts=1, since=since, **caps)
        return MeteredModel(work, config, ()).complete(REQUEST)

    model.default("reflect", Answer("Because.", tokens=(1000, 100)))
    return call


def talkative(call):
    """Write as much as is allowed, up to 2,000 tokens."""
    written = min(call.body.get("max_tokens", 2000), 2000)
    return Answer("Well.", tokens=(300, written), finish="stop" if written == 2000 else "length")


@pytest.mark.parametrize("caps", [{"max_tokens": 1500}, {"max_cost": 0.005}])
def test_eight_lessons_together_keep_within_the_caps(ask, cli, name, caps):
    ask(**caps)
    for _ in range(7):
        with pytest.raises(BudgetError, match=f"room again at .* UTC.*minutebook budget {name}"):
            ask(**caps)
    spent = cli("budget", name)
    assert (spent["spent_tokens"], spent["spent_cost"]) == (1100, 0.0035)


@pytest.mark.parametrize(("unit", "limit"), [("tokens", 5500), ("cost", 0.05)])
def test_calls_made_at_once_keep_within_the_budget(ask, cli, name, model, unit, limit):
    def try_to_ask(_):
        with suppress(BudgetError):
            return ask()

    cli("budget", name, f"--daily-{unit}", limit)
    model.default("reflect", talkative)
    with ThreadPoolExecutor(8) as pool:
        replies = list(filter(None, pool.map(try_to_ask, range(8))))
    assert [reply.finish for reply in replies] == ["stop", "stop"]
    assert cli("budget", name)[f"spent_{unit}"] <= limit


def test_calls_that_fit_run_together_unbounded_and_leave_the_agent_unlocked(ask, cli, name, model):
    together = threading.Barrier(3, lambda: cli("pause", name), timeout=30)
    model.default("reflect", lambda call: f"{together.wait()} {call.body.get('max_tokens')}")
    with ThreadPoolExecutor(3) as pool:
        replies = sorted(reply.text for reply in pool.map(lambda _: ask(), range(3)))
    assert replies == ["0 None", "1 None", "2 None"]


def test_a_reply_that_the_budget_cuts_off_is_paid_for_and_refused(ask, cli, name, model):
    cli("budget", name, "--daily-tokens", 1000)
    model.default("reflect", talkative)
    with pytest.raises(BudgetError, match="daily limit of 1,000 tokens"):
        ask()
    assert 800 < cli("budget", name)["spent_tokens"] <= 1000


def test_a_call_larger_than_the_limit_is_never_made(ask, cli, name, model):
    cli("budget", name, "--daily-tokens", 100)
    with pytest.raises(BudgetError, match=r"more than the whole limit. Raise it with `minutebook"):
        ask()
    assert model.requests == []


def test_a_runs_cap_holds_under_a_higher_budget(ask, cli, name):
    cli("budget", name, "--daily-tokens", 10**6)
    ask(max_tokens=1500, since=1)
    with pytest.raises(BudgetError, match=r"one run or lesson.*--max-tokens"):
        ask(max_tokens=1500, since=1)
    assert ask(max_tokens=1500).text == "Because."


def test_the_reservation_of_a_worker_that_died_is_dropped(ask, new_work, session):
    dead = new_work()
    budget.reserve(dead, budget.Limit(10, 1500, 1), budget.Estimate(1000, 100, Rates()), 3600)
    with session.store.engine.begin() as connection:
        connection.execute(table.update().where(table.c.id == dead.job.id).values(attempts=2))
    assert ask(max_tokens=1500).text == "Because."


def test_spending_stops_counting_after_24_hours(ask, cli, name, agent, owner):
    def age(hours):
        query = "UPDATE events SET time = time - %s WHERE agent = %s"
        owner.execute(query, [timedelta(hours=hours), agent.id])

    cli("budget", name, "--daily-tokens", 1500)
    ask()
    age(23)
    with pytest.raises(BudgetError) as refusal:
        ask()
    free = datetime.fromisoformat(str(refusal.value).split("again at ")[1][:16] + "Z")
    called = datetime.fromisoformat(cli.log(name, "model.called")[0]["time"]).astimezone(UTC)
    assert timedelta(hours=24) < free - called <= timedelta(hours=24, minutes=1)
    age(2)
    assert cli("budget", name)["spent_tokens"] == 0
    assert ask().text == "Because."


def test_a_reply_without_usage_is_counted_and_priced(ask, model):
    message = {"role": "assistant", "content": "It was over the limit. " * 20}
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    model.default("reflect", Answer(raw={"model": "gpt-4o", "choices": choices}))
    reply = ask()
    assert 300 <= reply.input_tokens < 400
    assert 120 <= reply.output_tokens < 160
    assert reply.cost == pytest.approx(reply.input_tokens * 2.5e-6 + reply.output_tokens * 1e-5)


def test_a_model_without_a_price_makes_the_cost_unknown(ask, cli, name):
    ask(PRICED)
    ask(UNPRICED)
    spent = cli("budget", name)
    assert (spent["spent_cost"], spent["spent_tokens"]) == (None, 2200)
    assert "Cost: unknown" in cli.text("budget", name)
    (listed,) = [one for one in cli("agents")["agents"] if one["name"] == name]
    assert listed["spending"]["cost"] is None


def test_a_fork_inherits_the_budget_and_the_spending_and_then_spends_apart(ask, cli, name):
    ask()
    before = cli("budget", name, "--daily-cost", 2)
    cli("fork", name, f"{name}-fork")
    ask()
    assert cli("budget", f"{name}-fork") == before
    assert cli("budget", name)["spent_tokens"] == 2200


def test_the_check_does_not_read_the_days_calls(ask, session, name, monkeypatch):
    with session.writing(name) as tx:
        for _ in range(300):
            tx.append(ModelCalled(purpose="judge", finish="stop", seconds=1, input_tokens=10))
        spending.update_totals(tx)
    read, decode = [], StoredEvent.decoded
    monkeypatch.setattr(
        StoredEvent, "decoded", lambda stored: read.append(stored) or decode(stored)
    )
    with pytest.raises(BudgetError, match="room again"):
        ask(max_tokens=3100)
    assert len(read) < 30


def test_limits_are_set_one_at_a_time_and_reset(cli, name):
    def limits(*options):
        found = cli("budget", name, *options)
        return found["daily_cost"], found["daily_tokens"]

    assert "no agent" in cli.error("budget", name)
    assert limits("--daily-cost", 2.5) == (2.5, 5_000_000)
    assert limits("--daily-tokens", 0) == limits() == (2.5, 0)
    assert limits("--reset") == (10, 5_000_000)
    for bad in ("--daily-cost=nan", "--daily-cost=inf", "--daily-cost=-1", "--daily-tokens=-1"):
        assert "cannot be" in cli.error("budget", name, bad)
    assert len(cli.log(name, "budget.set")) == 3


def test_over_http_operators_set_and_auditors_read(session, name):
    with serving(session) as api:
        operator, auditor, bot = (api.as_(role, name) for role in ("operator", "auditor", "agent"))
        assert operator.post("/budget", json={"daily_tokens": 7}).json()["daily_tokens"] == 7
        assert auditor.get("/budget").json()["daily_tokens"] == 7
        refused = [client.post("/budget", json={"daily_tokens": 9}) for client in (auditor, bot)]
        assert [reply.status_code for reply in (*refused, bot.get("/budget"))] == [403] * 3
