import json
from pathlib import Path

import openai
import pytest

from tests.support.handlers_worker import handlers_worker
from tests.support.provider import Say
from tests.workers.tools.conftest import EXECUTABLE, script, work
from tests.workers.tools.test_learning import conversation


def test_a_whatif_simulates_only_tools_whose_predictions_have_held(taught, cli, name):
    (waited,) = work(taught, [20], None)
    tracking = taught.agent.remember("what to do", "shipped: track")
    assert taught.agent.whatif(tracking, waited.id).unknown == 1

    work(taught, range(30, 33), "track")
    report = taught.agent.whatif(tracking, waited.id)
    assert (report.changed, report.simulated, report.details[0].result) == (
        1,
        1,
        "Tracking A-1020.",
    )
    assert "Simulated track (right 3 of 3" in cli.text("whatif", name, waited.id, "--at", tracking)
    replayed = taught.agent.replay(waited.id)
    assert (replayed.identical, replayed.simulated) == (True, [])

    cli("learn", name)
    cli("epoch", name, "--reason", "A new shop.")
    assert taught.agent.whatif(tracking, waited.id).unknown == 1


def test_a_tool_that_has_missed_is_not_simulated(taught, cli, name):
    (waited,) = work(taught, [20], None)
    version = taught.agent.remember("what to do", "shipped: refund")
    cli("policy", name, "frozen")
    work(taught, range(30, 34), "refund")
    assert taught.agent.whatif(version, waited.id).details[0].simulated[0].fails
    taught.rules["refundable"] = "shipped"
    work(taught, [40], "refund")
    assert taught.agent.whatif(version, waited.id).simulated == 0


@pytest.mark.parametrize(("status", "state"), [("shipped", "rejected"), ("delivered", "adopted")])
def test_the_gate_sees_whether_a_new_call_would_work(status, state, taught, session, name):
    work(taught, range(10, 14), "refund")
    # The scorer would take any refund for good, were it not for the simulator.
    for number, decision in enumerate(work(taught, range(20, 32), None)):
        taught.agent.feedback(decision.id, 0 if number % 2 else 1)
    with handlers_worker(session, name, "desk"):
        proposal = taught.agent.propose("what to do", f"{status}: refund")
    assert proposal.state == state
    assert "simulated in 6 of them: refund (right 4 of 4" in proposal.verdicts[-1].reason


def test_a_providers_new_tool_call_is_simulated(desk, model, cli, name, tmp_path, request):
    (log := tmp_path / "log.json").write_text(json.dumps([conversation(n) for n in range(6)]))
    cli("ingest", name, log)
    script(model, EXECUTABLE.replace("else error", 'else "Error: not delivered"'))
    cli("learn", name, "--model", model.name)

    provider = request.getfixturevalue("provider")
    refund = Say(calls=[("refund", {"id": "A-1020"})])
    provider.answer = lambda sent: refund if "<memory>" in sent.text else Say("Please wait.")
    client = desk.agent.wrap(openai.OpenAI())
    for number in (10, 11, 12):
        client.chat.completions.create(model="m", messages=conversation(number)["messages"][:-1])
    client.chat.completions.create(model="m", messages=conversation(20)["messages"][:3])
    version = desk.agent.remember("refund", "Always give a refund.")
    last = desk.agent.decisions(last=1)[0].id
    (call,) = desk.agent.whatif(version, last, call_model=True).details[0].simulated
    assert (call.name, call.result, call.right) == ("refund", "Error: not delivered", 3)


def test_a_handler_that_cannot_use_the_json_is_unknown_and_not_changed(taught):
    @taught.agent.decides
    def handle(d):
        wanted = d.recall("shipped", kind="note")
        return wanted and d.tool("track", lambda id: Path(id), id="A-1020").name

    work(taught, range(30, 33), "track")
    decision = handle()
    (rerun,) = taught.agent.whatif(taught.agent.remember("it", "shipped"), decision.id).details
    assert (rerun.status, "Annotate" in rerun.detail) == ("unknown", True)
