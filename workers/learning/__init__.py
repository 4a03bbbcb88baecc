"""The learning engine, and what a kind of learner is written with. Start reading at `engine`.

A failure stays in its learner's queue until a lesson has dealt with it, so one that arrives during
a pause is not lost. It also leaves the queue if it is quarantined, if three lessons get no usable
reply, or if the provider refuses a prompt that holds it alone.

A proposal is judged on one version. It is rejected if, meanwhile, memory is rolled back, something
that it read is erased, learning is paused, or its items are reverted, rewritten or pinned. One that
was already waiting when its items were rewritten goes through the gates again on approval.

The budget is checked before each model call, against an estimate, and the most that the call can
use is reserved until it ends. So a call can pass the limit by the error of that estimate. A call
that fails counts as nothing, though its provider may charge for it.
"""

from minutebook.memory.drafts import Draft
from minutebook.memory.gates import Verdict
from minutebook.workers.learning.protocols import Candidate, Context, Gate, Learner, Round

__all__ = ["Candidate", "Context", "Draft", "Gate", "Learner", "Round", "Verdict"]
