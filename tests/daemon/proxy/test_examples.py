"""The agents in docs/examples/, each with a model that looks up every order that it is told of."""

import re
import shutil
import subprocess

import pytest

import minutebook
from minutebook.memory.apis import APIS
from tests.support import doc_examples
from tests.support.api import serving
from tests.support.provider import Say

QUIET = {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false"}
PYTHON = (
    "openai_sdk.py",
    "anthropic_sdk.py",
    "pydantic_ai_agent.py",
    "openai_agents_sdk.py",
    "langgraph_agent.py",
)


def clerk(sent):
    api = next(api for api in APIS.values() if sent.path.partition("?")[0].endswith(api.path))
    said = [m for m in api.messages(sent.body) if not m.content.startswith("<memory>")][-1]
    if said.role == "tool":
        return Say("It has shipped.")
    orders = re.findall(r"\d+", said.content.partition("<memory>")[0])
    return Say(calls=[("status", {"order": int(order)}) for order in orders])


@pytest.fixture
def support(elsewhere, provider):
    provider.answer = clerk
    elsewhere()
    with minutebook.connect() as client:
        client.agent("support").remember("orders", "Say where an order is before anything else.")
        yield client.agent("support")


def check(example, printed, support, provider):
    assert 1 <= len(re.findall(r"(#|//) \+$", example.code, re.M)) <= 3
    assert printed == "It has shipped.\n" * 2
    assert all(sent.body["stream"] and "before anything" in sent.text for sent in provider.sent)
    made = support.decisions()
    assert (len(made), len({view.conversation for view in made})) == (4, 1)
    assert all(support.replay(view.id).identical for view in made)
    assert not any(support.why(view.id).ending.failed for view in made)


@pytest.mark.parametrize("file", PYTHON)
def test_a_python_agent(file, support, provider, tmp_path):
    example = doc_examples.program(file)
    check(example, doc_examples.run([example], tmp_path, **QUIET), support, provider)


def test_a_framework_inside_a_handler(support, provider, tmp_path):
    example = [doc_examples.program("pydantic_ai_handler.py")]
    assert doc_examples.run(example, tmp_path, **QUIET) == "It has shipped. True\n"
    (made,) = support.decisions(conversation="chat-7")
    assert [call.sort for call in support.why(made.id).calls].count("tool") == 2
    assert len(provider.sent) == 2


def test_a_retried_turn_of_a_tool_loop_pays_once(support, provider, tmp_path):
    answers = iter([Say(calls=[("refund", {"order": 7})]), Say("Done."), Say("Goodbye.")])
    provider.answer = lambda sent: next(answers)
    printed = doc_examples.run([doc_examples.program("openai_handler.py")], tmp_path)
    assert printed == "Paying for order 7.\nDone.\nGoodbye.\nDone. True\n"
    assert len(support.decisions(conversation="chat-7")) == 2
    assert "Refunded order 7." in provider.sent[-1].text


def test_a_node_agent(elsewhere, provider, tmp_path):
    probe = ["node", "-e", "require('openai')"]
    if not shutil.which("node") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs node, with the package openai on NODE_PATH")
    provider.answer = clerk
    example = doc_examples.program("node_sdk.js")
    with serving(elsewhere().session()) as api, minutebook.connect() as client:
        support = client.agent("support")
        support.remember("orders", "Say where an order is before anything else.")
        key = api.key("agent", ["support"], proxy=True).key
        printed = doc_examples.run([example], tmp_path, MINUTEBOOK_URL=api.url, MINUTEBOOK_KEY=key)
        check(example, printed, support, provider)
