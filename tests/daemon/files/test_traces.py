import csv
import gzip
import json

import pytest

from minutebook.daemon.files.ingesting import read_any
from minutebook.events.errors import MinutebookError

CALL = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": '{"order": 7}'}}
MESSAGES = [
    {"role": "user", "content": "Where is order 7?"},
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "content": "Shipped.", "tool_call_id": "c1"},
    {"role": "assistant", "content": "It has shipped."},
]
PARTS = [
    {"role": "user", "parts": [{"type": "text", "content": "Where is order 7?"}]},
    {
        "role": "assistant",
        "parts": [{"type": "tool_call", "id": "c1", "name": "find", "arguments": {"order": 7}}],
    },
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "Shipped."}]},
    {"role": "assistant", "parts": [{"type": "text", "content": "It has shipped."}]},
]
BLOCKS = [
    MESSAGES[0],
    {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": "c1", "name": "find", "input": {"order": 7}}],
    },
    {
        "role": "user",
        "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "Shipped."}],
    },
    MESSAGES[3],
]
ITEMS = [
    MESSAGES[0],
    {"type": "reasoning", "summary": []},
    {"type": "function_call", "call_id": "c1"} | CALL["function"],
    {"type": "function_call_output", "call_id": "c1", "output": "Shipped."},
    {"role": "assistant", "content": [{"type": "output_text", "text": "It has shipped."}]},
]


def span(number, **attributes):
    listed = [
        {
            "key": key.replace("__", "."),
            "value": {"stringValue": value if isinstance(value, str) else json.dumps(value)},
        }
        for key, value in attributes.items()
    ]
    made = {
        "traceId": "ab12",
        "spanId": f"{number}",
        "startTimeUnixNano": f"{number}",
        "attributes": listed,
    }
    return {"resourceSpans": [{"scopeSpans": [{"spans": [made]}]}]}


def chat_span(end):
    given = {"gen_ai__input__messages": PARTS[:end], "gen_ai__output__messages": [PARTS[end]]}
    return span(end, gen_ai__operation__name="chat", **given)


def generation(end):
    given = {"input": json.dumps(MESSAGES[:end]), "output": MESSAGES[end], "id": f"o{end}"}
    return given | {"type": "GENERATION", "traceId": "t", "startTime": f"2026-01-0{end}T00:00:00Z"}


ABOUT = {"conversation_id": "chat-7", "user_id": "ann"}
SESSION = {"sessionId": "chat-7", "userId": "ann"}
FILES = {
    "chat": [ABOUT | {"messages": MESSAGES}],
    "anthropic": [ABOUT | {"traj": BLOCKS}],
    "responses": [ABOUT | {"messages": ITEMS}],
    "langfuse": [SESSION | {"id": "t", "observations": [generation(3), generation(1)]}],
    "observations": [{"data": [SESSION | generation(3), SESSION | generation(1)]}],
    "otlp": [chat_span(3), chat_span(1), span(0, session__id="chat-7", user__id="ann")],
}


def write(path, rows):
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    return path


@pytest.mark.parametrize("form", FILES)
def test_each_form_gives_the_same_decisions_once(form, cli, name, tmp_path):
    file = write(tmp_path / "log.gz", FILES[form])
    assert cli("ingest", name, file) == {"conversations": 1, "decisions": 2, "duplicates": 0}
    events = len(cli.log(name))
    assert (cli("ingest", name, file)["decisions"], len(cli.log(name))) == (0, events)

    first, last = cli("decisions", name, "--subject", "ann", "--conversation", "chat-7")[
        "decisions"
    ]
    story = cli("why", name, last["id"])
    assert (story["via"], story["ending"]["result"]) == ("import", "It has shipped.")
    assert [one["content"] for one in story["saw"]] == ["Where is order 7?", "", "Shipped."]
    assert cli("why", name, first["id"])["ending"]["result"]["tool_calls"] == [CALL["function"]]
    assert cli("replay", name, "--all")["identical"] == 2

    cli("erase", name, "--subject", "ann")
    assert cli("ingest", name, file)["decisions"] == 0
    assert "order 7" not in json.dumps(cli.log(name))


def test_an_import_cut_off_before_its_scores_is_completed_by_the_next(cli, name, tmp_path):
    rows = [{"id": 1, "messages": MESSAGES}] * 2
    cli("ingest", name, write(tmp_path / "turns", rows))
    cli("ingest", name, write(tmp_path / "all", [row | {"score": 1} for row in rows]))
    assert [one["score"] for one in cli("decisions", name)["decisions"]] == [1] * 4


def test_a_longer_export_adds_only_the_new_turns_and_the_score(cli, name, tmp_path):
    cli("ingest", name, write(tmp_path / "a", [ABOUT | {"messages": MESSAGES[:2]}]))
    later = write(tmp_path / "b", [ABOUT | {"messages": MESSAGES, "reward": 0}])
    assert cli("ingest", name, later) == {"conversations": 1, "decisions": 1, "duplicates": 1}
    assert [one["score"] for one in cli("decisions", name)["decisions"]] == [0, 0]


def test_a_longer_export_brings_back_nothing_that_was_erased(cli, name, tmp_path):
    cli("ingest", name, write(tmp_path / "a", [ABOUT | {"messages": MESSAGES[:2]}]))
    cli("erase", name, "--subject", "ann")
    assert cli("ingest", name, write(tmp_path / "b", FILES["chat"]))["decisions"] == 0


def test_rows_that_share_a_name_stay_apart_and_are_erased_together(cli, name, tmp_path):
    other = [*MESSAGES[:3], {"role": "assistant", "content": "It is lost."}]
    monday = write(tmp_path / "a", [{"id": 1, "messages": MESSAGES, "score": 1}] * 2)
    tuesday = write(tmp_path / "b", [{"id": 1.0, "messages": other, "score": 0}])
    assert [cli("ingest", name, f)["decisions"] for f in (monday, tuesday) * 2] == [4, 2, 0, 0]
    scores = {one["conversation"]: one["score"] for one in cli("decisions", name)["decisions"]}
    assert scores == {"1": 1, "1 (row 2)": 1, "1 (row 3)": 0}
    assert cli("ingest", name, tuesday, "--subject", "bob")["decisions"] == 2
    cli("erase", name, "--conversation", "1")
    assert "order 7" not in json.dumps(cli.log(name))


def test_a_call_has_the_user_of_its_ancestors_or_else_of_its_session(tmp_path, caplog):
    rows = [chat_span(1), chat_span(3), span(11, user__id="ann"), span(13, user__id="bob")]
    for row, parent in zip(rows, ("11", "13"), strict=False):
        row["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["parentSpanId"] = parent
    assert [one["subject"] for one in read_any(write(tmp_path / "a", rows))[0]] == ["ann", "bob"]

    later = {"sessionId": "chat-7", "observations": [generation(3), generation(1) | {"output": ""}]}
    later["scores"] = [{"name": "correctness", "value": 1}, {"name": "feedback", "value": "0.25"}]
    rows = [SESSION | {"observations": [generation(1)]}, later]
    read = [(one["subject"], one["score"]) for one in read_any(write(tmp_path / "b", rows))[0]]
    assert read == [("ann", None), ("ann", 0.25)]
    assert "left out 1 of the calls" in caplog.text


@pytest.mark.parametrize(
    "messages",
    [
        [{"type": "human", "data": {"content": "Hi"}}, {"type": "ai", "content": "Hello"}],
        [
            {"role": "User", "parts": [{"text": "Hi"}]},
            {"role": "model", "parts": [{"text": "Hello"}]},
        ],
    ],
)
def test_other_libraries_messages_keep_their_text(messages, tmp_path):
    (piece,) = read_any(write(tmp_path / "log", [{"messages": messages}]))[0]
    read = [(one["role"], one["content"]) for one in piece["messages"]]
    assert read == [("user", "Hi"), ("assistant", "Hello")]


def test_parallel_calls_in_responses_are_one_reply(tmp_path):
    (piece,) = read_any(write(tmp_path / "log", [{"messages": [*ITEMS[:3], ITEMS[2]]}]))[0]
    assert piece["messages"][1:] == [MESSAGES[1] | {"tool_calls": [CALL, CALL]}]


def test_csv_and_the_numbered_attributes_of_older_spans(tmp_path):
    with (sheet := tmp_path / "log.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("Messages", "Score"), (json.dumps(MESSAGES), "0.5")])
    (piece,) = read_any(sheet)[0]
    assert (piece["messages"], piece["score"]) == (MESSAGES, 0.5)

    flat = {"gen_ai__prompt__0__role": "user", "gen_ai__prompt__0__content": "Where is order 7?"}
    for key, value in (CALL["function"] | {"id": "c1"}).items():
        flat[f"gen_ai__completion__0__tool_calls__0__{key}"] = value
    (piece,) = read_any(write(tmp_path / "spans", [span(1, **flat)]))[0]
    assert piece["messages"] == MESSAGES[:2]


@pytest.mark.parametrize(
    ("form", "row", "cause"),
    [
        ("chat", {"text": "Hi"}, "`messages` is missing"),
        ("chat", {"messages": "Hi"}, "not a list"),
        ("chat", {"messages": [MESSAGES[0], {"content": "Hi"}]}, "message 2 needs a `role`"),
        ("chat", {"messages": [{"type": "bot", "content": "Hi"}]}, "message 1 needs a `role`"),
        ("chat", ABOUT | {"messages": MESSAGES, "subject": "Refund"}, "must name the customer"),
        ("chat", {"messages": MESSAGES, "score": 5}, "score"),
        ("chat", {"messages": MESSAGES, "id": "a\nb"}, "cannot name a conversation"),
        ("langfuse", {"id": "t", "observations": ["o1"]}, "only its observations' ids"),
        ("otlp", {"resourceLogs": []}, "`resourceSpans` is missing"),
    ],
)
def test_a_bad_row_is_named(form, row, cause, tmp_path):
    with pytest.raises(MinutebookError, match=f"line 2: .*{cause}"):
        read_any(write(tmp_path / "log", [FILES[form][0], row]))


def test_spans_without_messages_say_so(tmp_path):
    with pytest.raises(MinutebookError, match="messages captured"):
        read_any(write(tmp_path / "spans", [span(1, gen_ai__operation__name="chat")]))


@pytest.mark.slow
def test_public_conversations_and_traces(data, cli, name):
    airline = cli("ingest", name, data / "conversations" / "airline.json.gz")
    assert (airline["conversations"], airline["decisions"]) == (200, 2454)
    failed = cli("decisions", name, "--score-below", "0.5")["decisions"]
    assert (len(failed), len({one["conversation"] for one in failed})) == (1625, 116)
    traces = cli("ingest", name, data / "conversations" / "langfuse-traces.jsonl.gz")
    assert (traces["conversations"], traces["decisions"]) == (10, 33)
    assert cli("replay", name, "--all")["identical"] == 2454 + 33
