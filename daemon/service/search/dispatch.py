"""One way in to every method of search, so that a decision records them all alike."""

from datetime import datetime

from minutebook.daemon.service.search.recall import Recalled, own_items, recall
from minutebook.daemon.service.skills import routing
from minutebook.daemon.session import Session
from minutebook.memory.decisions.sources import Query
from minutebook.workers import genai


def search(
    session: Session,
    agent: str,
    query: Query,
    subject: str | None = None,
    at: int | datetime | None = None,
) -> Recalled:
    """Find the items that bear on a query: general ones and, given a subject, that subject's."""
    with genai.recalling(agent, query.text, query.k):
        if query.by == "text":
            return recall(
                session, agent, query.text, k=query.k, kind=query.kind, subject=subject, at=at
            )
        if query.by == "subject":
            return own_items(session, agent, subject, at)
        from minutebook.daemon.service.schemas import bank  # It is slow to import.

        method = {"router": routing.search, "bank": bank.search}[query.by]
        return method(session, agent, query, subject, at)
