import json
from datetime import UTC, datetime

import pytest

import minutebook
from minutebook.projections import counterexamples, feedback
from tests.support.provider import Say


@pytest.fixture
def say(proxy, provider):
    """Send a history of texts, which take turns from the user's. Return the decision's id."""
    provider.answer = lambda sent: Say(f"Reply {len(sent.body['messages'])}")

    def send(*texts, **about):
        roles = ("user", "assistant")
        messages = [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)]
        headers = {f"Minutebook-{key}": value for key, value in about.items()}
        answer = proxy.post(
            "/openai/chat/completions", json={"messages": messages}, headers=headers
        )
        return answer.raise_for_status().headers["minutebook-decision"]

    return send


def groups(book):
    found = {}
    for view in book.decisions():
        found.setdefault(view.conversation, []).append(view.id)
    return list(found.values())


def test_turns_are_grouped_by_their_history_and_never_across_subjects(say, book):
    ann, bob = say("Hi", subject="ann"), say("Hi", subject="bob")
    again = say("Hi", "Reply 1", "A lamp", subject="ann")
    stranger = say("Hi", "Reply 1", "A lamp")
    third = say("Hi", "Reply 1", "A lamp", "Reply 3 ", "Thanks", subject="ann")
    assert groups(book) == [[ann, again, third], [bob], [stranger]]


def test_an_ambiguous_history_starts_a_new_conversation(say, book):
    one, other = say("Hi"), say("Hi")
    unclear = say("Hi", "Reply 1", "A lamp")
    clear = say("Hi", "Reply 1", "A lamp", "Reply 3", "Thanks")
    assert groups(book) == [[one], [other], [unclear, clear]]


def test_a_response_is_continued_by_its_id(proxy, book):
    first = proxy.post("/openai/responses", json={"input": "Hi"}).json()
    proxy.post("/openai/responses", json={"input": "More", "previous_response_id": first["id"]})
    assert list(map(len, groups(book))) == [2]


def test_one_name_under_two_subjects_is_two_conversations(say, book):
    ann = [say(text, subject="ann", conversation="chat") for text in ("Hi", "More")]
    say("Hi", subject="UTF-8''Zo%C3%AB", conversation="chat")
    with pytest.raises(minutebook.MinutebookError, match="2 subjects"):
        book.feedback(conversation="chat", score=0)
    book.feedback(conversation="chat", subject="ann", score=0)
    assert [view.id for view in book.decisions(score_below=0.5)] == ann
    with pytest.raises(minutebook.MinutebookError, match="2 subjects"):
        book.erase(conversation="chat")
    book.erase("ann", conversation="chat")
    assert [view.erased for view in book.decisions()] == [True, True, False]
    assert len(book.decisions(subject="Zoë", conversation="chat", since="2020-01-01")) == 1


def test_each_filter_finds_the_same_on_every_interface(say, book, api, cli, name):
    @book.decides
    def handle(d, text):
        return text

    old = handle("Old", key="k", subject="ann", conversation="chat-1").id
    moment = datetime.now(UTC)
    bad, mended = say("Hi", conversation="chat-2"), say("More", conversation="chat-2")
    good = say("Hi", subject="ann")
    cli("feedback", name, "--conversation", "chat-2", "--score", "0.25")
    for decision, score in ((mended, 1), (good, 0), (good, 0.5)):
        book.feedback(decision, score)
    expected = [
        ({"subject": "ann"}, [old, good]),
        ({"key": "k"}, [old]),
        ({"conversation": "chat-2"}, [bad, mended]),
        ({"since": moment}, [bad, mended, good]),
        ({"until": moment}, [old]),
        ({"score_below": 0.5}, [bad]),
        ({"subject": "ann", "since": moment, "score_below": 1}, [good]),
        ({"subject": "nobody"}, []),
    ]
    with minutebook.connect(api.url, api.key("agent", [name]).key) as client:
        for where, ids in expected:
            flags = [f"--{key.replace('_', '-')}={value}" for key, value in where.items()]
            assert [one["id"] for one in cli("decisions", name, *flags)["decisions"]] == ids
            assert [one.id for one in book.decisions(**where)] == ids
            assert [one.id for one in client.agent(name).decisions(**where)] == ids
    assert [view.score for view in book.decisions()] == [None, 0.25, 1, 0.5]
    assert [view.id for view in book.decisions(conversation="chat-2", last=1)] == [mended]


def test_a_new_score_withdraws_what_the_old_one_said_of_a_turn(say, book, session, name):
    say("Hi", conversation="c")
    say("More", conversation="c")

    def state():
        with session.reading(name) as memory:
            queued = counterexamples.queues(memory).get("notes", [])
            live = set(queued) - set(counterexamples.invalid(memory, queued))
            return [one.event.score for one in feedback.effective(memory.log)], len(live)

    book.feedback(conversation="c", score=1)
    assert state() == ([1], 0)
    book.feedback(conversation="c", score=0)
    assert state() == ([], 1)
    book.feedback(conversation="c", score=1, reviewer=True)
    assert book.feedback(conversation="c", score=0).warnings
    assert state() == ([1], 0)


@pytest.mark.parametrize("whom", [{"subject": "ann"}, {"conversation": "call-7"}], ids=str)
def test_erasure_takes_a_conversation_and_spares_the_others(whom, say, book, cli, name, owner):
    say("I live at 5 Oak Street", subject="ann", conversation="call-7")
    say("I live at 5 Oak Street", "Reply 1", "Send it there", subject="ann")
    book.feedback(conversation="call-7", score=0, note="Wrong about Oak Street")
    other = say("Hello")
    flags = [f"--{key}={value}" for key, value in whom.items()]
    assert cli("erase", name, *flags)["bodies"]

    log = json.dumps(cli.log(name))
    assert not any(text in log for text in ("Oak Street", "call-7", "Send it"))
    left = "SELECT count(*) FROM histories JOIN agents ON id = agent WHERE name = %s"
    assert owner.execute(left, [name]).fetchone() == (1,)
    assert book.replay(other).identical
    assert cli("verify", name)["ok"]
    assert cli("rebuild", name, "--check")["ok"]
