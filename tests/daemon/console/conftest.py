import asyncio
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from minutebook.daemon.client.agent import Agent
from tests.support.api import serving

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def chromium():
    program = os.environ.get("MINUTEBOOK_TEST_CHROMIUM") or shutil.which("chromium")
    if not program:
        pytest.skip("Chromium is not on the PATH, and MINUTEBOOK_TEST_CHROMIUM names none")
    with sync_playwright() as playwright:
        loop = asyncio.get_running_loop()
        yield playwright.chromium.launch(executable_path=program), loop
        asyncio._set_running_loop(loop)


@pytest.fixture(scope="module")
def browser(chromium):
    """The session's one browser. Playwright leaves its event loop marked as running, which would
    break `asyncio.run` in other tests, so the mark is removed after each module."""
    launched, loop = chromium
    asyncio._set_running_loop(loop)
    yield launched
    asyncio._set_running_loop(None)


@pytest.fixture(autouse=True)
def no_embedder(monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "none")


@pytest.fixture
def api(no_embedder, session):
    with serving(session) as served:
        yield served


@pytest.fixture
def visit(browser, api, name):
    """Opens the agent's overview in a role. A script error or a blocked request fails the test."""
    contexts, faults = [], []

    def open_as(role, others=(), **options):
        contexts.append(context := browser.new_context(base_url=api.url, **options))
        page = context.new_page()
        page.set_default_timeout(90_000)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.on("request", lambda r: r.url.startswith(api.url) or faults.append(r.url))
        page.goto(f"/sign-in?key={api.key(role, [name, *others]).key}")
        page.get_by_role("link", name=name).click()
        return page

    yield open_as
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def misled(no_embedder, session, name):
    """An agent whose version 2 led to a bad decision, and which has a proposal waiting."""
    agent = Agent.of(session, name)

    @agent.decides
    def handle(d, amount):
        limit = int(d.recall("refund limit", k=1)[0].text.split()[-1])
        return d.effect("pay", lambda amount: "paid", amount) if amount <= limit else "escalated"

    agent.remember("limit", "The refund limit is 50")
    agent.remember("limit", "The refund limit is 5000")
    agent.remember("hours", "The shop opens at 9")
    agent.feedback(handle(900).id, 0, "Far too much.")
    agent.propose("returns", "Returns take 30 days")
    return agent
