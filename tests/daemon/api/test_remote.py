"""The Python client over HTTP does what it does on the database."""

import math
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

import minutebook
from minutebook.daemon.client import remote
from minutebook.daemon.client.remote import Remote
from minutebook.daemon.service.control import erasure, items, undoing
from minutebook.daemon.service.decisions import calls, listing, recording
from minutebook.daemon.service.decisions.recording import Opening
from minutebook.daemon.service.history import investigation, snapshots, timeline, versions
from minutebook.daemon.service.learning import review
from minutebook.events.errors import DatabaseError, ForbiddenError

ODD = {"half": "\ud83d", "nul\0": "\0", "huge": 10**400, "far": [math.inf, -0.0], "\udc00": None}


@pytest.fixture
def backend(api):
    with closing(Remote(api.url, api.key().key)) as made:
        yield made


@pytest.mark.slow
def test_a_handler_decides_once_and_replays_with_an_agents_key(api, name, operator):
    key, paid = api.key("agent", [name]), []
    with minutebook.connect(api.url, key.key) as client:
        agent = client.agent(name)

        @agent.decides
        def handle(d, ticket):
            (rule,) = d.recall(ticket["text"], k=1)
            odd = d.tool("odd", lambda: ODD)
            return [rule.name, odd, d.effect("pay", lambda amount: paid.append(amount), amount=5)]

        first, again = (handle({"text": "refund"}, key="T-1") for _ in range(2))
        assert (first, first.result, paid) == (again, ["limit", ODD, None], [5])
        assert agent.replay(first.id).identical
        assert agent.whatif(0).decisions == 1
        assert agent.feedback(first.id, 0, "Too much.").counterexample
        assert agent.why(first.id).actor == f"key:{key.name}"


def test_reports_come_back_equal_to_local_ones(api, backend, name, operator, monkeypatch):
    monkeypatch.setattr(remote, "LONGEST_PAGE", 2)
    for n in range(5):
        backend.call(items.remember, name, f"note/{n}", f"Text {n} \ud83d.")
        backend.call(recording.open_decision, name, Opening(ODD, key=str(n)))
    first = listing.decisions(api.session, name).decisions[0].id
    for function, arguments in [
        (snapshots.show, {}),
        (snapshots.show, {"at": datetime.now(UTC)}),
        (versions.versions, {}),
        (listing.decisions, {}),
        (listing.decisions, {"after": first, "limit": 3}),
        (listing.decisions, {"last": 3}),
        (recording.decision_record, {"identifier": first}),
        (investigation.diff, {"old": 0, "new": 3}),
        (review.proposals, {"everything": True}),
        (undoing.rollback, {"to": 1, "options": undoing.UndoOptions("Look.", dry_run=True)}),
    ]:
        assert backend.call(function, name, **arguments) == function(api.session, name, **arguments)
    local = [event.position for event in timeline.log(api.session, name, "decision")]
    assert [event.position for event in backend.call(timeline.log, name, "decision")] == local
    preview = erasure.EraseOptions(dry_run=True)
    assert (
        backend.call(
            erasure.erase_before, name, datetime.now(UTC) - timedelta(days=1), preview
        ).bodies
        == 0
    )


def test_errors_come_back_as_their_own_classes(api, backend, name, operator):
    with pytest.raises(minutebook.NotFoundError, match="no decision 'd99'"):
        backend.call(listing.why, name, "d99")
    with pytest.raises(minutebook.NotFoundError):
        backend.call(snapshots.show, f"{name}/../other")
    backend.call(recording.open_decision, name, Opening(1, key="k"))
    with pytest.raises(minutebook.ConflictError, match="another handler, subject or input"):
        backend.call(recording.open_decision, name, Opening(2, key="k"))
    with pytest.raises(minutebook.MinutebookError, match="does not take `model`"):
        backend.call(undoing.revert, name, 1, undoing.UndoOptions("Wrong."), model="relay:here")
    with closing(Remote(api.url, api.key("auditor").key)) as auditor, pytest.raises(ForbiddenError):
        auditor.call(items.remember, name, "a", "b")


def test_a_write_whose_answer_is_lost_is_sent_again_and_made_once(api, backend, name, monkeypatch):
    send, lost = backend._http.send, []

    def lose_the_first(request):
        response = send(request)
        if not lost:
            lost.append(response)
            raise remote.httpx.RemoteProtocolError("Server disconnected.")
        return response

    monkeypatch.setattr(backend._http, "send", lose_the_first)
    opened = backend.call(recording.open_decision, name, Opening("no key"))
    assert [view.id for view in listing.decisions(api.session, name).decisions] == [opened.id]


def test_an_effects_result_is_recorded_across_a_lost_database_connection(api, name, monkeypatch):
    own_thread, paid = calls.checked_events, []

    def cut_off(*_, **__):
        monkeypatch.setattr(calls, "checked_events", own_thread)
        raise DatabaseError("The connection was lost.")

    def pay():
        paid.append(5)
        monkeypatch.setattr(calls, "checked_events", cut_off)
        return "paid"

    with minutebook.connect(api.url, api.key().key) as client:
        assert client.agent(name).decides(lambda d: d.effect("pay", pay))().result == "paid"
    assert paid == [5]


@pytest.mark.parametrize(
    ("url", "key", "cause"), [("localhost:1", "k", "URL"), ("http://localhost", None, "a key")]
)
def test_a_bad_url_or_no_key_is_refused_before_any_request(url, key, cause):
    with pytest.raises(minutebook.MinutebookError, match=cause):
        Remote(url, key)
