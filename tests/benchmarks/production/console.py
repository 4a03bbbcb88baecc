"""The console's pages as the log grows tenfold.

The logs are those of `history`, with feedback on every sixth decision. Each page is fetched over
HTTP from a real server, and those that take a version or a decision get a random one.
"""

from contextlib import ExitStack
from functools import partial

from minutebook.daemon.service.learning import review
from minutebook.events.types.handling import FeedbackGiven
from tests.benchmarks.production.history import AGENT, NOTES, TARGET, History
from tests.benchmarks.support.figures import Figure, at_most
from tests.benchmarks.support.lab import analyse
from tests.benchmarks.support.measuring import in_turns
from tests.support.api import serving

PAGES = {
    "Agents": "/",
    "Overview": "/agents/{agent}",
    "Timeline": "/agents/{agent}/timeline",
    "Timeline, by type": "/agents/{agent}/timeline?type=adoption",
    "Timeline, searched in vain": "/agents/{agent}/timeline?q=marmot",
    "Event": "/agents/{agent}/events/{decision}",
    "Decision": "/agents/{agent}/decisions/d{decision}",
    "Memory": "/agents/{agent}/memory?at={version}",
    "Memory, with a recall": "/agents/{agent}/memory?q=manager",
    "Diff": "/agents/{agent}/diff?new={version}",
    "Blame": "/agents/{agent}/blame?name=note-1",
    "Review": "/agents/{agent}/review",
    "Review, settled too": "/agents/{agent}/review?settled=true",
    "Undo, of the latest version": "/agents/{agent}/undo?version={latest}",
    "Undo, of the first version": "/agents/{agent}/undo?version=1",
    "Undo, of any version": "/agents/{agent}/undo?version={version}",
    "Undo, rolling back to any": "/agents/{agent}/undo?how=rollback&version={version}",
}


class ScoredHistory(History):
    def _write(self, log, numbers):
        if not self.version:  # One note is never rewritten, so its version can still be reverted.
            super()._write(log, [NOTES])
        super()._write(log, numbers)

    def _decide(self, log):
        super()._decide(log)
        if len(self.decisions) % 6 == 0:
            score = float(self.random.random() < 0.8)
            log.append(
                FeedbackGiven(score=score, version=self.version, used=()), self.decisions[-1]
            )

    def visit(self, client, page):
        url = page.format(
            agent=AGENT,
            decision=self.random.choice(self.decisions),
            version=self.random.randint(2, self.version),
            latest=self.version,
        )
        client.get(url).raise_for_status()


def served(stack, lab, size):
    """Return a function that fetches a page of a new agent with so many events."""
    url = stack.enter_context(lab.database())
    session = stack.enter_context(lab.session(url, embedder="none"))
    history = ScoredHistory(session.store, size)
    analyse(url)
    review.propose_item(session, AGENT, "returns", "Returns take 30 days.")
    api = stack.enter_context(serving(session))
    return partial(history.visit, api.client(api.key().key))


def run(lab):
    sizes = lab.sized(100_000, 300), lab.sized(1_000_000, 600)
    with ExitStack() as stack:
        visits = [served(stack, lab, size) for size in sizes]
        for label, page in PAGES.items():
            rivals = (partial(visit, page) for visit in visits)
            short, long = in_turns(*rivals, rounds=lab.sized(30), warm_up=lab.sized(5, 0))
            what = f"{label}, {sizes[1]:,} events"
            yield Figure(what, long, "ms", f"at {sizes[0]:,}", short, at_most(TARGET))
