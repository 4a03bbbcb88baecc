"""A desk whose rulebook is written by a scripted model, which proves only the plumbing."""

import json

import pytest

DESK = """
import json
import os

import minutebook

agent = minutebook.connect().agent(os.environ["AGENT"])
rules = {"refundable": "delivered"}

def get_order(id):
    return json.dumps({"id": id, "status": ["shipped", "delivered"][int(id[2:]) % 2]})

def refund(id):
    if json.loads(get_order(id))["status"] != rules["refundable"]:
        raise ValueError("not delivered")
    return {"refunded": id}

def track(id):
    return f"Tracking {id}."

@agent.decides
def handle(d, id, action=None):
    status = json.loads(d.tool("get_order", get_order, id=id))["status"]
    told = dict(hit.text.split(": ") for hit in d.recall(status, kind="note"))
    action = action or told.get(status, "wait")
    if action == "refund":
        try:
            d.effect("refund", refund, id=id)
        except ValueError:
            pass
    elif action == "track":
        return d.tool("track", track, id=id)
    elif action == "ask":
        return d.predict("refund", id=id)
    return action

@handle.scorer
def score(case):
    return case.result == (case.feedback.expected or "refund")
"""
RULES = {
    "refund": "A refund of an order that has been read works if it is delivered, and else raises.",
    "track": "Tracking names the order.",
}
EXECUTABLE = """
def init(observation):
    return {}, None, "<unknown>"

def step(state, action):
    seen, id = state[0], action["arguments"].get("id")
    if action["name"] == "track":
        return seen, action, f"Tracking {id}."
    if action["name"] != "refund" or id not in seen:
        return seen, action, "<unknown>"
    error = {"error": "not delivered", "raises": "builtins:ValueError"}
    return seen, action, {"refunded": id} if seen[id] == "delivered" else error

def sync(state, result):
    read = {result["id"]: result["status"]} if state[1]["name"] == "get_order" else {}
    return state[0] | read, None, result

def render(state):
    return state[2]

def outcome(state):
    return "playing"

def explain(state, action):
    return [action["name"]]
"""


def script(model, executable=EXECUTABLE, rules=RULES):
    written = [{"name": name, "text": text} for name, text in rules.items()]
    model.script("reflect", json.dumps({"reasoning": "So.", "choice": "revise", "rules": written}))
    model.script("compile", f"```python\n{executable}\n```")
    model.default("reflect", '{"reasoning": "Nothing more.", "choice": "keep"}')
    model.default("judge", '{"reason": "They agree.", "faithful": true}')


def work(desk, numbers, action):
    return [desk.handle(f"A-{1000 + n}", action, subject=f"c-{n}") for n in numbers]


@pytest.fixture
def desk(load_app, model):
    return load_app("desk", DESK)


@pytest.fixture
def taught(desk, model, cli, name):
    """The desk, with a rulebook that has yet to predict anything."""
    work(desk, range(6), "refund")
    work(desk, range(2), "track")
    script(model)
    learned = cli("learn", name, "--model", model.name)
    assert [one["state"] for one in learned["proposals"]] == ["adopted"]
    assert learned["tools"]["refund"]["exact"] == 6
    return desk
