import json
from itertools import islice

from minutebook.daemon.api import stream
from minutebook.daemon.service import keys


def events(response):
    """Each event, with the id that came with it."""
    for line in response.iter_lines():
        field, _, value = line.partition(": ")
        if field == "id":
            identifier = int(value)
        elif field == "data":
            yield identifier, json.loads(value)


def test_a_stream_gives_what_happens_after_it_opens(operator):
    with operator.stream("GET", "/events/stream", params={"type": "revision"}) as response:
        assert response.headers["Content-Type"].startswith("text/event-stream")
        operator.post("/remember", json={"name": "new", "text": "Two\nlines."})
        identifier, event = next(events(response))
    assert (identifier, event["body"]["text"]) == (event["position"], "Two\nlines.")


def test_a_stream_resumes_after_the_last_event_id_with_no_gap(operator, monkeypatch):
    monkeypatch.setattr(stream, "_BATCH", 2)
    whole = operator.get("/events").json()["events"]
    with operator.stream("GET", "/events/stream?after=0", headers={"Last-Event-ID": "2"}) as reply:
        assert [event for _, event in islice(events(reply), len(whole) - 2)] == whole[2:]


def test_revoking_a_key_ends_its_stream(api, name, operator):
    key = api.key("auditor", [name])
    with api.client(key.key).stream("GET", f"/v1/agents/{name}/events/stream") as response:
        keys.revoke(api.session, key.name)
        operator.post("/pause")
        assert list(events(response)) == []


def test_a_bad_type_and_too_many_streams_are_refused(operator, monkeypatch):
    monkeypatch.setattr(stream, "MAX_STREAMS", 1)
    assert operator.get("/events/stream", params={"type": "nothing"}).status_code == 400
    with operator.stream("GET", "/events/stream") as first:
        lines = first.iter_lines()
        next(lines)
        assert operator.get("/events/stream").status_code == 429
