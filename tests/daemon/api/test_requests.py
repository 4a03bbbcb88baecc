"""Odd input, limits, paging and idempotency keys."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import Mock

import pytest

from minutebook.daemon.api import access, idempotency, threads, wire
from minutebook.daemon.api.catalog import OPERATIONS
from minutebook.daemon.api.errors import UnderWayError
from minutebook.daemon.api.operation import REQUIRED
from minutebook.daemon.service.decisions import recording
from minutebook.daemon.service.decisions.recording import Opening
from minutebook.events.errors import BrokerError, DatabaseError
from minutebook.ops.embedded.processes import wait_until
from tests.support.api import serving, waiting_in

ODD = ["\ud83d", "a\0b", float("nan"), 10**30, 2**53 - 1, -1, "", "0001-01-01T00:00:00+23:59"]
USUAL = {
    **dict.fromkeys(("at", "to", "good", "old", "new", "ordinal", "score"), 1),
    "time": "2000-01-01T00:00:00Z",
    "name": "limit",
    "sort": "tool",
    "policy": "automatic",
    "positions": [[1, 1]],
    "modules": {},
    "happened": True,
    "success": True,
    "files": {},
    "decisions": [],
    "skill": None,
}
WAITS_FOR_WORKERS = {"/rulebook", "/learn", "/skills/train"}


def post(client, path, body, key=None):
    headers = {"Idempotency-Key": key} if key else {}
    return client.post(path, content=json.dumps(body), headers=headers)


@pytest.mark.slow
def test_an_odd_value_in_any_parameter_is_answered_or_refused(api, name, operator):
    decision = post(operator, "/decisions", {}).json()["id"]
    for operation in (one for one in OPERATIONS if one.path not in WAITS_FOR_WORKERS):
        path = operation.path.format(decision=decision, proposal="p3")
        asked = [p for p in operation.parameters if p.name not in operation.in_path]
        usual = {p.name: USUAL.get(p.name, "x") for p in asked if p.default is REQUIRED}
        usual |= {"decision": decision} if "decision" in usual else {}
        for given in (usual | {p.name: odd} for p in asked for odd in ODD):
            if operation.method == "POST":
                response = post(operator, path, given)
            else:
                query = {n: str(v).encode(errors="replace").decode() for n, v in given.items()}
                response = operator.get(path, params=query)
            assert response.status_code < 500, (path, given)
    assert post(operator, "/verify", {}).json()["ok"]


@pytest.mark.parametrize("odd", [None, "text", [1], {"hits": 1, "messages": 2, "*": 3}])
def test_a_decision_recorded_in_any_shape_can_be_read_back(operator, odd):
    path = f"/decisions/{post(operator, '/decisions', {'input': odd}).json()['id']}"
    for ordinal, sort in enumerate(("recall", "llm", "tool", "effect", "clock"), 1):
        call = {"ordinal": ordinal, "sort": sort, "name": "", "request": odd, "reply": odd}
        post(operator, f"{path}/calls", call | {"used": [2]}).raise_for_status()
    post(operator, f"{path}/close", {"result": odd, "failed": True}).raise_for_status()
    post(operator, f"{path}/feedback", {"score": 0, "expected": odd}).raise_for_status()
    for read in (path, f"{path}/why", "/decisions", "/impact?at=1", "/counterexamples"):
        assert operator.get(read).status_code == 200, read


def test_slow_requests_hold_up_no_others(api, name, operator, owner):
    """Each of these waits for the agent's lock, and there are more of them than of threads."""
    with ThreadPoolExecutor(45) as pool, owner.transaction():
        owner.execute(
            "SELECT FROM heads JOIN agents ON id = agent WHERE name = %s FOR UPDATE OF heads",
            [name],
        )
        waiting = [pool.submit(post, operator, "/rebuild", {}) for _ in range(45)]
        queued = 45 - threads.THREADS["slow"]
        assert wait_until(lambda: waiting_in(api, name, "slow") == queued, 60)
        assert operator.get("/version").json() == {"version": 1}
    assert {one.result().status_code for one in waiting} == {200}


@pytest.mark.parametrize("route", ["/remember", "/proposals"])
@pytest.mark.parametrize("kind", ["rule", "skill", "schema", "executable"])
def test_an_agent_cannot_pass_off_as_a_note_what_has_gates_of_its_own(bot, route, kind):
    assert post(bot, route, {"name": "x", "text": "Text.", "kind": kind}).status_code == 400


def test_half_an_emoji_in_a_query_still_finds_hits(operator):
    (hit,) = post(operator, "/recall", {"query": "refund \ud83d"}).json()["hits"]
    assert hit["name"] == "limit"


def test_numbers_that_json_lacks_are_answered_as_strings(operator):
    answer = post(operator, "/report", {"input": "NaN", "result": [float("inf")]})
    assert json.loads(answer.text, parse_constant=pytest.fail)["result"] == ["Infinity"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"input": ' + b"[" * 101 + b"]" * 101 + b"}", 413, "100 deep"),
        (b"[" * 1_000_000, 413, "100 deep"),
        (b'{"input": ' + b"9" * 5000 + b"}", 400, "4300 digits"),
        (b"\xff\xfe\xfd", 400, "not JSON"),
        (b"[]", 400, "not a JSON object"),
        (b'{"inptu": 1}', 422, "inptu"),
    ],
    ids=range(6),
)
def test_a_bad_body_is_refused_with_the_cause(operator, body, status, cause):
    response = operator.post("/decisions", content=body)
    assert response.status_code == status
    assert cause in response.json()["message"]


def test_a_body_over_the_limit_is_refused_whether_or_not_it_declares_its_size(
    operator, monkeypatch
):
    monkeypatch.setattr(wire, "MAX_BYTES", 1 << 20)
    for content in (b" " * (2 << 20), iter([b" " * (1 << 20)] * 2)):
        assert "over 1 MB" in operator.post("/decisions", content=content).json()["message"]


def test_a_key_over_its_rate_is_told_to_wait_and_others_are_not(api, monkeypatch):
    monkeypatch.setattr(access, "BURST_SECONDS", 250)
    with serving(api.session, rate=0.01) as slow:
        eager, other = (slow.client(slow.key("agent", ["none"]).key) for _ in range(2))
        answers = [eager.get("/v1/agents/none/version") for _ in range(3)]
        assert [answer.status_code for answer in answers] == [404, 404, 429]
        assert answers[-1].headers["Retry-After"]
        assert other.get("/v1/agents/none/version").status_code == 404


def test_the_server_imports_no_code_that_a_request_names(operator, tmp_path, monkeypatch):
    source = f"open({str(tmp_path / 'ran')!r}, 'w')"
    (tmp_path / "canary.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    code = post(operator, "/code", {"modules": {"canary": source}}).json()["code"]
    opened = post(operator, "/decisions", {"handler": "canary:handle", "code": code}).json()
    post(operator, f"/decisions/{opened['id']}/close", {"result": 1})
    for which in ("current", "recorded"):
        assert post(operator, "/replay", {"code": which}).json()["unreplayable"] == 1
        assert post(operator, "/whatif", {"at": 0, "code": which}).json()["unreplayable"] == 1
    assert post(operator, "/replay", {"load_handlers": True}).status_code == 422
    assert "canary" not in sys.modules
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("field", ["items", "versions", "decisions", "events"])
def test_pages_join_up_to_the_whole_list(operator, field):
    for n in range(4):
        post(operator, "/remember", {"name": f"note-{n}", "text": "Text."})
        post(operator, "/decisions", {"input": n})
    pages = [operator.get(field, params={"limit": 2}).json()]
    while pages[-1]["next"] is not None:
        pages.append(operator.get(field, params={"limit": 2, "after": pages[-1]["next"]}).json())
    assert len(pages) > 1
    assert all(0 < len(page[field]) <= 2 for page in pages)
    assert [one for page in pages for one in page[field]] == operator.get(field).json()[field]


def test_a_checkpoint_taken_over_http_verifies_and_an_altered_one_does_not(operator):
    signed = post(operator, "/checkpoint", {}).json()
    given = {name: signed[name] for name in ("checkpoint", "public_key")}
    assert post(operator, "/verify", given).json()["signed"] == signed["events"]
    altered = given["checkpoint"].replace(f"\n{signed['events']}\n", "\n1\n")
    (problem,) = post(operator, "/verify", given | {"checkpoint": altered}).json()["problems"]
    assert problem["cause"].startswith("The text given has been altered")  # It names no file.


def test_a_consistency_proof_is_given_from_a_checkpoint_or_its_size(operator):
    old = post(operator, "/checkpoint", {}).json()
    post(operator, "/decisions", {})
    proof = post(operator, "/consistency", {"old": old["checkpoint"]}).json()
    assert proof["old_size"] == old["events"] < proof["size"]
    assert post(operator, "/consistency", {"old": old["events"]}).json() == proof
    assert post(operator, "/consistency", {"old": -1}).is_client_error


class TestIdempotencyKeys:
    def test_writes_sent_at_once_are_made_once(self, operator):
        with ThreadPoolExecutor(6) as pool:
            sent = list(pool.map(lambda _: post(operator, "/decisions", {}, "k"), range(6)))
        again = post(operator, "/decisions", {}, "k")
        assert again.headers["Idempotent-Replayed"] == "true"
        assert {one.text for one in sent if one.status_code != 409} == {again.text}
        assert len(operator.get("/decisions").json()["decisions"]) == 1

    def test_a_key_belongs_to_one_request_of_one_caller(self, operator, bot):
        first = post(operator, "/decisions", {"input": 1}, "k").json()
        assert post(operator, "/decisions", {"input": 2}, "k").status_code == 422
        assert post(bot, "/decisions", {"input": 2}, "k").json()["id"] != first["id"]

    def test_a_refusal_frees_the_key(self, operator):
        body = {"name": "later", "reason": "Stale."}
        assert post(operator, "/retire", body, "k").status_code == 404
        post(operator, "/remember", {"name": "later", "text": "Text."})
        assert post(operator, "/retire", body, "k").status_code == 200

    @pytest.fixture
    def send(self, api, name, operator):
        """Tries one request, which opens a decision. `before` and `after` surround its commit."""
        claim, engine = idempotency.Claim.of("secret", name, name, b""), api.session.store.engine

        def send(before=lambda: None, after=lambda: None):
            def write(store):
                before()
                recording.open_decision(replace(api.session, store=store), name, Opening())
                after()
                return b"{}"

            return idempotency.once(engine, claim, write)

        yield send
        assert len(operator.get("/decisions").json()["decisions"]) == 1

    def test_a_write_that_was_cut_off_before_its_commit_is_made_by_the_retry(self, send):
        with pytest.raises(DatabaseError):
            send(before=Mock(side_effect=DatabaseError))
        assert send() == (b"{}", False)

    @pytest.mark.parametrize("error", [DatabaseError, BrokerError])
    def test_a_write_that_was_cut_off_after_its_commit_is_never_made_again(self, send, error):
        with pytest.raises(error):
            send(after=Mock(side_effect=error))
        with pytest.raises(UnderWayError, match="begun to write"):
            send()

    def test_a_stalled_try_commits_nothing_once_the_retry_has_taken_over(self, send):
        with pytest.raises(UnderWayError, match="taken over"):
            send(before=send)
        assert send() == (b"{}", True)

    def test_erasure_reaches_stored_answers_and_its_own_receipt(self, name, operator, owner):
        def stored():
            rows = owner.execute("SELECT answer FROM requests WHERE agent = %s", [name])
            return b"".join(answer or b"" for (answer,) in rows)

        note = {"name": "about-ada", "text": "Lives in Leeds.", "subject": "ada"}
        post(operator, "/remember", note, "note")
        assert b"about-ada" in stored()
        receipt = post(operator, "/erase/subject", {"subject": "ada"}, "erasure")
        assert "about-ada" in receipt.text
        assert stored() == b""
        assert post(operator, "/remember", note, "note").status_code == 410

    def test_keys_expire(self, api, name, operator, owner):
        first = post(operator, "/decisions", {}, "k").json()
        owner.execute("UPDATE requests SET time = time - interval '25h' WHERE agent = %s", [name])
        idempotency.expire(api.session.store.engine)
        assert post(operator, "/decisions", {}, "k").json()["id"] != first["id"]
