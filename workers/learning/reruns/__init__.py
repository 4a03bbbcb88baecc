"""The rerun gate: past decisions, run again on the user's handler without a change and with it.

A rerun that comes out as recorded keeps its feedback's score. One that comes out otherwise goes to
the scorer. One that needs a call that is not on record, and cannot be simulated, is unknown.

A change passes if its fixes clearly outnumber its breaks. The first look uses a sign test. Later
looks use Wald's sequential test, so that looking often lets no more bad changes through. Where the
reruns are a sample, the good decisions left out must be unlikely to hide more breaks than there are
fixes. So a change that fixes under about 1 in 200 of the decisions that it reaches waits.

No single customer can force or veto a change: at most three of their fixes count, and their breaks
can only make it wait. A note for one subject needs one fix and no break. A merge of two notes needs
no fix, but ten good decisions that stay good.
"""

from minutebook.workers.learning.reruns.gate import RerunGate

__all__ = ["RerunGate"]
