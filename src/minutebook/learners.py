"""What a package needs to add a kind of learner. These names are public.

docs/development.md has an example. To ask the model in `propose`, leave `needs_model` out, and call
`model.complete(Request(PURPOSE, (Message("user", prompt),)))`. Raise `ReplyError` if the reply is
of no use, and the engine tries again. A `Verdict` with `review=` leaves a proposal to a person.
"""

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
