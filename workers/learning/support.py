"""Which outcomes and grades rest on a customer's word alone, and whether those are enough."""

from collections.abc import Collection, Hashable

from minutebook.events.log import Log
from minutebook.events.types import Event
from minutebook.events.types.handling import DecisionOpened, FeedbackGiven
from minutebook.memory.comparison import MIN_SUBJECTS
from minutebook.projections.conversations import start_of


def customers(log: Log, reports: Collection[int]) -> dict[int, Hashable]:
    """Return who is behind each report that came of feedback with no reviewer's, by position.

    That is the decision's subject, or else its conversation, or else the decision itself.
    """
    decided = {one.position: one.cause or 0 for one in log.many(reports, Event, facts_only=True)}
    given = log.caused_by(decided.values(), FeedbackGiven, facts_only=True)
    reviewed = {one.cause for one in given if one.event.reviewer}
    scored = log.many(
        {one.cause or 0 for one in given if one.cause not in reviewed}, DecisionOpened
    )
    subjects = {opened.position: opened.event.subject or start_of(opened) for opened in scored}
    return {report: subjects[opened] for report, opened in decided.items() if opened in subjects}


def lacks_support(log: Log, reports: Collection[int]) -> bool:
    """Whether all these reports come of the feedback of too few subjects."""
    behind = customers(log, reports)
    return 0 < len(behind) == len(set(reports)) and len(set(behind.values())) < MIN_SUBJECTS
