import json

import openai
import pytest

from minutebook.daemon.service.rulebooks import editing, tools
from minutebook.events.errors import MinutebookError
from minutebook.memory.apis import CHAT
from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.tools import calls
from minutebook.ops.embedded.processes import wait_until
from tests.support import doc_examples
from tests.support.scripted_model import Answer
from tests.workers.tools.conftest import DESK, EXECUTABLE, RULES, script, work


def conversation(number, refunded="Error: not delivered"):
    order, messages = f"A-{1000 + number}", [{"role": "user", "content": "A refund, please."}]
    status = ["shipped", "delivered"][number % 2]
    results = {"get_order": json.dumps({"id": order, "status": status})}
    results["refund"] = json.dumps({"refunded": order}) if number % 2 else refunded
    for tool, result in results.items():
        call = {"id": "same", "function": {"name": tool, "arguments": json.dumps({"id": order})}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": "same", "content": result})
    return {"messages": [*messages, {"role": "assistant", "content": "Done."}]}


def test_a_handler_looks_before_it_acts_and_that_replays(taught, cli, name):
    shipped, delivered = work(taught, (20, 21), "ask")
    assert (shipped.result.known, shipped.result.fails, shipped.result.rules) == (
        True,
        True,
        ["refund"],
    )
    assert (delivered.result.fails, delivered.result.result) == (False, {"refunded": "A-1021"})
    assert "would fail" in cli.text("why", name, shipped.id)
    assert cli("impact", name, 1)["decisions"] == [shipped.id, delivered.id]

    work(taught, range(3), "refund")
    cli("learn", name)
    assert [taught.agent.whatif(at, shipped.id).changed for at in (0, 1)] == [1, 0]
    taught.agent.rollback(0, "To see.")
    assert work(taught, [20], "ask")[0].result.known is False
    assert cli("replay", name, "--all")["identical"] == 14


def test_learning_reports_a_model_that_fails_while_compiling(load_app, model, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_MODEL", model.name)
    desk = load_app("desk", DESK)
    work(desk, range(6), "refund")
    rules = [{"name": "refund", "text": RULES["refund"]}]
    model.script("reflect", json.dumps({"reasoning": "So.", "choice": "revise", "rules": rules}))
    model.script("compile", Answer("No such key.", status=401))
    with pytest.raises(MinutebookError, match=r"Learning failed.*No such key"):
        desk.agent.learn(tools=True)


def test_learn_reports_the_rulebook_and_the_feedback_apart(desk, model, cli, name):
    desk.agent.feedback(work(desk, range(6), "refund")[0].id, 0, "It should wait.")
    rulebook, feedback = cli.text("learn", name).split("From feedback:")
    assert rulebook.startswith("From tool calls")
    assert "Reasoning by the inducer" in rulebook
    assert "needs a model" in feedback
    assert "def " not in cli.text("proposals", name, "--all")

    model.default("consider", json.dumps({"changes": [{"name": "late", "text": "shipped: wait"}]}))
    model.default("reflect", "I am not sure.")
    error = cli.error("learn", name, "--model", model.name, status=1)
    (note,) = cli("proposals", name)["proposals"]
    assert "rulebook could not be used" in error
    assert f"{note['id']} is waiting" in error


def test_a_prediction_draws_on_earlier_turns_of_its_own_conversation(taught):
    @taught.agent.decides
    def ask(d, order):
        return d.predict("refund", id=order).fails

    taught.handle("A-1020", subject="ann", conversation="chat")
    asked = [ask("A-1020", subject=one, conversation="chat").result for one in ("ann", "bob")]
    assert asked == [True, None]


def test_each_call_is_predicted_on_record_and_a_changed_tool_raises_an_alert(taught, cli, name):
    held = work(taught, range(10, 22), "refund")
    assert wait_until(lambda: taught.agent.why(held[-1].id).predictions, 30)
    (predicted,) = taught.agent.why(held[-1].id).predictions
    assert (predicted.name, predicted.match, predicted.rules) == ("refund", "right", ("refund",))
    assert cli("counterexamples", name)["counterexamples"] == []

    cli("policy", name, "frozen")
    taught.rules["refundable"] = "shipped"
    missed = work(taught, range(30, 35), "refund")
    assert wait_until(lambda: len(cli("counterexamples", name)["counterexamples"]) == 5, 30)
    assert cli("counterexamples", name)["counterexamples"][0]["decision"] == missed[-1].id
    (alert,) = cli("alerts", name)["alerts"]
    assert "The tool refund has changed" in alert["reason"]
    assert work(taught, [41], "ask")[0].result.fails is None
    assert cli("rebuild", name, "--check")["ok"]


def test_calls_from_before_a_change_do_not_hold_back_its_new_rule(taught, model, cli, name):
    cli("policy", name, "frozen")
    work(taught, range(10, 22), "refund")
    taught.rules["refundable"] = "shipped"
    work(taught, range(30, 35), "refund")
    assert wait_until(lambda: cli("alerts", name)["alerts"], 30)
    cli("policy", name, "automatic")
    script(model, EXECUTABLE.replace('== "delivered"', '== "shipped"'), {"refund": "If shipped."})
    learned = cli("learn", name, "--model", model.name)
    assert (learned["version"], learned["tools"]["refund"]["wrong"]) == (2, 0)


@pytest.mark.parametrize(
    ("executable", "rules", "cause"),
    [
        (EXECUTABLE.replace('== "delivered"', ""), RULES, "wrong for refund (3)"),
        (EXECUTABLE + "# As for A-1003.", RULES, "quotes an id"),
        (EXECUTABLE, RULES | {"odd": "Order A-1002 is odd."}, "quotes an id"),
        (EXECUTABLE.replace("state[2]", '"<unknown>"'), RULES, "no gain"),
    ],
)
def test_the_gates_refuse(executable, rules, cause, desk, model, cli, name):
    work(desk, range(6), "refund")
    script(model, executable, rules)
    (proposal,) = cli("learn", name, "--model", model.name, status=1)["proposals"]
    assert cause in proposal["verdicts"][-1]["reason"]


def test_rules_stay_out_of_recall_and_erased_calls_out_of_the_log(taught, session, cli, name):
    taught.agent.remember("limit", "No refund over 100.", kind="rule")
    assert [hit.name for hit in taught.agent.recall("refund of an order")] == ["limit"]
    assert taught.agent.recall("refund of an order", kind="rule")[0].name == "refund"
    assert "limit" not in editing.checkout(session, name).rulebook
    taught.agent.erase("c-3")
    assert "A-1003" not in json.dumps(cli.log(name))
    assert work(taught, [21], "ask")[0].result.known


def test_imported_conversations_are_evidence_and_a_file_is_scored(model, cli, name, tmp_path):
    (old := tmp_path / "old.json").write_text(json.dumps([conversation(n) for n in range(6)]))
    new = [conversation(7), conversation(8), conversation(10, "Error: closed")]
    (later := tmp_path / "new.json").write_text(json.dumps(new))
    cli("ingest", name, old)
    script(model, EXECUTABLE.replace("else error", 'else "Error: not delivered"'))
    assert cli("learn", name, "--model", model.name)["tools"]["refund"]["exact"] == 6

    scores = cli("predict", name, later)["tools"]
    assert scores["refund"] == {"calls": 3, "exact": 2, "unknown": 0, "wrong": 1, "in_part": 0}
    assert scores["get_order"]["unknown"] == 3


def test_a_text_may_be_unknown_in_part():
    said = "Paid [1*] as <unknown>."
    results = ("Paid [1*] as re_7.", "Paid 1 as re_7.", {"paid": 1})
    assert [observations.match(said, "", one, "") for one in results] == ["unknown", *["wrong"] * 2]


@pytest.mark.parametrize(
    ("error", "kept"),
    [("connection timed out", 1), ("service unavailable", 1), ("item unavailable", 2)],
)
def test_an_outage_is_no_evidence(error, kept):
    assert len(list(calls.in_messages(CHAT.messages(conversation(0, f"Error: {error}"))))) == kept


def test_each_call_of_a_live_conversation_counts_once(desk, provider, session, cli, name):
    client, messages = desk.agent.wrap(openai.OpenAI()), conversation(1)["messages"]
    with desk.agent.about(conversation="chat"):
        for end in (1, 5, 5, 5):  # Two rounds of calls pass unseen, and a reply is asked for again.
            client.chat.completions.create(model="m", messages=messages[:end])
    tools.gather(session, name)
    assert [one["body"]["name"] for one in cli.log(name, "tool.observed")] == [
        "get_order",
        "refund",
    ]


def test_what_one_subjects_calls_alone_hold_waits_for_a_person(desk, model, cli, name):
    for _ in range(10):
        desk.agent.decides(lambda d: d.tool("notes", lambda: "She is allergic to nuts"))(
            subject="ann"
        )
    executable = EXECUTABLE.replace('== "track"', '== "notes"')
    script(model, executable.replace('f"Tracking {id}."', '"She is allergic to nuts"'))
    (proposal,) = cli("learn", name, "--model", model.name)["proposals"]
    assert (proposal["state"], "only one subject" in proposal["reason"]) == ("waiting", True)


def test_an_unknown_outcome_is_not_taken_for_success():
    said = ({"id": 1, "ok": "<unknown>"}, "<unknown> 7", {"id": "<unknown>"}, "Error: <unknown>")
    assert list(map(calls.would_fail, said)) == [None, None, False, True]


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        *(
            (one, True)
            for one in (
                "Error: no",
                "KeyError: 'x'",
                {"error": "no"},
                {"ok": False},
                {"isError": True},
            )
        ),
        *(
            (one, False)
            for one in (
                "Errors found: 0",
                "Error rate: 0%",
                {"raises": []},
                {"error": None},
                [],
                None,
            )
        ),
    ],
)
def test_what_counts_as_a_failure(result, failed):
    assert calls.fails(result) is failed


def test_the_docs_example_learns_with_no_model(elsewhere, tmp_path):
    elsewhere()
    example = doc_examples.blocks("docs/how-to/tools.md", "python", "Look before acting")
    assert doc_examples.run(example, tmp_path) == "Not yet. Refunded.\n"
