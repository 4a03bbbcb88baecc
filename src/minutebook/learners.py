"""What a package needs to add a kind of learner. These names are public: see docs/learners.md."""

from minutebook.memory.items import Item, Revision
from minutebook.memory.model import Message, Model, Request
from minutebook.memory.replies import ReplyError
from minutebook.projections.feedback import ScoredDecision, scored
from minutebook.projections.memory import Memory
from minutebook.workers.learning import Candidate, Context, Draft, Gate, Learner, Round, Verdict
from minutebook.workers.learning.quotation import QuotationGate
from minutebook.workers.learning.reruns import RerunGate

__all__ = [
    "Candidate",
    "Context",
    "Draft",
    "Gate",
    "Item",
    "Learner",
    "Memory",
    "Message",
    "Model",
    "QuotationGate",
    "ReplyError",
    "Request",
    "RerunGate",
    "Revision",
    "Round",
    "ScoredDecision",
    "Verdict",
    "scored",
]
