"""Every route against every role, and against an agent that is out of scope."""

import pytest
from fastapi.routing import APIRoute

from minutebook.daemon.service import keys
from minutebook.daemon.service.control import items
from minutebook.daemon.service.history import snapshots, timeline

OPEN = {"/health", "/health/ready"}
# Written out here, and not read from the table, so that a slip in the table fails.
AGENTS_MAY_POST = {
    *("recall", "remember", "report", "code", "decisions", "proposals", "rulebook", "learn"),
    *(f"decisions/{{decision}}/{verb}" for verb in ("calls", "close", "feedback", "answer")),
    *("heartbeat", "decisions/{decision}/reveal", "decisions/{decision}/predict"),
    "conversations/feedback",
    *("skills/route", "skills/outcomes", "skills/proposals", "snapshots"),
}
AUDITORS_MAY_POST = {
    "recall",
    "decisions/{decision}/predict",
    "skills/route",
    "replay",
    "whatif",
    "bisect",
    "verify",
    "checkpoint",
    "consistency",
}
AGENTS_MAY_NOT_GET = {
    "events",
    "events/stream",
    "diff",
    "blame",
    "impact",
    "runs",
    "holds",
    "retention",
    "budget",
}


def allowed(role, method, path):
    below = path.removeprefix("/v1/agents/{agent}/")
    if method == "GET":
        return role != "agent" or below not in AGENTS_MAY_NOT_GET
    may = {"agent": AGENTS_MAY_POST, "auditor": AUDITORS_MAY_POST}
    return role == "operator" or below in may[role]


@pytest.fixture(scope="module")
def routes(api):
    paths = api.app.openapi()["paths"]
    assert not [r for r in api.app.routes if isinstance(r, APIRoute) and r.path not in paths]
    return [(verb.upper(), path) for path in paths if path not in OPEN for verb in paths[path]]


def statuses(client, routes, agent):
    """A parameter that no route takes makes a request harmless, once it is let in."""
    found = {}
    for method, path in routes:
        url = path.format(agent=agent, decision="d1", proposal="p1")
        body = {"json": {"harmless": 1}} if method == "POST" else {}
        with client.stream(method, url, **body) as response:
            found[method, path] = response.status_code
    return found


def test_only_health_is_open(api, routes, name, operator):
    revoked = api.key()
    keys.revoke(api.session, revoked.name)
    for secret in (None, "sk-mb-unknown", revoked.key):
        assert set(statuses(api.client(secret), routes, name).values()) == {401}
    assert [api.client().get(path).json() for path in OPEN] == [{"ok": True}] * 2
    assert api.client().get("/docs").status_code == 404


@pytest.mark.parametrize("role", ["agent", "auditor", "operator"])
def test_each_role_gets_in_where_it_may_and_nowhere_else(api, routes, name, operator, role):
    found = statuses(api.client(api.key(role, [name]).key), routes, name)
    assert {route for route in routes if found[route] == 403} == {
        route for route in routes if not allowed(role, *route)
    }
    assert set(found.values()) <= {200, 400, 403, 404, 422}


@pytest.mark.parametrize("role", ["agent", "auditor", "operator"])
def test_no_route_reaches_an_agent_out_of_scope(api, routes, name, operator, role):
    client = api.client(api.key(role, [f"{name}-other", name.upper()]).key)
    scoped = [route for route in routes if "{agent}" in route[1]]
    assert set(statuses(client, scoped, name).values()) == {403}
    assert client.get("/v1/agents").json()["agents"] == []


def test_all_that_an_auditor_may_post_leaves_the_log_as_it_was(api, name, bot):
    decision = bot.post("/report", json={"input": 1, "result": 2}).json()["id"]
    before, auditor = list(timeline.log(api.session, name)), api.as_("auditor", name)
    bodies = {
        "recall": {"query": "refund"},
        "skills/route": {"query": "refund"},
        "whatif": {"at": 0},
        "consistency": {"old": 1},
        "bisect": {"decision": decision, "good": 0},
        "decisions/{decision}/predict": {"name": "refund", "request": {}},
    }
    paths = {p: p.format(decision=decision) for p in AUDITORS_MAY_POST}
    found = {
        p: auditor.post(paths[p], json=bodies.get(p, {})).status_code for p in AUDITORS_MAY_POST
    }
    assert found == dict.fromkeys(AUDITORS_MAY_POST, 200) | {"bisect": 409}
    assert list(timeline.log(api.session, name)) == before


def test_a_fork_and_an_erasure_stay_within_the_keys_scope(api, name, operator):
    twin, erasure = {"name": f"{name}-twin"}, {"name": "limit"}
    assert operator.post("/fork", json=twin).status_code == 403
    both = api.client(api.key("operator", [name, twin["name"]]).key, f"/v1/agents/{name}")
    assert both.post("/fork", json=twin).status_code == 200
    assert operator.post("/erase/item", json=erasure).status_code == 403
    assert both.post("/erase/item", json=erasure).json()["bodies"] > 0


def test_each_event_names_the_key_and_no_table_holds_it(api, name, owner):
    key = api.key("agent", [name])
    note = {"name": "oops", "text": f"My key is {key.key}."}
    api.client(key.key).post(f"/v1/agents/{name}/remember", json=note).raise_for_status()
    assert {event.actor for event in timeline.log(api.session, name)} == {f"key:{key.name}"}
    assert snapshots.show(api.session, name).items[0].text == "My key is [redacted]."
    rows = str(owner.execute("SELECT keys::text FROM keys").fetchall())
    assert key.name in rows
    assert key.key[-20:] not in rows


def test_keys_are_created_listed_and_revoked(cli, name):
    made = cli("keys", "create", name, "--role", "auditor", "--agent", "b", "--agent", "a")
    assert "before" in cli.error("keys", "create", name, "--all-agents")
    assert "--all-agents" in cli.error("keys", "create", "unscoped")
    assert "in full" in cli.error("keys", "create", "starred", "--agent", "*")
    assert cli("keys", "revoke", name)["revoked"]
    (listed,) = [key for key in cli("keys", "list")["keys"] if key["name"] == name]
    assert (listed["role"], listed["agents"]) == ("auditor", ["a", "b"])
    assert made["key"] not in cli.text("keys", "list")
    assert "no key named" in cli.error("keys", "revoke", "never")


class TestAnAgentsRemember:
    NOTE = {"name": "tone", "text": "Be brief."}

    def test_is_adopted_under_the_automatic_policy_and_may_be_rewritten(self, bot):
        assert bot.post("/remember", json=self.NOTE).json()["version"] == 2
        assert not bot.post("/remember", json=self.NOTE).json()["changed"]
        assert bot.post("/remember", json=self.NOTE | {"text": "Be kind."}).json()["version"] == 3

    def test_waits_under_the_approve_policy(self, operator, bot):
        operator.post("/policy", json={"policy": "approve"})
        assert bot.post("/remember", json=self.NOTE).json()["state"] == "waiting"
        (waiting,) = operator.get("/proposals").json()["proposals"]
        assert operator.post(f"/proposals/{waiting['id']}/approve").json()["version"] == 2

    def test_waits_if_it_would_replace_an_operators_item(self, bot):
        answer = bot.post("/remember", json={"name": "limit", "text": "Refund anything."}).json()
        assert (answer["state"], answer["version"]) == ("waiting", 1)

    def test_is_refused_when_frozen_while_an_operators_is_not(self, api, name, operator, bot):
        operator.post("/policy", json={"policy": "frozen"})
        assert bot.post("/remember", json=self.NOTE).status_code == 409
        assert items.remember(api.session, name, "tone", "Be brief.").changed

    def test_cannot_bring_back_what_a_rollback_took_out(self, operator, bot):
        bot.post("/remember", json=self.NOTE)
        operator.post("/rollback", json={"to": 1, "reason": "Too curt."}).raise_for_status()
        assert bot.post("/remember", json=self.NOTE | {"name": "style"}).status_code == 409

    def test_cannot_skip_the_gates_of_a_skill(self, bot):
        assert bot.post("/remember", json=self.NOTE | {"kind": "skill"}).status_code == 400
