"""Whether a general lesson rests on too few customers' word to be adopted with no person."""

from collections.abc import Collection

from minutebook.events.log import Log
from minutebook.events.types import Event
from minutebook.events.types.handling import DecisionOpened, FeedbackGiven
from minutebook.memory.comparison import MIN_SUBJECTS

UNSUPPORTED = f"Fewer than {MIN_SUBJECTS} subjects' feedback supports it, and no reviewer's."


def lacks_support(log: Log, evidence: Collection[int]) -> bool:
    """Whether all these reports on decisions come of the feedback of too few subjects."""
    decided = {report.cause or 0 for report in log.many(evidence, Event, facts_only=True)}
    given = log.caused_by(decided, FeedbackGiven, facts_only=True)
    if {one.cause for one in given} != decided or any(one.event.reviewer for one in given):
        return False
    subjects = {opened.event.subject for opened in log.many(decided, DecisionOpened)}
    return None not in subjects and 0 < len(subjects) < MIN_SUBJECTS
