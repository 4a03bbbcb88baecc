"""The official client against the server. `test_serve` runs it over stdio."""

import asyncio

import pytest
from mcp import Client

from minutebook.daemon.mcp.server import create_server
from minutebook.daemon.service.control import items, steering
from minutebook.daemon.service.history import timeline
from tests.support.corridor import CORRIDOR, SOURCE, source_with


@pytest.fixture
def ask(session, name):
    server = create_server(session, name)

    async def connected(request):
        async with Client(server) as client:
            return await request(client)

    return lambda request: asyncio.run(connected(request))


@pytest.fixture
def call(ask):
    def call(tool, /, **arguments):
        result = ask(lambda client: client.call_tool(tool, arguments))
        return result.content[0].text if result.is_error else result.structured_content

    return call


def test_a_model_is_offered_no_approval_rollback_or_erasure(ask):
    assert {tool.name for tool in ask(lambda client: client.list_tools()).tools} == {
        *("recall", "remember", "record_decision", "feedback"),
        *("decisions", "why", "counterexamples", "rulebook", "propose"),
        *("route_skill", "read_skill_file", "report_outcome", "propose_skill"),
    }


def test_every_tool_refuses_an_unknown_parameter(ask, call):
    assert "'user_id'" in call("remember", name="home", text="Lives in Oslo.", user_id="c-9")
    assert call("recall", query="Oslo")["hits"] == []
    for tool in ask(lambda client: client.list_tools()).tools:
        assert tool.input_schema["additionalProperties"] is False
        assert f"{tool.name} has no parameter 'user_id'" in call(tool.name, user_id="c-9")


def test_parameters_have_types_and_tools_have_hints(ask):
    tools = ask(lambda client: client.list_tools()).tools
    for tool in tools:
        for schema in tool.input_schema.get("properties", {}).values():
            assert all("type" in one for one in schema.get("anyOf", [schema]))
    hints = {tool.name: tool.annotations for tool in tools}
    assert hints["remember"].destructive_hint
    assert hints["propose"].open_world_hint
    assert hints["feedback"].idempotent_hint
    assert not hints["record_decision"].idempotent_hint


def test_decisions_are_found_by_conversation_and_score(call):
    assert call("decisions") == {"decisions": []}
    made = [call("record_decision", input=1, result=2, conversation=c)["id"] for c in "aab"]
    call("feedback", decision=made[1], score=0)
    for where, found in (({"conversation": "a"}, made[:2]), ({"score_below": 0.5}, made[1:2])):
        assert [one["id"] for one in call("decisions", **where)["decisions"]] == found


def test_a_subject_may_be_a_number(call):
    call("remember", name="tier", text="Gold tier.", subject=41)
    assert [hit["subject"] for hit in call("recall", query="tier", subject="41 ")["hits"]] == ["41"]


def test_from_a_recall_through_bad_feedback_to_a_proposal(call, session, name):
    assert call("recall", query="refund")["hits"] == []
    assert call("remember", name="limit", text="Refund anything.")["version"] == 1
    (hit,) = call("recall", query="refund")["hits"]
    made = call("record_decision", input="Refund 90?", result="Yes.", used=[hit["revision"]])
    assert call("feedback", decision=made["id"], score=0, note="Over 50.")["counterexample"]
    (found,) = call("counterexamples")["counterexamples"]
    assert [item["name"] for item in call("why", decision=found["decision"])["items"]] == ["limit"]
    assert call("propose", name="limit", text="Refund up to 50.")["state"] == "waiting"
    assert {event.actor for event in timeline.log(session, name)} == {"user:test (mcp)"}


def test_a_models_remember_goes_by_the_policy(call, session, name):
    steering.set_policy(session, name, "approve")
    assert call("remember", name="limit", text="Refund anything.")["state"] == "waiting"


@pytest.mark.usefixtures("full_text_only")
def test_a_models_general_note_waits_once_there_are_subjects(call):
    call("remember", name="limit", text="The refund limit is 200.")
    assert call("remember", name="home", text="In Leeds.", subject="ann")["state"] == "adopted"
    written = call("remember", name="cap", text="The refund limit is 500.")
    assert (written["state"], written["resembles"][0]["name"]) == ("waiting", "limit")


def test_a_rulebook_passes_the_replay_gate_or_is_rejected(call, cli, name):
    cli("run", name, "--env", CORRIDOR, "--max-actions", 8)
    rulebook = "## move\nAction 1 moves right, and any other left. Cell 4 wins.\n"
    wrong = call("propose", rulebook=rulebook, executable=source_with("return at"))
    assert wrong["state"] == "rejected"
    right = call("propose", rulebook=rulebook, executable=SOURCE)
    assert [v["passed"] for v in right["verdicts"] if v["gate"] == "replay"] == [True]


def test_a_skill_is_routed_to_read_and_reported_on(call, cli, name, tmp_path):
    assert call("route_skill", query="Brew tea")["skill"] is None
    manifest = "---\nname: tea\ndescription: Brew a pot of tea.\n---\nBoil the water.\n"
    (tmp_path / "tea").mkdir()
    (tmp_path / "tea" / "SKILL.md").write_text(manifest)
    cli("skills", "import", name, tmp_path)
    assert call("route_skill", query="Brew a pot of tea.")["skill"] == "tea"
    assert "Boil" in call("read_skill_file", name="tea", path="SKILL.md")["text"]
    assert call("report_outcome", query="Brew tea", skill="tea", success=True)["version"] == 2
    assert "no SKILL.md" in call("propose_skill", files={"notes.md": "Milk first."})


def test_text_that_looks_like_json_stays_text(call):
    call("propose", name="null", text='["a"]', subject="41")
    call("remember", name="12", text='{"a": 1}', subject="41")
    (hit,) = call("recall", query="a", subject="41")["hits"]
    assert (hit["name"], hit["text"], hit["subject"]) == ("12", '{"a": 1}', "41")
    assert call("propose", name="list", text='["a"]')["state"] == "waiting"
    assert call("record_decision", input="[1]", result="true")["result"] == "true"


def test_mistakes_come_back_with_their_cause(call, session, name):
    items.remember(session, name, "odd", "Half \ud83d an emoji.")
    assert call("recall", query="emoji")["hits"][0]["text"] == "Half ? an emoji."
    assert "no decision 'd99'" in call("why", decision="d99")
    assert "no revision 99" in call("record_decision", input=1, result=2, used=[99])
    assert "Give either" in call("propose", name="only-a-name")
