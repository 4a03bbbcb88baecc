"""An agent's methods in a rerun, where the record does not answer for them."""

import pytest

from minutebook.daemon.service.decisions import recording
from minutebook.daemon.service.decisions.recording import Opening
from minutebook.events.types.handling import DecisionClosed

BOT = """
other = minutebook.Agent(agent._backend, agent.name + "-2", agent._settings)

@agent.decides
def handle(d, call, earlier):
    try:
        return eval(call)
    except minutebook.MinutebookError as error:
        return type(error).__name__
"""


@pytest.fixture
def bot(project):
    bot = project(BOT)
    for agent in (bot.agent, bot.other):
        agent.remember("hours", "We open at 9.")
    return bot


@pytest.fixture
def replay_untyped(bot, session, cli, name):
    """Record a call as version 0.1 did, with its result alone, and replay it."""
    earlier = bot.handle("1", None).id

    def replay(call, result):
        given = {"args": [call, earlier], "kwargs": {}}
        opening = Opening(input=given, handler="bot:handle", code=bot.handle._binding.code())
        decision = recording.open_decision(session, name, opening).id
        with session.writing(name) as tx:
            tx.append(DecisionClosed(failed=False, result=result), cause=int(decision[1:]))
        before = cli.log(name), cli.log(bot.other.name)
        rerun = bot.agent.replay(decision)
        assert (cli.log(name), cli.log(bot.other.name)) == before
        return rerun

    return replay


@pytest.mark.slow
def test_an_untyped_decision_reads_again_and_writes_nothing(replay_untyped):
    for call, result in {
        "agent.route('Read this PDF').skill": None,
        "agent.route('')": "MinutebookError",
        "agent.proposals()": [],
        "agent.why(earlier).version": 1,
        "agent.why('d999')": "NotFoundError",
        "other.recall('open')[0].text": "We open at 9.",
        "[agent.feedback(earlier, 0), agent.learn(), other.remember('a', 'b'), 7][-1]": 7,
    }.items():
        rerun = replay_untyped(call, result)
        assert rerun.identical, (call, rerun.detail)
    assert replay_untyped("[agent.feedback(earlier, 0), 8][-1]", 7).status == "diverged"


def test_an_untyped_decision_that_uses_the_result_of_a_write_is_unreplayable(replay_untyped):
    for call in ("agent.feedback(earlier, 0).counterexample", "[agent.remember('a', 'b')]"):
        rerun = replay_untyped(call, True)
        assert rerun.status == "unreplayable", (call, rerun.detail)
        assert "version 0.1 did not record" in rerun.detail


def test_a_handlers_own_replay_is_on_record(bot):
    decision = bot.handle("agent.replay(earlier).identical", bot.handle("1", None).id)
    assert decision.result is True
    assert bot.agent.replay(decision.id).identical


@pytest.mark.slow
def test_a_module_may_recall_as_it_loads(project, cli, name):
    bot = project("""
        agent.remember("hours", "We open at 9.", initial=True)
        HOURS = agent.recall("open")[0].text
        handle = agent.decides(lambda d: HOURS)
    """)
    decision = bot.handle()
    assert cli("replay", name, "--all", "--code", "recorded")["identical"] == 1
    bot.agent.remember("hours", "We open at 10.")
    rerun = bot.agent.replay(decision.id)
    assert (rerun.status, rerun.isolation) == ("identical", "fork")
