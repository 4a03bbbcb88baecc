"""The console's pages as the log grows tenfold.

The logs are those of `history`, with feedback on every sixth decision. Every six decisions are a
conversation, which is scored, and every subject has two of those. Each page is fetched over HTTP
from a real server, and those that take a version, decision, subject or the like get a random one.
"""

from contextlib import ExitStack
from functools import partial
from urllib.parse import quote

from minutebook.daemon.service.learning import proposing
from minutebook.events import subjects
from minutebook.events.types.handling import ConversationScored, FeedbackGiven
from minutebook.projections import keys
from tests.benchmarks.production.history import AGENT, NOTES, TARGET, History
from tests.benchmarks.support.figures import Figure, at_most
from tests.benchmarks.support.lab import analyse
from tests.benchmarks.support.measuring import in_turns
from tests.support.api import serving

TURNS, KEY = 6, "T-1"
PAGES = {
    "Agents": "/",
    "Overview": "/agents/{agent}",
    "Timeline": "/agents/{agent}/timeline",
    "Timeline, by type": "/agents/{agent}/timeline?type=adoption",
    "Timeline, searched in vain": "/agents/{agent}/timeline?q=marmot",
    "Event": "/agents/{agent}/events/{decision}",
    "Decision": "/agents/{agent}/decisions/d{decision}",
    "Decisions": "/agents/{agent}/decisions",
    "Decisions, older": "/agents/{agent}/decisions?before={decision}",
    "Decisions, by subject": "/agents/{agent}/decisions?subject={subject}",
    "Decisions, by conversation": "/agents/{agent}/decisions?conversation={conversation}",
    "Decisions, by key": "/agents/{agent}/decisions?key=" + KEY,
    "Decisions, by time": "/agents/{agent}/decisions?until={time}",
    "Decisions, by version": "/agents/{agent}/decisions?version={version}",
    "Decisions, by score": "/agents/{agent}/decisions?score_below=0.5",
    "Decisions, by score in vain": "/agents/{agent}/decisions?score_below=0",
    "Decisions, by score and subject": "/agents/{agent}/decisions?score_below=1&subject={subject}",
    "Conversations": "/agents/{agent}/conversations",
    "Conversations, failed": "/agents/{agent}/conversations?score_below=0.5",
    "Conversation": "/agents/{agent}/conversations?name={conversation}&subject={subject}",
    "Subject": "/agents/{agent}/subjects?name={subject}",
    "Subject, previewing an erasure": "/agents/{agent}/subjects/erase?name={subject}",
    "Item": "/agents/{agent}/items?name=note-1&kind=note",
    "Memory": "/agents/{agent}/memory?at={version}",
    "Memory, with a recall": "/agents/{agent}/memory?q=manager",
    "Diff": "/agents/{agent}/diff?new={version}",
    "Blame": "/agents/{agent}/blame?name=note-1",
    "Review": "/agents/{agent}/review",
    "Review, settled too": "/agents/{agent}/review?settled=true",
    "Review, one proposal": "/agents/{agent}/review/{proposal}",
    "Effects": "/agents/{agent}/effects",
    "Restraints": "/agents/{agent}/undo/restraints",
    "Settings": "/agents/{agent}/settings",
    "Undo, of the latest version": "/agents/{agent}/undo?version={latest}",
    "Undo, of the first version": "/agents/{agent}/undo?version=1",
    "Undo, of any version": "/agents/{agent}/undo?version={version}",
    "Undo, rolling back to any": "/agents/{agent}/undo?how=rollback&version={version}",
}


def names(number):
    """Return the subject and the name of the conversation with this number."""
    return f"customer-{number // 2}", f"chat-{number}"


class ScoredHistory(History):
    def _write(self, log, numbers):
        if not self.version:  # One note is never rewritten, so its version can still be reverted.
            super()._write(log, [NOTES])
        super()._write(log, numbers)

    def _open(self, log):
        number, turn = divmod(len(self.decisions), TURNS)
        subject, conversation = names(number)
        if not turn:
            owner = self.tokens[0] if number % 2 else log.token(subject)
            self.tokens = owner, log.token(subjects.conversation_label(conversation))
        first = self.decisions[-turn] if turn else None
        opening = self._opening(subject=subject, conversation=conversation, first=first)
        return log.append(opening, tokens=sorted(self.tokens)), sorted(self.tokens)

    def _decide(self, log):
        super()._decide(log)
        if len(self.decisions) % TURNS == 0:
            score, tokens = float(self.random.random() < 0.8), sorted(self.tokens)
            given = FeedbackGiven(score=score, version=self.version, used=())
            log.append(given, self.decisions[-1], tokens)
            log.append(ConversationScored(score=score), self.decisions[-TURNS], tokens)

    def visit(self, client, page):
        subject, conversation = names(self.random.randrange(len(self.decisions) // TURNS))
        url = page.format(
            agent=AGENT,
            proposal=self.proposal,
            subject=subject,
            conversation=conversation,
            time=quote(self.random.choice(self.times).isoformat()),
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
    with session.writing(AGENT) as tx:
        keys.add(tx, history.decisions[0], KEY)
    analyse(url)
    history.proposal = proposing.propose_item(session, AGENT, "returns", "Returns take 30 days.").id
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
