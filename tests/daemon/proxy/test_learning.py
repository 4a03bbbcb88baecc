"""Learning from conversations, on ordinary workers and with none of the user's code."""

import json
import re
from contextlib import closing
from pathlib import Path

import openai
import pytest

import minutebook
from minutebook.daemon.bootstrap import Installation
from minutebook.memory.conversations.facts import whole_sentences
from tests.daemon.proxy import shop_run
from tests.support.api import serving
from tests.support.provider import Say

RECORDING = Path(__file__).parents[2] / "recordings" / "proxy"
NOTE = "Give credit for outlet orders."


@pytest.fixture
def learner(provider, monkeypatch):
    """Replies by purpose. The learner's model is behind the same provider as the agent's."""
    replies = {"": lambda text: "credit" if NOTE in text else "refund"}

    def answer(sent):
        purpose = sent.headers.get("x-minutebook-purpose", "").replace("decide", "")
        reply = replies[purpose]("\n".join(one["content"] for one in sent.body["messages"]))
        return Say(reply if isinstance(reply, str) else json.dumps(reply))

    provider.answer = answer
    monkeypatch.setenv("MINUTEBOOK_MODEL", "openai/learner")
    return replies


@pytest.fixture
def book(installation, learner, name):
    with minutebook.connect() as client:
        yield client.agent(name)


def talk(book, subject, *texts, conversation=None):
    client, messages = book.wrap(openai.OpenAI()), []
    with book.about(subject, conversation) as block:
        for text in texts:
            messages.append({"role": "user", "content": text})
            reply = client.chat.completions.create(model="m", messages=messages).choices[0].message
            messages.append({"role": "assistant", "content": reply.content})
    return block.decisions


def blames_the_second_turn(prompt):
    return {"decision": re.findall(r"## (d\d+)", prompt)[1], "fault": "It should give credit."}


def teach(learner):
    learner["trace"] = blames_the_second_turn
    learner["consider"] = lambda _: {"changes": [{"name": "outlet", "text": NOTE}]}
    learner["assess"] = lambda text: {"verdict": "good" if text.endswith('"credit"') else "bad"}


def test_a_verdict_says_why_reruns_are_unknown(book, learner, cli, name):
    teach(learner)
    learner["assess"] = lambda _: "It depends."
    cli("policy", name, "frozen")
    book.feedback(*talk(book, "ann", "Outlet order 1"), score=0)
    cli("policy", name, "automatic")
    cli("learn", name)
    said = " ".join(cli.text("learn", name).split() + cli.text("proposals", name).split())
    assert "In 1 unknown, the judging model gave no usable verdict. To test it again" in said


def test_impact_lists_the_tool_calls_that_the_model_asked_for(book, provider, cli, name):
    version = book.remember("outlet", NOTE)
    provider.answer = lambda sent: Say(calls=[("refund", {"order": 7})])
    (decision,) = talk(book, "ann", "Outlet order 7")
    asked = {"decision": decision, "name": "refund", "request": {"order": 7}}
    assert cli("impact", name, version)["tool_calls"] == [asked]
    assert 'refund  {"order": 7}' in cli.text("impact", name, version)
    assert "minutebook:respond" not in cli.text("why", name, decision)


def test_a_conversations_score_reaches_the_turn_at_fault_and_the_gate(book, learner, cli, name):
    teach(learner)
    cli("policy", name, "frozen")
    talks = [talk(book, None, "Hi", f"Outlet order {n}", "Bye", conversation=n) for n in range(6)]
    for number in range(6):
        book.feedback(conversation=number, score=0)
    cli("policy", name, "automatic")
    (proposal,) = book.learn()

    assert (proposal.state, proposal.verdicts[0].figures["fixes"]) == ("adopted", 6)
    given = [book.why(turn).feedback for turn in talks[0]]
    assert [one and one.note for one in given] == [None, "It should give credit.", None]
    assert book.bisect(talks[0][1], good=0, call_model=True).version == proposal.version


@pytest.mark.parametrize("obeys", [True, False])
def test_imported_turns_are_rerun_without_a_note_too(obeys, book, learner, cli, name, tmp_path):
    teach(learner)
    if not obeys:  # The model that stands in was right all along, so the note fixes nothing.
        learner[""] = lambda _: "credit"
    texts = ("Hi", "Hello", "Outlet order", "refund")
    messages = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]
    (file := tmp_path / "log.json").write_text(json.dumps([{"messages": messages, "score": 0}] * 6))
    assert cli("ingest", name, file)["conversations"] == 6
    assert (book.learn()[0].state == "adopted") is obeys


def test_through_the_proxy_alone_in_a_recorded_run(elsewhere, provider, monkeypatch, tmp_path):
    answers = iter((RECORDING / "decide.txt").read_text().split())
    provider.answer = lambda _: Say(next(answers))
    for reply in RECORDING.glob("*.reply.md"):
        (tmp_path / reply.name).write_bytes(reply.read_bytes())
    elsewhere()
    monkeypatch.setenv("MINUTEBOOK_MODEL", f"relay:{tmp_path}")
    with closing(Installation.load()) as installation, serving(installation.session()) as api:
        (proposal, _), said = shop_run.run(api, "shop")
    assert (proposal["state"], said) == ("adopted", ["refund", "credit", "refund"])
    noted = ["<memory>" in sent.text for sent in provider.sent]
    assert (noted[0], noted[-2:], next(answers, None)) == (False, [True, False], None)


def keeps(quote, topic="address"):
    def reply(prompt):
        turns = re.findall(r"## (d\d+)", prompt)
        return {"facts": [{"topic": topic, "decision": turns[-1], "quote": quote}]}

    return reply


def facts_of(book, subject):
    book.learn()
    return [item.text for item in book.items(subject)]


def test_facts_are_kept_replaced_recalled_and_erased(book, learner, provider, cli, name, tmp_path):
    talk(book, "ann", "I live in Leeds.")
    assert facts_of(book, "ann") == []
    assert cli("policy", name, "--facts", "on")["facts"]

    learner["facts"] = keeps("live in York")
    talk(book, "ann", "Hello. I live in York. Where is my lamp?")
    assert facts_of(book, "ann") == ['On address, the customer said: "I live in York."']
    learner["facts"] = keeps("I have moved to Bath.")
    talk(book, "ann", "I have moved to Bath.", conversation="moving")
    assert facts_of(book, "ann") == ['On address, the customer said: "I have moved to Bath."']

    learner["facts"] = keeps("I live in Hull.")
    old = [{"role": "user", "content": "I live in Hull."}, {"role": "assistant", "content": "OK"}]
    (file := tmp_path / "old.json").write_text(json.dumps([{"messages": old}]))
    cli("ingest", name, file, "--subject", "ann")
    assert facts_of(book, "ann") == ['On address, the customer said: "I have moved to Bath."']

    cli("policy", name, "--facts", "off")
    for subject in ("ann", "bob", None):
        talk(book, subject, "Send me a lamp.")
    assert ["Bath" in sent.text for sent in provider.sent[-3:]] == [True, False, False]
    book.erase(conversation="moving")
    assert (book.items("ann"), "Bath" in json.dumps(cli.log(name))) == ([], False)
    book.erase("ann")
    assert "York" not in json.dumps(cli.log(name))


@pytest.mark.parametrize(
    "quote", ["refund", "She is surely a gold member.", "Gold members get free shipping."]
)
def test_a_reply_a_guess_or_recalled_text_is_no_fact(quote, book, learner, cli, name):
    book.remember("gold", "Gold members get free shipping.")
    cli("policy", name, "--facts", "on")
    learner["facts"] = keeps(quote, "status")
    talk(book, "ann", "Hi.", "Notes\n- Gold members get free shipping.\nWhere is my lamp?")
    assert facts_of(book, "ann") == []
    verdicts = [one["body"] for one in cli.log(name, "verdict.given")[1:]]
    assert {(one["gate"], one["passed"]) for one in verdicts} == {("own words", False)}


def test_a_quotation_grows_to_whole_sentences():
    said = "Hi!  I am not\u00a0allergic to nuts, e.g. almonds. Bye.\n我住在北京。谢谢。"
    assert whole_sentences("allergic to nuts", said) == "I am not allergic to nuts, e.g. almonds."
    assert whole_sentences("北京", said) == "我住在北京。"
    assert whole_sentences("allergic", "Hi,\n\nI am not\nallergic.") == "I am not allergic."
    assert whole_sentences("allergic to eggs", said) is None
