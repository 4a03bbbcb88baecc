"""What a webhook whose receiver is down costs a decision.

Two installations, each with a running worker, take turns at a decision with one effect. One has two
webhooks with a backlog: a receiver that refuses connections, and one that never answers.
"""

from contextlib import ExitStack, closing
from itertools import count

import minutebook
from minutebook.daemon.service.webhooks import managing
from minutebook.events.types.handling import AlertRaised
from minutebook.ops.embedded.processes import wait_until
from tests.benchmarks.support.figures import Figure, at_most
from tests.benchmarks.support.measuring import in_turns
from tests.support.receiver import Receiver


def run(lab):
    with ExitStack() as stack:
        refusing, silent = (stack.enter_context(closing(Receiver())) for _ in range(2))
        silent.up().may_answer.clear()
        _, plain = _site(lab, stack)
        session, hooked = _site(lab, stack)
        for receiver in (refusing, silent):
            managing.add(session, receiver.url)
        with session.writing("support", create=True) as tx:
            for _ in range(100):
                tx.append(AlertRaised(version=1, figures={}))
        assert wait_until(lambda: silent.requests, 60)
        ours, theirs = in_turns(hooked, plain, rounds=lab.sized(1000))
        assert [one.backlog for one in managing.listed(session).webhooks] == [100, 100]
    yield Figure("A decision, with receivers down", ours, "ms", "No webhook", theirs, at_most(1.1))


def _site(lab, stack):
    url = stack.enter_context(lab.database())
    installation = stack.enter_context(lab.installation(url, embedder="none", workers="1"))
    installation.up()
    agent, keys = stack.enter_context(minutebook.connect()).agent("support"), count()

    @agent.decides
    def handle(d, amount):
        return d.effect("refund", str, amount)

    return installation.session(), lambda: handle(80, key=f"T-{next(keys)}")
