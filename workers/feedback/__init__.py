"""How notes are learned from feedback: reflect on it, then verify by rerunning past decisions."""

from minutebook.workers.feedback import reflect, verify
from minutebook.workers.feedback.lesson import CONSIDER, RERUN

STAGES = {CONSIDER: reflect.reflect, RERUN: verify.verify}
