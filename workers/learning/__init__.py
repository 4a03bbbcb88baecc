"""The learning engine, and what a kind of learner is written with. Start reading at `engine`."""

from minutebook.memory.drafts import Draft
from minutebook.memory.gates import Verdict
from minutebook.workers.learning.protocols import Candidate, Context, Gate, Learner, Round

__all__ = ["Candidate", "Context", "Draft", "Gate", "Learner", "Round", "Verdict"]
