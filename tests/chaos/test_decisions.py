"""A local client's decision, when Postgres restarts, loses commits or has its clock set back."""

import itertools
import threading
from contextlib import ExitStack
from functools import partial

import pytest

import minutebook
from minutebook.daemon.client.agent import Agent
from minutebook.events.errors import DatabaseError
from minutebook.projections.store import Store
from tests.chaos.rewinding import lose_events


@pytest.fixture
def bot(session, name):
    return Agent.of(session, name)


@pytest.fixture
def lose(session, owner, name):
    return partial(lose_events, session, owner, name)


@pytest.mark.parametrize("taken", [True, False])
def test_a_decision_that_a_failover_lost_fails_and_touches_no_other(bot, lose, taken):
    others = []

    def wait(who):
        if who == "ann":
            lose(1)
            if taken:
                thread = threading.Thread(target=lambda: others.append(handle("bob")))
                thread.start()
                thread.join()
        return who

    handle = bot.decides(lambda d, who: d.tool("wait", wait, who))
    with pytest.raises(minutebook.ConflictError, match="no longer holds decision d"):
        handle("ann")
    assert [bot.why(other.id).ending.result for other in others] == ["bob"] * taken


@pytest.mark.parametrize("events", [1, 2, 3])
def test_calls_that_a_failover_lost_are_recorded_again(bot, lose, cli, name, events):
    @bot.decides
    def handle(d):
        paid = d.effect("pay", str, d.tool("price", int, 40))
        return d.tool("wait", lambda: lose(events) or paid)

    decision = handle(key="k")
    assert [call.reply for call in bot.why(decision.id).calls] == [40, "40", "40"]
    assert cli("effects", name)["effects"] == []
    assert cli("verify", name)["ok"]


def test_code_that_a_failover_lost_is_stored_again(bot, lose):
    handle = bot.decides(lambda d: 1)
    handle()
    lose(3)
    assert bot.replay(handle().id, code="current").identical


def test_an_effects_result_is_recorded_once_postgres_is_back(cluster, name):
    bot, paid = Agent.of(cluster.session, name), []

    def outage(seconds, down):
        with cluster.services["postgres"].killed():
            down.set()
            threading.Event().wait(seconds)

    def pay():
        down = threading.Event()
        threading.Thread(target=outage, args=[1, down]).start()
        down.wait()
        paid.append(40)
        return "paid"

    handle = bot.decides(lambda d: d.effect("pay", pay))
    assert (handle(key="k").result, handle(key="k").result, paid) == ("paid", "paid", [40])


def test_a_decision_replays_though_the_clock_was_set_back_during_it(cluster, name):
    bot = Agent.of(cluster.session, name)
    with ExitStack() as ahead:
        ahead.enter_context(cluster.postgres.clock_moved(365))
        decision = bot.decides(lambda d: d.tool("wait", ahead.close))()
    assert bot.replay(decision.id).identical


@pytest.mark.parametrize("write", range(4), ids=["opening", "intent", "outcome", "closing"])
def test_a_write_whose_answer_is_lost_is_made_once(bot, cli, name, monkeypatch, write):
    paid, writes, attempt = [], itertools.count(), Store.write_optimistically

    def cut_off(*arguments):
        answer = attempt(*arguments)
        if next(writes) == write:
            raise DatabaseError("The connection was cut.")
        return answer

    monkeypatch.setattr(Store, "write_optimistically", cut_off)
    bot.decides(lambda d: d.effect("pay", paid.append, 40))()
    written = [event["type"] for event in cli.log(name)][-5:]
    assert written[1:] == ["decision.opened", "call.made", "call.made", "decision.closed"]
    assert (written[0], paid) == ("snapshot.stored", [40])
