"""A real server on loopback, in a thread of the test's own process."""

import threading
import uuid
from contextlib import ExitStack, contextmanager

import httpx

from minutebook.daemon.api import server
from minutebook.daemon.api.app import create_app
from minutebook.daemon.console import add_console
from minutebook.daemon.proxy import add_proxy
from minutebook.daemon.service import keys


class Api:
    def __init__(self, session, app, url, stack):
        self.session, self.app, self.url, self._stack = session, app, url, stack

    def key(self, role="operator", agents=None, proxy=False):
        return keys.create(
            self.session, f"{role}-{uuid.uuid4().hex[:8]}", role, agents, proxy=proxy
        )

    def client(self, secret=None, below=""):
        headers = {"Authorization": f"Bearer {secret}"} if secret else {}
        made = httpx.Client(base_url=self.url + below, headers=headers, timeout=60)
        return self._stack.enter_context(made)

    def as_(self, role, agent):
        """A client with a new key for one agent. Its paths are below that agent's."""
        return self.client(self.key(role, [agent]).key, f"/v1/agents/{agent}")


@contextmanager
def serving(session, rate=100_000):
    app = create_app(session, rate)
    add_console(app)
    add_proxy(app, session)
    running = server.Server(app)
    with server.listen("127.0.0.1", 0) as listener, ExitStack() as stack:
        url = server.url_of(listener)
        thread = threading.Thread(target=running.run, args=[[listener]])
        thread.start()
        stack.callback(thread.join)
        stack.callback(running.handle_exit, 0, None)
        yield Api(session, app, url, stack)


def waiting_in(api, agent, use):
    """How many requests wait for one of an agent's threads."""
    lane = api.app.state.limits._limiters.get((agent, use))
    return lane.statistics().tasks_waiting if lane else 0
